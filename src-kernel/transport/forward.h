/* SPDX-License-Identifier: GPL-2.0-only */
/* The frames of tunnels on the stream of a neighbour. All of this needs the engine lock. */
#ifndef U4R_FORWARD_H
#define U4R_FORWARD_H

#include "../core/frame.h"
#include "records.h"

struct u4r_device;
struct u4r_peer;
struct u4r_tunnel;

/**
 * struct u4r_routed - a tunnel's frame, on any host along its path
 * @frame: The frame.
 * @dev: Our device.
 * @tunnel: Until it has left the host that sent it, its tunnel; else NULL.
 * @holders: A stream and a queue can both have it.
 * @size: Of @frame.
 * @route: What each of its records says.
 */
struct u4r_routed {
	struct u4r_frame frame;
	struct u4r_device *dev;
	struct u4r_tunnel *tunnel;
	u16 holders;
	u16 size;
	struct u4r_wire_route route;
};

/**
 * struct u4r_forwarding - the tunnels' frames between us and one neighbour
 * @own: Those of this host that wait for the stream.
 * @through: Those of other hosts that do.
 * @outgoing: The one that is partly in the stream, or NULL.
 * @sent: How much of it is.
 * @own_is_next: The two queues take turns.
 * @turns: Frames in a row in which they went before the stream's own records.
 * @incoming: The one that is arriving, or NULL.
 * @arrived: How much of it is here.
 */
struct u4r_forwarding {
	struct u4r_frames own;
	struct u4r_frames through;
	struct u4r_routed *outgoing;
	u32 sent;
	bool own_is_next;
	u8 turns;
	struct u4r_routed *incoming;
	u32 arrived;
};

static inline struct u4r_routed *to_u4r_routed(struct u4r_frame *frame)
{
	return container_of(frame, struct u4r_routed, frame);
}

static inline bool u4r_forwarding_has_frames(const struct u4r_forwarding *forwarding)
{
	return forwarding->own.count || forwarding->through.count || forwarding->outgoing;
}

struct u4r_routed *u4r_routed_alloc(struct u4r_device *dev);
void u4r_routed_free_spares(struct u4r_device *dev);
void u4r_routed_send(struct u4r_routed *routed, struct u4r_peer *from);

void u4r_forwarding_purge(struct u4r_forwarding *forwarding);
bool u4r_forwarding_takes_turn(struct u4r_forwarding *forwarding);
void u4r_forwarding_fill(struct u4r_peer *peer, struct u4r_records *records);
void u4r_forwarding_receive(struct u4r_peer *peer, const struct u4r_wire_routed *wire, u32 payload);

#endif
