// SPDX-License-Identifier: GPL-2.0-only
/*
 * Shares a peer's stream between QPs, packets and the frames of tunnels.
 *
 * Rings are first in, first out, so a short message waits for all the frames in flight. While such
 * messages are about, long ones are therefore kept to what our rings need to stay busy.
 */
#include "../core/upcalls.h"
#include "cluster.h"
#include "connection.h"
#include "peer.h"
#include "upcalls.h"

/* An ACK and a NAK for every QP. Past that, a requester asks again or runs into its timeout. */
#define MAX_QUEUED_RESPONSES (2 * U4R_MAX_QP)

/* A dialogue sends its next message within these; a stray one costs long messages no more. */
#define LOW_LATENCY_FRAMES 128

/* The load of a rail up to which long messages go on it, without short ones about and with. */
#define BULK_LOAD 64
#define LOW_LATENCY_LOAD 8

/* Long messages go first in one of this many frames, so that short ones cannot starve them. */
#define BULK_TURN 16

/* So do the answers to pings, which should take little from a job. */
#define ECHO_TURN 8

/* Only a frame in flight shows that a host has stopped, and a QP that waits for it sends none. */
#define KEEPALIVE_NS (500 * NSEC_PER_MSEC)

struct u4r_queued_response {
	struct list_head node;
	struct u4r_wire_response response;
};

static struct u4r_peer *stream_peer(struct u4r_stream *stream)
{
	return container_of(stream, struct u4r_peer, stream);
}

static void free_response(struct u4r_peer *peer, struct u4r_queued_response *queued)
{
	list_del(&queued->node);
	peer->response_count--;
	kfree(queued);
}

void u4r_peer_forget_traffic(struct u4r_peer *peer)
{
	struct u4r_queued_response *queued, *next;

	list_for_each_entry_safe(queued, next, &peer->responses, node)
		free_response(peer, queued);
	peer->response_dropped = false;
	peer->echo.count = 0;
	u4r_packets_purge(&peer->packets);
	u4r_forwarding_purge(&peer->forwarding);
	u4r_stream_reset(&peer->stream);
}

void u4r_peer_schedule(struct u4r_qp *qp)
{
	qp->peer->is_due = true;
	if (list_empty(&qp->ready))
		list_add_tail(&qp->ready, &qp->peer->ready);
}

void u4r_peer_queue_response(struct u4r_peer *peer, const struct u4r_wire_response *response)
{
	struct u4r_queued_response *queued = NULL;

	if (peer->response_count < MAX_QUEUED_RESPONSES)
		queued = kmalloc(sizeof(*queued), GFP_ATOMIC | __GFP_NOWARN);
	if (queued) {
		queued->response = *response;
		list_add_tail(&queued->node, &peer->responses);
		peer->response_count++;
	} else {
		peer->response_dropped = true;
	}
	peer->is_due = true;
	/* The caller may be a verb, which runs no pass. */
	u4r_engine_schedule(&peer->dev->engine);
}

static bool is_bulk_turn(const struct u4r_peer *peer)
{
	return !(peer->turn % BULK_TURN);
}

bool u4r_peer_has_bulk(const struct u4r_peer *peer)
{
	return !list_empty(&peer->bulk) || u4r_forwarding_has_frames(&peer->forwarding) ||
	       peer->echo.count;
}

static u32 bulk_load_limit(const struct u4r_peer *peer)
{
	if (!u4r_peer_has_bulk(peer))
		return 0;
	return peer->low_latency_frames ? LOW_LATENCY_LOAD : BULK_LOAD;
}

static bool is_keepalive_due(const struct u4r_peer *peer)
{
	u64 now = peer->dev->engine.now;

	if (now < peer->keepalive_at)
		return false;
	/* The answer to a READ, for one, may have stopped halfway. */
	return !list_empty(&peer->sleepers) || now - peer->request_moved_at < 2 * KEEPALIVE_NS;
}

u32 u4r_peer_load_limit(struct u4r_stream *stream)
{
	struct u4r_peer *peer = stream_peer(stream);

	if (!list_empty(&peer->ready) || peer->response_count || peer->response_dropped ||
	    !skb_queue_empty(&peer->packets.outgoing) || peer->adverts_owed ||
	    peer->asks_for_adverts || is_keepalive_due(peer))
		return U32_MAX;
	return bulk_load_limit(peer);
}

void u4r_peer_finish_copies(struct u4r_stream *stream)
{
	u4r_copies_finish(&stream_peer(stream)->dev->engine);
}

static void fill_responses(struct u4r_peer *peer, struct u4r_records *records)
{
	struct u4r_queued_response *queued, *next;

	list_for_each_entry_safe(queued, next, &peer->responses, node) {
		if (!u4r_records_add_response(records, &queued->response))
			return;
		free_response(peer, queued);
	}
	if (peer->response_dropped && u4r_records_add_bare(records, U4R_WIRE_WAKE_ALL))
		peer->response_dropped = false;
}

/* The QP has sent all that it had in one turn. An answer is awaited as much as a request. */
static void note_short_turn(struct u4r_peer *peer, const struct u4r_qp *qp, bool has_requested)
{
	if (qp->ibqp.qp_num != peer->bulk_qpn && u4r_peer_has_bulk(peer) &&
	    (has_requested || qp->responder.total <= U4R_WIRE_FRAME_SIZE))
		peer->low_latency_frames = LOW_LATENCY_FRAMES;
}

static void fill_from_qps(struct u4r_peer *peer, struct list_head *qps, struct u4r_records *records)
{
	struct u4r_qp *qp;

	while ((qp = list_first_entry_or_null(qps, struct u4r_qp, ready))) {
		u32 room = records->room, cursor = qp->requester.cursor;

		if (!u4r_qp_fill(qp, records)) {
			list_del_init(&qp->ready);
			if (qps == &peer->ready && records->room != room)
				note_short_turn(peer, qp, qp->requester.cursor != cursor);
			continue;
		}
		/* A QP that found no room at all keeps its turn. */
		if (records->room != room) {
			list_move_tail(&qp->ready, &peer->bulk);
			peer->bulk_qpn = qp->ibqp.qp_num;
		}
		return;
	}
}

static void fill_bulk(struct u4r_peer *peer, struct u4r_records *records)
{
	fill_from_qps(peer, &peer->bulk, records);
	if (u4r_forwarding_has_frames(&peer->forwarding))
		u4r_forwarding_fill(peer, records);
	if (peer->echo.count)
		u4r_echo_fill(peer, records);
}

/* What goes into a frame is chosen only now, so nothing small queues behind a long message. */
void u4r_peer_fill_records(struct u4r_peer *peer, struct u4r_records *records, u32 load)
{
	u32 all_room = records->room;

	u4r_engine_assert_held(&peer->dev->engine);
	if (is_keepalive_due(peer))
		u4r_records_add_bare(records, U4R_WIRE_KEEPALIVE);
	peer->keepalive_at = peer->dev->engine.now + KEEPALIVE_NS;
	/* These go first, so that a QP's READY never overtakes the NAK that it ends. */
	fill_responses(peer, records);
	if (peer->adverts_owed || peer->asks_for_adverts)
		u4r_adverts_fill(peer, records);
	if (u4r_forwarding_has_frames(&peer->forwarding) &&
	    u4r_forwarding_takes_turn(&peer->forwarding)) {
		u4r_forwarding_fill(peer, records);
		if (u4r_forwarding_has_frames(&peer->forwarding))
			return;
	}
	if (peer->turn % 2)
		u4r_packets_fill(peer, records);
	if (peer->echo.count && peer->turn % ECHO_TURN == 1)
		u4r_echo_fill(peer, records);
	if (is_bulk_turn(peer))
		fill_from_qps(peer, &peer->bulk, records);
	fill_from_qps(peer, &peer->ready, records);
	/* A full frame would take a short message microseconds longer to arrive. */
	if (load < bulk_load_limit(peer) &&
	    (!peer->low_latency_frames || records->room == all_room))
		fill_bulk(peer, records);
	u4r_packets_fill(peer, records);
	peer->turn++;
	if (peer->low_latency_frames)
		peer->low_latency_frames--;
}

u32 u4r_peer_fill(struct u4r_stream *stream, struct u4r_frame *frame, u32 load)
{
	struct u4r_records records = { frame->wire->records, U4R_WIRE_RECORDS_SIZE };
	struct u4r_peer *peer = stream_peer(stream);
	struct u4r_pass *pass = peer->dev->engine.pass;

	if (frame->is_routed)
		records.room = U4R_WIRE_TUNNEL_FRAME_SIZE - sizeof(*frame->wire);
	records.is_striped = !load && !pass->defers;
	/* A tunnel's frame is copied again before this pass ends. */
	pass->frame = pass->defers && !frame->is_routed ? frame : NULL;
	u4r_peer_fill_records(peer, &records, load);
	pass->frame = NULL;
	stream->hastens_acks = peer->low_latency_frames;
	return records.next - frame->wire->records;
}
