/* SPDX-License-Identifier: GPL-2.0-only */
/* Hosts with two ports each, cabled into a ring. So two hosts share two cables. */
#ifndef SIM_CLUSTER_H
#define SIM_CLUSTER_H

#include <stdint.h>

#include "machine/cpu.h"

#define HOST_PORTS 2

/* @ports[i] is the cable to the host @far[i]. */
struct node {
	struct host *host;
	struct tb_xdomain *ports[HOST_PORTS];
	const struct node *far[HOST_PORTS];
};

extern struct node nodes[MAX_HOSTS];
extern unsigned int node_count;

/* Its first six bytes are the host's MAC address. */
static inline uint64_t host_id(const struct host *host)
{
	return host->number + 1;
}

/* The host that --hops names, as seen from the host @number. */
struct host *other_end(unsigned int number);
void cluster_boot(unsigned int count);
/* Returns once every rail is proven, and the hosts have gone quiet. */
void cluster_load_driver(void);

#endif
