// SPDX-License-Identifier: GPL-2.0-only
/* Says what is at the end of each cable, and what to do about it. None of it fails the setup. */
#include "cmd/setup/steps.h"
#include "system/cable_text.h"
#include "util/deadline.h"
#include "util/process.h"
#include "util/report.h"

#define HANDSHAKE_SECONDS 10

static const char *const advice[] = {
	[CABLE_NO_DRIVER] = "that host has not loaded the driver; install usb4-rdma there too",
	[CABLE_OLD_DRIVER] = "that host runs thunderbolt-ibverbs 0.3; install usb4-rdma there too",
	[CABLE_UNBOUND] = "the driver has not taken it; plug the cable in again",
	[CABLE_CONNECTING] = "still connecting; if that lasts, plug the cable in again",
	[CABLE_NO_RINGS] = "a controller has no free DMA ring; see: usb4-rdma doctor",
	[CABLE_LOOPED] = "both ends are in this host; plug one into the other host",
	[CABLE_DUPLICATE_ID] = "both hosts have the same /etc/machine-id; see: usb4-rdma doctor",
	[CABLE_STALLED] = "its rails have stalled; see: usb4-rdma doctor",
};

static void describe(const struct cable_state *cable)
{
	char shortage[SENTENCE_SIZE];

	if (cable->state == CABLE_CONNECTED)
		report("%s to %s: connected, peer %s, rails: %u", cable->name, cable_peer(cable),
		       cable->peer_ipv4, cable_working_rails(cable));
	else
		report("%s to %s: %s", cable->name, cable_peer(cable),
		       cable->state == CABLE_INCOMPATIBLE ? cable_upgrade_text(cable) :
							    advice[cable->state]);
	if (cable->rail_shortage) {
		cable_shortage_text(cable, shortage);
		report("%s is short of a rail: %s", cable->name, shortage);
	}
}

int cables_describe(struct setup *setup)
{
	struct deadline deadline = deadline_in(HANDSHAKE_SECONDS);
	struct bus_state bus;

	/* No event tells the driver of a change to --no-exclusive. */
	if (setup->exclusive || setup->no_exclusive)
		run_command(ARGV(USB4_RDMA_RINGS_HELPER), 0);
	do {
		bus_read("", &bus);
	} while (bus_find(&bus, CABLE_CONNECTING) && deadline_pause(deadline));

	if (!bus.has_controller)
		report("no USB4 controller found; some appear only once a cable is in");
	if (!bus.cable_count)
		report("none yet; plug a USB4 cable into this host and another with usb4-rdma");
	for (size_t i = 0; i < bus.cable_count; i++)
		describe(&bus.cables[i]);
	return 0;
}
