/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

/* The traffic that is measured. Both sides run a pattern at once, each in its own role. */

#include "rdma/session.h"

#define PATTERN_COUNT 11

/**
 * struct flow - the counters of a session's QP, whose receive queue is kept full
 * @session: The session that owns the QP.
 * @posted: Send work requests posted so far.
 * @completed: Send work requests completed so far.
 * @received: Messages received so far.
 * @awaited: Messages that a pattern has waited for so far.
 * @mark: The last value that a WRITE carried for the other side to spin on.
 */
struct flow {
	const struct session *session;
	uint64_t posted;
	uint64_t completed;
	uint64_t received;
	uint64_t awaited;
	uint64_t mark;
};

/* One side of a benchmark. @background is a second QP, for patterns with bulk traffic. */
struct runner {
	bool is_client;
	struct flow main;
	struct flow background;
};

enum bulk {
	NO_BULK,
	/* The client keeps long WRITEs going on the background QP. */
	BULK_BACKGROUND,
	/* As BULK_BACKGROUND, but the figure is the bandwidth of those WRITEs. */
	BULK_COUNTED,
};

/**
 * struct pattern - one measurement
 * @id: Its name in JSON.
 * @title: Its name for people.
 * @unit: The unit of its figure. One that ends with "/s" is a rate, and any other a time.
 * @scale: The figure for one repetition in one second.
 * @run: Runs the pattern @count times.
 * @opcode: The opcode of its work requests.
 * @size: Bytes in each work request.
 * @depth: How many work requests may be outstanding.
 * @bulk: Whether the client keeps long WRITEs going on the background QP meanwhile.
 */
struct pattern {
	const char *id;
	const char *title;
	const char *unit;
	double scale;
	int (*run)(struct runner *runner, const struct pattern *pattern, uint32_t count);
	enum ibv_wr_opcode opcode;
	uint32_t size;
	uint32_t depth;
	enum bulk bulk;
};

/* The two sides name a pattern by its index, so new ones go last. */
extern const struct pattern patterns[PATTERN_COUNT];

/* The functions below return 0, or report a failure and return -1. */
int flow_start(struct flow *flow, const struct session *session);
int pattern_run(struct runner *runner, const struct pattern *pattern, uint32_t count);
/* Waits for the bulk WRITEs on the background QP to complete. */
int pattern_drain_bulk(struct runner *runner, const struct pattern *pattern);
