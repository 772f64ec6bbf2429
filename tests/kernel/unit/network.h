/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Hosts that run the shipped driver, and cables between any of them. It does the handshake's part.
 * Whatever a test does, it fails if a request's bytes are wrong, or if one is executed twice.
 */
#ifndef NETWORK_H
#define NETWORK_H

#include "../native/host.h"
#include "transport/cluster.h"
#include "unit.h"

#define MAX_NODES 34
#define MAX_CABLES 64
#define MAX_MESSAGE 65536

/* The first so many hosts can have flows. */
#define FLOW_NODES 16

/**
 * struct flow - the requests of one host to another: WRITEs, and atomics that count them
 * @qp: Or NULL.
 * @wanted: How many are to be posted.
 * @posted: How many were.
 * @completed: How many have succeeded.
 * @has_failed: One has not.
 */
struct flow {
	struct u4r_qp *qp;
	u32 wanted, posted, completed;
	bool has_failed;
};

/* @host is NULL while it is off. */
struct node {
	struct host *host;
	u8 *memory;
	u32 key;
	struct flow flows[FLOW_NODES];
};

struct cable {
	unsigned int ends[2];
	struct u4r_peer *peers[2];
	struct u4r_rail *rails[2];
};

extern struct network {
	struct node nodes[MAX_NODES];
	struct cable cables[MAX_CABLES];
	unsigned int node_count, cable_count;
	u64 seed;
} network;

void network_create(unsigned int nodes, u64 seed);
void network_destroy(void);
/* Each host gets a cable to the next, and with @is_closed the last to the first. */
void network_create_chain(unsigned int nodes, bool is_closed, u64 seed);
void network_run(u64 ns);
/* Runs until every flow has ended. Fails if that takes a minute. */
void network_finish(void);
u64 network_frames_sent(void);

/* A host that comes back has its old id, and a new nonce. */
void node_power_on(unsigned int node, u64 host_id);
void node_power_off(unsigned int node);
struct u4r_device *node_device(unsigned int node);
/* What @node knows of @other, or NULL. */
struct u4r_host *node_view(unsigned int node, unsigned int other);
struct u4r_peer *node_peer(unsigned int node, unsigned int other);

struct cable *cable_add(unsigned int a, unsigned int b);
/* Does nothing if it is plugged in already, or if an end is off or turns the other down. */
void cable_plug(struct cable *cable);
void cable_unplug(struct cable *cable);

void flows_connect(unsigned int a, unsigned int b);

#endif
