// SPDX-License-Identifier: GPL-2.0-only
/* Which rails a pass sends on, and how it cuts a message for them. */
#include "pair_test.h"

struct cut {
	u32 frames, shortest, longest;
};

/* Sends a WRITE on idle rails, and lets it complete. */
static struct cut send_message(u32 size)
{
	const struct u4r_stream *stream = &pair.a.peer->stream;
	struct cut cut = { .shortest = U32_MAX };
	u32 seq = stream->tx_next;

	post_quietly(IB_WR_RDMA_WRITE, size);
	end_run(&pair.a);
	for (; seq != stream->tx_next; seq++, cut.frames++) {
		u32 length = le16_to_cpu(stream->sent[seq % U4R_WIRE_WINDOW].frame->wire->length);

		cut.shortest = min(cut.shortest, length);
		cut.longest = max(cut.longest, length);
	}
	end_run(&pair.b);
	end_run(&pair.a);
	assert_int_equal(end_complete(&pair.a), 1);
	native_wait(10 * NSEC_PER_MSEC, U32_MAX);
	return cut;
}

TEST(a_short_message_is_cut_into_equal_parts_with_no_extra_frame)
{
	static const u32 rests[] = { 1, 9, PAYLOAD / 2, PAYLOAD - 9, PAYLOAD - 1, PAYLOAD };

	for (u32 frames = 1; frames <= U4R_STRIPED_FRAMES; frames++) {
		for (size_t i = 0; i < ARRAY_SIZE(rests); i++) {
			const struct cut cut = send_message((frames - 1) * PAYLOAD + rests[i]);

			assert_int_equal(cut.frames, frames);
			assert_in_range(cut.longest - cut.shortest, 0, U4R_WIRE_RECORD_ALIGN);
		}
	}
}

TEST(a_backlog_is_sent_in_full_frames)
{
	feign_backlog(&pair.a);
	assert_int_equal(send_message(PAYLOAD + 1).longest, U4R_WIRE_RECORDS_SIZE);
}

TEST(a_taken_rail_gets_no_frame_and_its_ack_follows_later)
{
	const struct u4r_stream_rail *taken = rail_member(pair.a.rails[0]);
	const u64 before = taken->stats.tx_frames;
	struct u4r_pass pass = { .budget = 32 };

	/* The answer comes on both rails, and each then owes an ACK. */
	rail_set_taken(pair.a.rails[0], true);
	post_quietly(IB_WR_RDMA_READ, 4 * PAYLOAD);
	end_run(&pair.a);
	end_run(&pair.b);
	end_run(&pair.a);
	assert_int_equal(end_complete(&pair.a), 1);
	native_now = taken->ack_at;
	u4r_pass_run(engine_of(&pair.a), &pass, true);
	assert_true(pass.result.is_blocked);
	assert_int_equal(taken->stats.tx_frames, before);
	assert_int_not_equal(taken->rx_acked, taken->rx_next);

	rail_set_taken(pair.a.rails[0], false);
	u4r_pass_run(engine_of(&pair.a), &pass, true);
	assert_false(pass.result.is_blocked);
	assert_int_equal(taken->stats.tx_frames, before + 1);
	assert_int_equal(taken->rx_acked, taken->rx_next);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		PAIR_TEST(a_short_message_is_cut_into_equal_parts_with_no_extra_frame),
		PAIR_TEST(a_backlog_is_sent_in_full_frames),
		PAIR_TEST(a_taken_rail_gets_no_frame_and_its_ack_follows_later),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
