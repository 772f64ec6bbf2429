// SPDX-License-Identifier: GPL-2.0-only
/* Brings the network interface up, and with it the port. */
#include "cmd/setup/steps.h"
#include "util/deadline.h"
#include "util/process.h"
#include "util/report.h"

#define READY_SECONDS 10

int interface_bring_up(struct setup *setup)
{
	struct device_state device;
	struct deadline deadline;

	device_read("", &device);
	if (!*device.name || !*device.interface)
		return fail_with_cause_of(setup, "net.namespace",
					  "the device is not in this namespace");
	if (run_command(ARGV(USB4_RDMA_NET_HELPER, "up", device.interface), 0))
		return -1;
	/* No event tells the driver of a change to --no-exclusive. */
	if (setup->exclusive || setup->no_exclusive)
		run_command(ARGV(USB4_RDMA_RINGS_HELPER), 0);

	/* The RDMA core fills the GID table from a work queue, and the driver reacts to that. */
	deadline = deadline_in(READY_SECONDS);
	do {
		device_read("", &device);
	} while ((!device.port_active || device.gid_index != IPV4_GID_INDEX ||
		  *device.gid_1_taken_by) &&
		 deadline_pause(deadline));
	if (!device.port_active)
		return report_failure("the port of %s stays down; something else may manage %s",
				      device.name, device.interface);
	/* The device works at a later index too, and the next step warns of that. */
	if (!device.gid_index || (device.gid_index == IPV4_GID_INDEX && *device.gid_1_taken_by))
		return report_failure("%s has no GID for %s; something else may manage %s",
				      device.name, device.ipv4, device.interface);
	report("%s is up at %s, GID index %d", device.interface, device.ipv4, device.gid_index);
	return 0;
}
