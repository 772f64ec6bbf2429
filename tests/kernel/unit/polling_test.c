// SPDX-License-Identifier: GPL-2.0-only
/* When the engine wants a poller or a program's help, and which send queues a poller watches. */
#include "pair_test.h"

/* What the tests expect of poller.c and watch.c. */
#define LINGER (20 * NSEC_PER_MSEC)
#define STALE (20 * NSEC_PER_MSEC)

static struct u4r_qp *first_qp(const struct end *end)
{
	return &end->host->qps[0];
}

static u32 signal_of(const struct u4r_qp *qp)
{
	return qp->sq.header->signal;
}

/* A pass of the first poller. Returns false if it has found nothing to do. */
static bool attend(bool is_due)
{
	struct u4r_pass pass = { .budget = 32, .attends = true, .sq_signal = USB4_RDMA_SQ_WATCHED };

	return u4r_pass_run(engine_of(&pair.a), &pass, is_due);
}

static void start_watching(void)
{
	attend(true);
	assert_int_equal(signal_of(first_qp(&pair.a)), 0);
	u4r_qp_doorbell(first_qp(&pair.a));
	assert_int_equal(signal_of(first_qp(&pair.a)), USB4_RDMA_SQ_WATCHED);
}

static u64 bytes_sent(void)
{
	return pair.a.peer->traffic.qp_tx_bytes;
}

TEST(a_watched_queue_needs_no_doorbell)
{
	start_watching();
	assert_false(attend(false));
	assert_true(pair_post_write(&pair, 0, 0, 64));
	assert_true(attend(false));
	assert_int_equal(bytes_sent(), 64);
	assert_int_equal(signal_of(first_qp(&pair.a)), USB4_RDMA_SQ_WATCHED);
	assert_false(attend(false));
}

TEST(the_timer_takes_over_from_a_poller_that_is_gone)
{
	start_watching();
	assert_true(pair_post_write(&pair, 0, 0, 64));
	native_wait(NSEC_PER_MSEC, U32_MAX);
	assert_int_equal(bytes_sent(), 64);
	assert_int_equal(signal_of(first_qp(&pair.a)), 0);
}

TEST(a_poller_that_leaves_has_a_pass_follow)
{
	start_watching();
	assert_true(pair_post_write(&pair, 0, 0, 64));
	u4r_engine_hand_over(engine_of(&pair.a));
	native_wait(0, U32_MAX);
	assert_int_equal(bytes_sent(), 64);
	assert_int_equal(signal_of(first_qp(&pair.a)), 0);
}

static struct u4r_qp *ring_new_qp(void)
{
	struct u4r_qp *qp = host_add_qp(pair.a.host, IB_QPT_RC, 1, NULL);

	assert_int_equal(qp_connect(qp, pair.a.peer, 0), 0);
	u4r_qp_doorbell(qp);
	return qp;
}

TEST(a_quiet_queue_gives_up_its_slot_and_asks_for_doorbells_again)
{
	start_watching();
	for (int i = 1; i < U4R_WATCHED_QUEUES; i++)
		assert_int_equal(signal_of(ring_new_qp()), USB4_RDMA_SQ_WATCHED);
	assert_int_equal(signal_of(ring_new_qp()), 0);
	assert_int_equal(signal_of(first_qp(&pair.a)), USB4_RDMA_SQ_WATCHED);

	native_now += STALE + 1;
	attend(true);
	assert_int_equal(signal_of(ring_new_qp()), USB4_RDMA_SQ_WATCHED);
	assert_int_equal(signal_of(first_qp(&pair.a)), 0);
}

/* Sends a message, and returns whether @end wants a poller after that. */
static bool wants_poller(const struct end *end)
{
	assert_true(pair_post_write(&pair, 0, 0, 64));
	u4r_qp_doorbell(first_qp(&pair.a));
	end_run(&pair.b);
	end_run(&pair.a);
	assert_int_equal(end_complete(&pair.a), 1);
	return engine_of(end)->pollers.poll_until > native_now;
}

TEST(a_program_that_spins_gets_a_poller)
{
	assert_true(wants_poller(&pair.a));
	assert_true(engine_of(&pair.b)->pollers.poll_until > native_now);
}

TEST(a_program_gets_no_poller_until_long_after_it_has_slept_on_its_cq)
{
	struct ib_cq *cq = &pair.a.host->cq.ibcq;

	cq->cq_context = cq;
	pair.a.host->cq.queue.header->signal = USB4_RDMA_CQ_ARM_NEXT;
	assert_false(wants_poller(&pair.a));
	assert_int_equal(pair.a.host->cq.queue.header->signal, 0);
	assert_false(wants_poller(&pair.a));
	native_wait(LINGER, U32_MAX);
	assert_true(wants_poller(&pair.a));
}

TEST(a_kernel_user_gets_no_poller)
{
	first_qp(&pair.b)->ibqp.uobject = NULL;
	assert_false(wants_poller(&pair.b));
}

static bool asks_for_help(const struct end *end)
{
	return end->host->cq.queue.header->backlog;
}

TEST(a_cq_asks_for_help_only_under_a_backlog)
{
	post_quietly(IB_WR_RDMA_WRITE, 4 * PAYLOAD);
	end_run(&pair.a);
	end_run(&pair.b);
	assert_int_equal(pair.b.peer->traffic.qp_rx_bytes, 4 * PAYLOAD);
	assert_false(asks_for_help(&pair.a) || asks_for_help(&pair.b));

	post_quietly(IB_WR_RDMA_WRITE, REGION);
	for (int i = 0; i < 2; i++) {
		end_run(&pair.a);
		end_run(&pair.b);
	}
	assert_true(asks_for_help(&pair.a) && asks_for_help(&pair.b));
}

/* Whether a poller gives up within a second in which its CPU is taken away at a steady pace. */
static bool rests(u64 stall_ms, u64 period_ms)
{
	u64 stolen = 0;

	for (u64 ms = 0; ms < 1000; ms += period_ms) {
		stolen = u4r_poller_count_stolen(stolen, stall_ms * NSEC_PER_MSEC);
		if (stolen > U4R_MOST_STOLEN_NS)
			return true;
		for (u64 turn = 0; turn < (period_ms - stall_ms) * 10000; turn++)
			stolen = u4r_poller_count_stolen(stolen, 100);
	}
	return false;
}

TEST(a_poller_rests_only_if_its_cpu_is_shared_for_good)
{
	assert_true(rests(4, 8));
	assert_true(rests(1, 3));
	assert_false(rests(1, 5));
	assert_false(rests(100, 200));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		PAIR_TEST(a_watched_queue_needs_no_doorbell),
		PAIR_TEST(the_timer_takes_over_from_a_poller_that_is_gone),
		PAIR_TEST(a_poller_that_leaves_has_a_pass_follow),
		PAIR_TEST(a_quiet_queue_gives_up_its_slot_and_asks_for_doorbells_again),
		PAIR_TEST(a_program_that_spins_gets_a_poller),
		PAIR_TEST(a_program_gets_no_poller_until_long_after_it_has_slept_on_its_cq),
		PAIR_TEST(a_kernel_user_gets_no_poller),
		cmocka_unit_test(a_poller_rests_only_if_its_cpu_is_shared_for_good),
		PAIR_TEST(a_cq_asks_for_help_only_under_a_backlog),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
