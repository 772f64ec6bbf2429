// SPDX-License-Identifier: GPL-2.0-only
/* Whose bytes and whose failures the driver counts. */
#include "pair_test.h"

static void exchange(void)
{
	end_run(&pair.a);
	end_run(&pair.b);
	end_run(&pair.a);
}

/* Has a QP write past the end of the other's region, so that both fail. */
static void write_out_of_range(unsigned int qp)
{
	assert_true(pair_post_write(&pair, qp, 0, 1));
	((struct usb4_rdma_send_wqe *)u4r_queue_slot(&pair.a.host->qps[qp].sq, 0))->remote_addr =
		REGION;
	u4r_qp_doorbell(&pair.a.host->qps[qp]);
	exchange();
}

TEST(bytes_count_for_their_qp_peer_and_job_alone)
{
	struct u4r_qp *ours = &pair.a.host->qps[0], *other = &pair.a.host->qps[1];
	struct usb4_rdma_job_usage job = { 0 };

	ours->job_usage = &job;
	post_quietly(IB_WR_RDMA_WRITE, 5000);
	post_quietly(IB_WR_RDMA_READ, 300);
	assert_true(pair_post_write(&pair, 1, 0, 70));
	u4r_qp_doorbell(other);
	exchange();
	assert_int_equal(end_complete(&pair.a), 3);

	assert_int_equal(job.tx_bytes, 5000);
	assert_int_equal(job.rx_bytes, 300);
	assert_int_equal(ours->requester.tx_bytes, 5000);
	assert_int_equal(other->requester.tx_bytes, 70);
	assert_int_equal(pair.b.host->qps[0].responder.rx_bytes, 5000);
	assert_int_equal(pair.b.host->qps[0].requester.tx_bytes, 300);
	assert_int_equal(pair.a.peer->traffic.qp_tx_bytes, 5070);
	assert_int_equal(pair.b.peer->traffic.qp_rx_bytes, 5070);
	ours->job_usage = NULL;
}

TEST(a_failure_counts_once_and_its_like_share_an_entry)
{
	const struct u4r_failure *sender = pair.a.host->dev.failures;
	const struct u4r_failure *receiver = pair.b.host->dev.failures;

	pair.b.host->qps[1].owner.pid = 7;
	write_out_of_range(0);
	write_out_of_range(1);

	assert_int_equal(sender[0].count, 2);
	assert_int_equal(sender[0].qpn, pair.a.host->qps[1].ibqp.qp_num);
	assert_int_equal(sender[1].count, 0);
	assert_int_equal(receiver[0].owner.pid, 7);
	assert_int_equal(receiver[0].count, 1);
	assert_int_equal(receiver[1].count, 1);
	assert_string_equal(receiver[1].cause, "the peer's request had no access to the memory");
}

TEST(an_outage_is_the_cause_and_not_the_timeout_that_it_brings)
{
	for (int i = 0; i < PAIR_RAILS; i++)
		rail_set_loss(pair.b.rails[i], 100);
	post_quietly(IB_WR_RDMA_WRITE, 1);
	end_run(&pair.a);
	native_wait(U4R_OUTAGE_NS + 2 * NSEC_PER_SEC, U32_MAX);

	assert_string_equal(pair.a.host->dev.failures[0].cause, "the link to its peer stayed down");
	assert_int_equal(pair.a.host->dev.failures[1].count, 0);
}

TEST(a_qp_that_its_program_puts_in_error_has_not_failed)
{
	post_quietly(IB_WR_RDMA_WRITE, 1);
	assert_int_equal(qp_set_state(&pair.a.host->qps[0], IB_QPS_ERR), 0);
	exchange();
	assert_int_equal(pair.a.host->dev.failures[0].count, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		PAIR_TEST(bytes_count_for_their_qp_peer_and_job_alone),
		PAIR_TEST(a_failure_counts_once_and_its_like_share_an_entry),
		PAIR_TEST(an_outage_is_the_cause_and_not_the_timeout_that_it_brings),
		PAIR_TEST(a_qp_that_its_program_puts_in_error_has_not_failed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
