// SPDX-License-Identifier: GPL-2.0-only
/*
 * Plays the kernel's side of the shared queues against the provider's data path, for what a guest
 * cannot observe or provoke: the slots' bytes, when the doorbell rings, and indices that wrap.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "command.h"
#include "provider.h"

#define DEPTH 4
#define SLOT_SIZE 128
#define FIRST_INDEX (UINT32_MAX - 1)
#define THIS_CPU 3

static struct shared {
	struct usb4_rdma_queue_header header;
	_Alignas(CACHE_LINE_SIZE) char slots[DEPTH][SLOT_SIZE];
} sq, rq, cq_memory;

static struct usb4_rdma_qp qp;
static struct usb4_rdma_cq cq;
static int doorbells, doorbell_error, helps, failures;

static void check(bool passed, const char *condition, int line)
{
	if (!passed)
		printf("FAIL line %d: %s\n", line, condition);
	failures += !passed;
}

#define CHECK(condition) check(condition, #condition, __LINE__)

int command_ring_doorbell(const struct ibv_qp *ibv_qp)
{
	CHECK(ibv_qp == &qp.verbs.ibv);
	doorbells++;
	return doorbell_error;
}

int command_ring_srq_doorbell(const struct ibv_srq *srq __attribute__((unused)))
{
	return command_ring_doorbell(&qp.verbs.ibv);
}

int command_help(const struct ibv_cq *ibv_cq)
{
	CHECK(ibv_cq == &cq.ibv);
	helps++;
	return 0;
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's name */
int __wrap_sched_getcpu(void);

int __wrap_sched_getcpu(void)
{
	return THIS_CPU;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

/* The slots start out dirty, so that a field left unwritten shows. */
static void attach(struct queue *queue, struct shared *shared)
{
	memset(shared->slots, 0xff, sizeof(shared->slots));
	shared->header =
		(struct usb4_rdma_queue_header){ .producer = FIRST_INDEX, .consumer = FIRST_INDEX };
	*queue = (struct queue){
		.index = FIRST_INDEX,
		.kernel_index = FIRST_INDEX,
		.depth = DEPTH,
		.slot_size = SLOT_SIZE,
		.header = &shared->header,
	};
}

static void set_up(void)
{
	qp.verbs.ibv.state = IBV_QPS_RTS;
	qp.verbs.ibv.qp_type = IBV_QPT_RC;
	qp.cap = (struct ibv_qp_cap){ DEPTH, DEPTH, 4, 4, 64 };
	attach(&qp.sq, &sq);
	attach(&qp.rq, &rq);
	attach(&cq.queue, &cq_memory);
	qp_set_wr_ops(&qp.verbs.ex);
	cq_set_poll_ops(&cq.ex);
	doorbells = 0;
	doorbell_error = 0;
}

static void *nth_slot(struct shared *shared, uint32_t n)
{
	return shared->slots[(FIRST_INDEX + n) % DEPTH];
}

static uint32_t produced(const struct shared *shared)
{
	return shared->header.producer - FIRST_INDEX;
}

static void complete(uint64_t wr_id, uint32_t qp_num)
{
	struct usb4_rdma_cqe *cqe = nth_slot(&cq_memory, produced(&cq_memory));

	*cqe = (struct usb4_rdma_cqe){ .wr_id = wr_id, .byte_len = 7, .qp_num = qp_num };
	cq_memory.header.producer++;
}

static void test_send_slots(void)
{
	struct ibv_sge sges[] = { { (uintptr_t)"ab", 2, 5 }, { (uintptr_t)"cde", 3, 6 } };
	struct ibv_send_wr *bad, wr = {
		.wr_id = 9,
		.sg_list = sges,
		.num_sge = 2,
		.opcode = IBV_WR_RDMA_WRITE_WITH_IMM,
		.send_flags = IBV_SEND_SIGNALED | IBV_SEND_IP_CSUM,
		.imm_data = 10,
		.wr.rdma = { 11, 12 },
	};
	const struct usb4_rdma_send_wqe expected = {
		.wr_id = 9,
		.opcode = IB_UVERBS_WR_RDMA_WRITE_WITH_IMM,
		.flags = USB4_RDMA_SEND_SIGNALED,
		.count = 2,
		.imm_data = 10,
		.remote_addr = 11,
		.rkey = 12,
	};
	const struct usb4_rdma_send_wqe *wqe = nth_slot(&sq, 0);

	CHECK(!qp_post_send(&qp.verbs.ibv, &wr, &bad));
	CHECK(!memcmp((const char *)wqe, (const char *)&expected, sizeof(expected)) &&
	      !memcmp(wqe->sge, sges, sizeof(sges)));

	wr.opcode = IBV_WR_SEND;
	wr.send_flags = IBV_SEND_INLINE;
	wqe = nth_slot(&sq, 1);
	CHECK(!qp_post_send(&qp.verbs.ibv, &wr, &bad));
	CHECK(wqe->flags == USB4_RDMA_SEND_INLINE && wqe->count == 5 &&
	      !memcmp(wqe->sge, "abcde", 5));
	CHECK(!wqe->imm_data && !wqe->remote_addr && !wqe->rkey);
}

static void test_only_an_empty_poll_helps_and_only_once(void)
{
	struct ibv_wc wc;

	CHECK(cq_poll(&cq.ibv, 1, &wc) == 0 && helps == 0);
	cq_memory.header.backlog = 1;
	complete(1, 2);
	CHECK(cq_poll(&cq.ibv, 1, &wc) == 1 && helps == 0);
	CHECK(cq_poll(&cq.ibv, 1, &wc) == 0 && helps == 1);
	CHECK(cq_poll(&cq.ibv, 1, &wc) == 0 && helps == 1);
}

static void test_one_doorbell_for_a_chain(void)
{
	struct ibv_send_wr chain[DEPTH + 1] = { 0 }, *bad = NULL;

	for (int i = 0; i < DEPTH; i++)
		chain[i].next = &chain[i + 1];
	CHECK(qp_post_send(&qp.verbs.ibv, chain, &bad) == ENOMEM && bad == &chain[DEPTH]);
	CHECK(produced(&sq) == DEPTH && doorbells == 1);
	CHECK(qp_post_send(&qp.verbs.ibv, bad, &bad) == ENOMEM && doorbells == 1);
	sq.header.consumer++;
	CHECK(!qp_post_send(&qp.verbs.ibv, bad, &bad) && doorbells == 2);
}

static void test_doorbell_and_pollers(void)
{
	struct ibv_send_wr wr = { 0 }, *bad = NULL;

	sq.header.signal = THIS_CPU;
	CHECK(!qp_post_send(&qp.verbs.ibv, &wr, &bad) && doorbells == 0);
	sq.header.signal = THIS_CPU + 1;
	CHECK(!qp_post_send(&qp.verbs.ibv, &wr, &bad) && doorbells == 1);
	doorbell_error = EIO;
	CHECK(qp_post_send(&qp.verbs.ibv, &wr, &bad) == EIO && bad == &wr);
}

static void test_receives(void)
{
	struct ibv_sge sge = { 1, 2, 3 };
	struct ibv_recv_wr wr = { .wr_id = 9, .sg_list = &sge, .num_sge = 1 }, *bad;
	const struct usb4_rdma_recv_wqe *wqe = nth_slot(&rq, 0);

	CHECK(!qp_post_recv(&qp.verbs.ibv, &wr, &bad) && doorbells == 0);
	CHECK(wqe->wr_id == 9 && wqe->num_sge == 1 && !wqe->reserved &&
	      !memcmp(wqe->sge, &sge, sizeof(sge)));
	rq.header.signal = USB4_RDMA_RQ_DOORBELL;
	CHECK(!qp_post_recv(&qp.verbs.ibv, &wr, &bad) && doorbells == 1 && produced(&rq) == 2);
}

static void test_batches(void)
{
	struct ibv_qp_ex *ex = &qp.verbs.ex;

	ibv_wr_start(ex);
	for (int i = 0; i <= DEPTH; i++)
		ibv_wr_send(ex);
	CHECK(ibv_wr_complete(ex) == ENOMEM && produced(&sq) == 0 && doorbells == 0);

	ibv_wr_start(ex);
	ibv_wr_set_sge(ex, 1, 2, 3);
	CHECK(ibv_wr_complete(ex) == EINVAL);

	ibv_wr_start(ex);
	for (int i = 0; i < DEPTH; i++)
		ibv_wr_send(ex);
	CHECK(produced(&sq) == 0);
	CHECK(!ibv_wr_complete(ex) && produced(&sq) == DEPTH && doorbells == 1);
}

static void test_polling(void)
{
	struct ibv_poll_cq_attr attr = { 0 };
	struct ibv_wc wc[DEPTH];

	CHECK(cq_poll(&cq.ibv, DEPTH, wc) == 0);
	complete(1, 20);
	complete(2, 20);
	CHECK(cq_poll(&cq.ibv, 1, wc) == 1 && wc[0].wr_id == 1 && wc[0].byte_len == 7);
	complete(3, 20);
	CHECK(cq_poll(&cq.ibv, DEPTH, wc) == 2 && wc[0].wr_id == 2 && wc[1].wr_id == 3);

	complete(4, 20);
	CHECK(!ibv_start_poll(&cq.ex, &attr) && cq.ex.wr_id == 4 &&
	      ibv_wc_read_qp_num(&cq.ex) == 20);
	CHECK(ibv_next_poll(&cq.ex) == ENOENT);
	ibv_end_poll(&cq.ex);
	CHECK(cq_memory.header.consumer == cq_memory.header.producer);

	cq_memory.header.producer += DEPTH + 1;
	CHECK(cq_poll(&cq.ibv, DEPTH, wc) == 0);
}

static void test_arming(void)
{
	CHECK(!cq_arm(&cq.ibv, 1) && cq_memory.header.signal == USB4_RDMA_CQ_ARM_SOLICITED);
	cq_memory.header.signal = 0;
	CHECK(!cq_arm(&cq.ibv, 0) && !cq_arm(&cq.ibv, 1) &&
	      cq_memory.header.signal & USB4_RDMA_CQ_ARM_NEXT);
}

static void test_purge(void)
{
	struct ibv_wc wc[DEPTH];

	for (uint32_t i = 0; i < DEPTH; i++)
		complete(i, 20 + i % 2);
	cq_purge(&cq.ibv, 21);
	CHECK(cq_memory.header.producer - cq_memory.header.consumer == 2);
	CHECK(cq_poll(&cq.ibv, DEPTH, wc) == 2 && wc[0].wr_id == 0 && wc[1].wr_id == 2);
}

int main(void)
{
	static void (*const tests[])(void) = {
		test_send_slots,
		test_one_doorbell_for_a_chain,
		test_doorbell_and_pollers,
		test_receives,
		test_batches,
		test_polling,
		test_only_an_empty_poll_helps_and_only_once,
		test_arming,
		test_purge,
	};

	for (size_t i = 0; i < sizeof(tests) / sizeof(tests[0]); i++) {
		set_up();
		tests[i]();
	}
	return failures ? EXIT_FAILURE : EXIT_SUCCESS;
}
