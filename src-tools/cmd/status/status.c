// SPDX-License-Identifier: GPL-2.0-only
/* usb4-rdma status: its command line, --wait and --watch. */
#include <err.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cmd/status/status.h"
#include "cmd/verbs.h"
#include "util/deadline.h"
#include "util/options.h"

#define NO_WAIT (-1)
#define CLEAR_SCREEN "\033[H\033[J"

static const struct usage usage = {
	.about =
		"Shows the device, each peer with its cables and their traffic, the cluster's hosts "
		"and cabling, what has gone or failed, the programs that use the device, and the settings that common programs need."
		"\vExits with 1 if there is no device or the wait timed out, and 2 on wrong usage.",
};

static void take_snapshot(const char *root, struct snapshot *snapshot)
{
	device_read(root, &snapshot->device);
	if (*root)
		snapshot->users = (struct users_state){ .is_complete = true };
	else
		users_read(&snapshot->device, &snapshot->users);
	bus_read(root, &snapshot->bus);
	cluster_read(root, &snapshot->cluster);
	history_read(root, &snapshot->history);
	snapshot->seconds = monotonic_seconds();
}

static bool wait_for_peers(const char *root, long seconds, long peers)
{
	const long count = network_wait_for_peers(root, seconds, peers);

	if (count < peers)
		warnx("%s can be reached after %ld s; see: usb4-rdma doctor",
		      count ? TEXT("only %ld of %ld peers", count, peers) : "no peer", seconds);
	return count >= peers;
}

/* Returns when its output is closed. */
static void watch(const char *root, bool as_json)
{
	AUTO(activity) struct activity activity = { 0 };
	struct snapshot now = { .activity = &activity }, earlier;

	take_snapshot(root, &now);
	if (!*root)
		activity_update(&activity, &now.device, 1);
	while (!ferror(stdout)) {
		earlier = now;
		sleep(1);
		take_snapshot(root, &now);
		if (!*root)
			activity_update(&activity, &now.device, now.seconds - earlier.seconds);
		if (as_json) {
			status_print_json(&now, &earlier, true);
		} else {
			fputs(isatty(STDOUT_FILENO) ? CLEAR_SCREEN : "\n", stdout);
			status_print(&now, &earlier);
		}
	}
}

int status_main(int argc, char **argv)
{
	bool as_json = false, as_metrics = false, watches = false, has_timed_out;
	struct snapshot snapshot = { 0 };
	long seconds = NO_WAIT, peers = 0;
	const char *directory = NULL;
	char root[PATH_MAX];
	const struct verb_option options[] = {
		{ "json", NULL, "Print JSON; with --watch, one line each time", .flag = &as_json },
		{ "prometheus", NULL, "Print metrics; a missing device is then no failure",
		  .flag = &as_metrics },
		{ "watch", NULL,
		  "Show the rates of links and processes each second, until interrupted",
		  .flag = &watches },
		{ "wait", "SECONDS", "First wait so long for a peer that programs can reach",
		  .number = &seconds, .most = INT_MAX },
		{ "peers", "N", "With --wait, wait for N other hosts (1)", .number = &peers,
		  .least = 1, .most = MAX_CONNECTED_HOSTS - 1 },
		{ "root", "DIR", "Read the system in DIR", .text = &directory },
		{ 0 },
	};

	parse_options(argc, argv, &usage, options);
	if (peers && seconds == NO_WAIT)
		usage_error("--peers needs --wait");
	if (as_metrics && (as_json || watches))
		usage_error("--prometheus and --%s exclude each other", as_json ? "json" : "watch");
	root_choose(root, directory);
	has_timed_out = seconds != NO_WAIT && !wait_for_peers(root, seconds, peers ?: 1);
	if (watches && !has_timed_out) {
		watch(root, as_json);
		return EXIT_FAILURE;
	}
	take_snapshot(root, &snapshot);
	if (as_metrics) {
		struct counters_state counters;

		/* A failure for a missing device would leave a collector with its last good file. */
		counters_read(root, &snapshot.device, &counters);
		status_print_prometheus(&snapshot, &counters);
		return has_timed_out ? EXIT_FAILURE : EXIT_SUCCESS;
	}
	if (as_json)
		status_print_json(&snapshot, NULL, false);
	else
		status_print(&snapshot, NULL);
	return has_timed_out || !*snapshot.device.name ? EXIT_FAILURE : EXIT_SUCCESS;
}
