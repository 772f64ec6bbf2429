// SPDX-License-Identifier: GPL-2.0-only
/* What a pass does for each peer: it hands what has arrived to its owner, and then transmits. */
#include <linux/prefetch.h>

#include "connection.h"
#include "peer.h"
#include "upcalls.h"

/* One CPU keeps about one cable busy. A pass that took more rails would shut the others out. */
#define SHARED_PASS_RAILS 2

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
	struct u4r_frames *received = &peer->stream.received;
	struct u4r_frame *last = NULL;
	unsigned int done;
	bool is_behind;

	pass->placing = &peer->placing;
	for (done = 0;
	     done < pass->budget && received->count && !should_wait(peer, received->first);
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

static void transmit(struct u4r_peer *peer, struct u4r_pass *pass, unsigned int executed)
{
	unsigned int max_rails = pass->defers && pass->may_share ? SHARED_PASS_RAILS : UINT_MAX;
	struct u4r_stream *stream = &peer->stream;
	u64 before = stream->stats.tx_frames;
	u64 now = peer->dev->engine.now;
	unsigned int sent, budget = pass->budget;

	/* A short message waits behind all that has arrived, so that goes first. */
	if (executed >= budget && peer->low_latency_frames)
		budget = DIV_ROUND_UP(budget, 2);
	sent = u4r_stream_transmit(stream, budget, max_rails, now);
	pass->result.backlog += sent;
	/* Posting a buffer holds up the next frame, unless we have just answered the peer. */
	if (!pass->sends_only)
		u4r_rails_refill(stream, pass,
				 !pass->may_share || stream->stats.tx_frames != before);
	pass->result.frames = max(pass->result.frames, sent);
	pass->result.is_blocked |= u4r_stream_has_unsent(stream, now);
	pass->result.wants_short_passes |= peer->low_latency_frames && !list_empty(&peer->bulk);
}

void u4r_peers_run(struct u4r_device *dev, struct u4r_pass *pass)
{
	unsigned int i;

	pass->result.frames = max(pass->result.frames, run_loopback(dev->peers[0], pass->budget));
	for (i = 1; i < dev->peer_count; i++) {
		struct u4r_peer *peer = dev->peers[i];
		unsigned int executed = pass->sends_only ? 0 : execute_received(peer, pass);

		pass->result.backlog += executed;
		pass->result.frames = max(pass->result.frames, executed);
		pass->result.is_blocked |= peer->stream.received.count;
		if (!peer->stream.rails)
			continue;
		pass->result.has_rails = true;
		if (!pass->holds_acks)
			transmit(peer, pass, executed);
		u4r_peer_watch_path(peer);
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
	unsigned int i;

	for (i = 1; i < dev->peer_count; i++) {
		struct u4r_peer *peer = dev->peers[i];
		struct u4r_qp *qp;

		if (!peer->stream.rails)
			continue;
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
	unsigned int i;

	for (i = 1; i < dev->peer_count; i++) {
		struct u4r_peer *peer = dev->peers[i];

		u4r_rails_poll(&peer->stream, pass, !READ_ONCE(peer->is_behind), reap);
	}
}
