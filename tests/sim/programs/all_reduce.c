// SPDX-License-Identifier: GPL-2.0-only
/*
 * The traffic of a ring all-reduce, as in NCCL: in each of 2 (N - 1) steps, every host sends one
 * Nth of the vector to the next, once it has that of the step before. Adding takes no time here.
 */
#include "cluster.h"
#include "endpoint.h"
#include "job.h"
#include "report.h"

#define WARM_UP_ROUNDS 2

static struct rank {
	struct endpoint *to_next, *from_previous;
} ranks[MAX_HOSTS];

static void reduce(void *data)
{
	const struct rank *rank = data;

	for (unsigned int round = 0; round < WARM_UP_ROUNDS + options.count; round++) {
		double start = now;

		if (rank == ranks && round == WARM_UP_ROUNDS)
			report_begin();
		for (unsigned int step = 0; step < 2 * (node_count - 1); step++) {
			endpoint_prepare(rank->to_next);
			endpoint_send(rank->to_next);
			endpoint_await_message(rank->from_previous);
			endpoint_take_message(rank->from_previous);
		}
		if (rank == ranks)
			report_sample(now - start);
	}
}

void run_all_reduce(void)
{
	unsigned int part = options.size / node_count;

	REQUIRE(options.size % (8 * node_count) == 0,
		"the size is not a multiple of 8 for each host");
	cluster_load_driver();
	for (unsigned int i = 0; i < node_count; i++) {
		ranks[i].to_next =
			connection_create(nodes[i].host, other_end(i), part, options.memory, false);
		ranks[(i + options.hops) % node_count].from_previous = ranks[i].to_next->far;
	}
	for (unsigned int i = 0; i < node_count; i++)
		job_start(nodes[i].host, reduce, &ranks[i]);
	jobs_wait();
	report_end();
}
