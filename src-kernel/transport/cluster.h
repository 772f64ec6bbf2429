/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What a host knows of all the others, and of the cables between them. Each host describes itself
 * in an advert, which its neighbours pass on (advert.c). From those, each works out the same
 * shortest paths (routes.c), and opens tunnels to those that are not its neighbours (cluster.c).
 *
 * A host is named by its nonce, so a reloaded driver is a new host, and so is a clone.
 */
#ifndef U4R_CLUSTER_H
#define U4R_CLUSTER_H

#include "../core/device.h"
#include "records.h"

/* Twice the hosts of a cluster, for those that are gone or left out. Each has a bit in a u64. */
#define U4R_HOST_SLOTS 64

static_assert(U4R_HOST_SLOTS >= 2 * U4R_MAX_HOSTS && U4R_HOST_SLOTS - 1 <= U4R_WIRE_MAX_HOPS);

enum u4r_host_state {
	U4R_HOST_GONE,
	U4R_HOST_LOCAL,
	U4R_HOST_ADMITTED,
	/* Only hosts that do not forward lead to it. */
	U4R_HOST_NO_ROUTE,
	U4R_HOST_DUPLICATE_ID,
	U4R_HOST_TOO_MANY,
};

/**
 * struct u4r_host - a slot; it is free while the advert's nonce is zero
 * @advert: The latest.
 * @heard_at: When that came.
 * @is_news: The neighbours have yet to be told.
 * @upstream: The slots of the neighbours on the shortest paths to it, whether hosts forward or not.
 *	Without any it is gone.
 * @next_hops: The same for the paths that frames can take.
 * @hops: The cables on such a path, or zero.
 * @state: As of the last update.
 * @neighbour: Its peer while a cable to it works, as of the last update.
 * @routed_peer: Its peer while it has tunnels.
 */
struct u4r_host {
	struct u4r_wire_advert advert;
	u64 heard_at;
	bool is_news;
	u64 upstream;
	u64 next_hops;
	u8 hops;
	enum u4r_host_state state;
	struct u4r_peer *neighbour;
	struct u4r_peer *routed_peer;
};

/**
 * struct u4r_cluster - guarded by the engine lock
 * @forwards: What the administrator has set.
 * @is_stopped: No more updates are scheduled.
 * @sessions: Counts up in the high half of each, so that a peer can tell the later of two.
 * @sweep_at: When a pass next looks at the peers without a cable that are not due.
 * @spares: Unused frames for tunnels.
 * @slots: How many of @hosts have ever been used.
 * @nonces: Those of @hosts, where they are quick to search.
 * @hosts: The first is this one.
 */
struct u4r_cluster {
	bool forwards;
	bool is_stopped;
	u32 sessions;
	u64 sweep_at;
	struct u4r_frames spares;
	unsigned int slots;
	u64 nonces[U4R_HOST_SLOTS];
	struct u4r_host hosts[U4R_HOST_SLOTS];
};

static inline bool u4r_cluster_forwards(const struct u4r_cluster *cluster)
{
	return cluster->hosts[0].advert.flags & U4R_WIRE_ADVERT_FORWARDS;
}

static inline u64 u4r_host_bit(const struct u4r_cluster *cluster, const struct u4r_host *host)
{
	return BIT_ULL(host - cluster->hosts);
}

/* cluster.c. Call these without the engine lock. The first three sleep. */
int u4r_cluster_init(struct u4r_device *dev);
void u4r_cluster_free(struct u4r_device *dev);
void u4r_cluster_update(struct u4r_device *dev);
void u4r_cluster_stop(struct u4r_device *dev);
void u4r_cluster_check(struct u4r_device *dev);
void u4r_cluster_set_forwarding(struct u4r_device *dev, bool forwards);

/* The rest need it held. */
void u4r_cluster_changed(struct u4r_device *dev);

/* advert.c */
struct u4r_host *u4r_cluster_find(struct u4r_cluster *cluster, u64 nonce);
bool u4r_advert_describe(struct u4r_device *dev, struct u4r_wire_advert *advert);
void u4r_adverts_spread(struct u4r_device *dev);
void u4r_adverts_fill(struct u4r_peer *peer, struct u4r_records *records);
void u4r_advert_receive(struct u4r_peer *peer, const struct u4r_wire_advert *advert);

/* routes.c */
void u4r_routes_compute(struct u4r_cluster *cluster);
bool u4r_host_lies_behind(const struct u4r_cluster *cluster, const struct u4r_host *host,
			  const struct u4r_peer *neighbour);
struct u4r_peer *u4r_cluster_next_hop(struct u4r_cluster *cluster,
				      const struct u4r_wire_route *route);

#endif
