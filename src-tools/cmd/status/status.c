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
		"and cabling, the programs that use the device, and the settings that common programs need."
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
	snapshot->seconds = monotonic_seconds();
}

static bool has_working_rail(const struct cluster_host *host)
{
	for (size_t i = 0; i < host->cable_count; i++)
		if (host->cables[i].rails)
			return true;
	return false;
}

static bool is_routed(const struct network_state *network, const struct device_state *device,
		      const struct cluster_host *host)
{
	for (size_t i = 0; i < network->route_count; i++)
		if (!strcmp(network->routes[i].peer, host->ipv4))
			return !strcmp(network->routes[i].interface, device->interface);
	return false;
}

/* udev adds the route a moment after the driver has connected. */
static long count_reachable_peers(const char *root)
{
	struct network_state network;
	struct device_state device;
	long count = 0;

	device_read(root, &device);
	if (!device.port_active || !device.gid_index)
		return 0;
	network_read(root, &device, &network);
	FOR_EACH_HOST(host, &network.cluster)
		count += host->state == HOST_CONNECTED && has_working_rail(host) &&
			 is_routed(&network, &device, host);
	return count;
}

static bool wait_for_peers(const char *root, long seconds, long peers)
{
	struct deadline deadline = deadline_in((double)seconds);
	long count;

	while ((count = count_reachable_peers(root)) < peers) {
		if (!deadline_pause(deadline)) {
			warnx("%s can be reached after %ld s; see: usb4-rdma doctor",
			      count ? TEXT("only %ld of %ld peers", count, peers) : "no peer",
			      seconds);
			return false;
		}
	}
	return true;
}

/* Returns when its output is closed. */
static void watch(const char *root, bool as_json)
{
	struct snapshot now, earlier;

	take_snapshot(root, &now);
	while (!ferror(stdout)) {
		earlier = now;
		sleep(1);
		take_snapshot(root, &now);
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
	struct snapshot snapshot;
	long seconds = NO_WAIT, peers = 0;
	const char *directory = NULL;
	char root[PATH_MAX];
	const struct verb_option options[] = {
		{ "json", NULL, "Print JSON; with --watch, one line each time", .flag = &as_json },
		{ "prometheus", NULL, "Print metrics; a missing device is then no failure",
		  .flag = &as_metrics },
		{ "watch", NULL, "Show the rates each second, until it is interrupted",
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
