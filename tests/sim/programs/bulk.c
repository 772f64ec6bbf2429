// SPDX-License-Identifier: GPL-2.0-only
/* WRITEs as from ib_write_bw: the sender spins on its CQ, and the target runs no program. */
#include "cluster.h"
#include "endpoint.h"
#include "job.h"
#include "report.h"

/* A flow that has collapsed is given the time for these. */
#define MIN_MESSAGES 8
#define MAX_DURATIONS 100

/* The rate is taken between the first and the last completion that count. */
struct flow {
	struct endpoint *end;
	unsigned int first, last;
	double first_at, last_at;
};

static struct flow flows[2 * MAX_HOSTS];
static unsigned int flow_count;
static bool counting;

static void stream(void *data)
{
	struct flow *flow = data;

	for (;;) {
		endpoint_prepare(flow->end);
		if (counting && flow->end->completed != flow->last) {
			flow->last = flow->end->completed;
			flow->last_at = now;
		}
		if (counting && !flow->first) {
			flow->first = flow->last;
			flow->first_at = now;
		}
		endpoint_send(flow->end);
	}
}

static bool has_enough_messages(void)
{
	for (unsigned int i = 0; i < flow_count; i++)
		if (flows[i].last - flows[i].first < MIN_MESSAGES)
			return false;
	return true;
}

/* Two hosts have one connection. In a larger ring, each has one to another. */
static void connect_flows(void)
{
	for (unsigned int i = 0; i < (node_count == 2 || options.one_flow ? 1 : node_count); i++) {
		struct endpoint *end = connection_create(nodes[i].host, other_end(i), options.size,
							 options.memory, true);

		flows[flow_count++].end = end;
		if (options.both_ways)
			flows[flow_count++].end = end->far;
	}
}

void run_bulk(void)
{
	unsigned int durations = 0;
	double sum = 0, slowest = INFINITY;

	cluster_load_driver();
	connect_flows();
	if (options.dialogue)
		start_dialogue();
	for (unsigned int i = 0; i < flow_count; i++)
		job_start_background(flows[i].end->host, stream, &flows[i]);
	run_for(options.warm_up_ms * 1e6);
	report_begin();
	counting = true;
	do {
		REQUIRE(durations++ < MAX_DURATIONS, "a flow has stalled");
		run_for(options.duration_ms * 1e6);
	} while (!has_enough_messages());
	for (const struct flow *flow = flows; flow < flows + flow_count; flow++) {
		double gbps = 8.0 * options.size * (flow->last - flow->first) /
			      (flow->last_at - flow->first_at);

		sum += gbps;
		slowest = fmin(slowest, gbps);
	}
	report("gbps", sum);
	report("slowest_flow_gbps", slowest);
	report_end();
}
