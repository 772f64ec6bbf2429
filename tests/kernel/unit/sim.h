/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Two hosts with a stream between them, in simulated time and with seeded faults.
 *
 * Whatever a test does, it fails if a record is executed twice, out of order or damaged, if a
 * sender exceeds the window or its credits, or if a frame is leaked or let go of twice.
 */
#ifndef SIM_H
#define SIM_H

#include "transport/upcalls.h"
#include "unit.h"

#define US 1000ULL
#define MS (1000 * US)

/* A rail carries one frame per tick each way, and each host polls once. */
#define SIM_TICK (10 * US)
#define SIM_RAILS 4

/* As in rings.c. */
#define SIM_RING_FRAMES 255

/* What the tests expect of the timers in stream.c. */
#define ACK_DELAY MS
#define FIRST_PROBE (2 * MS)
#define SLOWEST_PROBE (512 * MS)
#define FAILOVER (254 * MS)

struct sim_queue {
	struct sim_buffer *head;
	struct sim_buffer *tail;
	u32 count;
};

/**
 * struct sim_rail - one host's end of a rail, and the direction that leads away from it
 * @member: Its part in the stream.
 * @host: Its owner.
 * @far: The other end.
 * @joined: The host polls it.
 * @delay: The time on the cable.
 * @pace: The least time between two frames; zero for a tick.
 * @loss_percent: The chance that a frame is lost; 100 is a dead direction.
 * @repeat_percent: The chance that one arrives twice.
 * @tx_stuck: Nothing leaves @tx_ring.
 * @is_taken: Another pass is posting on it.
 * @tx_ring: Frames that are not yet read by the controller.
 * @cable: Copies on their way.
 * @rx_ring: Frames that have arrived and are not yet polled.
 * @free_at: When the next frame may leave.
 * @acked: The last rail_ack that arrived here.
 * @records: Frames sent with records.
 * @acks: Frames sent with neither records nor a probe.
 * @peak_credits: The most credits that were in use when records were sent.
 */
struct sim_rail {
	struct u4r_stream_rail member;
	struct sim_host *host;
	struct sim_rail *far;
	bool joined;

	u64 delay;
	u64 pace;
	u32 loss_percent;
	u32 repeat_percent;
	bool tx_stuck;
	bool is_taken;

	struct sim_queue tx_ring;
	struct sim_queue cable;
	struct sim_queue rx_ring;
	u64 free_at;

	u32 acked;
	u32 records;
	u32 acks;
	u32 peak_credits;
};

/**
 * struct sim_host - a stream, with the layers above and below it
 * @stream: What is tested.
 * @rails: Its ends of the rails.
 * @stalled: It neither receives nor transmits.
 * @echoes: It answers each message with one of its own.
 * @withholds: It claims to have records, and then adds none.
 * @queued: Messages that it was told to send. Each takes one frame.
 * @filled: Messages that it has handed to the stream.
 * @executed: Messages that it was handed by the stream.
 * @acked: The furthest ack that arrived here.
 * @peak_window: The most of the window that was in use.
 */
struct sim_host {
	struct u4r_stream stream;
	struct sim_rail rails[SIM_RAILS];
	bool stalled;
	bool echoes;
	bool withholds;

	u32 queued;
	u32 filled;
	u32 executed;

	u32 acked;
	u32 peak_window;
};

/**
 * struct sim - the world
 * @a: One host.
 * @b: The other.
 * @now: The time.
 * @seed: The state of the random numbers.
 * @tag: The last one that a rail was given.
 * @lose: If set, it sees each frame as it enters a cable, and returns whether it is lost.
 * @forged: Frames may lie, so that only memory safety and the frames' lifetimes are checked.
 * @frames: Frames that are allocated.
 * @losses: Frames that were lost on a cable.
 * @overflows: Frames that found no buffer on a receive ring.
 */
struct sim {
	struct sim_host a;
	struct sim_host b;
	u64 now;
	u64 seed;
	u32 tag;
	bool (*lose)(struct sim_rail *from, struct u4r_wire_frame *wire);
	bool forged;

	u32 frames;
	u32 losses;
	u32 overflows;
};

extern struct sim sim;

/* A test starts with no rail joined. sim_restart() ends one world and starts the next. */
int sim_setup(void **state);
int sim_teardown(void **state);
void sim_restart(u64 seed);
#define SIM_TEST(name) cmocka_unit_test_setup_teardown(name, sim_setup, sim_teardown)

/* These act on both ends. Frames under way survive sim_leave(), but not sim_unplug(). */
void sim_join(u32 rail);
void sim_leave(u32 rail);
void sim_unplug(u32 rail);
void sim_set_delay(u32 rail, u64 delay);
void sim_set_loss(u32 rail, u32 percent);

void sim_join_end(struct sim_rail *rail, u32 tag);
void sim_leave_end(struct sim_rail *rail);

/* Joins the first @rails rails, and runs until they are proven and quiet. */
void sim_connect(u32 rails);

/* Moves the counts of an idle stream, or of an idle rail, at both ends. */
void sim_set_stream_seq(u32 seq);
void sim_set_rail_seq(u32 rail, u32 seq);

/* Both ends start a new stream, with the frames of the old one still on the rails. */
void sim_reload(struct sim_host *host);

void sim_send_both_ways(u32 messages);
void sim_run(u64 duration);

/* These return the time taken until all messages are executed, or acknowledged as well. */
u64 sim_deliver(void);
u64 sim_finish(void);

/* Hands a copy of @bytes to the stream as if it had arrived on @rail. */
void sim_inject(struct sim_rail *rail, const void *bytes, u32 size);

/* Checks and counts the next message. */
void sim_execute(struct sim_host *host, const struct u4r_frame *frame);

/* Reads every byte that u4r_records_next() vouches for, and returns the number of records. */
u32 sim_read_records(struct u4r_records *records);

#endif
