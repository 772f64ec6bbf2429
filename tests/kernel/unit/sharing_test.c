// SPDX-License-Identifier: GPL-2.0-only
/* How requests share frames, and QPs a stream or a CQ. */
#include "pair_test.h"

#define BULK 0
#define SMALL 1
#define STREAMING_REQUESTS 8
#define BACKLOG (PAIR_RAILS * 32)

static u32 signal_of(unsigned int qp)
{
	return pair.a.host->qps[qp].sq.header->signal;
}

static u64 frames_sent(void)
{
	return pair.a.peer->stream.stats.tx_frames;
}

static u32 in_flight(void)
{
	return pair.a.peer->stream.tx_next - pair.a.peer->stream.tx_acked;
}

/* Returns true if it had to ring. */
static bool post(unsigned int qp, u32 size)
{
	assert_true(pair_post_write(&pair, qp, 0, size));
	if (signal_of(qp))
		return false;
	u4r_qp_doorbell(&pair.a.host->qps[qp]);
	return true;
}

static void start_streaming(void)
{
	for (int i = 0; i < STREAMING_REQUESTS; i++)
		assert_true(post(SMALL, 64));
	assert_int_equal(signal_of(SMALL), USB4_RDMA_SQ_WATCHED);
}

/* The sender is the faster, so that frames pile up if they may. */
static void run_both(void)
{
	for (int i = 0; i < 16; i++)
		end_run(&pair.a);
	end_run(&pair.b);
	end_complete(&pair.a);
}

TEST(an_awaited_request_always_rings)
{
	for (int i = 0; i < 100; i++) {
		assert_true(post(SMALL, 64));
		run_both();
		end_run(&pair.a);
	}
}

TEST(streamed_requests_share_a_frame_with_no_doorbell)
{
	u64 before;

	start_streaming();
	before = frames_sent();
	for (int i = 0; i < 30; i++)
		assert_false(post(SMALL, 64));
	native_wait(NSEC_PER_MSEC, U32_MAX);
	end_run(&pair.b);
	end_run(&pair.a);
	assert_int_equal(end_complete(&pair.a), STREAMING_REQUESTS + 30);
	assert_in_range(frames_sent() - before, 1, 1 + PAIR_RAILS);
}

TEST(a_pass_that_finds_nothing_asks_for_doorbells_again)
{
	start_streaming();
	end_run(&pair.a);
	assert_int_equal(signal_of(SMALL), 0);
}

TEST(a_failed_qp_asks_for_doorbells_and_flushes_what_had_none)
{
	start_streaming();
	assert_false(post(SMALL, 64));
	assert_int_equal(qp_set_state(&pair.a.host->qps[SMALL], IB_QPS_ERR), 0);
	assert_int_equal(signal_of(SMALL), 0);
	for (int i = 0; i <= STREAMING_REQUESTS; i++)
		assert_int_equal(host_poll(pair.a.host)->status, IB_WC_WR_FLUSH_ERR);
}

TEST(bulk_keeps_a_short_backlog_while_small_messages_are_about)
{
	for (int i = 0; i < 32; i++)
		post(BULK, REGION);
	run_both();
	assert_true(in_flight() >= PAIR_RAILS * U4R_WIRE_RAIL_CREDITS);

	for (int i = 0; i < 40; i++) {
		post(SMALL, 64);
		run_both();
	}
	assert_in_range(in_flight(), BACKLOG, BACKLOG + 2);

	for (int i = 0; i < 8; i++)
		run_both();
	assert_true(in_flight() >= PAIR_RAILS * U4R_WIRE_RAIL_CREDITS);
}

TEST(small_messages_that_fill_the_backlog_do_not_starve_bulk)
{
	const struct u4r_requester *bulk = &pair.a.host->qps[BULK].requester;
	u32 before = 0;

	post(BULK, REGION);
	for (int i = 0; i < 100; i++) {
		if (i == 50)
			before = bulk->offset;
		assert_true(pair_post_write(&pair, SMALL, 0, 64));
		u4r_qp_doorbell(&pair.a.host->qps[SMALL]);
	}
	assert_in_range(bulk->offset - before, U4R_WIRE_FRAME_SIZE, 5 * U4R_WIRE_FRAME_SIZE);
}

/* As NVMe's target has it: many more requests than the CQ could hold as flushed ones. */
static void open_kernel_qp(struct u4r_qp *qp, struct u4r_cq *cq, enum ib_qp_type type)
{
	struct host *host = pair.a.host;
	struct ib_qp_init_attr init = {
		&cq->ibcq, &cq->ibcq, NULL, { PAIR_DEPTH, 1, 1, 1, 0 }, .qp_type = type
	};

	*cq = (struct u4r_cq){ .ibcq.device = &host->dev.ibdev };
	*qp = (struct u4r_qp){ .ibqp = { &host->dev.ibdev, &host->pd, &cq->ibcq, &cq->ibcq,
					 .qp_type = type } };
	assert_int_equal(u4r_cq_create(&cq->ibcq, &(struct ib_cq_init_attr){ 8, 0 }, NULL), 0);
	assert_int_equal(u4r_qp_create(&qp->ibqp, &init, NULL), 0);
	assert_int_equal(qp_connect(qp, pair.a.peer, 0), 0);
}

static void post_empty(struct u4r_qp *qp, u64 id, enum ib_wr_opcode opcode)
{
	*(struct usb4_rdma_send_wqe *)queue_next_slot(&qp->sq) =
		(struct usb4_rdma_send_wqe){ .wr_id = id, .opcode = opcode };
	queue_publish(&qp->sq);
}

/* Returns how many requests have failed, which must be in the order of their ids. */
static u64 poll_failures(struct u4r_cq *cq)
{
	u64 failed = 0;
	struct ib_wc wc;

	for (int i = 0; i < PAIR_DEPTH; i++) {
		while (u4r_cq_poll(&cq->ibcq, 1, &wc)) {
			assert_int_not_equal(wc.status, IB_WC_SUCCESS);
			assert_int_equal(wc.wr_id, failed++);
		}
		native_wait(NSEC_PER_MSEC, U32_MAX);
	}
	return failed;
}

TEST(a_flush_waits_for_a_kernel_users_cq)
{
	struct u4r_cq cq;
	struct u4r_qp qp;

	open_kernel_qp(&qp, &cq, IB_QPT_RC);
	for (u64 id = 0; id < PAIR_DEPTH; id++)
		post_empty(&qp, id, IB_WR_SEND);
	u4r_qp_doorbell(&qp);
	assert_int_equal(qp_set_state(&qp, IB_QPS_ERR), 0);
	assert_int_equal(poll_failures(&cq), PAIR_DEPTH);
	u4r_qp_destroy(&qp.ibqp, NULL);
	u4r_cq_destroy(&cq.ibcq, NULL);
}

TEST(a_flush_that_waits_is_finished_after_sqe_is_left)
{
	struct u4r_cq cq;
	struct u4r_qp qp;

	open_kernel_qp(&qp, &cq, IB_QPT_UC);
	for (u64 id = 0; id < PAIR_DEPTH - 1; id++)
		post_empty(&qp, id, id ? IB_WR_SEND : IB_WR_RDMA_READ);
	u4r_qp_doorbell(&qp);
	assert_int_equal(qp.attr.qp_state, IB_QPS_SQE);
	assert_int_equal(qp_set_state(&qp, IB_QPS_RTS), 0);
	post_empty(&qp, PAIR_DEPTH - 1, IB_WR_SEND);
	u4r_qp_doorbell(&qp);
	assert_int_equal(poll_failures(&cq), PAIR_DEPTH - 1);
	assert_int_equal(qp.requester.cursor, PAIR_DEPTH);
	u4r_qp_destroy(&qp.ibqp, NULL);
	u4r_cq_destroy(&cq.ibcq, NULL);
}

TEST(a_poll_delivers_no_more_packets_than_its_budget_and_loses_none)
{
	const int packets = 1000, budget = 64;
	struct u4r_device *from = &pair.a.host->dev, *to = &pair.b.host->dev;
	int delivered = 0, polls = 0, done;

	u4r_engine_enter(&from->engine);
	for (int i = 0; i < packets; i++) {
		struct sk_buff *skb = alloc_skb(ETH_HLEN, GFP_KERNEL);

		memcpy(memset(skb_put(skb, ETH_HLEN), 0, ETH_HLEN), pair.a.peer->identity.mac,
		       ETH_ALEN);
		u4r_packet_send_ethernet(from, skb);
	}
	u4r_engine_run_and_leave(&from->engine);
	do {
		const int before = delivered;

		done = to->engine.napi.poll(&to->engine.napi, budget);
		delivered = (int)(to->netdev->stats.rx_packets - skb_queue_len(&to->received));
		assert_in_range(delivered - before, 0, done);
		assert_in_range(done, 0, budget);
	} while (done == budget && ++polls < packets);
	assert_int_equal(delivered, packets);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		PAIR_TEST(an_awaited_request_always_rings),
		PAIR_TEST(streamed_requests_share_a_frame_with_no_doorbell),
		PAIR_TEST(a_pass_that_finds_nothing_asks_for_doorbells_again),
		PAIR_TEST(a_failed_qp_asks_for_doorbells_and_flushes_what_had_none),
		PAIR_TEST(bulk_keeps_a_short_backlog_while_small_messages_are_about),
		PAIR_TEST(a_flush_waits_for_a_kernel_users_cq),
		PAIR_TEST(a_flush_that_waits_is_finished_after_sqe_is_left),
		PAIR_TEST(small_messages_that_fill_the_backlog_do_not_starve_bulk),
		PAIR_TEST(a_poll_delivers_no_more_packets_than_its_budget_and_loses_none),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
