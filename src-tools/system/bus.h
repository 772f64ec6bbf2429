/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

/* The USB4 controllers, and the cables to other hosts. */

#include <stdint.h>

#include "util/fields.h"
#include "util/root.h"

#define MAX_CABLES 64
#define MAX_RAILS 8
#define FULL_LANE_GBPS 20

enum cable_status {
	CABLE_NO_DRIVER,
	CABLE_OLD_DRIVER,
	/* The other host has the driver, and this one lacks it. */
	CABLE_UNBOUND,
	/* The rest are the states that the driver shows in sysfs. */
	CABLE_CONNECTING,
	CABLE_CONNECTED,
	CABLE_NO_RINGS,
	CABLE_LOOPED,
	CABLE_DUPLICATE_ID,
	CABLE_INCOMPATIBLE,
	CABLE_STALLED,
};

/* Why a cable has fewer rails than it could. */
enum rail_shortage {
	SHORTAGE_NONE,
	SHORTAGE_RINGS,
	SHORTAGE_SETUP_FAILED,
	SHORTAGE_PEER,
};

/* Why a host needs thunderbolt-net on a cable. */
enum network_use {
	NETWORK_UNKNOWN,
	NETWORK_NONE,
	NETWORK_ADDRESS,
	NETWORK_PROFILE,
	NETWORK_CONNECTION,
	NETWORK_SETTING,
};

enum rail_fault {
	FAULT_NONE,
	FAULT_NO_INTERRUPTS,
	FAULT_STALLED,
	FAULT_STUCK,
};

/* The names that the driver shows in sysfs, indexed by value and ending with NULL. */
extern const char *const cable_status_names[];
extern const char *const rail_shortage_names[];
extern const char *const network_use_names[];
extern const char *const rail_fault_names[];

struct rail_state {
	bool is_working;
	enum rail_fault fault;
	uint64_t tx_frames;
	uint64_t tx_bytes;
	uint64_t rx_frames;
	uint64_t rx_bytes;
	uint64_t resent_frames;
	uint64_t missed_frames;
};

/**
 * struct cable_state - a cable to another host
 * @name: The cable's device name on the Thunderbolt bus.
 * @peer_name: What the peer calls itself.
 * @peer_ipv4: The peer's address, once the handshake has accepted the peer.
 * @peer_guid: The peer's node GUID, once the handshake has accepted the peer.
 * @state: How far the connection has come.
 * @peer_outdated: The peer speaks only an older protocol.
 * @lane_gbps: The speed of one lane.
 * @rx_lanes: How many lanes receive.
 * @tx_lanes: How many lanes transmit.
 * @on_strix_halo: Its controller in this host is that of an AMD Strix Halo.
 * @ring_users: The other drivers that are bound to a cable of the same controller.
 * @rail_shortage: Why the cable has fewer rails than it could.
 * @network_interface: thunderbolt-net's interface on this cable, if it is up and so holds a ring.
 * @network_use: Why this host needs thunderbolt-net.
 * @peer_network_use: Why the peer needs thunderbolt-net.
 * @rail_count: Entries in @rails.
 * @rails: The rails that are open.
 */
struct cable_state {
	char name[TEXT_SIZE];
	char peer_name[TEXT_SIZE];
	char peer_ipv4[TEXT_SIZE];
	char peer_guid[TEXT_SIZE];
	enum cable_status state;
	bool peer_outdated;
	int lane_gbps;
	int rx_lanes;
	int tx_lanes;
	bool on_strix_halo;
	char ring_users[TEXT_SIZE];
	enum rail_shortage rail_shortage;
	char network_interface[TEXT_SIZE];
	enum network_use network_use;
	enum network_use peer_network_use;
	size_t rail_count;
	struct rail_state rails[MAX_RAILS];
};

/**
 * struct bus_state - the Thunderbolt bus
 * @is_visible: /sys/bus exists.
 * @has_controller: The Thunderbolt core drives a controller.
 * @controllers: How many it drives. A bundle of 0.4.0 does not say.
 * @unbound_controller: The PCI address of a controller that has no driver, or "".
 * @xdomain_off: The Thunderbolt core was loaded without host-to-host links.
 * @cable_count: Entries in @cables.
 * @cables: The cables that have a host at the other end.
 */
struct bus_state {
	bool is_visible;
	bool has_controller;
	int controllers;
	char unbound_controller[TEXT_SIZE];
	bool xdomain_off;
	size_t cable_count;
	struct cable_state cables[MAX_CABLES];
};

#define FOR_EACH_CABLE(cable, bus)                              \
	for (const struct cable_state *(cable) = (bus)->cables; \
	     (cable) < (bus)->cables + (bus)->cable_count; (cable)++)

extern const struct field cable_fields[], bus_fields[];

void bus_read(const char *root, struct bus_state *bus);

/* The first cable in that state, or NULL. */
const struct cable_state *bus_find(const struct bus_state *bus, enum cable_status state);

/* Whether a cable is the first connected one to its peer. */
bool bus_is_first_cable_to_peer(const struct bus_state *bus, const struct cable_state *cable);

const char *cable_peer(const struct cable_state *cable);
unsigned int cable_working_rails(const struct cable_state *cable);
