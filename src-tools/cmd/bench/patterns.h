/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

/* The traffic that is measured. Both sides run a pattern at once, each in its own role. */

#include "rdma/session.h"

#define BENCH_VERSION 2
#define PATTERN_COUNT 20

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

/**
 * struct runner - one side of a benchmark
 * @is_client: Otherwise it is the listener.
 * @keeps_bulk: Whenever it waits, it keeps long WRITEs going on @background.
 * @main: The QP of the pattern.
 * @background: A second QP, for bulk traffic.
 * @samples: On the client, the seconds of each repetition, if the pattern times them singly.
 */
struct runner {
	bool is_client;
	bool keeps_bulk;
	struct flow main;
	struct flow background;
	double *samples;
};

enum bulk {
	NO_BULK,
	BULK_FROM_CLIENT,
	BULK_BOTH_WAYS,
};

enum figure {
	/* Repetitions in a second, or the mean time of one. */
	FIGURE_RATE,
	FIGURE_MEAN,
	/* Of the samples. */
	FIGURE_MEDIAN,
	FIGURE_P99,
	/* The rate of the bulk WRITEs: the sum of both ways, or the slower way. */
	FIGURE_BULK,
	FIGURE_SLOWER_BULK,
};

/**
 * struct pattern - one measurement
 * @id: Its name in JSON.
 * @title: Its name for people.
 * @unit: The unit of its figure.
 * @scale: The figure for one repetition in one second, or for a sample of one second.
 * @run: Runs the pattern @count times. NULL for a further figure from the round of the row above.
 * @opcode: The opcode of its work requests.
 * @size: Bytes in each work request.
 * @depth: How many work requests may be outstanding.
 * @figure: What is reported of a round.
 * @bulk: Who keeps long WRITEs going on the background QP meanwhile.
 * @pause_us: The quiet before each message, for a @run that pauses.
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
	enum figure figure;
	enum bulk bulk;
	unsigned int pause_us;
};

/* The two sides name a pattern by its index, so new ones go last and raise BENCH_VERSION. */
extern const struct pattern patterns[PATTERN_COUNT];

/* The functions below return 0, or report a failure and return -1. */
int flow_start(struct flow *flow, const struct session *session);
/* On the client, runner->samples must have room for @count. */
int pattern_run(struct runner *runner, const struct pattern *pattern, uint32_t count);
/* Waits for the bulk WRITEs on the background QP to complete. */
int pattern_drain_bulk(struct runner *runner, const struct pattern *pattern);
