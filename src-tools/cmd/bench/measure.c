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

/* The listener's bulk rate crosses the wire in thousandths of a WRITE each second. */
#define BULK_RATE_SCALE 1e3

/* @bulk_rates, in WRITEs each second, and @cores are those of the client and the listener. */
struct round {
	uint32_t count;
	double seconds;
	double median;
	double p99;
	double bulk_rates[2];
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

/* Runs this side of a round, and fills in its seconds and its own bulk rate. */
static int play(struct runner *runner, const struct pattern *pattern, struct round *round)
{
	uint64_t bulk_before = runner->background.completed;
	double start = monotonic_seconds();

	if (pattern_run(runner, pattern, round->count))
		return -1;
	round->seconds = monotonic_seconds() - start;
	round->bulk_rates[!runner->is_client] =
		(double)(runner->background.completed - bulk_before) / round->seconds;
	return pattern_drain_bulk(runner, pattern);
}

static int serve_rounds(struct runner *runner)
{
	const struct session *session = runner->main.session;
	uint32_t index, over;

	while (!session_receive(session, &index)) {
		double busy = busy_seconds();
		struct round round = { 0 };

		if (index == NO_MORE_ROUNDS)
			return 0;
		if (index >= PATTERN_COUNT || !patterns[index].run)
			return report_failure("the other side asks for a measurement that we lack");
		if (session_receive(session, &round.count) || session_send(session, 0) ||
		    play(runner, &patterns[index], &round) || session_receive(session, &over) ||
		    session_send(session, (uint32_t)((busy_seconds() - busy) * 1e3)) ||
		    session_send(session, (uint32_t)(round.bulk_rates[1] * BULK_RATE_SCALE)))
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
	AUTO(free) double *samples = allocated(calloc(count, sizeof(*samples)));
	double asked_at = monotonic_seconds(), busy = busy_seconds();
	uint32_t ready, busy_ms, bulk_rate;

	*round = (struct round){ .count = count };
	runner->samples = samples;
	if (session_send(session, index) || session_send(session, count) ||
	    session_receive(session, &ready) || play(runner, &patterns[index], round) ||
	    session_send(session, 0) || session_receive(session, &busy_ms) ||
	    session_receive(session, &bulk_rate))
		return -1;
	round->cores[0] = (busy_seconds() - busy) / (monotonic_seconds() - asked_at);
	round->cores[1] = busy_ms / 1e3 / (monotonic_seconds() - asked_at);
	round->bulk_rates[1] = bulk_rate / BULK_RATE_SCALE;
	if (patterns[index].figure == FIGURE_MEDIAN) {
		samples_sort(samples, count);
		round->median = samples[count / 2];
		round->p99 = samples[count - 1 - count / 100];
	}
	return 0;
}

static double figure_of(const struct round *round, enum figure figure)
{
	const double *bulk = round->bulk_rates;

	switch (figure) {
	case FIGURE_RATE:
		return round->count / round->seconds;
	case FIGURE_MEAN:
		return round->seconds / round->count;
	case FIGURE_MEDIAN:
		return round->median;
	case FIGURE_P99:
		return round->p99;
	case FIGURE_BULK:
		return bulk[0] + bulk[1];
	case FIGURE_SLOWER_BULK:
		return bulk[0] < bulk[1] ? bulk[0] : bulk[1];
	}
	return 0;
}

/* Finds the repetitions that fill a round, which also warms the path up. */
static int calibrate(struct runner *runner, uint32_t index, uint32_t *count)
{
	struct round round;

	for (*count = 1;; *count *= 2) {
		if (run_round(runner, index, *count, &round))
			return -1;
		if (round.seconds >= ROUND_SECONDS / 8)
			break;
	}
	*count = (uint32_t)(*count * ROUND_SECONDS / round.seconds) + 1;
	return 0;
}

/* The patterns take turns, so that a disturbance spoils one run of each at most. */
static int measure(struct runner *runner, long runs, struct measurement *measurements)
{
	uint32_t counts[PATTERN_COUNT];
	struct round round = { 0 };

	for (long run = 0; run < runs; run++) {
		for (uint32_t i = 0; i < PATTERN_COUNT; i++) {
			const struct pattern *pattern = &patterns[i];
			struct measurement *figures = &measurements[i];

			if (pattern->run && ((!run && calibrate(runner, i, &counts[i])) ||
					     run_round(runner, i, counts[i], &round)))
				return -1;
			figures->values[run] = pattern->scale * figure_of(&round, pattern->figure);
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

const struct service bench_service = {
	.verb = "bench",
	.magic = "usb4bnch",
	.version = BENCH_VERSION,
	.serve = serve,
	.run = run,
};
