// SPDX-License-Identifier: GPL-2.0-only
/* What a pass does for each peer: it hands what has arrived to its owner, and then transmits. */
#include <linux/prefetch.h>

#include "cluster.h"
#include "connection.h"
#include "peer.h"
#include "upcalls.h"

/* One CPU keeps about one cable busy. A pass that took more rails would shut the others out. */
#define SHARED_PASS_RAILS 2

/* A frame that closes a gap releases those behind it, which should not wait for another pass. */
#define RELEASED_FRAMES 4

/* The timers of streams count in milliseconds. */
#define SWEEP_NS (500 * NSEC_PER_USEC)

static void execute_records(struct u4r_peer *peer, struct u4r_records *records)
{
	const struct u4r_wire_record *record;
	u32 payload;

	u4r_engine_assert_held(&peer->dev->engine);
	while ((record = u4r_records_next(records, &payload))) {
		switch (record->type) {
		case U4R_WIRE_ETHERNET:
		case U4R_WIRE_DATAGRAM:
			u4r_packet_receive(peer, (const void *)record, payload);
			break;
		case U4R_WIRE_SEND:
		case U4R_WIRE_WRITE:
		case U4R_WIRE_READ:
		case U4R_WIRE_COMPARE_SWAP:
		case U4R_WIRE_FETCH_ADD:
			u4r_responder_receive(peer, (const void *)record, payload);
			break;
		case U4R_WIRE_ACK:
		case U4R_WIRE_READ_DATA:
		case U4R_WIRE_READY:
		case U4R_WIRE_NAK:
			u4r_requester_receive(peer, (const void *)record, payload);
			break;
		case U4R_WIRE_WAKE_ALL:
			u4r_requesters_wake(peer);
			break;
		case U4R_WIRE_ROUTED:
			peer->dev->engine.pass->result.has_routed = true;
			u4r_forwarding_receive(peer, (const void *)record, payload);
			break;
		case U4R_WIRE_ADVERT:
			u4r_advert_receive(peer, (const void *)record);
			break;
		case U4R_WIRE_ASK_ADVERTS:
			peer->adverts_owed = peer->cables ? U64_MAX : 0;
			break;
		}
	}
	if (records->room)
		peer->dev->stats.malformed_records++;
}

static struct u4r_records records_of(const struct u4r_frame *frame)
{
	return (struct u4r_records){ frame->wire->records, le16_to_cpu(frame->wire->length) };
}

/* Whether a record is the last of several parts. */
static bool ends_long_message(const struct u4r_wire_record *record, u32 payload)
{
	const struct u4r_wire_response *response = (const void *)record;
	const struct u4r_wire_request *request = (const void *)record;

	if (record->type == U4R_WIRE_READ_DATA)
		return response->operand && record->flags & U4R_WIRE_READ_DATA_LAST;
	return (record->type == U4R_WIRE_SEND || record->type == U4R_WIRE_WRITE) &&
	       request->offset &&
	       le32_to_cpu(request->offset) + payload == le32_to_cpu(request->total);
}

/*
 * The end of a message lands last, and u4r_span_write() would wait for the rest under the engine
 * lock. It is better left to a later pass.
 */
static bool should_wait(const struct u4r_peer *peer, const struct u4r_frame *frame)
{
	struct u4r_records records = records_of(frame);
	const struct u4r_wire_record *record;
	u32 payload;

	while ((record = u4r_records_next(&records, &payload)))
		if (ends_long_message(record, payload))
			return atomic_read(&peer->placing);
	return false;
}

/* Another CPU may have taken these frames off their rings. */
static void prefetch_next(const struct u4r_frames *received)
{
	if (!received->first)
		return;
	prefetchw(received->first->next);
	u4r_frame_prefetch_headers(received->first);
}

/* Returns the number of frames. */
static unsigned int execute_received(struct u4r_peer *peer, struct u4r_pass *pass)
{
	/* NAPI must keep to its budget. */
	unsigned int limit = pass->budget + (pass->may_share ? RELEASED_FRAMES : 0);
	struct u4r_frames *received = &peer->stream.received;
	struct u4r_frame *last = NULL;
	unsigned int done;
	bool is_behind;

	pass->placing = &peer->placing;
	for (done = 0; done < limit && received->count && !should_wait(peer, received->first);
	     done++) {
		struct u4r_frame *frame = u4r_frames_take(received);
		struct u4r_records records = records_of(frame);

		prefetch_next(received);
		pass->frame = pass->defers && pass->may_share ? frame : NULL;
		execute_records(peer, &records);
		if (!frame->copy_count) {
			u4r_frame_put(frame);
			continue;
		}
		/* Copies are done in order, so the last frame can stand for all. */
		if (last && last->copy_count)
			last->placing = NULL;
		else
			atomic_inc(&peer->placing);
		frame->placing = &peer->placing;
		last = frame;
		u4r_frames_add(&pass->executed, frame);
	}
	pass->frame = NULL;
	pass->placing = NULL;

	is_behind = received->count >= pass->budget;
	if (peer->is_behind != is_behind)
		WRITE_ONCE(peer->is_behind, is_behind);
	return is_behind ? pass->budget : done;
}

/* Passes records from this host to itself. Returns the number of frames' worth. */
static unsigned int run_loopback(struct u4r_peer *peer, unsigned int budget)
{
	unsigned int done;

	for (done = 0; done < budget && u4r_peer_load_limit(&peer->stream); done++) {
		struct u4r_records records = { peer->loopback, U4R_WIRE_RECORDS_SIZE };

		u4r_peer_fill_records(peer, &records, 0);
		records = (struct u4r_records){ peer->loopback, records.next - peer->loopback };
		execute_records(peer, &records);
	}
	return done;
}

/* Each receive buffer costs a register write. Where that would hold anyone up, they go in batches. */
static bool has_time_to_refill(const struct u4r_peer *peer, const struct u4r_pass *pass,
			       bool has_sent)
{
	/* This pass may have interrupted the program that waits for what it has executed. */
	if (!pass->may_share)
		return !peer->executed;
	/* The peer needs a while to answer. In a backlog, another CPU waits to poll that ring. */
	return has_sent && !pass->defers;
}

static void transmit(struct u4r_peer *peer, struct u4r_pass *pass)
{
	unsigned int max_rails = pass->defers && pass->may_share ? SHARED_PASS_RAILS : UINT_MAX;
	struct u4r_stream *stream = &peer->stream;
	u64 before = stream->stats.tx_frames;
	u64 now = peer->dev->engine.now;
	unsigned int sent, budget = pass->budget;

	/* A short message waits behind all that has arrived, so that goes first. */
	if (peer->executed >= budget && peer->low_latency_frames)
		budget = DIV_ROUND_UP(budget, 2);
	sent = u4r_stream_transmit(stream, budget, max_rails, now);
	pass->result.backlog += sent;
	if (!pass->sends_only)
		u4r_rails_refill(stream, pass,
				 has_time_to_refill(peer, pass, stream->stats.tx_frames != before));
	pass->result.frames = max(pass->result.frames, sent);
	peer->is_due = u4r_stream_has_unsent(stream, now);
	pass->result.wants_short_passes |= peer->low_latency_frames && u4r_peer_has_bulk(peer);
}

static void receive(struct u4r_peer *peer, struct u4r_pass *pass)
{
	peer->executed = pass->sends_only ? 0 : execute_received(peer, pass);
	pass->result.backlog += peer->executed;
	pass->result.frames = max(pass->result.frames, peer->executed);
}

static void send(struct u4r_peer *peer, struct u4r_pass *pass)
{
	if (!peer->stream.rails) {
		peer->is_due = false;
	} else {
		if (!pass->holds_acks)
			transmit(peer, pass);
		u4r_peer_watch_path(peer);
	}
	peer->is_due |= peer->stream.received.count;
	pass->result.is_blocked |= peer->is_due;
}

/*
 * The peers behind tunnels come between the two halves of the neighbours, whose streams bring and
 * take their frames. Idle ones are passed over, so that a large cluster costs neighbours nothing.
 */
void u4r_peers_run(struct u4r_device *dev, struct u4r_pass *pass)
{
	struct u4r_cluster *cluster = dev->cluster;
	u64 cabled = dev->cabled_peers, others, rest;
	bool sweeps = false;

	pass->result.frames = max(pass->result.frames, run_loopback(dev->peers[0], pass->budget));
	for (rest = cabled; rest; rest &= rest - 1)
		receive(dev->peers[__ffs64(rest)], pass);

	others = GENMASK_ULL(dev->peer_count - 1, 0) & ~cabled & ~BIT_ULL(0);
	if (others && dev->engine.now >= cluster->sweep_at) {
		cluster->sweep_at = dev->engine.now + SWEEP_NS;
		sweeps = true;
	}
	for (rest = others; rest; rest &= rest - 1) {
		struct u4r_peer *peer = dev->peers[__ffs64(rest)];

		if (!peer->is_due && !sweeps)
			continue;
		receive(peer, pass);
		send(peer, pass);
	}

	pass->result.has_rails = cabled;
	for (rest = cabled; rest; rest &= rest - 1) {
		struct u4r_peer *peer = dev->peers[__ffs64(rest)];

		send(peer, pass);
		/* What arrives between the poll and the unmasking is found by the next tick. */
		if (pass->unmask && !pass->result.frames)
			pass->result.needs_polling |= !u4r_rails_unmask(&peer->stream);
	}
}

/*
 * With several CPUs at work, all that a pass touches was last written by another. Lines that are
 * asked for together arrive in about the time of one, which halves a short pass's hold on the lock.
 */
void u4r_peers_prefetch(struct u4r_device *dev)
{
	u64 rest;

	for (rest = dev->cabled_peers; rest; rest &= rest - 1) {
		struct u4r_peer *peer = dev->peers[__ffs64(rest)];
		struct u4r_qp *qp;

		u4r_prefetch_between(&peer->has_path, &peer->placing);
		u4r_prefetch_between(&peer->stream.last_rail, peer->stream.sent);
		prefetchw(&peer->stream.sent[peer->stream.tx_next % U4R_WIRE_WINDOW]);
		prefetchw(&peer->stream.early[peer->stream.rx_next % U4R_WIRE_WINDOW]);
		u4r_rails_prefetch(&peer->stream);
		qp = list_first_entry_or_null(&peer->bulk, struct u4r_qp, ready);
		if (qp)
			u4r_prefetch_between(&qp->requester, qp->responder.reads);
	}
}

/* Frames stay on their rings while the earlier ones wait, so that the peer runs out of credits. */
void u4r_peers_poll(struct u4r_device *dev, struct u4r_pass *pass, bool reap)
{
	u64 rest;

	for (rest = dev->cabled_peers; rest; rest &= rest - 1) {
		struct u4r_peer *peer = dev->peers[__ffs64(rest)];

		u4r_rails_poll(&peer->stream, pass, !READ_ONCE(peer->is_behind), reap);
	}
}
