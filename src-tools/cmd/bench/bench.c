// SPDX-License-Identifier: GPL-2.0-only
/* usb4-rdma bench: its command line. */
#include "cmd/bench/measure.h"
#include "cmd/verbs.h"
#include "rdma/rendezvous.h"
#include "util/options.h"

#define DEFAULT_RUNS 5

static const struct usage usage = {
	"[PEER]\n--listen",
	"Measures bandwidth, latency, message rate and the patterns of ds4 and llama.cpp, with the "
	"CPU use of both hosts, and records their kernels, IOMMU modes and cables. PEER is a name "
	"or an address from 'usb4-rdma status'. Without one, it takes each neighbour in turn."
	"\vExits with 0 on success, 1 on a failure, and 2 on wrong usage.",
	.max_arguments = 1,
};

int bench_main(int argc, char **argv)
{
	struct bench_options wanted = { .runs = DEFAULT_RUNS };
	struct rendezvous rendezvous = { .port = RENDEZVOUS_PORT };
	struct service service = bench_service;
	const struct verb_option options[] = {
		RENDEZVOUS_OPTIONS(rendezvous),
		{ "json", NULL, "Print one line of JSON for each peer", .flag = &wanted.json },
		{ "runs", "N", "Repeat each measurement N times (5); a run takes 8 s",
		  .number = &wanted.runs, .least = 1, .most = MAX_RUNS },
		{ "device", "NAME", "Measure another RoCE device, with its GID 1, to compare",
		  .text = &rendezvous.device },
		{ 0 },
	};

	rendezvous.peer = *parse_options(argc, argv, &usage, options);
	rendezvous.is_quiet = wanted.json;
	service.context = &wanted;
	return rendezvous_run(&rendezvous, &service);
}
