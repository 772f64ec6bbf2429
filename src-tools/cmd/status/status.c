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
		"Shows the device, each peer with its cables and their traffic, the programs that use "
		"the device, and the settings that common programs need."
		"\vExits with 1 if there is no device or the wait timed out, and 2 on wrong usage.",
};

static void take_snapshot(struct snapshot *snapshot)
{
	device_read("", &snapshot->device);
	users_read(&snapshot->device, &snapshot->users);
	bus_read("", &snapshot->bus);
	snapshot->seconds = monotonic_seconds();
}

/* udev adds the route a moment after the driver has connected. */
static bool has_reachable_peer(void)
{
	struct network_state network;
	struct device_state device;
	struct bus_state bus;

	device_read("", &device);
	bus_read("", &bus);
	network_read("", &device, &bus, &network);
	for (size_t i = 0; device.port_active && device.gid_index && i < bus.cable_count; i++)
		for (size_t j = 0; j < network.route_count; j++)
			if (cable_working_rails(&bus.cables[i]) &&
			    !strcmp(network.routes[j].peer, bus.cables[i].peer_ipv4) &&
			    !strcmp(network.routes[j].interface, device.interface))
				return true;
	return false;
}

static bool wait_for_peer(long seconds)
{
	struct deadline deadline = deadline_in((double)seconds);

	while (!has_reachable_peer()) {
		if (!deadline_pause(deadline)) {
			warnx("no peer can be reached after %ld s; see: usb4-rdma doctor", seconds);
			return false;
		}
	}
	return true;
}

/* Returns when its output is closed. */
static void watch(bool as_json)
{
	struct snapshot now, earlier;

	take_snapshot(&now);
	while (!ferror(stdout)) {
		earlier = now;
		sleep(1);
		take_snapshot(&now);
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
	bool as_json = false, watches = false, has_timed_out;
	struct snapshot snapshot;
	long seconds = NO_WAIT;
	const struct verb_option options[] = {
		{ "json", NULL, "Print JSON; with --watch, one line each time", .flag = &as_json },
		{ "watch", NULL, "Show the rates each second, until it is interrupted",
		  .flag = &watches },
		{ "wait", "SECONDS", "First wait so long for a peer that programs can reach",
		  .number = &seconds, .most = INT_MAX },
		{ 0 },
	};

	parse_options(argc, argv, &usage, options);
	has_timed_out = seconds != NO_WAIT && !wait_for_peer(seconds);
	if (watches && !has_timed_out) {
		watch(as_json);
		return EXIT_FAILURE;
	}
	take_snapshot(&snapshot);
	if (as_json)
		status_print_json(&snapshot, NULL, false);
	else
		status_print(&snapshot, NULL);
	return has_timed_out || !*snapshot.device.name ? EXIT_FAILURE : EXIT_SUCCESS;
}
