// SPDX-License-Identifier: GPL-2.0-only
/*
 * A frame that finds its queue full is dropped, so a stream never waits for another, and a ring of
 * hosts cannot deadlock. The tunnel that has lost it then keeps fewer frames in flight.
 */
#include "cluster.h"
#include "forward.h"
#include "peer.h"
#include "upcalls.h"

/* For each neighbour: 2 MiB, which a cable takes half a millisecond to send. */
#define MAX_THROUGH 512

/* A full queue still takes this many frames that are mere ACKs and probes. */
#define SPARE_FOR_ACKS 128

/* Tunnels have credits, but their probes and ACKs need none. */
#define MAX_OWN_PER_TUNNEL (2 * U4R_WIRE_TUNNEL_CREDITS)

/* Buffers that are kept for the next frames. */
#define MAX_SPARES 512

static void free_routed(struct u4r_routed *routed)
{
	kfree(routed->frame.wire);
	kfree(routed);
}

struct u4r_routed *u4r_routed_alloc(struct u4r_device *dev)
{
	struct u4r_frame *spare = u4r_frames_take(&dev->cluster->spares);
	struct u4r_routed *routed;

	if (spare) {
		routed = to_u4r_routed(spare);
		routed->holders = 1;
		return routed;
	}
	routed = kmalloc(sizeof(*routed), GFP_ATOMIC | __GFP_NOWARN);
	if (!routed)
		return NULL;
	*routed = (struct u4r_routed){ .frame.is_routed = true, .dev = dev, .holders = 1 };
	routed->frame.wire = kmalloc(U4R_WIRE_FRAME_SIZE, GFP_ATOMIC | __GFP_NOWARN);
	if (routed->frame.wire)
		return routed;
	kfree(routed);
	return NULL;
}

static void put_routed(struct u4r_routed *routed)
{
	struct u4r_frames *spares = &routed->dev->cluster->spares;

	if (--routed->holders)
		return;
	if (spares->count < MAX_SPARES)
		u4r_frames_push(spares, &routed->frame);
	else
		free_routed(routed);
}

void u4r_frame_put(struct u4r_frame *frame)
{
	if (frame->is_routed)
		put_routed(to_u4r_routed(frame));
	else
		u4r_rail_put_frame(frame);
}

void u4r_routed_free_spares(struct u4r_device *dev)
{
	struct u4r_frame *frame;

	while ((frame = u4r_frames_take(&dev->cluster->spares)))
		free_routed(to_u4r_routed(frame));
}

/* It has left a neighbour's queue, one way or another. */
static void dequeue(struct u4r_routed *routed)
{
	if (routed->tunnel)
		routed->tunnel->queued--;
	routed->tunnel = NULL;
	put_routed(routed);
}

static struct u4r_frames *queue_with_room(struct u4r_peer *next, const struct u4r_routed *routed)
{
	struct u4r_forwarding *forwarding = &next->forwarding;
	u32 limit = MAX_THROUGH;

	if (routed->tunnel)
		return routed->tunnel->queued <= MAX_OWN_PER_TUNNEL ? &forwarding->own : NULL;
	if (routed->size == sizeof(struct u4r_wire_frame))
		limit += SPARE_FOR_ACKS;
	return forwarding->through.count < limit ? &forwarding->through : NULL;
}

/* Takes over a frame that has come @from a neighbour, or with NULL from a tunnel of ours. */
void u4r_routed_send(struct u4r_routed *routed, struct u4r_peer *from)
{
	struct u4r_device *dev = routed->dev;
	struct u4r_peer *next = u4r_cluster_next_hop(dev->cluster, &routed->route);
	struct u4r_frames *queue = next && next != from ? queue_with_room(next, routed) : NULL;

	if (!queue) {
		dev->stats.forward_drops++;
		dequeue(routed);
		return;
	}
	dev->stats.forwarded_frames += !!from;
	u4r_frames_add(queue, &routed->frame);
}

/* For a peer that is no longer a neighbour. A stream that goes on skips to the next first part. */
void u4r_forwarding_purge(struct u4r_forwarding *forwarding)
{
	struct u4r_frame *frame;

	while ((frame = u4r_frames_take(&forwarding->own) ?: u4r_frames_take(&forwarding->through)))
		dequeue(to_u4r_routed(frame));
	if (forwarding->outgoing)
		dequeue(forwarding->outgoing);
	if (forwarding->incoming)
		put_routed(forwarding->incoming);
	*forwarding = (struct u4r_forwarding){};
}

/*
 * Whether these frames go first this time. Through traffic, our tunnels and the stream's own
 * records so get equal shares, and none goes unused.
 */
bool u4r_forwarding_takes_turn(struct u4r_forwarding *forwarding)
{
	u8 share = forwarding->own.count && forwarding->through.count ? 2 : 1;

	forwarding->turns = forwarding->turns < share ? forwarding->turns + 1 : 0;
	return forwarding->turns;
}

static struct u4r_routed *next_outgoing(struct u4r_forwarding *forwarding)
{
	bool is_own = forwarding->own.count &&
		      (forwarding->own_is_next || !forwarding->through.count);
	struct u4r_frame *frame;

	if (forwarding->outgoing)
		return forwarding->outgoing;
	frame = u4r_frames_take(is_own ? &forwarding->own : &forwarding->through);
	if (!frame)
		return NULL;
	forwarding->own_is_next = !is_own;
	forwarding->outgoing = to_u4r_routed(frame);
	forwarding->sent = 0;
	return forwarding->outgoing;
}

/* A pass that copies from a frame after the lock holds that frame as it does the received ones. */
static void copy_out(struct u4r_routed *routed, u32 offset, void *to, u32 length)
{
	struct u4r_engine *engine = &routed->dev->engine;
	void *from = (u8 *)routed->frame.wire + offset;

	if (engine->pass->may_share && length == routed->size && length > U4R_SMALL_MESSAGE &&
	    u4r_copy_defer(engine, from, to, length, 0)) {
		routed->holders++;
		u4r_frames_add(&engine->pass->executed, &routed->frame);
	} else {
		memcpy(to, from, length);
	}
}

/* Only a frame that was made for a cable, and is retransmitted in a tunnel, has to be split. */
void u4r_forwarding_fill(struct u4r_peer *peer, struct u4r_records *records)
{
	struct u4r_forwarding *forwarding = &peer->forwarding;
	struct u4r_routed *routed;

	while ((routed = next_outgoing(forwarding))) {
		struct u4r_wire_routed *wire = (void *)records->next;
		u32 payload;

		if (!u4r_records_fit(records, sizeof(*wire), routed->size - forwarding->sent,
				     &payload) ||
		    (payload < routed->size && routed->size <= U4R_WIRE_TUNNEL_FRAME_SIZE))
			return;
		wire->total = cpu_to_le16(routed->size);
		wire->offset = cpu_to_le16(forwarding->sent);
		wire->route = routed->route;
		copy_out(routed, forwarding->sent, wire->payload, payload);
		u4r_records_add(records, U4R_WIRE_ROUTED, 0, sizeof(*wire) + payload);
		forwarding->sent += payload;
		if (forwarding->sent < routed->size)
			return;
		forwarding->outgoing = NULL;
		dequeue(routed);
	}
}

/* A host that is not on the way from a frame's sender cannot so pose as that sender. */
static void pass_on(struct u4r_peer *from, struct u4r_routed *routed)
{
	struct u4r_cluster *cluster = from->dev->cluster;
	struct u4r_wire_route *route = &routed->route;
	struct u4r_host *sender = u4r_cluster_find(cluster, le64_to_cpu(route->from));
	bool is_ours = le64_to_cpu(route->to) == from->dev->nonce;

	if (!sender || !u4r_host_lies_behind(cluster, sender, from) ||
	    (is_ours ? !sender->routed_peer :
		       !u4r_cluster_forwards(cluster) || !route->hops_left)) {
		from->dev->stats.forward_drops++;
		put_routed(routed);
	} else if (is_ours) {
		u4r_tunnel_receive(sender->routed_peer, &routed->frame);
	} else {
		if (route->flags & U4R_WIRE_ROUTE_POLLED)
			u4r_pollers_expect_transit(&from->dev->engine);
		route->hops_left--;
		u4r_routed_send(routed, from);
	}
}

void u4r_forwarding_receive(struct u4r_peer *peer, const struct u4r_wire_routed *wire, u32 payload)
{
	struct u4r_forwarding *forwarding = &peer->forwarding;
	u32 offset = le16_to_cpu(wire->offset);
	u32 total = le16_to_cpu(wire->total);
	struct u4r_routed *routed;

	if (!offset && !forwarding->incoming)
		forwarding->incoming = u4r_routed_alloc(peer->dev);
	routed = forwarding->incoming;
	if (!routed)
		return;
	if (!offset) {
		routed->size = total;
		routed->route = wire->route;
		forwarding->arrived = 0;
	}
	if (offset != forwarding->arrived || total != routed->size || total > U4R_WIRE_FRAME_SIZE ||
	    total < sizeof(struct u4r_wire_frame) || payload > total - offset) {
		peer->dev->stats.forward_drops++;
		forwarding->incoming = NULL;
		put_routed(routed);
		return;
	}
	memcpy((u8 *)routed->frame.wire + offset, wire->payload, payload);
	forwarding->arrived += payload;
	if (forwarding->arrived < total)
		return;
	forwarding->incoming = NULL;
	pass_on(peer, routed);
}
