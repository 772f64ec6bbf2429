// SPDX-License-Identifier: GPL-2.0-only
#include "cmd/bench/patterns.h"
#include "util/deadline.h"
#include "util/report.h"
#include "util/samples.h"

#define BULK_DEPTH 4
#define BULK_GIGABITS (8e-9 * SESSION_BUFFER)
/* Converts a round trip in seconds to a one-way latency in microseconds. */
#define HALF_IN_US 0.5e6

/* How many exchanges ds4 makes for each token that it decodes of DeepSeek V4 Flash. */
#define DS4_EXCHANGES 86

static int post_receive(const struct flow *flow)
{
	return endpoint_post_receive(&flow->session->endpoint, flow->session->memory,
				     SESSION_BUFFER);
}

int flow_start(struct flow *flow, const struct session *session)
{
	*flow = (struct flow){ .session = session };
	for (int i = 0; i < ENDPOINT_DEPTH; i++)
		if (post_receive(flow))
			return -1;
	return 0;
}

static int post(struct flow *flow, enum ibv_wr_opcode opcode, uint32_t size)
{
	const struct session *session = flow->session;
	const struct transfer transfer = { opcode, session->memory + SESSION_BUFFER, size,
					   session->remote, session->remote_key };

	flow->posted++;
	return endpoint_post(&session->endpoint, &transfer);
}

static int take_completions(struct flow *flow, const struct pattern *pattern)
{
	struct ibv_wc completion;
	int count;

	while ((count = endpoint_poll(&flow->session->endpoint, pattern->title, &completion)) > 0) {
		if (!(completion.opcode & IBV_WC_RECV)) {
			flow->completed++;
			continue;
		}
		flow->received++;
		if (post_receive(flow))
			return -1;
	}
	return count;
}

static int tend_bulk(struct runner *runner, const struct pattern *pattern)
{
	struct flow *flow = &runner->background;

	while (runner->keeps_bulk && flow->posted - flow->completed < BULK_DEPTH)
		if (post(flow, IBV_WR_RDMA_WRITE, SESSION_BUFFER))
			return -1;
	return flow->posted > flow->completed ? take_completions(flow, pattern) : 0;
}

/* Spins until @counter, which is one of the runner's or the target of a WRITE, reaches @value. */
static int spin(struct runner *runner, const struct pattern *pattern, const uint64_t *counter,
		uint64_t value)
{
	struct deadline deadline = { 0 };

	for (unsigned int rounds = 1; __atomic_load_n(counter, __ATOMIC_ACQUIRE) < value;
	     rounds++) {
		if (rounds == 1)
			deadline = deadline_in(COMPLETION_SECONDS);
		if (take_completions(&runner->main, pattern) || tend_bulk(runner, pattern))
			return -1;
		if (deadline_spin_expired(deadline, rounds))
			return report_failure("%s: nothing has moved for %d s", pattern->title,
					      COMPLETION_SECONDS);
	}
	return 0;
}

static int send_next(struct runner *runner, const struct pattern *pattern)
{
	struct flow *flow = &runner->main;

	if (flow->posted >= pattern->depth &&
	    spin(runner, pattern, &flow->completed, flow->posted - pattern->depth + 1))
		return -1;
	return post(flow, pattern->opcode, pattern->size);
}

static int await_message(struct runner *runner, const struct pattern *pattern)
{
	return spin(runner, pattern, &runner->main.received, ++runner->main.awaited);
}

static int stream(struct runner *runner, const struct pattern *pattern, uint32_t count)
{
	if (!runner->is_client && pattern->opcode != IBV_WR_SEND)
		return 0;
	while (count--)
		if ((runner->is_client ? send_next : await_message)(runner, pattern))
			return -1;
	return 0;
}

static int bounce_sends(struct runner *runner, const struct pattern *pattern, uint32_t count)
{
	while (count--)
		if ((runner->is_client && send_next(runner, pattern)) ||
		    await_message(runner, pattern) ||
		    (!runner->is_client && send_next(runner, pattern)))
			return -1;
	return 0;
}

static int bounce_writes(struct runner *runner, const struct pattern *pattern, uint32_t count)
{
	struct flow *flow = &runner->main;
	uint64_t *arrived = (uint64_t *)(flow->session->memory + pattern->size) - 1;
	uint64_t *leaving = arrived + SESSION_BUFFER / sizeof(*arrived);

	while (count--) {
		if (!runner->is_client && spin(runner, pattern, arrived, flow->mark + 1))
			return -1;
		*leaving = ++flow->mark;
		if (send_next(runner, pattern) ||
		    (runner->is_client && spin(runner, pattern, arrived, flow->mark)))
			return -1;
	}
	return 0;
}

/* Both send at once, and each waits only for the other's message. */
static int exchange(struct runner *runner, const struct pattern *pattern, uint32_t count)
{
	for (uint64_t i = 0; i < (uint64_t)count * DS4_EXCHANGES; i++)
		if (send_next(runner, pattern) || await_message(runner, pattern))
			return -1;
	return 0;
}

/*
 * Spins without polling, as a program that computes. The time varies by a tenth, so that messages
 * meet every phase of the driver's timers, and for one @repetition it is the same on both sides.
 */
static void compute(const struct pattern *pattern, uint32_t repetition)
{
	double spread = (double)(repetition * 2654435761U) / UINT32_MAX;
	struct deadline end = deadline_in(pattern->pause_us * 1e-6 * (0.9 + 0.2 * spread));

	while (!deadline_has_passed(end))
		continue;
}

static int time_round_trip(struct runner *runner, const struct pattern *pattern, double *seconds)
{
	double start = monotonic_seconds();

	if (send_next(runner, pattern) || await_message(runner, pattern))
		return -1;
	*seconds = monotonic_seconds() - start;
	return 0;
}

/* As bounce_sends(), with a sample for each round trip. */
static int sample_sends(struct runner *runner, const struct pattern *pattern, uint32_t count)
{
	if (!runner->is_client)
		return bounce_sends(runner, pattern, count);
	for (uint32_t i = 0; i < count; i++)
		if (time_round_trip(runner, pattern, &runner->samples[i]))
			return -1;
	return 0;
}

/*
 * A sample is the way there alone, since only that follows the pause. The hosts share no clock, so
 * the answer is taken to need what a message needs back to back, and at most half the round trip.
 */
static int send_after_pause(struct runner *runner, const struct pattern *pattern, uint32_t count)
{
	double answer, both;

	if (sample_sends(runner, pattern, count))
		return -1;
	if (!runner->is_client)
		return bounce_sends(runner, pattern, count);
	samples_sort(runner->samples, count);
	answer = runner->samples[count / 2] / 2;
	for (uint32_t i = 0; i < count; i++) {
		compute(pattern, i);
		if (time_round_trip(runner, pattern, &both))
			return -1;
		runner->samples[i] = both - (answer < both / 2 ? answer : both / 2);
	}
	return 0;
}

/*
 * The side that posts first waits longer by its lead, and so is late by as much for the next
 * exchange. A sample is the mean of two in a row, in which the lead cancels out.
 */
static int exchange_after_pause(struct runner *runner, const struct pattern *pattern,
				uint32_t count)
{
	for (uint32_t i = 0; i < count; i++) {
		double seconds[2];

		for (uint32_t turn = 0; turn < 2; turn++) {
			compute(pattern, 2 * i + turn);
			if (time_round_trip(runner, pattern, &seconds[turn]))
				return -1;
		}
		if (runner->is_client)
			runner->samples[i] = (seconds[0] + seconds[1]) / 2;
	}
	return 0;
}

/* Only the bulk flows, until the client says with a message that @count of its WRITEs are done. */
static int await_bulk(struct runner *runner, const struct pattern *pattern, uint32_t count)
{
	struct flow *bulk = &runner->background;

	if (!runner->is_client)
		return await_message(runner, pattern);
	if (spin(runner, pattern, &bulk->completed, bulk->completed + count))
		return -1;
	return send_next(runner, pattern);
}

int pattern_run(struct runner *runner, const struct pattern *pattern, uint32_t count)
{
	runner->keeps_bulk = pattern->bulk == BULK_BOTH_WAYS ||
			     (pattern->bulk == BULK_FROM_CLIENT && runner->is_client);
	if (tend_bulk(runner, pattern) || pattern->run(runner, pattern, count))
		return -1;
	return spin(runner, pattern, &runner->main.completed, runner->main.posted);
}

int pattern_drain_bulk(struct runner *runner, const struct pattern *pattern)
{
	runner->keeps_bulk = false;
	return spin(runner, pattern, &runner->background.completed, runner->background.posted);
}

const struct pattern patterns[PATTERN_COUNT] = {
	{ "write_bandwidth", "WRITE bandwidth, 1 MiB", "Gb/s", BULK_GIGABITS, stream,
	  IBV_WR_RDMA_WRITE, SESSION_BUFFER, BULK_DEPTH, .figure = FIGURE_RATE },
	{ "read_bandwidth", "READ bandwidth, 1 MiB", "Gb/s", BULK_GIGABITS, stream,
	  IBV_WR_RDMA_READ, SESSION_BUFFER, BULK_DEPTH, .figure = FIGURE_RATE },
	{ "send_bandwidth", "SEND bandwidth, 1 MiB", "Gb/s", BULK_GIGABITS, stream, IBV_WR_SEND,
	  SESSION_BUFFER, BULK_DEPTH, .figure = FIGURE_RATE },
	{ "write_rate", "WRITE rate, 64 B", "k/s", 1e-3, stream, IBV_WR_RDMA_WRITE, 64,
	  ENDPOINT_DEPTH, .figure = FIGURE_RATE },
	{ "write_latency", "WRITE latency, 64 B", "us", HALF_IN_US, bounce_writes,
	  IBV_WR_RDMA_WRITE, 64, ENDPOINT_DEPTH, .figure = FIGURE_MEAN },
	{ "send_latency", "SEND latency, 64 B", "us", HALF_IN_US, bounce_sends, IBV_WR_SEND, 64,
	  ENDPOINT_DEPTH, .figure = FIGURE_MEAN },
	{ "send_latency_16k", "SEND latency, 16 KiB", "us", HALF_IN_US, bounce_sends, IBV_WR_SEND,
	  16384, ENDPOINT_DEPTH, .figure = FIGURE_MEAN },
	{ "latency_beside_bulk", "SEND latency, 64 B, beside bulk", "us", HALF_IN_US, bounce_sends,
	  IBV_WR_SEND, 64, ENDPOINT_DEPTH, FIGURE_MEAN, .bulk = BULK_FROM_CLIENT },
	{ "bulk_beside_latency", "The bulk's bandwidth meanwhile", "Gb/s", BULK_GIGABITS,
	  .figure = FIGURE_BULK },
	{ "ds4_token", "ds4: 86 exchanges of 16 KiB", "ms", 1e3, exchange, IBV_WR_SEND, 16384,
	  ENDPOINT_DEPTH, .figure = FIGURE_MEAN },
	{ "llama_send", "llama.cpp: an awaited tiny SEND", "us", 1e6, stream, IBV_WR_SEND, 8, 1,
	  .figure = FIGURE_MEAN },
	{ "latency_after_350us", "SEND latency, 64 B, after 350 us", "us", 1e6, send_after_pause,
	  IBV_WR_SEND, 64, ENDPOINT_DEPTH, FIGURE_MEDIAN, .pause_us = 350 },
	{ "latency_after_350us_p99", "Its 99th percentile", "us", 1e6, .figure = FIGURE_P99 },
	{ "latency_after_5ms", "SEND latency, 64 B, after 5 ms", "us", 1e6, send_after_pause,
	  IBV_WR_SEND, 64, ENDPOINT_DEPTH, FIGURE_MEDIAN, .pause_us = 5000 },
	{ "latency_after_5ms_p99", "Its 99th percentile", "us", 1e6, .figure = FIGURE_P99 },
	{ "exchange_after_350us", "Exchange of 16 KiB, after 350 us", "us", 1e6,
	  exchange_after_pause, IBV_WR_SEND, 16384, ENDPOINT_DEPTH, FIGURE_MEDIAN,
	  .pause_us = 350 },
	{ "two_way_bandwidth", "WRITE bandwidth, both ways", "Gb/s", BULK_GIGABITS, await_bulk,
	  IBV_WR_SEND, 64, ENDPOINT_DEPTH, FIGURE_BULK, .bulk = BULK_BOTH_WAYS },
	{ "latency_beside_two_way", "SEND latency, 64 B, beside that", "us", HALF_IN_US,
	  sample_sends, IBV_WR_SEND, 64, ENDPOINT_DEPTH, FIGURE_MEDIAN, .bulk = BULK_BOTH_WAYS },
	{ "two_way_beside_latency", "Both ways' bandwidth meanwhile", "Gb/s", BULK_GIGABITS,
	  .figure = FIGURE_BULK },
	{ "slower_way_beside_latency", "The slower way's part of it", "Gb/s", BULK_GIGABITS,
	  .figure = FIGURE_SLOWER_BULK },
};
