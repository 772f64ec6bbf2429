// SPDX-License-Identifier: GPL-2.0-only
/* Does a cable lead to a peer, and how well? */
#include <inttypes.h>

#include "checks/check.h"
#include "system/cable_text.h"
#include "system/predecessor.h"

/* Receive and transmit lanes together: two each way, or three and one. */
#define FULL_LANES 4

/* A healthy link loses about one frame in a million. */
#define FRAMES_PER_LOSS 1000
#define MIN_LOSSES 16

#define REPLUG "Unplug the cable, and plug it in again."
#define REPLUG_OR_REPLACE \
	REPLUG " If that does not help, try a short one that is rated for 40 Gb/s."

/* The status for a faulty cable: only a warning while another cable is connected. */
static enum status fault_status(const struct facts *facts)
{
	return bus_find(&facts->bus, CABLE_CONNECTED) ? STATUS_WARN : STATUS_FAIL;
}

static void check_controller(const struct facts *facts, struct finding *finding)
{
	const struct bus_state *bus = &facts->bus;

	if (!bus->is_visible) {
		say(finding, STATUS_SKIP, "/sys/bus is absent");
	} else if (bus->has_controller) {
		say(finding, STATUS_OK, "the kernel drives a USB4 controller");
	} else if (*bus->unbound_controller) {
		say(finding, STATUS_FAIL, "the USB4 controller %s has no driver",
		    bus->unbound_controller);
		prescribe(finding, AS_ROOT, "modprobe thunderbolt");
		prescribe(finding, AS_USER, "echo %s | %stee /sys/bus/pci/drivers_probe",
			  QUOTED(bus->unbound_controller), sudo(finding));
	} else {
		say(finding, STATUS_FAIL, "no USB4 or Thunderbolt controller was found");
		advise(finding,
		       "Enable USB4 in the firmware's setup. Some controllers appear only once a "
		       "cable is in.");
	}
}

static void check_xdomain(const struct facts *facts, struct finding *finding)
{
	const struct modprobe_rule *rule = &facts->modprobe.no_xdomain;

	if (rule->kind != RULE_NONE) {
		say(finding, facts->bus.xdomain_off ? STATUS_FAIL : STATUS_WARN,
		    "%s turns host-to-host links off with %s, from one boot to the next",
		    rule->file, rule->words);
		prescribe_removal(finding, rule);
	} else if (facts->bus.xdomain_off) {
		say(finding, STATUS_FAIL,
		    "host-to-host links are off: thunderbolt was loaded with xdomain=0");
		advise(finding, "Reboot. If that does not help, rebuild the initramfs.");
	} else if (facts->log.xdomain_refused && !facts->bus.cable_count) {
		say(finding, STATUS_FAIL,
		    "the firmware forbids host-to-host links: ACPI's _OSC says XDomain-");
		advise(finding,
		       "Lower the USB4 security level in the firmware's setup, or update it.");
	} else {
		say(finding, STATUS_OK, "host-to-host links are not turned off");
	}
}

static void check_cable(const struct facts *facts, struct finding *finding)
{
	size_t count = facts->bus.cable_count;

	if (!facts->bus.is_visible) {
		say(finding, STATUS_SKIP, "/sys/bus is absent");
	} else if (count) {
		say(finding, STATUS_OK, "%zu %s to another host", count,
		    count == 1 ? "cable leads" : "cables lead");
	} else {
		say(finding, STATUS_FAIL, "no cable leads to another host");
		advise(finding,
		       "Plug a USB4 or Thunderbolt cable into USB4 ports of both hosts. A USB 3 or "
		       "charging cable will not do.");
	}
}

/* If a cable is in @state, sets the finding to @problem and any @advice, and returns that cable. */
static const struct cable_state *say_if_cable_is(const struct facts *facts, struct finding *finding,
						 enum cable_status state, const char *problem,
						 const char *advice)
{
	const struct cable_state *cable = bus_find(&facts->bus, state);

	if (cable) {
		say(finding, fault_status(facts), "cable %s to %s: %s", cable->name,
		    cable_peer(cable), problem);
		if (advice)
			advise(finding, "%s", advice);
	}
	return cable;
}

static void check_peer(const struct facts *facts, struct finding *finding)
{
	say(finding, STATUS_OK, "each host at a cable's end has a driver loaded");
	say_if_cable_is(facts, finding, CABLE_NO_DRIVER, "that host has not loaded the driver",
			"Install usb4-rdma on that host, or run there: " SETUP);
}

static void check_version(const struct facts *facts, struct finding *finding)
{
	const struct cable_state *cable = bus_find(&facts->bus, CABLE_INCOMPATIBLE);

	say(finding, STATUS_OK, "those drivers speak our protocol");
	if (cable)
		say_if_cable_is(facts, finding, CABLE_INCOMPATIBLE, cable_upgrade_text(cable),
				cable->peer_outdated ?
					"Upgrade usb4-rdma on that host, and run there: " SETUP :
					"Upgrade usb4-rdma on this host.");
	say_if_cable_is(facts, finding, CABLE_OLD_DRIVER, "that host runs " PREDECESSOR,
			"Install usb4-rdma on that host, and reboot it.");
}

static void advise_on_shortage(const struct cable_state *cable, struct finding *finding)
{
	char reason[SENTENCE_SIZE];

	cable_shortage_text(cable, reason);
	say(finding, STATUS_WARN, "cable %s to %s is short of a rail: %s", cable->name,
	    cable_peer(cable), reason);
	if (cable->rail_shortage == SHORTAGE_PEER)
		advise(finding, "On %s, run: usb4-rdma doctor", cable_peer(cable));
	else if (cable->rail_shortage == SHORTAGE_SETUP_FAILED)
		advise(finding, REPLUG " Older Intel controllers allow only one path to a host.");
	else if (*cable->network_interface)
		advise(finding,
		       "For the whole link, move that traffic to the addresses that 'usb4-rdma "
		       "status' shows, and take %s down on both hosts.",
		       cable->network_interface);
	else
		advise(finding, "For the whole link, stop what holds those rings.");
}

static void check_rings(const struct facts *facts, struct finding *finding)
{
	const struct cable_state *cable = bus_find(&facts->bus, CABLE_NO_RINGS);

	if (!cable) {
		say(finding, STATUS_OK, "no cable lacks a DMA ring");
		for (size_t i = 0; i < facts->bus.cable_count; i++)
			if (facts->bus.cables[i].rail_shortage)
				advise_on_shortage(&facts->bus.cables[i], finding);
	} else if (!*cable->ring_users) {
		say(finding, fault_status(facts),
		    "cable %s has no free DMA ring, and no other driver holds one here",
		    cable->name);
		advise(finding, "On %s, run: usb4-rdma doctor", cable_peer(cable));
	} else {
		char modules[TEXT_SIZE], command[PATH_MAX] = "", *rest = modules, *module;

		say(finding, fault_status(facts),
		    "cable %s has no free DMA ring; they are held by %s", cable->name,
		    cable->ring_users);
		SET_TEXT(modules, "%s", cable->ring_users);
		while ((module = strtok_r(NULL, ", ", &rest)))
			text_append(command, sizeof(command), " %s", QUOTED(module));
		prescribe(finding, AS_ROOT, "rmmod%s", command);
	}
}

static void check_rails(const struct facts *facts, const struct cable_state *cable,
			struct finding *finding)
{
	static const char *const fixes[] = {
		[FAULT_NO_INTERRUPTS] = REPLUG " If that does not help, reboot.",
		[FAULT_STALLED] = REPLUG " Doctor on the other host may say more.",
		[FAULT_STUCK] = REPLUG " If that does not help, reboot: the controller is wedged.",
	};
	enum status status = cable_working_rails(cable) || facts->bus.cable_count > 1 ?
				     STATUS_WARN :
				     STATUS_FAIL;
	const struct rail_state *worst = cable->rails;

	if (cable->state == CABLE_STALLED)
		status = fault_status(facts);
	for (size_t i = 1; i < cable->rail_count; i++)
		if (cable->rails[i].fault > worst->fault)
			worst = &cable->rails[i];
	if (worst->fault) {
		say(finding, status, "cable %s to %s: rail %td %s", cable->name, cable_peer(cable),
		    worst - cable->rails, rail_fault_text(worst));
		advise(finding, "%s", fixes[worst->fault]);
	} else if (cable_working_rails(cable) != cable->rail_count) {
		say(finding, status, "cable %s to %s: only %u of its %zu rails answer", cable->name,
		    cable_peer(cable), cable_working_rails(cable), cable->rail_count);
		advise(finding, REPLUG);
	}
}

static void check_handshake(const struct facts *facts, struct finding *finding)
{
	const struct bus_state *bus = &facts->bus;

	say(finding, STATUS_OK, "no handshake is stuck");
	for (size_t i = 0; i < bus->cable_count; i++)
		if (bus->cables[i].state == CABLE_CONNECTED ||
		    bus->cables[i].state == CABLE_STALLED)
			check_rails(facts, &bus->cables[i], finding);
	say_if_cable_is(facts, finding, CABLE_UNBOUND, "the driver has not taken it", REPLUG);
	say_if_cable_is(facts, finding, CABLE_CONNECTING, "the handshake has not finished",
			"Wait a few seconds. If it lasts, unplug the cable and plug it in again.");
	say_if_cable_is(facts, finding, CABLE_LOOPED, "both ends are in this host",
			"Plug one end into the other host.");
	if (say_if_cable_is(facts, finding, CABLE_DUPLICATE_ID,
			    "both hosts have the same /etc/machine-id; one of them needs a new one",
			    NULL))
		prescribe_new_machine_id(finding);
}

/* Applies @is_faulty to each cable. Stops at the first faulty one, and returns it. */
static const struct cable_state *
check_each(const struct facts *facts, struct finding *finding, const char *ok_summary,
	   bool (*is_faulty)(const struct cable_state *cable, struct finding *finding))
{
	say(finding, STATUS_OK, "%s", ok_summary);
	FOR_EACH_CABLE(cable, &facts->bus) {
		if (is_faulty(cable, finding)) {
			advise(finding, REPLUG_OR_REPLACE);
			return cable;
		}
	}
	return NULL;
}

static bool has_slow_lanes(const struct cable_state *cable)
{
	return cable->lane_gbps && cable->lane_gbps < FULL_LANE_GBPS;
}

static bool is_slow(const struct cable_state *cable, struct finding *finding)
{
	if (!has_slow_lanes(cable))
		return false;
	say(finding, STATUS_WARN, "cable %s has trained at %d Gb/s a lane, not %d", cable->name,
	    cable->lane_gbps, FULL_LANE_GBPS);
	return true;
}

static bool is_narrow(const struct cable_state *cable, struct finding *finding)
{
	if (!cable->rx_lanes || (long)cable->rx_lanes + cable->tx_lanes >= FULL_LANES)
		return false;
	say(finding, STATUS_WARN, "cable %s uses one lane of two", cable->name);
	return true;
}

static bool is_lossy(const struct cable_state *cable, struct finding *finding)
{
	uint64_t missed = 0, frames = 0;

	for (size_t i = 0; i < cable->rail_count; i++) {
		missed += cable->rails[i].missed_frames;
		frames += cable->rails[i].missed_frames + cable->rails[i].rx_frames;
	}
	if (missed < MIN_LOSSES || missed <= frames / FRAMES_PER_LOSS)
		return false;
	say(finding, STATUS_WARN,
	    "cable %s has lost or damaged %" PRIu64 " of %" PRIu64 " incoming frames", cable->name,
	    missed, frames);
	return true;
}

static void check_speed(const struct facts *facts, struct finding *finding)
{
	const struct cable_state *slow =
		check_each(facts, finding, "each lane runs at 20 Gb/s or more", is_slow);

	if (slow && slow->on_strix_halo)
		advise(finding,
		       "Unplug both ends for ten seconds, twice if need be: some Strix Halo machines "
		       "train slowly at each boot. If that does not help, try a cable that is rated "
		       "for 40 Gb/s.");
}

static void check_lanes(const struct facts *facts, struct finding *finding)
{
	check_each(facts, finding, "each cable uses both lanes", is_narrow);
}

static void check_errors(const struct facts *facts, struct finding *finding)
{
	check_each(facts, finding, "no cable loses more than one frame in 1,000", is_lossy);
}

/* The setting shows only in the rate of a ring, so this cannot be a warning. */
static void check_firmware(const struct facts *facts, struct finding *finding)
{
	say(finding, STATUS_OK, "no firmware setting is known to hold a cable back");
	FOR_EACH_CABLE(cable, &facts->bus) {
		if (!cable->on_strix_halo || cable->state != CABLE_CONNECTED ||
		    has_slow_lanes(cable))
			continue;
		say(finding, STATUS_OK, "on Strix Halo, the BIOS decides how fast a rail is");
		finding->tip =
			"If 'usb4-rdma ping' shows only about 10 Gb/s for each rail, get a BIOS "
			"with " H2H_OPTION " for both hosts.";
	}
}

const struct check link_checks[] = {
	{ "link.controller", "There is a USB4 controller", check_controller, .reads = READS(BUS),
	  .scope = WHILE_RUNNING, .needs = "kernel.modules" },
	{ "link.xdomain", "Host-to-host links are allowed", check_xdomain, .reads = READS(BUS),
	  .scope = WHILE_RUNNING, .needs = "link.controller" },
	{ "link.cable", "A cable leads to another host", check_cable, .reads = READS(BUS),
	  .scope = WHILE_RUNNING, .needs = "link.xdomain" },
	{ "link.peer", "That host has a driver loaded", check_peer, .reads = READS(BUS),
	  .scope = WITH_CABLE, .needs = "link.cable module.loaded" },
	{ "link.version", "It speaks our protocol", check_version, .reads = READS(BUS),
	  .scope = WITH_CABLE, .needs = "link.peer" },
	{ "link.rings", "The cable has all the DMA rings that it can use", check_rings,
	  .reads = READS(BUS), .scope = WITH_CABLE, .needs = "link.version" },
	{ "link.handshake", "The cable is connected, and its rails answer", check_handshake,
	  .reads = READS(BUS), .scope = WITH_CABLE, .needs = "link.rings" },
	{ "link.speed", "It has trained at full speed", check_speed, .reads = READS(BUS),
	  .scope = WITH_CABLE, .needs = "link.cable" },
	{ "link.lanes", "It uses both lanes", check_lanes, .reads = READS(BUS), .scope = WITH_CABLE,
	  .needs = "link.cable" },
	{ "link.errors", "It loses few frames", check_errors, .reads = READS(BUS),
	  .scope = WITH_CABLE, .needs = "link.handshake" },
	{ "link.firmware", "Which firmware setting could make it faster", check_firmware,
	  .reads = READS(BUS), .scope = WITH_CABLE, .needs = "link.handshake" },
	{ 0 },
};
