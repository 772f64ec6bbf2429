// SPDX-License-Identifier: GPL-2.0-only
/* Each check on an arriving frame's header, from both sides of its limit. */
#include "sim.h"

#define START (U32_MAX - 4)
#define IN_FLIGHT 10
#define RECORD 8
#define HALF 0x80000000U

static struct sim_rail *const rail = &sim.a.rails[0];
static struct u4r_stream *const stream = &sim.a.stream;

static union {
	struct u4r_wire_frame header;
	u8 bytes[U4R_WIRE_FRAME_SIZE];
} frame;

/* A frame that would acknowledge, be executed and be answered, were it accepted. */
static void make_valid_frame(void)
{
	memset(&frame, 0, sizeof(frame));
	frame.header.tag = cpu_to_le32(sim.tag);
	frame.header.seq = cpu_to_le32(START);
	frame.header.ack = cpu_to_le32(START + 1);
	frame.header.rail_seq = cpu_to_le32(START);
	frame.header.rail_ack = cpu_to_le32(START + 1);
	frame.header.rail_run = cpu_to_le16(1);
	frame.header.length = cpu_to_le16(RECORD);
}

/* Leaves a with frames in flight across the wrap of all its counts. */
static void prepare(void)
{
	sim_restart(0);
	sim_connect(1);
	sim_set_stream_seq(START);
	sim_set_rail_seq(0, START);
	sim.forged = true;
	sim.a.queued = IN_FLIGHT;
	assert_int_equal(u4r_stream_transmit(stream, IN_FLIGHT, SIM_RAILS, sim.now), IN_FLIGHT);
	make_valid_frame();
}

static u32 frame_size(void)
{
	return sizeof(frame.header) + le16_to_cpu(frame.header.length);
}

/* @cause is the counter that has to go up beside rejected_frames. Nothing else may change. */
static void assert_rejected(u32 size, const u64 *cause)
{
	static struct sim expected;

	memcpy(&expected, &sim, sizeof(sim));
	expected.a.stream.stats.rejected_frames++;
	((u64 *)&expected)[cause - (const u64 *)&sim]++;
	sim_inject(rail, &frame, size);
	assert_memory_equal(&sim, &expected, sizeof(sim));
}

static void assert_accepted(void)
{
	u64 before = stream->stats.rx_frames;

	sim_inject(rail, &frame, frame_size());
	assert_int_equal(stream->stats.rx_frames, before + 1);
	assert_int_equal(stream->stats.rejected_frames, 0);
}

static void rejects(__le32 *field, u32 value, const u64 *cause)
{
	prepare();
	*field = cpu_to_le32(value);
	assert_rejected(frame_size(), cause);
}

static void accepts(__le32 *field, u32 value)
{
	prepare();
	*field = cpu_to_le32(value);
	assert_accepted();
}

TEST(the_frame_that_the_others_spoil_is_accepted)
{
	prepare();
	assert_accepted();
	assert_int_equal(sim.a.executed, 1);
	assert_int_equal(stream->tx_acked, START + 1);
	assert_int_equal(rail->member.tx_acked, START + 1);
	assert_int_equal(rail->member.rx_next, START + 1);
}

TEST(a_truncated_header_is_rejected)
{
	prepare();
	for (u32 size = 0; size < sizeof(frame.header); size++)
		assert_rejected(size, &stream->stats.rejected_length);
}

TEST(a_length_that_is_not_the_frames_is_rejected)
{
	prepare();
	assert_rejected(frame_size() - 1, &stream->stats.rejected_length);
	assert_rejected(frame_size() + 1, &stream->stats.rejected_length);
	assert_rejected(sizeof(frame.header), &stream->stats.rejected_length);
	frame.header.length = 0;
	assert_rejected(sizeof(frame.header) + RECORD, &stream->stats.rejected_length);
	frame.header.length = cpu_to_le16(U16_MAX);
	assert_rejected(U4R_WIRE_FRAME_SIZE, &stream->stats.rejected_length);
}

TEST(a_tag_with_any_wrong_bit_is_rejected)
{
	prepare();
	for (u32 bit = 0; bit < 32; bit++) {
		frame.header.tag = cpu_to_le32(sim.tag ^ 1U << bit);
		assert_rejected(frame_size(), &stream->stats.rejected_tag);
	}
}

TEST(a_rail_seq_that_goes_back_is_rejected)
{
	rejects(&frame.header.rail_seq, START - 1, &stream->stats.rejected_rail_seq);
	rejects(&frame.header.rail_seq, START - HALF, &stream->stats.rejected_rail_seq);
	accepts(&frame.header.rail_seq, START + 1000);
	assert_int_equal(stream->stats.missed_frames, 1000);
}

TEST(a_rail_ack_outside_what_is_in_flight_is_rejected)
{
	rejects(&frame.header.rail_ack, START - 1, &stream->stats.rejected_rail_ack);
	rejects(&frame.header.rail_ack, START + IN_FLIGHT + 1, &stream->stats.rejected_rail_ack);
	rejects(&frame.header.rail_ack, START + HALF, &stream->stats.rejected_rail_ack);
	accepts(&frame.header.rail_ack, START);
	accepts(&frame.header.rail_ack, START + IN_FLIGHT);
}

TEST(an_ack_from_the_future_is_rejected)
{
	rejects(&frame.header.ack, START + IN_FLIGHT + 1, &stream->stats.rejected_ack);
	rejects(&frame.header.ack, START + HALF - 1, &stream->stats.rejected_ack);
	rejects(&frame.header.ack, START + HALF, &stream->stats.rejected_ack);
	accepts(&frame.header.ack, START + IN_FLIGHT);
	assert_int_equal(stream->tx_acked, stream->tx_next);
}

TEST(an_old_ack_is_ignored)
{
	accepts(&frame.header.ack, START - 1);
	assert_int_equal(stream->tx_acked, START);
	accepts(&frame.header.ack, START + HALF + 1);
	assert_int_equal(stream->tx_acked, START);
}

TEST(a_seq_beyond_the_window_is_rejected)
{
	rejects(&frame.header.seq, START + U4R_WIRE_WINDOW, &stream->stats.rejected_seq);
	rejects(&frame.header.seq, START + HALF - 1, &stream->stats.rejected_seq);
	accepts(&frame.header.seq, START + U4R_WIRE_WINDOW - 1);
	assert_int_equal(sim.a.executed, 0);
	assert_int_equal(sim.frames, IN_FLIGHT + 1);
}

TEST(the_seq_of_a_frame_without_records_is_ignored)
{
	prepare();
	frame.header.length = 0;
	frame.header.seq = cpu_to_le32(START + U4R_WIRE_WINDOW);
	assert_accepted();
	assert_int_equal(sim.a.executed, 0);
	assert_int_equal(rail->member.rx_next, START);
}

TEST(an_old_seq_is_a_duplicate)
{
	static const u32 ages[] = { 1, U4R_WIRE_WINDOW, HALF };

	for (u32 i = 0; i < ARRAY_SIZE(ages); i++) {
		accepts(&frame.header.seq, START - ages[i]);
		assert_int_equal(stream->stats.duplicate_frames, 1);
		assert_int_equal(sim.a.executed, 0);
		/* Its credit goes back all the same. */
		assert_int_equal(rail->member.rx_next, START + 1);
	}
}

TEST(a_second_copy_of_an_early_frame_is_a_duplicate)
{
	accepts(&frame.header.seq, START + 1);
	frame.header.rail_seq = cpu_to_le32(START + 1);
	assert_accepted();
	assert_int_equal(stream->stats.duplicate_frames, 1);
}

TEST(unknown_flags_and_the_reserved_field_are_ignored)
{
	accepts(&frame.header.reserved, U32_MAX);
	assert_int_equal(sim.a.executed, 1);
	accepts(&frame.header.flags, ~U4R_WIRE_FRAME_PROBE);
	assert_int_equal(sim.a.executed, 1);
	u4r_stream_transmit(stream, 0, SIM_RAILS, sim.now);
	assert_int_equal(rail->acks, 0);

	/* Nor do they make an ACK count as a probe does. */
	frame.header.rail_seq = cpu_to_le32(START + 1);
	frame.header.length = 0;
	assert_accepted();
	assert_int_equal(rail->member.rx_next, START + 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SIM_TEST(the_frame_that_the_others_spoil_is_accepted),
		SIM_TEST(a_truncated_header_is_rejected),
		SIM_TEST(a_length_that_is_not_the_frames_is_rejected),
		SIM_TEST(a_tag_with_any_wrong_bit_is_rejected),
		SIM_TEST(a_rail_seq_that_goes_back_is_rejected),
		SIM_TEST(a_rail_ack_outside_what_is_in_flight_is_rejected),
		SIM_TEST(an_ack_from_the_future_is_rejected),
		SIM_TEST(an_old_ack_is_ignored),
		SIM_TEST(a_seq_beyond_the_window_is_rejected),
		SIM_TEST(the_seq_of_a_frame_without_records_is_ignored),
		SIM_TEST(an_old_seq_is_a_duplicate),
		SIM_TEST(a_second_copy_of_an_early_frame_is_a_duplicate),
		SIM_TEST(unknown_flags_and_the_reserved_field_are_ignored),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
