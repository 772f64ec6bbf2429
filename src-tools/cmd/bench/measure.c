// SPDX-License-Identifier: GPL-2.0-only
/* The client requests one round after another, and times it. Both sides measure their CPU use. */
#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "cmd/bench/measure.h"
#include "system/sysfs.h"
#include "util/deadline.h"
#include "util/report.h"
#include "util/samples.h"

#define ROUND_SECONDS 0.5
#define NO_MORE_ROUNDS UINT32_MAX

/* In the first line of /proc/stat: user, nice, system, idle, iowait, irq, softirq. */
#define CPU_COLUMNS 7
#define IDLE_COLUMN 3
#define IOWAIT_COLUMN 4

struct round {
	double repetitions;
	double seconds;
	double cores[2];
};

/* CPU time of the whole host, since the driver's work is not charged to a process. */
static double busy_seconds(void)
{
	char line[SENTENCE_SIZE], *next;
	double ticks = 0;

	root_read_line("", "/proc/stat", line, sizeof(line));
	next = line + strcspn(line, " ");
	for (int column = 0; column < CPU_COLUMNS; column++) {
		double value = strtod(next, &next);

		if (column != IDLE_COLUMN && column != IOWAIT_COLUMN)
			ticks += value;
	}
	return ticks / (double)sysconf(_SC_CLK_TCK);
}

static int exchange_host_info(const struct session *session, struct bench_host hosts[2])
{
	struct bench_host *ours = &hosts[0], *theirs = &hosts[1], raw;
	struct utsname system;

	*ours = (struct bench_host){ .iommu = "off", .version = USB4_RDMA_VERSION };
	uname(&system);
	SET_TEXT(ours->kernel, "%s", system.release);
	FOR_EACH_PATH(group, "", "/sys/bus/pci/drivers/thunderbolt", "*/iommu_group")
		sysfs_text(ours->iommu, "", group, "type");
	if (session_send_bytes(session, ours, sizeof(*ours)) ||
	    session_receive_bytes(session, &raw, sizeof(raw)))
		return -1;
	SET_TEXT(theirs->kernel, "%.*s", TEXT_SIZE, raw.kernel);
	SET_TEXT(theirs->iommu, "%.*s", TEXT_SIZE, raw.iommu);
	SET_TEXT(theirs->version, "%.*s", TEXT_SIZE, raw.version);
	return 0;
}

/* Trading the host descriptions also tells each side that the other's receives are posted. */
static int begin(struct runner *runner, const struct session *session, struct session *second,
		 struct bench_host hosts[2])
{
	if (session_open(second, &bench_service, session->device, session->socket) ||
	    flow_start(&runner->main, session) || flow_start(&runner->background, second))
		return -1;
	return exchange_host_info(session, hosts);
}

static int serve_rounds(struct runner *runner)
{
	const struct session *session = runner->main.session;
	uint32_t index, count, over;

	while (!session_receive(session, &index)) {
		double busy = busy_seconds();

		if (index == NO_MORE_ROUNDS)
			return 0;
		if (index >= PATTERN_COUNT)
			return report_failure("the other side asks for a measurement that we lack");
		if (session_receive(session, &count) || session_send(session, 0) ||
		    pattern_run(runner, &patterns[index], count) ||
		    session_receive(session, &over) ||
		    session_send(session, (uint32_t)((busy_seconds() - busy) * 1e3)))
			break;
	}
	return -1;
}

static int serve(const struct session *session, const char *client)
{
	struct runner runner = { .is_client = false };
	struct bench_host hosts[2];
	AUTO(session) struct session second = { 0 };

	if (begin(&runner, session, &second, hosts) || serve_rounds(&runner))
		return -1;
	printf("%s: measured\n", client);
	return 0;
}

static int run_round(struct runner *runner, uint32_t index, uint32_t count, struct round *round)
{
	const struct session *session = runner->main.session;
	double asked_at = monotonic_seconds(), busy = busy_seconds(), start;
	uint64_t bulk_before = runner->background.completed;
	uint32_t answer;

	if (session_send(session, index) || session_send(session, count) ||
	    session_receive(session, &answer))
		return -1;
	start = monotonic_seconds();
	if (pattern_run(runner, &patterns[index], count))
		return -1;
	round->seconds = monotonic_seconds() - start;
	round->repetitions = patterns[index].bulk == BULK_COUNTED ?
				     (double)(runner->background.completed - bulk_before) :
				     count;
	if (pattern_drain_bulk(runner, &patterns[index]) || session_send(session, 0) ||
	    session_receive(session, &answer))
		return -1;
	round->cores[0] = (busy_seconds() - busy) / (monotonic_seconds() - asked_at);
	round->cores[1] = answer / 1e3 / (monotonic_seconds() - asked_at);
	return 0;
}

/* Finds the repetitions that fill a round, which also warms the path up. */
static int calibrate(struct runner *runner, uint32_t index, uint32_t *count)
{
	struct round round;

	for (*count = 1;; *count *= 2) {
		if (run_round(runner, index, *count, &round))
			return -1;
		if (round.seconds >= ROUND_SECONDS / 4)
			break;
	}
	*count = (uint32_t)(*count * ROUND_SECONDS / round.seconds) + 1;
	return 0;
}

/* The patterns take turns, so that a disturbance spoils one run of each at most. */
static int measure(struct runner *runner, long runs, struct measurement *measurements)
{
	uint32_t counts[PATTERN_COUNT];

	for (long run = 0; run < runs; run++) {
		for (uint32_t i = 0; i < PATTERN_COUNT; i++) {
			const struct pattern *pattern = &patterns[i];
			struct measurement *figures = &measurements[i];
			struct round round;
			double rate;

			if ((!run && calibrate(runner, i, &counts[i])) ||
			    run_round(runner, i, counts[i], &round))
				return -1;
			rate = round.repetitions / round.seconds;
			figures->values[run] = strstr(pattern->unit, "/s") ? pattern->scale * rate :
									     pattern->scale / rate;
			samples_sort(figures->values, run + 1);
			for (int side = 0; side < 2; side++) {
				figures->cores[side][run] = round.cores[side];
				samples_sort(figures->cores[side], run + 1);
			}
		}
	}
	return session_send(runner->main.session, NO_MORE_ROUNDS);
}

static int run(const struct session *session, void *context)
{
	const struct bench_options *options = context;
	struct runner runner = { .is_client = true };
	struct sockaddr_in peer = { 0 };
	socklen_t size = sizeof(peer);
	struct results results;
	AUTO(session) struct session second = { 0 };

	getpeername(session->socket, (struct sockaddr *)&peer, &size);
	SET_TEXT(results.peer, "%s", inet_ntoa(peer.sin_addr));
	if (begin(&runner, session, &second, results.hosts) ||
	    measure(&runner, options->runs, results.measurements))
		return -1;
	results_print(&results, session, options);
	return 0;
}

const struct service bench_service = { "bench", "usb4bnch", serve, run, NULL };
