// SPDX-License-Identifier: GPL-2.0-only
/* Senders that wait for a receive, for the other QP or for the link, in virtual time. */
#include "../native/pair.h"
#include "tb/rail.h"
#include "verbs/srq.h"
#include "unit.h"

#define REGION (4U << 20)
#define SIZE 4096U
#define DEPTH 256
#define SRQ_QPS 8
#define SECOND 1000U
#define PENDING (-1)

static struct pair pair;
static struct u4r_srq srq;
static struct u4r_qp *sender, *receiver;
static unsigned int doorbells;

static int set_up(void **state)
{
	pair_create(&pair, REGION);
	srq = (struct u4r_srq){ 0 };
	doorbells = 0;
	return 0;
}

static void destroy_last_qp(struct host *host)
{
	u4r_qp_destroy(&host->qps[--host->qp_count].ibqp, NULL);
}

static int tear_down(void **state)
{
	while (pair.b.host->qp_count)
		destroy_last_qp(pair.b.host);
	if (srq.ibsrq.pd)
		u4r_srq_destroy(&srq.ibsrq, NULL);
	pair_destroy(&pair);
	return 0;
}

/* The rails in memory have no interrupts, so each host that is not frozen is polled. */
static void wait_us(unsigned int us)
{
	struct u4r_engine *engines[] = { &pair.a.host->dev.engine, &pair.b.host->dev.engine };

	for (size_t i = 0; i < ARRAY_SIZE(engines); i++)
		if (!engines[i]->stopped)
			u4r_engine_schedule(engines[i]);
	native_wait(us * NSEC_PER_USEC, U32_MAX);
}

static void wait_ms(unsigned int ms)
{
	for (; ms > 20; ms -= 10)
		wait_us(10000);
	for (unsigned int i = 0; i < 10 * ms; i++)
		wait_us(100);
}

static void freeze(const struct end *end, bool frozen)
{
	end->host->dev.engine.stopped = frozen;
	hrtimer_cancel(&end->host->dev.engine.timer);
	hrtimer_cancel(&end->host->dev.engine.napi.timer);
}

static void unplug_for(unsigned int ms)
{
	for (int i = 0; i < PAIR_RAILS; i++) {
		rail_remove(pair.a.host, pair.a.rails[i]);
		rail_remove(pair.b.host, pair.b.rails[i]);
	}
	wait_ms(ms);
	for (int i = 0; i < PAIR_RAILS; i++) {
		pair.a.rails[i] = rail_to(pair.a.host, pair.a.peer, 2);
		pair.b.rails[i] = rail_to(pair.b.host, pair.b.peer, 2);
		rails_cable(pair.a.rails[i], pair.b.rails[i]);
	}
}

static void freeze_for(unsigned int ms)
{
	freeze(&pair.b, true);
	wait_ms(ms);
	freeze(&pair.b, false);
}

static void (*const outages[])(unsigned int ms) = { unplug_for, freeze_for };

static void create_srq(void)
{
	struct ib_srq_init_attr init = { .attr = { DEPTH, 1, 0 } };

	srq.ibsrq = (struct ib_srq){ .device = &pair.b.host->dev.ibdev, .pd = &pair.b.host->pd };
	assert_int_equal(u4r_srq_create(&srq.ibsrq, &init, from_program()), 0);
}

/* The sender has a timeout of 2 s, and retries RNR NAKs for ever. */
static void create_qps(enum ib_qp_type type)
{
	sender = host_add_qp(pair.a.host, type, DEPTH, NULL);
	receiver = host_add_qp(pair.b.host, type, DEPTH, srq.ibsrq.pd ? &srq.ibsrq : NULL);
	assert_int_equal(qp_connect(sender, pair.a.peer, receiver->ibqp.qp_num), 0);
	sender->attr.rnr_retry = 7;
}

static void connect_receiver(void)
{
	assert_int_equal(qp_connect(receiver, pair.b.peer, sender->ibqp.qp_num), 0);
}

static void open_qps(enum ib_qp_type type)
{
	create_qps(type);
	connect_receiver();
	wait_ms(1);
}

static void post(enum ib_wr_opcode opcode, u32 size)
{
	struct usb4_rdma_send_wqe *wqe = queue_next_slot(&sender->sq);

	assert_non_null(wqe);
	*wqe = (struct usb4_rdma_send_wqe){
		.opcode = opcode, .flags = USB4_RDMA_SEND_SIGNALED, .count = 1, .rkey = pair.b.key
	};
	wqe->sge[0] = (struct usb4_rdma_sge){ 0, size, pair.a.key };
	queue_publish(&sender->sq);
	u4r_qp_doorbell(sender);
}

/* As the provider does it. */
static void post_receive(void)
{
	struct u4r_queue *queue = receiver->ibqp.srq ? &srq.queue : &receiver->rq;
	struct usb4_rdma_recv_wqe *wqe = queue_next_slot(queue);

	assert_non_null(wqe);
	*wqe = (struct usb4_rdma_recv_wqe){ .num_sge = 1 };
	wqe->sge[0] = (struct usb4_rdma_sge){ 0, REGION, pair.b.key };
	queue_publish(queue);
	if (!queue->header->signal)
		return;
	doorbells++;
	if (receiver->ibqp.srq)
		u4r_srq_doorbell(&srq);
	else
		u4r_qp_doorbell(receiver);
}

static int next_status(void)
{
	const struct usb4_rdma_cqe *cqe = host_poll(pair.a.host);

	return cqe ? (int)cqe->status : PENDING;
}

static void expect_delivery(void)
{
	assert_int_equal(next_status(), PENDING);
	post_receive();
	wait_ms(2);
	assert_int_equal(next_status(), IB_WC_SUCCESS);
	assert_int_equal(end_complete(&pair.b), 1);
}

static void expect_failure_after(unsigned int ms, enum ib_wc_status status)
{
	wait_ms(ms - 50);
	assert_int_equal(next_status(), PENDING);
	wait_ms(100);
	assert_int_equal(next_status(), status);
}

static const struct u4r_device_stats *sent(void)
{
	return &pair.a.host->dev.stats;
}

static u64 bytes_on_the_link(void)
{
	u64 bytes = 0;

	for (int i = 0; i < PAIR_RAILS; i++)
		bytes += rail_member(pair.a.rails[i])->stats.tx_bytes;
	return bytes;
}

TEST(uc_waits_for_a_receive_without_limit_and_without_retries)
{
	u64 frames;

	open_qps(IB_QPT_UC);
	post(IB_WR_SEND, SIZE);
	frames = pair.a.peer->stream.stats.tx_frames;
	wait_ms(100 * SECOND);
	assert_int_equal(sent()->refusals_received, 1);
	assert_in_range(pair.a.peer->stream.stats.tx_frames - frames, 1, 2 * 100 + 5);
	assert_false(hrtimer_is_queued(&sender->timer));
	expect_delivery();
	post_receive();
	assert_int_equal(doorbells, 1);
}

TEST(uc_waits_30_s_for_rtr)
{
	create_qps(IB_QPT_UC);
	post(IB_WR_SEND, 5 * SIZE);
	wait_ms(29 * SECOND);
	assert_int_equal(sent()->refusals_received, 1);
	connect_receiver();
	wait_ms(10 * SECOND);
	expect_delivery();

	create_qps(IB_QPT_UC);
	post(IB_WR_SEND, SIZE);
	expect_failure_after(30 * SECOND, IB_WC_RETRY_EXC_ERR);
}

TEST(uc_fails_when_the_awaited_qp_goes_also_without_memory_for_the_nak)
{
	for (int starved = 0; starved < 2; starved++) {
		open_qps(IB_QPT_UC);
		post(IB_WR_SEND, SIZE);
		wait_ms(SECOND);
		native_atomic_fails = starved;
		destroy_last_qp(pair.b.host);
		native_atomic_fails = false;
		wait_ms(2);
		assert_int_equal(next_status(), IB_WC_RETRY_EXC_ERR);
	}
}

TEST(uc_fails_when_the_awaited_qp_can_no_longer_connect)
{
	for (int way = 0; way < 3; way++) {
		create_qps(IB_QPT_UC);
		assert_int_equal(qp_set_state(receiver, IB_QPS_INIT), 0);
		post(IB_WR_SEND, 5 * SIZE);
		wait_ms(SECOND);
		assert_int_equal(qp_set_state(receiver, way ? IB_QPS_RESET : IB_QPS_ERR), 0);
		if (way == 1)
			destroy_last_qp(pair.b.host);
		else if (way == 2)
			assert_int_equal(qp_connect(receiver, pair.b.peer, 0), 0);
		wait_ms(2);
		assert_int_equal(next_status(), IB_WC_RETRY_EXC_ERR);
	}
}

TEST(uc_fails_if_what_it_sent_was_never_acknowledged)
{
	open_qps(IB_QPT_UC);
	post_receive();
	post(IB_WR_SEND, 64);
	post(IB_WR_SEND, 64);
	/* As if the ACK for the first had been dropped. */
	for (int i = 0; i < PAIR_RAILS; i++)
		rail_set_taken(pair.b.rails[i], true);
	end_run(&pair.b);
	receiver->responder.acked = receiver->responder.msn;
	for (int i = 0; i < PAIR_RAILS; i++)
		rail_set_taken(pair.b.rails[i], false);
	wait_ms(2);
	assert_int_equal(next_status(), IB_WC_RETRY_EXC_ERR);
	assert_int_equal(end_complete(&pair.b), 1);
}

TEST(rc_waits_its_timeout_for_a_qp_that_has_gone)
{
	open_qps(IB_QPT_RC);
	post(IB_WR_SEND, SIZE);
	wait_ms(10 * SECOND);
	destroy_last_qp(pair.b.host);
	expect_failure_after(2 * SECOND, IB_WC_RETRY_EXC_ERR);
}

TEST(rnr_retries_last_their_timers_but_at_least_2_s)
{
	/* A timer of 0 stands for 655 ms, and 12 for 0.64 ms. */
	static const unsigned int cases[][3] = { { 3, 12, 2000 }, { 1, 0, 2000 }, { 6, 0, 3932 } };

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		open_qps(IB_QPT_RC);
		sender->attr.rnr_retry = cases[i][0];
		receiver->attr.min_rnr_timer = cases[i][1];
		for (int message = 0; message < 3; message++) {
			post(IB_WR_SEND, SIZE);
			wait_ms(1900);
			expect_delivery();
		}
		post(IB_WR_SEND, SIZE);
		expect_failure_after(cases[i][2], IB_WC_RNR_RETRY_EXC_ERR);
	}
	open_qps(IB_QPT_RC);
	sender->attr.rnr_retry = 0;
	post(IB_WR_SEND, SIZE);
	wait_ms(1);
	assert_int_equal(next_status(), IB_WC_RNR_RETRY_EXC_ERR);
}

TEST(an_outage_uses_up_no_timeout)
{
	open_qps(IB_QPT_RC);
	sender->attr.rnr_retry = 3;
	for (size_t i = 0; i < ARRAY_SIZE(outages); i++) {
		post(IB_WR_RDMA_WRITE, REGION);
		outages[i](29 * SECOND);
		wait_ms(1500);
		assert_int_equal(next_status(), IB_WC_SUCCESS);

		post(IB_WR_SEND, SIZE);
		wait_ms(1);
		outages[i](29 * SECOND);
		wait_ms(600);
		expect_delivery();
		wait_ms(SECOND);
	}
}

TEST(a_host_that_freezes_in_mid_answer_is_an_outage)
{
	open_qps(IB_QPT_RC);
	post(IB_WR_RDMA_READ, REGION);
	end_run(&pair.b);
	freeze_for(29 * SECOND);
	assert_int_equal(next_status(), PENDING);
	wait_ms(1500);
	assert_int_equal(next_status(), IB_WC_SUCCESS);
}

TEST(an_idle_qp_outlasts_a_frozen_host_but_not_its_cables)
{
	open_qps(IB_QPT_RC);
	u4r_peer_count_silent_cable(pair.a.peer, 1);
	unplug_for(60 * SECOND);
	assert_int_equal(sender->attr.qp_state, IB_QPS_RTS);
	u4r_peer_count_silent_cable(pair.a.peer, -1);
	unplug_for(31 * SECOND);
	assert_int_equal(sender->attr.qp_state, IB_QPS_ERR);
}

TEST(a_long_outage_fails_busy_and_sleeping_qps)
{
	for (size_t i = 0; i < ARRAY_SIZE(outages); i++) {
		open_qps(IB_QPT_UC);
		post(IB_WR_SEND, SIZE);
		open_qps(IB_QPT_RC);
		post(IB_WR_SEND, SIZE);
		open_qps(IB_QPT_RC);
		post(IB_WR_RDMA_WRITE, REGION);
		outages[i](32 * SECOND);
		for (int qp = 0; qp < 3; qp++)
			assert_int_equal(next_status(), IB_WC_RETRY_EXC_ERR);
		wait_ms(2 * SECOND);
	}
}

TEST(separate_outages_do_not_add_up_but_flapping_does)
{
	open_qps(IB_QPT_RC);
	post(IB_WR_SEND, SIZE);
	for (int i = 0; i < 4; i++) {
		wait_ms(2 * SECOND);
		unplug_for(20 * SECOND);
	}
	assert_int_equal(next_status(), PENDING);
	wait_ms(100);
	unplug_for(20 * SECOND);
	assert_int_equal(next_status(), IB_WC_RETRY_EXC_ERR);
}

TEST(a_stall_of_this_host_uses_up_no_timeout)
{
	open_qps(IB_QPT_RC);
	post(IB_WR_RDMA_WRITE, REGION);
	native_now += 10 * NSEC_PER_SEC;
	u4r_engine_lock(&pair.a.host->dev.engine);
	u4r_qp_watch_peer(sender);
	u4r_engine_unlock(&pair.a.host->dev.engine);
	wait_ms(20);
	assert_int_equal(next_status(), IB_WC_SUCCESS);
}

/* Posts @batch receives each millisecond, and compares the bytes on the link with @needed. */
static void receive_slowly(const char *what, unsigned int count, unsigned int batch, u64 before,
			   u64 needed)
{
	unsigned int received = 0;

	for (unsigned int i = 1; i <= count; i++) {
		post_receive();
		if (i % batch)
			continue;
		wait_ms(1);
		received += end_complete(&pair.b);
		end_complete(&pair.a);
	}
	wait_ms(50);
	end_complete(&pair.a);
	assert_int_equal(received + end_complete(&pair.b), count);
	print_message("%s: %.2f times the delivered bytes\n", what,
		      (double)(bytes_on_the_link() - before) / (double)needed);
	assert_true(2 * (bytes_on_the_link() - before) < 3 * needed);
}

TEST(a_slow_receiver_is_not_flooded)
{
	static const u32 sizes[] = { SIZE, 16 * SIZE, 100 * SIZE };

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		const u64 before = bytes_on_the_link();

		open_qps(IB_QPT_RC);
		for (int message = 0; message < DEPTH; message++)
			post(IB_WR_SEND, sizes[i]);
		receive_slowly("SENDs", DEPTH, 1, before, (u64)DEPTH * sizes[i]);
	}
}

/* In 50 ms of passes, which move the same number of frames whatever those hold. */
static u64 bytes_written(bool beside_slow_receiver)
{
	const struct u4r_device_stats *received = &pair.b.host->dev.stats;
	const u64 before = received->rdma_rx_bytes;
	u64 messages = 0;

	for (int pass = 0; pass < 5000; pass++) {
		if (pair_post_write(&pair, 0, 0, REGION))
			u4r_engine_enlist(&pair.a.host->dev.engine, &pair.a.host->qps[0].doorbell);
		if (beside_slow_receiver && pass % 100 == 0)
			post_receive();
		end_run(&pair.a);
		end_run(&pair.b);
		end_complete(&pair.a);
		messages += end_complete(&pair.b);
	}
	assert_int_equal(messages, beside_slow_receiver ? 50 : 0);
	return received->rdma_rx_bytes - before - messages * SIZE;
}

TEST(another_qp_keeps_its_share_beside_a_slow_receiver)
{
	const u64 alone = bytes_written(false);
	u64 beside;

	open_qps(IB_QPT_RC);
	for (int message = 0; message < DEPTH; message++)
		post(IB_WR_SEND, SIZE);
	beside = bytes_written(true);
	print_message("%.1f%% of its bytes\n", 100.0 * (double)beside / (double)alone);
	assert_true(10 * beside >= 9 * alone);
}

TEST(writes_behind_a_waiting_send_do_not_flood)
{
	const u64 before = bytes_on_the_link();

	open_qps(IB_QPT_RC);
	for (int i = 0; i < DEPTH / 2; i++) {
		post(IB_WR_SEND, 0);
		post(IB_WR_RDMA_WRITE, 8 * SIZE);
	}
	receive_slowly("WRITEs", DEPTH / 2, 1, before, (u64)DEPTH / 2 * 8 * SIZE);
}

TEST(a_slow_srq_is_not_flooded)
{
	create_srq();
	for (int qp = 0; qp < SRQ_QPS; qp++)
		open_qps(IB_QPT_RC);
	for (unsigned int batch = 1; batch <= 32; batch *= 32) {
		const u64 before = bytes_on_the_link();

		for (int i = 0; i < SRQ_QPS * DEPTH; i++) {
			sender = &pair.a.host->qps[PAIR_QPS + i % SRQ_QPS];
			post(IB_WR_SEND, SIZE);
		}
		receive_slowly("SRQ", SRQ_QPS * DEPTH, batch, before, (u64)SRQ_QPS * DEPTH * SIZE);
	}
}

TEST(an_srq_passes_over_requesters_that_have_gone)
{
	create_srq();
	for (int qp = 0; qp < SRQ_QPS; qp++) {
		if (qp)
			assert_int_equal(qp_set_state(sender, IB_QPS_RESET), 0);
		open_qps(IB_QPT_RC);
		post(IB_WR_SEND, SIZE);
		wait_ms(1);
	}
	post_receive();
	wait_ms(50);
	assert_int_equal(next_status(), IB_WC_SUCCESS);
	assert_int_equal(srq.queue.header->signal, 0);
}

/* Whatever the sizes and the timing, a receive for each message is all that it takes. */
TEST(no_wake_up_is_lost)
{
	static const enum ib_wr_opcode opcodes[] = { IB_WR_SEND, IB_WR_RDMA_WRITE_WITH_IMM,
						     IB_WR_RDMA_WRITE, IB_WR_RDMA_READ };
	static const u32 sizes[] = { 0, 8, 464, 512, 513, SIZE, 20 * SIZE, 80 * SIZE };
	u64 seed = 1;

	for (int qp = 0; qp < 4; qp++) {
		if (qp == 1)
			create_srq();
		open_qps(IB_QPT_RC);
	}
	for (int round = 0; round < 300; round++) {
		unsigned int owed[4] = { 0 }, requests = 0, messages = 0, pace = 2 + round % 7;

		for (int step = 0; step < 50 || memchr_inv(owed, 0, sizeof(owed)); step++) {
			const u32 qp = random_below(&seed, ARRAY_SIZE(owed));
			const u32 kind = random_below(&seed, ARRAY_SIZE(opcodes));

			sender = &pair.a.host->qps[PAIR_QPS + qp];
			receiver = &pair.b.host->qps[PAIR_QPS + qp];
			if (step < 50) {
				post(opcodes[kind], sizes[random_below(&seed, ARRAY_SIZE(sizes))]);
				requests++;
				messages += kind < 2;
				owed[qp] += kind < 2;
			}
			for (; owed[qp] && !random_below(&seed, pace); owed[qp]--)
				post_receive();
			if (random_below(&seed, 2))
				end_run(random_below(&seed, 2) ? &pair.a : &pair.b);
		}
		wait_ms(5);
		assert_int_equal(end_complete(&pair.a), requests);
		assert_int_equal(end_complete(&pair.b), messages);
	}
}

/* Returns true if one pass of each host was enough. */
static bool send_in_one_trip(u32 size)
{
	bool at_once;

	post_receive();
	post(IB_WR_SEND, size);
	end_run(&pair.b);
	at_once = end_complete(&pair.b);
	wait_ms(1);
	assert_int_equal(next_status(), IB_WC_SUCCESS);
	end_complete(&pair.b);
	return at_once;
}

TEST(a_receiver_that_keeps_up_costs_no_round_trip)
{
	open_qps(IB_QPT_RC);
	assert_true(send_in_one_trip(4 * SIZE));
	for (int i = 0; i < 32; i++)
		post(IB_WR_SEND, 4 * SIZE);
	for (int i = 0; i < 32; i++) {
		wait_ms(1);
		expect_delivery();
	}

	/* It has one receive at a time, and so never a credit to give. */
	for (int i = 0; i < 9; i++)
		send_in_one_trip(4 * SIZE);
	doorbells = 0;
	for (int i = 0; i < 100; i++)
		assert_true(send_in_one_trip(4 * SIZE));
	assert_int_equal(doorbells, 0);
}

/* Returns how many queued packets are charged to a socket, after adding @count. */
static unsigned int send_packets(unsigned int count)
{
	struct u4r_device *dev = &pair.a.host->dev;
	unsigned int charged = 0;
	struct sk_buff *skb;

	u4r_engine_enter(&dev->engine);
	while (count--) {
		skb = alloc_skb(SIZE, GFP_KERNEL);
		memset(skb_put(skb, SIZE), 0, SIZE);
		memcpy(skb->data, pair.a.peer->identity.mac, ETH_ALEN);
		skb->sk = &pair;
		u4r_packet_send_ethernet(dev, skb);
	}
	u4r_engine_run_and_leave(&dev->engine);
	skb_queue_walk(&pair.a.peer->packets.outgoing, skb)
		charged += !!skb->sk;
	return charged;
}

TEST(packets_are_charged_to_their_socket_only_while_the_peer_takes_them)
{
	assert_in_range(send_packets(600), 500, 600);
	freeze_for(SECOND);
	assert_false(skb_queue_empty(&pair.a.peer->packets.outgoing));
	assert_int_equal(send_packets(100), 0);
	wait_ms(SECOND);
	assert_true(skb_queue_empty(&pair.a.peer->packets.outgoing));
	assert_in_range(send_packets(600), 500, 600);
}

#define PAIR_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		PAIR_TEST(uc_waits_for_a_receive_without_limit_and_without_retries),
		PAIR_TEST(uc_waits_30_s_for_rtr),
		PAIR_TEST(uc_fails_when_the_awaited_qp_goes_also_without_memory_for_the_nak),
		PAIR_TEST(uc_fails_when_the_awaited_qp_can_no_longer_connect),
		PAIR_TEST(uc_fails_if_what_it_sent_was_never_acknowledged),
		PAIR_TEST(rc_waits_its_timeout_for_a_qp_that_has_gone),
		PAIR_TEST(rnr_retries_last_their_timers_but_at_least_2_s),
		PAIR_TEST(an_outage_uses_up_no_timeout),
		PAIR_TEST(a_host_that_freezes_in_mid_answer_is_an_outage),
		PAIR_TEST(an_idle_qp_outlasts_a_frozen_host_but_not_its_cables),
		PAIR_TEST(a_long_outage_fails_busy_and_sleeping_qps),
		PAIR_TEST(separate_outages_do_not_add_up_but_flapping_does),
		PAIR_TEST(a_stall_of_this_host_uses_up_no_timeout),
		PAIR_TEST(a_slow_receiver_is_not_flooded),
		PAIR_TEST(another_qp_keeps_its_share_beside_a_slow_receiver),
		PAIR_TEST(writes_behind_a_waiting_send_do_not_flood),
		PAIR_TEST(a_slow_srq_is_not_flooded),
		PAIR_TEST(an_srq_passes_over_requesters_that_have_gone),
		PAIR_TEST(no_wake_up_is_lost),
		PAIR_TEST(a_receiver_that_keeps_up_costs_no_round_trip),
		PAIR_TEST(packets_are_charged_to_their_socket_only_while_the_peer_takes_them),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
