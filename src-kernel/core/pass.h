/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A pass moves a batch of frames, in three steps, all with bottom halves off:
 *
 *   1. Under the poll lock, it takes frames off the rings.
 *   2. Under the engine lock, it runs the protocol on them, and decides what to send.
 *   3. Under neither, it does the long copies, and writes to the controllers.
 *
 * The third takes most of the time, and any number of passes can be in it at once. Without a
 * backlog, a frame's delay matters more, so each is copied and sent as soon as it is decided on.
 */
#ifndef U4R_PASS_H
#define U4R_PASS_H

#include <linux/prefetch.h>

#include "engine.h"
#include "frame.h"

/**
 * struct u4r_pass - on the stack of whoever runs the engine, who may use it again and again
 * @budget: Frames that it may move for each peer in each direction.
 * @sends_only: It neither executes frames nor posts receive buffers.
 * @may_share: Its owner comes back, or calls u4r_pass_put_frames(), and other CPUs may be at work.
 * @attends: Its owner is the poller that stands in for the timer.
 * @delivers: Its owner is NAPI, which goes on to deliver the Ethernet packets.
 * @sq_signal: For a send queue that has more than this pass can take.
 * @defers: There is a backlog, so it has a step 3.
 * @may_hold_acks: Nothing else waits, so an ACK can wait a moment for a reply to ride on.
 * @holds_acks: One does.
 * @unmask: Idle rails are to interrupt again.
 * @frame: The one that is being filled or executed, if its copies may wait for step 3.
 * @placing: While a stream is executed, its count of passes that have yet to copy from it.
 * @arrived: Taken off the receive rings.
 * @reaped: Taken off the transmit rings.
 * @executed: Frames that step 3 copies from.
 * @sending: For the transmit rings, in order.
 * @refills: For the receive rings.
 * @result: What the last run has found.
 * @result.frames: The most that it moved for one peer in one direction.
 * @result.backlog: All that it executed and sent.
 * @result.has_polled: It has looked at the rings itself.
 * @result.has_refilled: It has posted receive buffers.
 * @result.has_routed: A frame of a tunnel has arrived.
 * @result.has_rails: A peer has rails, so the timer has to keep ticking.
 * @result.needs_polling: A rail gets no interrupts, so only the timer finds its frames.
 * @result.is_blocked: Something waits for a ring, or for another pass.
 * @result.wants_short_passes: Short messages are about, which a long pass would hold up.
 * @result.poll_until: The engine's, for a poller.
 */
struct u4r_pass {
	unsigned int budget;
	bool sends_only;
	bool may_share;
	bool attends;
	bool delivers;
	u32 sq_signal;

	bool defers;
	bool may_hold_acks;
	bool holds_acks;
	bool unmask;
	struct u4r_frame *frame;
	atomic_t *placing;
	struct u4r_frames arrived;
	struct u4r_frames reaped;
	struct u4r_frames executed;
	struct u4r_frames sending;
	struct u4r_frames refills;

	struct {
		unsigned int frames;
		unsigned int backlog;
		bool has_polled;
		bool has_refilled;
		bool has_routed;
		bool has_rails;
		bool needs_polling;
		bool is_blocked;
		bool wants_short_passes;
		u64 poll_until;
	} result;
};

static inline void u4r_prefetch_between(const void *start, const void *end)
{
	for (start = PTR_ALIGN_DOWN(start, L1_CACHE_BYTES); start < end; start += L1_CACHE_BYTES)
		prefetchw(start);
}

static inline void u4r_pass_hold_acks(struct u4r_pass *pass)
{
	pass->holds_acks = pass->may_hold_acks;
}

void u4r_pass_put_frames(struct u4r_pass *pass);

/* These need bottom halves off. */
bool u4r_pass_run(struct u4r_engine *engine, struct u4r_pass *pass, bool is_due);
void u4r_pass_run_locked(struct u4r_engine *engine, struct u4r_pass *pass)
	__releases(&engine->lock);

#endif
