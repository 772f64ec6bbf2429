/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

/* How IP reaches the peers. The RDMA core resolves a GID that way too. */

#include "system/cluster.h"
#include "system/device.h"
#include "system/history.h"

/* The default TCP port of ping and bench, and the one that the firewall check tries. */
#define RENDEZVOUS_PORT 18520

/**
 * struct peer_route - where programs' packets to one peer go
 * @peer: The peer's address.
 * @interface: The interface that they leave through, or "" if there is no route at all.
 * @is_overruled: Our route is in the local table, but a policy rule comes before that table.
 */
struct peer_route {
	char peer[TEXT_SIZE];
	char interface[TEXT_SIZE];
	bool is_overruled;
};

/**
 * struct network_state - routes and addresses
 * @cluster: The hosts that there are to reach.
 * @history: Those that there were.
 * @has_routes: The kernel could be asked, or another root has a table of routes.
 * @route_count: Entries in @routes.
 * @routes: One route for each connected peer, and for any that has our address.
 * @taken_address: Our address on another interface, or a peer's address on this host, or "".
 * @taken_by: The interface that has @taken_address.
 */
struct network_state {
	struct cluster_state cluster;
	struct history_state history;
	bool has_routes;
	size_t route_count;
	struct peer_route routes[MAX_HOSTS];
	char taken_address[TEXT_SIZE];
	char taken_by[TEXT_SIZE];
};

extern const struct field network_fields[];

/* Leaves the history empty. */
void network_read(const char *root, const struct device_state *device,
		  struct network_state *network);

/* How many hosts programs can reach: now, or once they are @peers or @seconds have passed. */
long network_count_reachable(const char *root);
long network_wait_for_peers(const char *root, long seconds, long peers);
