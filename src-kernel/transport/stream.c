// SPDX-License-Identifier: GPL-2.0-only
/*
 * A rail delivers in order or not at all, so a gap in its count is a loss. Every frame carries two
 * ACKs. The rail's returns its credits, and names the frames to retransmit. The stream's says how
 * far it has arrived without a gap, and opens the window. Both are absolute, so that the next frame
 * makes up for a lost one.
 */
#include <linux/prefetch.h>

#include "../core/trace.h"
#include "../core/upcalls.h"
#include "stream.h"
#include "upcalls.h"

/* An ACK waits this long, or for this many frames, for records that it could ride on. */
#define ACK_DELAY_NS 1000000
#define ACK_FRAMES 32
#define HASTY_ACK_FRAMES 16

/*
 * Most frames in flight only wait for their ACK, but a slow receiver has them on its ring. So one
 * in this many counts towards a rail's load.
 */
#define IN_FLIGHT_SHARE 4

/* A loss in a tunnel means a full queue. It halves the credits, and each ACK gives one back. */
#define MIN_CREDITS 8U

/* Unanswered probes double the wait. A needless probe costs one small frame each way. */
#define PROBE_FIRST_NS 2000000U
#define PROBE_SILENT_NS 128000000U
#define PROBE_LAST_NS 512000000U

static struct u4r_stream_sent *sent_slot(struct u4r_stream *stream, u32 seq)
{
	return &stream->sent[seq % U4R_WIRE_WINDOW];
}

static struct u4r_frame **early_slot(struct u4r_stream *stream, u32 seq)
{
	return &stream->early[seq % U4R_WIRE_WINDOW];
}

static u32 rail_in_flight(const struct u4r_stream_rail *rail)
{
	return rail->tx_next - rail->tx_acked;
}

static bool is_taken(const struct u4r_stream_rail *rail)
{
	return !rail->is_tunnel && u4r_rail_is_taken(rail);
}

static u32 queued(const struct u4r_stream_rail *rail)
{
	return rail->is_tunnel ? u4r_tunnel_queued(rail) : u4r_rail_queued(rail);
}

static struct u4r_frame *get_frame(struct u4r_stream_rail *rail)
{
	return rail->is_tunnel ? u4r_tunnel_get_frame(rail) : u4r_rail_get_frame(rail);
}

static void rail_restart_probe_timer(struct u4r_stream_rail *rail, u64 now)
{
	rail->probe_wait = PROBE_FIRST_NS;
	rail->probe_at = now + PROBE_FIRST_NS;
}

/* Marks for a retransmit what went out on @rail as one of the @count frames from @first on. */
static void mark_lost(struct u4r_stream *stream, struct u4r_stream_rail *rail, u32 first, u32 count)
{
	u32 seq;

	for (seq = stream->tx_acked; seq != stream->tx_next; seq++) {
		struct u4r_stream_sent *sent = sent_slot(stream, seq);

		if (sent->rail == rail && sent->rail_seq - first < count) {
			sent->rail = NULL;
			rail->tx_held--;
			stream->lost++;
			rail->stats.resent_frames++;
		}
	}
}

/*
 * Frames that did arrive are retransmitted too: the acknowledgement they led to may have been lost.
 */
static void abandon_rail(struct u4r_stream *stream, struct u4r_stream_rail *rail)
{
	mark_lost(stream, rail, rail->tx_next - U32_MAX, U32_MAX);
	rail->silent = true;
}

static void release_acked(struct u4r_stream *stream, u32 ack)
{
	u32 seq;

	/* Other CPUs have sent most of them. */
	for (seq = stream->tx_acked; u4r_seq_before(seq, ack); seq++)
		prefetchw(sent_slot(stream, seq)->frame);
	while (u4r_seq_before(stream->tx_acked, ack)) {
		struct u4r_stream_sent *sent = sent_slot(stream, stream->tx_acked++);

		if (sent->rail)
			sent->rail->tx_held--;
		else
			stream->lost--;
		/* Only a peer that guesses can acknowledge a frame that we are still filling. */
		if (u4r_frame_awaits_copies(sent->frame))
			u4r_peer_finish_copies(stream);
		u4r_frame_put(sent->frame);
	}
}

/* Forgets all frames, for a peer that has done the same. No rail may be joined. */
void u4r_stream_reset(struct u4r_stream *stream)
{
	struct u4r_frame *frame;
	u32 seq;

	release_acked(stream, stream->tx_next);
	while ((frame = u4r_frames_take(&stream->received)))
		u4r_frame_put(frame);
	for (seq = 0; seq < U4R_WIRE_WINDOW; seq++) {
		if (stream->early[seq])
			u4r_frame_put(stream->early[seq]);
		stream->early[seq] = NULL;
	}
	stream->tx_next = 0;
	stream->tx_acked = 0;
	stream->rx_next = 0;
}

/* Both ends use the same @tag, which the rail has not had before. */
void u4r_stream_rail_init(struct u4r_stream_rail *rail, u32 tag)
{
	/* Some firmware accepts a path that carries nothing, so a probe has to prove the rail. */
	*rail = (struct u4r_stream_rail){
		.tag = tag,
		.credits = U4R_WIRE_RAIL_CREDITS,
		.probe_wait = PROBE_FIRST_NS,
		.silent = true,
		.stats = rail->stats,
	};
}

void u4r_stream_join(struct u4r_stream *stream, struct u4r_stream_rail *rail, u32 tag)
{
	u4r_stream_rail_init(rail, tag);
	rail->next = stream->rails;
	stream->rails = rail;
}

/* For a tunnel. It goes on with its counts, so the other end need not know that it was away. */
void u4r_stream_rejoin(struct u4r_stream *stream, struct u4r_stream_rail *rail)
{
	struct u4r_stream_rail **link = &stream->rails;

	while (*link)
		link = &(*link)->next;
	rail->next = NULL;
	*link = rail;
}

/* One that still counts as answering keeps its timer, or it might never be found silent. */
void u4r_stream_probe_silent_rail(struct u4r_stream_rail *rail)
{
	if (!rail->silent)
		return;
	rail->probe_wait = PROBE_FIRST_NS;
	rail->probe_at = 0;
}

void u4r_stream_leave(struct u4r_stream *stream, struct u4r_stream_rail *rail)
{
	struct u4r_stream_rail **link = &stream->rails;

	abandon_rail(stream, rail);
	while (*link != rail)
		link = &(*link)->next;
	*link = rail->next;
	stream->last_rail = NULL;
}

static bool frame_is_counted(const struct u4r_wire_frame *wire)
{
	return wire->length || le32_to_cpu(wire->flags) & U4R_WIRE_FRAME_PROBE;
}

/* Returns the counter of what is wrong with a frame's header, or NULL if it is valid. */
static u64 *check_frame(struct u4r_stream *stream, const struct u4r_stream_rail *rail,
			const struct u4r_wire_frame *wire, u32 size)
{
	struct u4r_stream_stats *stats = &stream->stats;

	if (size < sizeof(*wire) || size != sizeof(*wire) + le16_to_cpu(wire->length))
		return &stats->rejected_length;
	if (le32_to_cpu(wire->tag) != rail->tag)
		return &stats->rejected_tag;
	if (u4r_seq_before(le32_to_cpu(wire->rail_seq), rail->rx_next))
		return &stats->rejected_rail_seq;
	if (le32_to_cpu(wire->rail_ack) - rail->tx_acked > rail_in_flight(rail))
		return &stats->rejected_rail_ack;
	/* A faster rail may have brought a later acknowledgement, but none is from the future. */
	if (u4r_seq_before(stream->tx_acked, le32_to_cpu(wire->ack)) &&
	    le32_to_cpu(wire->ack) - stream->tx_acked > stream->tx_next - stream->tx_acked)
		return &stats->rejected_ack;
	if (wire->length && (s32)(le32_to_cpu(wire->seq) - stream->rx_next) >= U4R_WIRE_WINDOW)
		return &stats->rejected_seq;
	return NULL;
}

static void take_ack(struct u4r_stream *stream, struct u4r_stream_rail *rail,
		     const struct u4r_wire_frame *wire, u64 now)
{
	u32 acked = le32_to_cpu(wire->rail_ack) - rail->tx_acked;
	u32 run = le16_to_cpu(wire->rail_run);

	release_acked(stream, le32_to_cpu(wire->ack));
	if (!acked)
		return;
	if (run < acked)
		mark_lost(stream, rail, rail->tx_acked, acked - run);
	if (rail->is_tunnel)
		rail->credits = clamp_t(u32, run < acked ? rail->credits / 2 : rail->credits + 1,
					MIN_CREDITS, U4R_WIRE_TUNNEL_CREDITS);
	rail->tx_acked += acked;
	rail->silent = false;
	rail_restart_probe_timer(rail, now);
}

static void note_arrival(struct u4r_stream *stream, struct u4r_stream_rail *rail,
			 const struct u4r_wire_frame *wire, u64 now)
{
	u32 missed = le32_to_cpu(wire->rail_seq) - rail->rx_next;

	if (rail->rx_acked == rail->rx_next)
		rail->ack_at = now + ACK_DELAY_NS;
	if (missed) {
		stream->stats.missed_frames += missed;
		rail->stats.missed_frames += missed;
		rail->rx_next += missed;
		rail->rx_run = 0;
	}
	if (frame_is_counted(wire)) {
		rail->rx_next++;
		if (rail->rx_run < U16_MAX)
			rail->rx_run++;
	}
	if (missed || le32_to_cpu(wire->flags) & U4R_WIRE_FRAME_PROBE ||
	    rail->rx_next - rail->rx_acked >= ACK_FRAMES)
		rail->ack_at = now;
}

/*
 * The rail's ACK for the frame that closed a gap comes with the stream's ACK for all that lay
 * behind it, so the rails' probes cover both.
 */
static void pass_on_in_order(struct u4r_stream *stream)
{
	struct u4r_frame *frame;

	while ((frame = *early_slot(stream, stream->rx_next))) {
		*early_slot(stream, stream->rx_next++) = NULL;
		u4r_frames_add(&stream->received, frame);
	}
}

/* Takes over @frame, which arrived undamaged on @rail. */
void u4r_stream_receive(struct u4r_stream *stream, struct u4r_stream_rail *rail,
			struct u4r_frame *frame, u32 size, u64 now)
{
	const struct u4r_wire_frame *wire = frame->wire;
	u64 *fault = check_frame(stream, rail, wire, size);
	u32 seq;

	if (fault) {
		(*fault)++;
		stream->stats.rejected_frames++;
		goto put;
	}
	trace_u4r_frame_rx(rail->tag, le32_to_cpu(wire->seq), le32_to_cpu(wire->ack),
			   le32_to_cpu(wire->rail_seq), le32_to_cpu(wire->rail_ack),
			   le16_to_cpu(wire->length));
	stream->stats.rx_frames++;
	rail->stats.rx_frames++;
	rail->stats.rx_bytes += size;
	take_ack(stream, rail, wire, now);
	note_arrival(stream, rail, wire, now);
	if (!wire->length)
		goto put;

	seq = le32_to_cpu(wire->seq);
	if (u4r_seq_before(seq, stream->rx_next) || *early_slot(stream, seq)) {
		stream->stats.duplicate_frames++;
		goto put;
	}
	*early_slot(stream, seq) = frame;
	pass_on_in_order(stream);
	return;
put:
	u4r_frame_put(frame);
}

static void send_frame(struct u4r_stream *stream, struct u4r_stream_rail *rail,
		       struct u4r_frame *frame, u32 seq, u32 length, u32 flags)
{
	*frame->wire = (struct u4r_wire_frame){
		.tag = cpu_to_le32(rail->tag),
		.seq = cpu_to_le32(seq),
		.ack = cpu_to_le32(stream->rx_next),
		.rail_seq = cpu_to_le32(rail->tx_next),
		.rail_ack = cpu_to_le32(rail->rx_next),
		.rail_run = cpu_to_le16(rail->rx_run),
		.length = cpu_to_le16(length),
		.flags = cpu_to_le32(flags),
	};
	trace_u4r_frame_tx(rail->tag, seq, stream->rx_next, rail->tx_next, rail->rx_next, length);
	if (frame_is_counted(frame->wire))
		rail->tx_next++;
	rail->rx_acked = rail->rx_next;
	stream->stats.tx_frames++;
	rail->stats.tx_frames++;
	rail->stats.tx_bytes += sizeof(*frame->wire) + length;
	if (rail->is_tunnel)
		u4r_tunnel_send(rail, frame, sizeof(*frame->wire) + length);
	else
		u4r_rail_send(rail, frame, sizeof(*frame->wire) + length);
}

/* With few frames in flight, the peer's own count of them would bring its ACK too late. */
static bool wants_ack(const struct u4r_stream *stream, const struct u4r_stream_rail *rail)
{
	if (rail->credits < 2 * ACK_FRAMES)
		return rail->tx_next % (MIN_CREDITS / 2) == 0;
	return stream->hastens_acks && rail->tx_next % HASTY_ACK_FRAMES == 0;
}

/* Sends @frame as the stream's frame @seq, and keeps it until it is acknowledged. */
static void send_records(struct u4r_stream *stream, struct u4r_stream_rail *rail,
			 struct u4r_frame *frame, u32 seq, u32 length, u64 now)
{
	u32 flags = wants_ack(stream, rail) ? U4R_WIRE_FRAME_PROBE : 0;

	*sent_slot(stream, seq) = (struct u4r_stream_sent){ frame, rail, rail->tx_next };
	if (!rail_in_flight(rail))
		rail_restart_probe_timer(rail, now);
	rail->tx_held++;
	stream->last_rail = rail;
	send_frame(stream, rail, frame, seq, length, flags);
}

/* Both counts are upper bounds, and the rail's own is not always up to date. */
static u32 rail_load(const struct u4r_stream_rail *rail)
{
	return max(min(rail->tx_held, queued(rail)), rail->tx_held / IN_FLIGHT_SHARE);
}

/*
 * The rail with the least load, so that a faster one carries more; equals take turns. @load is the
 * limit, and becomes that rail's.
 */
static struct u4r_stream_rail *pick_rail(struct u4r_stream *stream, bool may_add_rail, u32 *load)
{
	struct u4r_stream_rail *last = stream->last_rail ?: stream->rails;
	struct u4r_stream_rail *rail = last, *best = NULL;

	do {
		rail = rail->next ?: stream->rails;
		if (rail->silent || rail_in_flight(rail) >= rail->credits)
			continue;
		if (!rail->is_chosen && (!may_add_rail || is_taken(rail)))
			continue;
		if (rail_load(rail) < *load) {
			*load = rail_load(rail);
			best = rail;
		}
	} while (rail != last && *load);
	return best;
}

/* Whether any rail answers. */
bool u4r_stream_is_working(const struct u4r_stream *stream)
{
	const struct u4r_stream_rail *rail = stream->rails;

	while (rail && rail->silent)
		rail = rail->next;
	return rail;
}

/* The saved frame may belong to another controller, or still be on its ring: send a copy. */
static void retransmit_oldest(struct u4r_stream *stream, struct u4r_stream_rail *rail,
			      struct u4r_frame *frame, u64 now)
{
	u32 seq = stream->tx_acked;
	struct u4r_frame *saved;
	u32 length;

	while (sent_slot(stream, seq)->rail)
		seq++;
	saved = sent_slot(stream, seq)->frame;
	if (u4r_frame_awaits_copies(saved))
		u4r_peer_finish_copies(stream);
	length = le16_to_cpu(saved->wire->length);
	memcpy(frame->wire->records, saved->wire->records, length);
	u4r_frame_put(saved);
	stream->lost--;
	stream->stats.resent_frames++;
	trace_u4r_frame_retransmit(rail->tag, seq);
	send_records(stream, rail, frame, seq, length, now);
}

static u32 load_limit(struct u4r_stream *stream)
{
	if (stream->lost)
		return U32_MAX;
	if (stream->tx_next - stream->tx_acked == U4R_WIRE_WINDOW)
		return 0;
	return u4r_peer_load_limit(stream);
}

/* Counts down @spare_rails for each rail that it is the first to choose. */
static bool send_next(struct u4r_stream *stream, unsigned int *spare_rails, u64 now)
{
	struct u4r_stream_rail *rail;
	struct u4r_frame *frame;
	u32 load, length;

	for (;;) {
		load = load_limit(stream);
		rail = load ? pick_rail(stream, *spare_rails, &load) : NULL;
		if (!rail)
			return false;
		frame = get_frame(rail);
		if (frame)
			break;
		if (rail_in_flight(rail))
			return false;
		/* ACKs have filled its ring, or memory is out, and no probe would tell. */
		abandon_rail(stream, rail);
	}
	if (stream->lost) {
		retransmit_oldest(stream, rail, frame, now);
	} else {
		length = u4r_peer_fill(stream, frame, load);
		if (!length) {
			u4r_frame_put(frame);
			return false;
		}
		send_records(stream, rail, frame, stream->tx_next++, length, now);
	}
	*spare_rails -= !rail->is_chosen;
	rail->is_chosen = true;
	return true;
}

/* A bare ACK or probe needs no credit: the receiver has buffers to spare for these. */
static void send_ack(struct u4r_stream *stream, struct u4r_stream_rail *rail, u32 flags)
{
	struct u4r_frame *frame = get_frame(rail);

	if (!frame)
		return;
	send_frame(stream, rail, frame, 0, 0, flags);
	u4r_frame_put(frame);
}

void u4r_stream_probe_idle_rails(struct u4r_stream *stream, u64 now)
{
	struct u4r_stream_rail *rail;

	for (rail = stream->rails; rail; rail = rail->next) {
		if (rail->silent || rail_in_flight(rail) || is_taken(rail))
			continue;
		rail_restart_probe_timer(rail, now);
		stream->stats.probes++;
		send_ack(stream, rail, U4R_WIRE_FRAME_PROBE);
	}
}

static void probe_if_due(struct u4r_stream *stream, struct u4r_stream_rail *rail, u64 now)
{
	if ((!rail->silent && !rail_in_flight(rail)) || now < rail->probe_at || is_taken(rail))
		return;
	if (!rail->silent && rail->probe_wait >= PROBE_SILENT_NS) {
		abandon_rail(stream, rail);
		/* If the whole host has stopped, its rails are then found silent together. */
		u4r_stream_probe_idle_rails(stream, now);
	}
	rail->probe_wait = min(2 * rail->probe_wait, PROBE_LAST_NS);
	rail->probe_at = now + rail->probe_wait;
	stream->stats.probes++;
	send_ack(stream, rail, U4R_WIRE_FRAME_PROBE);
}

static bool is_ack_due(const struct u4r_stream_rail *rail, u64 now)
{
	return rail->rx_acked != rail->rx_next && now >= rail->ack_at;
}

/*
 * Sends up to @budget frames of records on up to @max_rails, and the probes and ACKs that are due.
 * Returns the number of the former. The stream keeps time only through this call.
 */
unsigned int u4r_stream_transmit(struct u4r_stream *stream, unsigned int budget,
				 unsigned int max_rails, u64 now)
{
	struct u4r_stream_rail *rail;
	unsigned int done = 0;

	if (!stream->rails)
		return 0;
	for (rail = stream->rails; rail; rail = rail->next)
		probe_if_due(stream, rail, now);
	while (done < budget && send_next(stream, &max_rails, now))
		done++;
	for (rail = stream->rails; rail; rail = rail->next) {
		if (rail->is_chosen)
			rail->is_chosen = false;
		else if (is_ack_due(rail, now) && !is_taken(rail))
			send_ack(stream, rail, 0);
	}
	return done;
}

/* Whether u4r_stream_transmit() has left something that a later call may be able to send. */
bool u4r_stream_has_unsent(struct u4r_stream *stream, u64 now)
{
	struct u4r_stream_rail *rail;

	for (rail = stream->rails; rail; rail = rail->next)
		if (is_ack_due(rail, now))
			return true;
	return load_limit(stream) && u4r_stream_is_working(stream);
}
