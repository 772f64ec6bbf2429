/* SPDX-License-Identifier: GPL-2.0-only */
/* What the simulator can run, and the options that say how. */
#ifndef SIM_CASES_H
#define SIM_CASES_H

#include <stdbool.h>

enum memory_kind {
	MEMORY_CACHED,
	MEMORY_COLD,
	MEMORY_WRITE_COMBINED,
};

enum receive_mode {
	RECEIVE_POLL,
	RECEIVE_NAPI,
	RECEIVE_CALLBACK,
};

/* main.c describes them. */
struct options {
	unsigned int hosts, hops, size, depth, count, pause_us, warm_up_ms, duration_ms, rings;
	unsigned int memory, receive;
	bool write, one_flow, both_ways, dialogue, profile;
};

extern struct options options;

/* raw_rings.c, without the driver */
void run_raw_latency(void);
void run_raw_stream(void);

/* latency.c */
void run_ping_pong(void);
void run_after_pause(void);
void run_exchange(void);
void run_idle(void);
/* Endless 64 B messages between the first two hosts: ping-pong, or awaited WRITEs of one. */
void start_dialogue(void);

/* bulk.c */
void run_bulk(void);

/* all_reduce.c */
void run_all_reduce(void);

#endif
