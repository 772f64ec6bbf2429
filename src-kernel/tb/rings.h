/* SPDX-License-Identifier: GPL-2.0-only */
/* What rail.c and rings.c share, and no other file: the state of a rail. */
#ifndef U4R_RINGS_H
#define U4R_RINGS_H

#include "pool.h"
#include "rail.h"

#define U4R_RING_SIZE 256

/* AMD controllers lose an interrupt now and then, but not this many in a row. */
#define U4R_MAX_MISSED_INTERRUPTS 16

/**
 * struct u4r_rail - a pair of rings
 * @stream: The stream that it has joined, or NULL. Until then the engine does not know the rail.
 * @engine: Woken by the receive interrupt.
 * @xd: The cable.
 * @tx_ring: Polled, and never meant to interrupt.
 * @rx_ring: Polled, and interrupts once the engine has gone idle.
 * @tx_hopid: Our path, or zero.
 * @rx_hopid: The peer's path, or zero.
 * @started: The rings run.
 * @connected: The paths are enabled.
 * @needs_drain: The rail has been on a stream since it was last drained.
 * @masked: The core has masked the receive interrupt.
 * @member: Its part in @stream.
 * @tx_pool: Buffers for @tx_ring.
 * @rx_pool: Buffers for @rx_ring.
 * @tx_queued: Frames that are on @tx_ring, or on their way to it or back. Polling reads it without
 *	the engine lock.
 * @rx_missing: Buffers that @rx_ring lacks, and that no pass is about to post.
 * @tx_blocked: @tx_ring held frames at the last sample, and none has left it since.
 * @received: A frame has arrived since the engine last went idle.
 * @missed_interrupts: How often in a row frames arrived without one.
 * @tx_owner: The pass that has frames to post, which keeps them in order. Set under the engine
 *	lock, and cleared without it.
 * @tx_unposted: How many it has left.
 */
struct u4r_rail {
	struct u4r_stream *stream;
	struct u4r_engine *engine;
	struct tb_xdomain *xd;
	struct tb_ring *tx_ring;
	struct tb_ring *rx_ring;
	u32 tx_hopid;
	u32 rx_hopid;
	bool started;
	bool connected;
	bool needs_drain;
	bool masked;

	struct u4r_stream_rail member;
	struct u4r_pool tx_pool;
	struct u4r_pool rx_pool;
	unsigned int tx_queued;
	unsigned int rx_missing;
	bool tx_blocked;
	bool received;
	unsigned int missed_interrupts;

	const struct u4r_pass *tx_owner ____cacheline_aligned_in_smp;
	unsigned int tx_unposted;
};

static inline struct u4r_rail *to_u4r_rail(const struct u4r_stream_rail *member)
{
	return container_of(member, struct u4r_rail, member);
}

void u4r_rail_fill_receive_ring(struct u4r_rail *rail);
unsigned int u4r_rail_reap(struct u4r_rail *rail);

#endif
