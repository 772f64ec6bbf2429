/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The reliable, ordered stream of frames to and from one peer, striped over its rails.
 *
 * The stream has no locks, timers or allocations of its own, and compiles in user space too.
 * The caller serializes all calls, and passes the time in nanoseconds.
 */
#ifndef U4R_STREAM_H
#define U4R_STREAM_H

#include "../core/counters.h"
#include "../core/frame.h"
#include "records.h"

static_assert(U4R_WIRE_FRAME_SIZE == U4R_FRAME_SIZE);

/* Whole frames, with their headers. A retransmit counts on the rail that lost it. */
struct u4r_rail_stats {
	u64 tx_frames;
	u64 tx_bytes;
	u64 rx_frames;
	u64 rx_bytes;
	u64 resent_frames;
	u64 missed_frames;
};

/**
 * struct u4r_stream_rail - what the stream keeps about one rail
 * @next: In the stream's list, where tunnels come last.
 * @is_tunnel: It is no pair of rings, but leads through other hosts.
 * @tag: Frames with another tag are not meant for this stream.
 * @tx_next: Counted frames sent.
 * @tx_acked: Counted frames that the peer has acknowledged.
 * @credits: How many may be in flight. A tunnel has fewer after a loss.
 * @tx_held: Frames in the stream's @sent that last went on it.
 * @probe_at: When to probe, if no ACK has come by then.
 * @probe_wait: The time from the last ACK or probe to @probe_at.
 * @silent: The rail is unproven or has stopped answering, and carries no records.
 * @is_chosen: It has taken records in this call of u4r_stream_transmit().
 * @rx_next: Counted frames that arrived or were missed.
 * @rx_acked: @rx_next as last acknowledged.
 * @rx_run: Counted frames that arrived since the last gap.
 * @ack_at: When an ACK is due, if @rx_acked lags.
 * @stats: Counts that survive leaving and joining.
 */
struct u4r_stream_rail {
	struct u4r_stream_rail *next;
	bool is_tunnel;
	u32 tag ____cacheline_aligned_in_smp;

	u32 tx_next;
	u32 tx_acked;
	u32 credits;
	u32 tx_held;
	u64 probe_at;
	u32 probe_wait;
	bool silent;
	bool is_chosen;

	u32 rx_next;
	u32 rx_acked;
	u16 rx_run;
	u64 ack_at;

	struct u4r_rail_stats stats;
};

/*
 * An unacknowledged frame, and where it last went. @rail is NULL while it waits for a retransmit.
 */
struct u4r_stream_sent {
	struct u4r_frame *frame;
	struct u4r_stream_rail *rail;
	u32 rail_seq;
};

/**
 * struct u4r_stream - both directions of the stream
 * @rails: The rails that have joined.
 * @last_rail: The one that took the last frame of records, or NULL.
 * @tx_next: The place of the next new frame.
 * @tx_acked: The place of the oldest frame in @sent.
 * @lost: How many frames in @sent wait for a retransmit.
 * @hastens_acks: Its user keeps few frames in flight, and so needs ACKs more often.
 * @rx_next: The place of the first frame that has not arrived.
 * @received: Frames from before @rx_next, in order. The stream's user takes and executes them.
 * @stats: Counts that survive a reset.
 * @sent: Unacknowledged frames, by place.
 * @early: Frames that arrived before their turn, by place.
 */
struct u4r_stream {
	struct u4r_stream_rail *rails;
	struct u4r_stream_rail *last_rail ____cacheline_aligned_in_smp;
	u32 tx_next;
	u32 tx_acked;
	u32 lost;
	bool hastens_acks;
	u32 rx_next;
	struct u4r_frames received;
	struct u4r_stream_stats stats;
	struct u4r_stream_sent sent[U4R_WIRE_WINDOW];
	struct u4r_frame *early[U4R_WIRE_WINDOW];
};

/* A zeroed stream is ready for use, and a zeroed rail for joining. */
void u4r_stream_reset(struct u4r_stream *stream);
void u4r_stream_join(struct u4r_stream *stream, struct u4r_stream_rail *rail, u32 tag);
void u4r_stream_rail_init(struct u4r_stream_rail *rail, u32 tag);
void u4r_stream_rejoin(struct u4r_stream *stream, struct u4r_stream_rail *rail);
void u4r_stream_probe_silent_rail(struct u4r_stream_rail *rail);
void u4r_stream_probe_idle_rails(struct u4r_stream *stream, u64 now);
void u4r_stream_leave(struct u4r_stream *stream, struct u4r_stream_rail *rail);
void u4r_stream_receive(struct u4r_stream *stream, struct u4r_stream_rail *rail,
			struct u4r_frame *frame, u32 size, u64 now);
unsigned int u4r_stream_transmit(struct u4r_stream *stream, unsigned int budget,
				 unsigned int max_rails, u64 now);
bool u4r_stream_has_unsent(struct u4r_stream *stream, u64 now);
bool u4r_stream_is_working(const struct u4r_stream *stream);

#define u4r_for_each_cabled_rail(rail, stream) \
	for ((rail) = (stream)->rails; (rail) && !(rail)->is_tunnel; (rail) = (rail)->next)

static inline bool u4r_stream_is_cabled(const struct u4r_stream *stream)
{
	return stream->rails && !stream->rails->is_tunnel;
}

/* Whether the peer has acknowledged every frame before @seq. */
static inline bool u4r_stream_has_delivered(const struct u4r_stream *stream, u32 seq)
{
	return !u4r_seq_before(stream->tx_acked, seq);
}

/*
 * The source of its records, in scheduler.c. A rail's load is about the number of frames that a new
 * one would wait behind. u4r_peer_load_limit() says below which load there are records to send, and
 * u4r_peer_fill() returns their length.
 */
u32 u4r_peer_load_limit(struct u4r_stream *stream);
u32 u4r_peer_fill(struct u4r_stream *stream, struct u4r_frame *frame, u32 load);
void u4r_peer_finish_copies(struct u4r_stream *stream);

/* In tunnel.c, what upcalls.h has for the other rails. */
u32 u4r_tunnel_queued(const struct u4r_stream_rail *rail);
struct u4r_frame *u4r_tunnel_get_frame(struct u4r_stream_rail *rail);
void u4r_tunnel_send(struct u4r_stream_rail *rail, struct u4r_frame *frame, u32 size);

#endif
