// SPDX-License-Identifier: GPL-2.0-only
/* The stream over rails that lose nothing: order, striping, flow control and its overhead. */
#include "sim.h"

static void assert_nothing_wasted(void)
{
	assert_int_equal(sim.overflows, 0);
	assert_int_equal(sim.a.stream.stats.resent_frames + sim.b.stream.stats.resent_frames, 0);
	assert_int_equal(sim.a.stream.stats.missed_frames + sim.b.stream.stats.missed_frames, 0);
	assert_int_equal(sim.a.stream.stats.rejected_frames + sim.b.stream.stats.rejected_frames,
			 0);
}

static u64 frames_sent(void)
{
	return sim.a.stream.stats.tx_frames + sim.b.stream.stats.tx_frames;
}

TEST(delivers_once_and_in_order_over_1_to_4_unequal_rails)
{
	for (u32 rails = 1; rails <= SIM_RAILS; rails++) {
		sim_restart(0);
		for (u32 i = 0; i < rails; i++)
			sim_set_delay(i, (20 + 270 * i) * US);
		sim_connect(rails);
		sim_send_both_ways(2000);
		sim_finish();
		sim_run(10 * MS);
		assert_int_equal(sim.a.executed, 2000);
		assert_int_equal(sim.b.executed, 2000);
		for (u32 i = 0; i < rails; i++)
			assert_true(sim.a.rails[i].records && sim.b.rails[i].records);
		assert_nothing_wasted();
	}
}

TEST(equal_rails_share_a_bulk_transfer_evenly)
{
	for (u32 rails = 2; rails <= SIM_RAILS; rails++) {
		sim_restart(0);
		sim_connect(rails);
		sim.a.queued = 1000 * rails;
		sim_finish();
		for (u32 i = 0; i < rails; i++)
			assert_in_range(sim.a.rails[i].records, 980, 1020);
	}
}

TEST(idle_rails_take_turns)
{
	sim_connect(4);
	for (u32 i = 0; i < 12; i++) {
		sim.a.queued++;
		sim_finish();
	}
	for (u32 i = 0; i < 4; i++)
		assert_int_equal(sim.a.rails[i].records, 3);
}

TEST(a_faster_rail_carries_more)
{
	sim_connect(2);
	sim.a.rails[1].pace = 4 * SIM_TICK;
	sim.a.queued = 5000;
	sim_finish();
	assert_true(sim.a.rails[0].records > 2 * sim.a.rails[1].records);
	assert_nothing_wasted();
}

TEST(a_bulk_transfer_keeps_the_rails_busy)
{
	sim_connect(4);
	sim.a.queued = 4000;
	assert_in_range(sim_deliver(), 1000 * SIM_TICK, 1050 * SIM_TICK);
}

TEST(a_stalled_receiver_causes_no_overflow_and_no_retransmit)
{
	for (u32 rails = 1; rails <= SIM_RAILS; rails++) {
		sim_restart(0);
		sim_connect(rails);
		sim_send_both_ways(1500);
		sim_run(1 * MS);
		sim.b.stalled = true;
		sim_run(FAILOVER - 10 * MS);
		assert_true(sim.b.executed < 1500);
		sim.b.stalled = false;
		sim_finish();
		assert_nothing_wasted();
	}
}

/* The sender cannot tell this from a dead rail, so it does retransmit. */
TEST(a_stall_of_seconds_causes_no_overflow)
{
	sim_connect(1);
	sim.b.stalled = true;
	sim.a.queued = 1000;
	sim_run(3000 * MS);
	sim.b.stalled = false;
	sim_finish();
	assert_int_equal(sim.overflows, 0);
	assert_int_equal(sim.b.executed, 1000);
}

TEST(a_sender_stops_at_its_credits)
{
	sim_connect(2);
	sim.b.stalled = true;
	sim.a.queued = 1000;
	sim_run(10 * MS);
	assert_int_equal(sim.a.rails[0].records, U4R_WIRE_RAIL_CREDITS);
	assert_int_equal(sim.a.rails[1].records, U4R_WIRE_RAIL_CREDITS);
	sim.b.stalled = false;
	sim_finish();
	assert_int_equal(sim.a.rails[0].peak_credits, U4R_WIRE_RAIL_CREDITS);
}

TEST(a_sender_stops_at_the_window)
{
	sim_connect(4);
	sim.b.stalled = true;
	sim.a.queued = 1000;
	sim_run(10 * MS);
	assert_int_equal(sim.a.filled, U4R_WIRE_WINDOW);
	sim.b.stalled = false;
	sim_finish();
	assert_int_equal(sim.a.peak_window, U4R_WIRE_WINDOW);
}

TEST(a_slow_rail_holds_the_window_while_credits_return)
{
	sim_connect(2);
	sim.a.rails[1].delay = 20 * MS;
	sim.a.queued = 1000;
	sim_run(15 * MS);
	assert_in_range(sim.b.executed, 0, 1);
	assert_int_equal(sim.a.filled, sim.b.executed + U4R_WIRE_WINDOW);
	assert_int_equal(sim.a.rails[0].acked, sim.a.rails[0].member.tx_next);
	sim_finish();
	assert_nothing_wasted();
}

TEST(transmit_keeps_to_its_budget)
{
	sim_connect(2);
	sim.a.queued = 10;
	assert_int_equal(u4r_stream_transmit(&sim.a.stream, 0, SIM_RAILS, sim.now), 0);
	assert_int_equal(u4r_stream_transmit(&sim.a.stream, 7, SIM_RAILS, sim.now), 7);
	assert_int_equal(sim.a.filled, 7);
	assert_int_equal(u4r_stream_transmit(&sim.a.stream, 7, SIM_RAILS, sim.now), 3);
}

TEST(a_fill_that_adds_nothing_sends_nothing)
{
	sim_connect(1);
	sim.a.withholds = true;
	sim.a.queued = 1;
	sim_run(1 * MS);
	assert_int_equal(frames_sent(), 0);
	assert_int_equal(sim.frames, 0);
	sim.a.withholds = false;
	sim_finish();
	assert_int_equal(sim.b.executed, 1);
}

TEST(a_full_transmit_ring_only_delays)
{
	sim_connect(1);
	sim.a.rails[0].tx_stuck = true;
	/* Credits keep records from filling the ring, so ACKs have to go first. */
	while (sim.a.rails[0].tx_ring.count < SIM_RING_FRAMES - U4R_WIRE_RAIL_CREDITS) {
		sim.b.queued++;
		sim_run(10 * SIM_TICK);
		/* At their own pace they would take so long that the peer gave the rail up. */
		sim.a.stream.rails->ack_at = 0;
		sim_run(SIM_TICK);
	}
	sim.a.queued = 500;
	sim_run(10 * MS);
	assert_int_equal(sim.a.rails[0].tx_ring.count, SIM_RING_FRAMES);
	sim.b.queued++;
	sim_run(10 * MS);
	sim.a.rails[0].tx_stuck = false;
	sim_finish();
	assert_nothing_wasted();
}

TEST(an_idle_stream_goes_quiet)
{
	u64 sent;

	sim_connect(4);
	sim_send_both_ways(1000);
	sim_finish();
	sim_run(1 * MS);
	sent = frames_sent();
	sim_run(2 * SLOWEST_PROBE);
	assert_int_equal(frames_sent(), sent);
	assert_int_equal(sim.frames, 0);
}

TEST(a_lone_frame_gets_one_delayed_ack)
{
	sim_connect(1);
	sim_run(10 * MS);
	sim.a.queued = 1;
	assert_in_range(sim_finish(), ACK_DELAY, ACK_DELAY + 100 * US);
	sim_run(10 * MS);
	assert_int_equal(sim.b.rails[0].acks, 1);
	assert_int_equal(frames_sent(), 2);
}

TEST(a_steady_trickle_does_not_postpone_the_ack)
{
	sim_connect(1);
	for (u32 i = 0; i < 4; i++) {
		sim.a.queued++;
		sim_run(ACK_DELAY / 2);
	}
	assert_int_equal(sim.b.rails[0].acks, 1);
}

TEST(a_one_way_transfer_gets_an_ack_per_32_frames)
{
	sim_connect(1);
	sim.a.queued = 1600;
	sim_finish();
	assert_int_equal(sim.b.rails[0].acks, 1600 / 32);
	assert_int_equal(sim.a.stream.stats.probes, 0);
}

TEST(ping_pong_needs_no_acks)
{
	for (u32 rails = 1; rails <= SIM_RAILS; rails++) {
		sim_restart(0);
		/* An ACK rides only on its own rail, whose turn has to come within the delay. */
		for (u32 i = 0; i < rails; i++)
			sim_set_delay(i, 0);
		sim_connect(rails);
		sim.a.echoes = sim.b.echoes = true;
		sim.a.queued = 1;
		sim_run(10 * MS);
		assert_true(sim.a.executed > 300);
		assert_int_equal(frames_sent(), sim.a.filled + sim.b.filled);
	}
}

TEST(reset_frees_every_frame_and_starts_over)
{
	u64 sent;

	sim_connect(2);
	sim_set_loss(1, 100);
	sim_send_both_ways(300);
	sim_run(1 * MS);
	sim_unplug(0);
	sim_unplug(1);
	/* More than the unacknowledged ones, so some are early. */
	assert_true(sim.frames > sim.a.stream.lost + sim.b.stream.lost);
	assert_true(sim.a.stream.lost > 0);
	sent = frames_sent();

	u4r_stream_reset(&sim.a.stream);
	u4r_stream_reset(&sim.b.stream);
	assert_int_equal(sim.frames, 0);
	assert_int_equal(frames_sent(), sent);

	/* The other end may be a module that was just loaded. */
	memset(&sim.b.stream, 0, sizeof(sim.b.stream));
	sim.a.filled = sim.a.executed = sim.a.acked = 0;
	sim.b.filled = sim.b.executed = sim.b.acked = 0;
	sim_join(0);
	sim_finish();
	assert_int_equal(sim.a.executed, 300);
	assert_int_equal(sim.b.executed, 300);
}

TEST(reset_forgets_the_place_in_both_directions)
{
	sim_connect(1);
	sim_send_both_ways(10);
	sim_finish();
	sim_unplug(0);
	u4r_stream_reset(&sim.a.stream);
	assert_int_equal(sim.a.stream.tx_next, 0);
	assert_int_equal(sim.a.stream.tx_acked, 0);
	assert_int_equal(sim.a.stream.rx_next, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SIM_TEST(delivers_once_and_in_order_over_1_to_4_unequal_rails),
		SIM_TEST(equal_rails_share_a_bulk_transfer_evenly),
		SIM_TEST(idle_rails_take_turns),
		SIM_TEST(a_faster_rail_carries_more),
		SIM_TEST(a_bulk_transfer_keeps_the_rails_busy),
		SIM_TEST(a_stalled_receiver_causes_no_overflow_and_no_retransmit),
		SIM_TEST(a_stall_of_seconds_causes_no_overflow),
		SIM_TEST(a_sender_stops_at_its_credits),
		SIM_TEST(a_sender_stops_at_the_window),
		SIM_TEST(a_slow_rail_holds_the_window_while_credits_return),
		SIM_TEST(transmit_keeps_to_its_budget),
		SIM_TEST(a_fill_that_adds_nothing_sends_nothing),
		SIM_TEST(a_full_transmit_ring_only_delays),
		SIM_TEST(an_idle_stream_goes_quiet),
		SIM_TEST(a_lone_frame_gets_one_delayed_ack),
		SIM_TEST(a_steady_trickle_does_not_postpone_the_ack),
		SIM_TEST(a_one_way_transfer_gets_an_ack_per_32_frames),
		SIM_TEST(ping_pong_needs_no_acks),
		SIM_TEST(reset_frees_every_frame_and_starts_over),
		SIM_TEST(reset_forgets_the_place_in_both_directions),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
