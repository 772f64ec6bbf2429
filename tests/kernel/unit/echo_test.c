// SPDX-License-Identifier: GPL-2.0-only
/* The QP that answers pings. */
#include "../native/pair.h"
#include "unit.h"

#define SIZE USB4_RDMA_ECHO_MAX_MESSAGE
#define ADDRESS 0xfffff000U

static struct pair pair;
static struct u4r_qp *qp;

static int set_up(void **state)
{
	pair_create(&pair, 2 * SIZE);
	qp = host_add_qp(pair.a.host, IB_QPT_RC, 256, NULL);
	return qp_connect(qp, pair.a.peer, USB4_RDMA_ECHO_QPN);
}

static int tear_down(void **state)
{
	assert_null(memchr_inv(pair.b.memory, 2, 2 * SIZE));
	pair_destroy(&pair);
	return 0;
}

static void post(enum ib_wr_opcode opcode, u32 size, u32 rkey)
{
	struct usb4_rdma_send_wqe *wqe = queue_next_slot(&qp->sq);

	*wqe = (struct usb4_rdma_send_wqe){
		.opcode = opcode,
		.flags = USB4_RDMA_SEND_SIGNALED,
		.count = 1,
		.remote_addr = ADDRESS,
		.rkey = rkey,
	};
	wqe->sge[0] = (struct usb4_rdma_sge){ 0, size, pair.a.key };
	queue_publish(&qp->sq);
}

static enum ib_wc_status run(enum ib_wr_opcode opcode, u32 size, u32 rkey)
{
	const struct usb4_rdma_cqe *cqe;

	post(opcode, size, rkey);
	u4r_qp_doorbell(qp);
	native_wait(5 * NSEC_PER_SEC, U32_MAX);
	cqe = host_poll(pair.a.host);
	assert_non_null(cqe);
	return cqe->status;
}

TEST(reads_get_the_pattern_and_writes_of_it_succeed)
{
	const u32 sizes[] = { 0, 1, 4093, 100003, SIZE };
	const u8 *memory = pair.a.memory;

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		memset(pair.a.memory, 0, SIZE + 1);
		assert_int_equal(run(IB_WR_RDMA_READ, sizes[i], USB4_RDMA_ECHO_RKEY),
				 IB_WC_SUCCESS);
		for (u64 at = 0; at < sizes[i]; at++)
			if (memory[at] != USB4_RDMA_ECHO_BYTE(ADDRESS + at))
				fail_msg("byte %llu of %u is wrong", at, sizes[i]);
		assert_int_equal(memory[sizes[i]], 0);
		assert_int_equal(run(IB_WR_RDMA_WRITE, sizes[i], USB4_RDMA_ECHO_RKEY),
				 IB_WC_SUCCESS);
	}
}

TEST(a_write_with_one_wrong_byte_fails)
{
	assert_int_equal(run(IB_WR_RDMA_READ, SIZE, USB4_RDMA_ECHO_RKEY), IB_WC_SUCCESS);
	((u8 *)pair.a.memory)[SIZE / 2] ^= 1;
	assert_int_equal(run(IB_WR_RDMA_WRITE, SIZE, USB4_RDMA_ECHO_RKEY), IB_WC_REM_OP_ERR);
}

TEST(the_key_of_a_region_reads_nothing_there)
{
	assert_int_equal(run(IB_WR_RDMA_READ, 64, pair.b.key), IB_WC_RETRY_EXC_ERR);
	assert_null(memchr_inv(pair.a.memory, 1, 64));
}

TEST(a_longer_read_gets_no_answer)
{
	assert_int_equal(run(IB_WR_RDMA_READ, SIZE + 1, USB4_RDMA_ECHO_RKEY), IB_WC_RETRY_EXC_ERR);
}

TEST(more_requests_than_there_is_room_for_do_not_succeed)
{
	const struct usb4_rdma_cqe *cqe;
	unsigned int successes = 0;

	for (int i = 0; i < 2 * U4R_ECHO_ANSWERS; i++)
		post(IB_WR_RDMA_WRITE, 0, USB4_RDMA_ECHO_RKEY);
	u4r_qp_doorbell(qp);
	native_wait(5 * NSEC_PER_SEC, U32_MAX);
	while ((cqe = host_poll(pair.a.host)))
		successes += cqe->status == IB_WC_SUCCESS;
	assert_in_range(successes, 0, U4R_ECHO_ANSWERS);
	assert_int_equal(qp->attr.qp_state, IB_QPS_ERR);
}

#define ECHO_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		ECHO_TEST(reads_get_the_pattern_and_writes_of_it_succeed),
		ECHO_TEST(a_write_with_one_wrong_byte_fails),
		ECHO_TEST(the_key_of_a_region_reads_nothing_there),
		ECHO_TEST(a_longer_read_gets_no_answer),
		ECHO_TEST(more_requests_than_there_is_room_for_do_not_succeed),
	};

	u4r_echo_init();
	return cmocka_run_group_tests(tests, NULL, NULL);
}
