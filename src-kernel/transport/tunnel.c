// SPDX-License-Identifier: GPL-2.0-only
/*
 * Tunnels have no handshake. Each frame names its sender's session, and the tag is made of both
 * sessions. So the ends start a tunnel's counts together, and only when they start a stream.
 */
#include "../core/upcalls.h"
#include "cluster.h"
#include "forward.h"
#include "peer.h"

/* A transit host does not wait for us, so a peer that is this far behind loses frames. */
#define MAX_UNEXECUTED 256

static struct u4r_tunnel *to_u4r_tunnel(const struct u4r_stream_rail *member)
{
	return container_of(member, struct u4r_tunnel, member);
}

/* For closed tunnels, after a session has changed. */
void u4r_tunnels_reset(struct u4r_peer *peer)
{
	unsigned int i;

	for (i = 0; i < U4R_TUNNELS; i++) {
		struct u4r_tunnel *tunnel = &peer->tunnels[i];

		tunnel->peer = peer;
		u4r_stream_rail_init(&tunnel->member, peer->local_session + peer->remote_session);
		tunnel->member.is_tunnel = true;
		tunnel->member.credits = U4R_WIRE_TUNNEL_CREDITS;
	}
}

void u4r_tunnels_open(struct u4r_peer *peer)
{
	struct u4r_tunnel *tunnel;

	for (tunnel = peer->tunnels; tunnel < peer->tunnels + U4R_TUNNELS; tunnel++) {
		if (!tunnel->is_open)
			u4r_stream_rejoin(&peer->stream, &tunnel->member);
		tunnel->is_open = true;
	}
	peer->is_due = true;
}

void u4r_tunnels_close(struct u4r_peer *peer)
{
	struct u4r_tunnel *tunnel;

	for (tunnel = peer->tunnels; tunnel < peer->tunnels + U4R_TUNNELS; tunnel++) {
		if (tunnel->is_open)
			u4r_stream_leave(&peer->stream, &tunnel->member);
		tunnel->is_open = false;
	}
}

/* The path may have changed, so what went unanswered says nothing about it. */
void u4r_tunnels_probe_now(struct u4r_peer *peer)
{
	unsigned int i;

	for (i = 0; i < U4R_TUNNELS; i++)
		u4r_stream_probe_silent_rail(&peer->tunnels[i].member);
	peer->is_due = true;
}

u32 u4r_tunnel_queued(const struct u4r_stream_rail *member)
{
	return to_u4r_tunnel(member)->queued;
}

struct u4r_frame *u4r_tunnel_get_frame(struct u4r_stream_rail *member)
{
	struct u4r_routed *routed = u4r_routed_alloc(to_u4r_tunnel(member)->peer->dev);

	return routed ? &routed->frame : NULL;
}

void u4r_tunnel_send(struct u4r_stream_rail *member, struct u4r_frame *frame, u32 size)
{
	struct u4r_tunnel *tunnel = to_u4r_tunnel(member);
	struct u4r_routed *routed = to_u4r_routed(frame);
	struct u4r_peer *peer = tunnel->peer;

	routed->route = (struct u4r_wire_route){
		.to = cpu_to_le64(peer->nonce),
		.from = cpu_to_le64(peer->dev->nonce),
		.session = cpu_to_le32(peer->local_session),
		.tunnel = tunnel - peer->tunnels,
		.hops_left = U4R_WIRE_MAX_HOPS,
		.flags = u4r_engine_has_job(&peer->dev->engine) ? U4R_WIRE_ROUTE_POLLED : 0,
	};
	routed->size = size;
	routed->tunnel = tunnel;
	routed->holders++;
	tunnel->queued++;
	u4r_routed_send(routed, NULL);
}

/* Takes over @frame, which @peer has sent to this host. */
void u4r_tunnel_receive(struct u4r_peer *peer, struct u4r_frame *frame)
{
	const struct u4r_routed *routed = to_u4r_routed(frame);
	struct u4r_tunnel *tunnel = &peer->tunnels[routed->route.tunnel % U4R_TUNNELS];
	u32 session = le32_to_cpu(routed->route.session);

	/* Frames can overtake each other, so an earlier session must not come back. */
	if (session != peer->remote_session && session != peer->offered_session &&
	    (!peer->remote_session || u4r_seq_before(peer->remote_session, session))) {
		peer->offered_session = session;
		u4r_cluster_changed(peer->dev);
	}
	if (!tunnel->is_open || !session || session != peer->remote_session ||
	    (frame->wire->length && peer->stream.received.count >= MAX_UNEXECUTED)) {
		u4r_frame_put(frame);
		return;
	}
	peer->is_due = true;
	u4r_stream_receive(&peer->stream, &tunnel->member, frame, routed->size,
			   peer->dev->engine.now);
}
