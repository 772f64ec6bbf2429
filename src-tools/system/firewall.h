/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

/* RDMA passes no firewall, but programs first connect over TCP on our interface. */

#include <sys/types.h>

#include "system/cluster.h"
#include "system/device.h"

enum firewall {
	FIREWALL_NONE,
	/* A firewall is installed, and only root may list its rules. */
	FIREWALL_UNKNOWN,
	/* The rules cannot be listed, or have conditions that we cannot evaluate. */
	FIREWALL_UNCLEAR,
	/* The rest name the firewall that blocks the connection. */
	FIREWALL_FIREWALLD,
	FIREWALL_UFW,
	FIREWALL_NFTABLES,
	FIREWALL_IPTABLES,
};

/* Indexed by enum firewall, and ending with NULL. */
extern const char *const firewall_names[];

/* @port is 0 if the program's port is not known. */
struct blocked_peer {
	char address[TEXT_SIZE];
	int port;
};

/**
 * struct firewall_state - whether the peers can connect
 * @blocker: The first firewall that blocks a peer or, while there is no peer, that would block one.
 * @chain: For nftables, the blocking chain, with its family and table.
 * @zone: For firewalld, the zone that the connection falls in.
 * @blocked_count: Entries in @blocked.
 * @blocked: The peers and ports that @blocker blocks.
 */
struct firewall_state {
	enum firewall blocker;
	char chain[SENTENCE_SIZE];
	char zone[TEXT_SIZE];
	size_t blocked_count;
	struct blocked_peer blocked[MAX_HOSTS];
};

extern const struct field firewall_fields[];

/* Reads the running system's rules. With a @pid, tries the ports on which that process listens. */
void firewall_read(const struct device_state *device, const struct cluster_state *cluster,
		   pid_t pid, struct firewall_state *firewall);
