/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

#include "cmd/bench/patterns.h"

#define MAX_RUNS 99

/* Describes one host. It is sent to the other as raw bytes, so its layout is fixed. */
struct bench_host {
	char kernel[TEXT_SIZE];
	char iommu[TEXT_SIZE];
	char version[TEXT_SIZE];
};

/*
 * One figure for each run, in ascending order. @cores: busy cores of the client and the listener.
 */
struct measurement {
	double values[MAX_RUNS];
	double cores[2][MAX_RUNS];
};

struct results {
	char peer[TEXT_SIZE];
	struct bench_host hosts[2];
	struct measurement measurements[PATTERN_COUNT];
};

/* The command-line options, passed as the context of bench_service. */
struct bench_options {
	long runs;
	bool json;
};

extern const struct service bench_service;

/* print.c */
void results_print(const struct results *results, const struct session *session,
		   const struct bench_options *options);
