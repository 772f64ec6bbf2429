// SPDX-License-Identifier: GPL-2.0-only
#include <stdio.h>
#include <stdlib.h>

#include "cases.h"
#include "cluster.h"
#include "machine/profile.h"
#include "report.h"

#define MAX_SAMPLES (1 << 20)

static double begun_at;
static struct usage usage_before[MAX_HOSTS];
static double samples[MAX_SAMPLES];
static size_t sample_count;

void report(const char *name, double value)
{
	printf("%s %.6g\n", name, value);
}

void report_begin(void)
{
	begun_at = now;
	profiling = options.profile;
	sample_count = 0;
	for (unsigned int i = 0; i < node_count; i++)
		usage_before[i] = host_usage(nodes[i].host);
}

void report_sample(double ns)
{
	REQUIRE(sample_count < MAX_SAMPLES, "there are too many samples");
	samples[sample_count++] = ns;
}

static int compare(const void *a, const void *b)
{
	double left = *(const double *)a, right = *(const double *)b;

	return (left > right) - (left < right);
}

static void report_samples(void)
{
	qsort(samples, sample_count, sizeof(*samples), compare);
	report("median_us", samples[(sample_count - 1) / 2] / 1000);
	report("p99_us", samples[(sample_count * 99 - 1) / 100] / 1000);
}

/* How many cores the busiest host has kept busy, and on what the first two have spent theirs. */
static void report_cores(void)
{
	static const char *const names[COST_KINDS] = {
		[COST_PROGRAM] = "program", [COST_CODE] = "code", [COST_MISS] = "miss",
		[COST_COPY] = "copy",	    [COST_SPIN] = "spin", [COST_REGISTER] = "register",
		[COST_KERNEL] = "kernel",
	};
	double most = 0;

	for (unsigned int i = 0; i < node_count; i++) {
		struct usage usage = host_usage(nodes[i].host);
		double sum = 0;

		for (int cost = 0; cost < COST_KINDS; cost++) {
			double cores =
				(usage.time[cost] - usage_before[i].time[cost]) / (now - begun_at);

			if (i < 2)
				printf("cores_%c_%s %.6g\n", 'a' + i, names[cost], cores);
			sum += cores;
		}
		most = later(most, sum);
	}
	report("cores", most);
}

/* Of the host that has most. */
static void report_rates(void)
{
	static const char *const names[COUNT_KINDS] = {
		[COUNT_WAKEUPS] = "wakeups_per_s",
		[COUNT_INTERRUPTS] = "interrupts_per_s",
		[COUNT_SYSTEM_CALLS] = "system_calls_per_s",
		[COUNT_FRAMES] = "frames_per_s",
		[COUNT_DROPS] = "drops_per_s",
	};

	for (int kind = 0; kind < COUNT_KINDS; kind++) {
		double most = 0;

		for (unsigned int i = 0; i < node_count; i++)
			most = later(most, (double)(nodes[i].host->usage.counts[kind] -
						    usage_before[i].counts[kind]));
		report(names[kind], most * 1e9 / (now - begun_at));
	}
}

void report_end(void)
{
	if (sample_count)
		report_samples();
	report_cores();
	report_rates();
	if (profiling)
		profile_print(now - begun_at);
}
