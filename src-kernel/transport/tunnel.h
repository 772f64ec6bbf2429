/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A tunnel is a rail to a host that no cable leads to. Its frames travel as records in the streams
 * of neighbours, from one transit host to the next. A transit host may drop or reorder them, and
 * the stream repairs that from end to end, as it would on any rail. All of this needs the engine
 * lock.
 */
#ifndef U4R_TUNNEL_H
#define U4R_TUNNEL_H

#include "stream.h"

/* Where there are two shortest paths, as across a ring, each takes one. */
#define U4R_TUNNELS 2

struct u4r_device;
struct u4r_peer;

/**
 * struct u4r_tunnel - one of a peer's
 * @member: Its part in the peer's stream. Its counts go on while it is closed.
 * @peer: That peer.
 * @is_open: It is on the stream.
 * @queued: Its frames that have not yet left this host.
 */
struct u4r_tunnel {
	struct u4r_stream_rail member;
	struct u4r_peer *peer;
	bool is_open;
	u32 queued;
};

/* These change the stream's rails, and so need u4r_engine_lock(). */
void u4r_tunnels_reset(struct u4r_peer *peer);
void u4r_tunnels_open(struct u4r_peer *peer);
void u4r_tunnels_close(struct u4r_peer *peer);

void u4r_tunnels_probe_now(struct u4r_peer *peer);
void u4r_tunnel_receive(struct u4r_peer *peer, struct u4r_frame *frame);

#endif
