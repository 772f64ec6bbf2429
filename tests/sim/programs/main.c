// SPDX-License-Identifier: GPL-2.0-only
#include <argp.h>
#include <stdlib.h>
#include <string.h>

#include "cases.h"
#include "cluster.h"
#include "parameters.h"

#define MAX_SIZE (16 << 20)
#define MAX_DEPTH 128
#define MAX_NUMBER 1000000

struct options options = { .hosts = 2,
			   .hops = 1,
			   .size = 64,
			   .depth = 4,
			   .count = 200,
			   .warm_up_ms = 5,
			   .duration_ms = 20,
			   .rings = 1 };

static const struct {
	const char *name;
	void (*run)(void);
} cases[] = {
	{ "ping-pong", run_ping_pong },	    { "after-pause", run_after_pause },
	{ "exchange", run_exchange },	    { "bulk", run_bulk },
	{ "all-reduce", run_all_reduce },   { "idle", run_idle },
	{ "raw-latency", run_raw_latency }, { "raw-stream", run_raw_stream },
	{ "parameters", model_print },
};

static void (*run)(void);
static bool h2h;

enum key {
	H2H = 256,
	SCALE,
	HOSTS,
	HOPS,
	ONE_FLOW,
	SIZE,
	DEPTH,
	COUNT,
	PAUSE,
	WARM_UP,
	DURATION,
	MEMORY,
	WRITE,
	BOTH_WAYS,
	DIALOGUE,
	RINGS,
	RECEIVE,
	PROFILE,
};

static const struct argp_option descriptions[] = {
	{ "h2h", H2H, NULL, 0, "The firmware has H2H on" },
	{ "scale", SCALE, "NAME=FACTOR", 0, "Multiply a parameter; may be repeated" },
	{ "hosts", HOSTS, "N", 0, "Hosts in the ring (2)" },
	{ "hops", HOPS, "N", 0, "How far round the ring the other end is (1)" },
	{ "one-flow", ONE_FLOW, NULL, 0, "Only the first host sends bulk, and not each" },
	{ "size", SIZE, "BYTES", 0, "Of each message, a multiple of 8 (64)" },
	{ "depth", DEPTH, "N", 0, "Messages under way, each with its own buffers (4)" },
	{ "count", COUNT, "N", 0, "Samples of a latency (200)" },
	{ "pause", PAUSE, "US", 0, "Quiet before each message of after-pause and exchange (0)" },
	{ "warm-up", WARM_UP, "MS", 0, "Before bulk counts (5)" },
	{ "duration", DURATION, "MS", 0, "Of bulk and raw-stream (20)" },
	{ "memory", MEMORY, "KIND", 0, "The buffers are cached, cold or write-combined (cached)" },
	{ "write", WRITE, NULL, 0, "Short messages are WRITEs, awaited by spinning on memory" },
	{ "both-ways", BOTH_WAYS, NULL, 0, "Bulk flows in both directions" },
	{ "dialogue", DIALOGUE, NULL, 0, "Add ping-pong to bulk, or with --write awaited WRITEs" },
	{ "rings", RINGS, "N", 0, "The raw client's rings; two fill a cable (1)" },
	{ "receive", RECEIVE, "MODE", 0, "The raw client uses poll, napi or callback (poll)" },
	{ "profile", PROFILE, NULL, 0, "Also print the time of each basic block" },
	{ 0 },
};

static unsigned int number(struct argp_state *state, const char *text, unsigned int least,
			   unsigned int most)
{
	char *end;
	unsigned long value = strtoul(text, &end, 10);

	if (end == text || *end || value < least || value > most)
		argp_error(state, "%s is not a number from %u to %u", text, least, most);
	return value;
}

static unsigned int choice(struct argp_state *state, const char *text, const char *const *names)
{
	for (unsigned int i = 0; names[i]; i++)
		if (!strcmp(text, names[i]))
			return i;
	argp_error(state, "%s is not one of the choices", text);
	return 0;
}

static error_t parse(int key, char *text, struct argp_state *state)
{
	static const char *const memories[] = { "cached", "cold", "write-combined", NULL };
	static const char *const modes[] = { "poll", "napi", "callback", NULL };

	switch (key) {
	case H2H:
		h2h = true;
		break;
	case SCALE:
		if (!model_scale(text))
			argp_error(state, "%s is not a parameter with a positive factor", text);
		break;
	case HOSTS:
		options.hosts = number(state, text, 2, MAX_HOSTS);
		break;
	case HOPS:
		options.hops = number(state, text, 1, MAX_HOSTS - 1);
		break;
	case ONE_FLOW:
		options.one_flow = true;
		break;
	case SIZE:
		options.size = number(state, text, 8, MAX_SIZE);
		if (options.size % 8)
			argp_error(state, "%s is not a multiple of 8", text);
		break;
	case DEPTH:
		options.depth = number(state, text, 2, MAX_DEPTH);
		break;
	case COUNT:
		options.count = number(state, text, 1, MAX_NUMBER);
		break;
	case PAUSE:
		options.pause_us = number(state, text, 0, MAX_NUMBER);
		break;
	case WARM_UP:
		options.warm_up_ms = number(state, text, 0, MAX_NUMBER);
		break;
	case DURATION:
		options.duration_ms = number(state, text, 1, MAX_NUMBER);
		break;
	case MEMORY:
		options.memory = choice(state, text, memories);
		break;
	case WRITE:
		options.write = true;
		break;
	case BOTH_WAYS:
		options.both_ways = true;
		break;
	case DIALOGUE:
		options.dialogue = true;
		break;
	case RINGS:
		options.rings = number(state, text, 1, 4);
		break;
	case RECEIVE:
		options.receive = choice(state, text, modes);
		break;
	case PROFILE:
		options.profile = true;
		break;
	case ARGP_KEY_ARG:
		for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++)
			if (!strcmp(text, cases[i].name))
				run = cases[i].run;
		if (!run || state->arg_num)
			argp_error(state, "%s is not a case, or is a second one", text);
		break;
	case ARGP_KEY_END:
		if (options.hops >= options.hosts)
			argp_error(state, "%u hosts are too few for %u hops", options.hosts,
				   options.hops);
		break;
	case ARGP_KEY_NO_ARGS:
		argp_error(state, "name a case");
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

int main(int argc, char **argv)
{
	static const struct argp parser = {
		descriptions, parse, "CASE",
		"Runs the driver on simulated hosts, in virtual time. No figure is from hardware.\v"
		"Cases with the driver: ping-pong, after-pause, exchange, bulk, all-reduce, idle\n"
		"Without it: raw-latency, raw-stream, parameters"
	};

	argp_parse(&parser, argc, argv, 0, NULL, NULL);
	model_init(h2h);
	cluster_boot(options.hosts);
	run();
	return EXIT_SUCCESS;
}
