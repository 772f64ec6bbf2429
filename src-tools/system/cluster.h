/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

/* The hosts that cables lead to, directly or through other hosts. */

#include "system/bus.h"

/* The driver connects so many hosts, and lists some more that it has left out. */
#define MAX_CONNECTED_HOSTS 32
#define MAX_HOSTS 64
#define MAX_HOST_CABLES 16
#define HOST_ID_SIZE sizeof("host-0123456789abcdef")

enum host_status {
	/* Also any state that only a later driver knows. */
	HOST_CONNECTING,
	HOST_LOCAL,
	HOST_CONNECTED,
	HOST_NO_ROUTE,
	HOST_DUPLICATE_ADDRESS,
	HOST_DUPLICATE_ID,
	HOST_TOO_MANY,
};

/* The names that the driver shows in sysfs, indexed by value and ending with NULL. */
extern const char *const host_status_names[];

/**
 * struct host_cable - a cable, as the host at one end sees it
 * @neighbour: The id of the host at the other end, which may be missing from the cluster.
 * @lane_gbps: The speed of one lane.
 * @lanes: How many lanes it uses each way.
 * @rails: How many rails work.
 */
struct host_cable {
	char neighbour[HOST_ID_SIZE];
	int lane_gbps;
	int lanes;
	int rails;
};

/* What has passed between a host and this one, since our driver was loaded. */
struct host_traffic {
	uint64_t rdma_tx_bytes;
	uint64_t rdma_rx_bytes;
	uint64_t ip_tx_bytes;
	uint64_t ip_rx_bytes;
};

/**
 * struct cluster_host - one host
 * @id: Its directory in sysfs, which changes when it loads its driver.
 * @name: What it calls itself. That may be any text.
 * @label: What we call it: one word that no other host has, and that no shell or file interprets.
 * @ipv4: Its address.
 * @guid: Its node GUID.
 * @state: Whether programs can reach it.
 * @hops: How many cables away it is; 0 for this host, and without a route.
 * @forwarding: It passes on the frames of other hosts.
 * @traffic: As this host has sent and received it.
 * @cable_count: Entries in @cables.
 * @cables: Its connected cables.
 */
struct cluster_host {
	char id[HOST_ID_SIZE];
	char name[TEXT_SIZE];
	char label[TEXT_SIZE];
	char ipv4[TEXT_SIZE];
	char guid[TEXT_SIZE];
	enum host_status state;
	int hops;
	bool forwarding;
	struct host_traffic traffic;
	size_t cable_count;
	struct host_cable cables[MAX_HOST_CABLES];
};

/**
 * struct cluster_state - all hosts, this one included
 * @is_from_driver: The driver lists the hosts. With that of 0.4.0 they are our cables' ends.
 * @host_count: Entries in @hosts; 0 without a device.
 * @hosts: In the order of topology_sort().
 */
struct cluster_state {
	bool is_from_driver;
	size_t host_count;
	struct cluster_host hosts[MAX_HOSTS];
};

#define FOR_EACH_HOST(host, cluster)                               \
	for (const struct cluster_host *(host) = (cluster)->hosts; \
	     (host) < (cluster)->hosts + (cluster)->host_count; (host)++)

extern const struct field cluster_host_fields[], cluster_fields[];

void cluster_read(const char *root, struct cluster_state *cluster);

/* Both return the first such host, or NULL. */
const struct cluster_host *cluster_find(const struct cluster_state *cluster,
					enum host_status state);
const struct cluster_host *cluster_find_id(const struct cluster_state *cluster, const char *id);

/* Whether programs can use its address: it is connected, or is this host. */
bool host_is_usable(const struct cluster_host *host);
