// SPDX-License-Identifier: GPL-2.0-only
#include <net/if.h>
#include <stdlib.h>
#include <string.h>

#include "system/bus.h"
#include "system/predecessor.h"
#include "system/sysfs.h"

#define DEVICES "/sys/bus/thunderbolt/devices"
#define USB4_CLASS "0x0c0340"
#define AMD_VENDOR "0x1022"
#define STRIX_HALO_CONTROLLERS "0x158d 0x158e"
#define SERVICE_KEY "usb4rdma"
#define NETWORK_SERVICE_KEY "network"

const char *const cable_status_names[] = {
	[CABLE_NO_DRIVER] = "no-driver",
	[CABLE_OLD_DRIVER] = "old-driver",
	[CABLE_UNBOUND] = "unbound",
	[CABLE_CONNECTING] = "connecting",
	[CABLE_CONNECTED] = "connected",
	[CABLE_NO_RINGS] = "no-rings",
	[CABLE_LOOPED] = "looped",
	[CABLE_DUPLICATE_ID] = "duplicate-id",
	[CABLE_INCOMPATIBLE] = "incompatible",
	[CABLE_STALLED] = "stalled",
	NULL,
};

const char *const rail_shortage_names[] = {
	[SHORTAGE_NONE] = "none",
	[SHORTAGE_RINGS] = "rings",
	[SHORTAGE_SETUP_FAILED] = "setup-failed",
	[SHORTAGE_PEER] = "peer",
	NULL,
};

const char *const network_use_names[] = {
	[NETWORK_UNKNOWN] = "unknown",
	[NETWORK_NONE] = "none",
	[NETWORK_ADDRESS] = "address",
	[NETWORK_PROFILE] = "profile",
	[NETWORK_CONNECTION] = "connection",
	[NETWORK_SETTING] = "setting",
	NULL,
};

const char *const rail_fault_names[] = {
	[FAULT_NONE] = "none",
	[FAULT_NO_INTERRUPTS] = "no-interrupts",
	[FAULT_STALLED] = "stalled",
	[FAULT_STUCK] = "stuck",
	NULL,
};

static int read_choice(const char *root, const char *directory, const char *file,
		       const char *const *names)
{
	char word[TEXT_SIZE];

	sysfs_text(word, root, directory, file);
	return sysfs_choice(word, names);
}

static void read_rail(const char *root, const char *path, struct cable_state *cable)
{
	if (cable->rail_count == MAX_RAILS || sysfs_begins_with(root, path, "state", "closed"))
		return;
	cable->rails[cable->rail_count++] = (struct rail_state){
		.is_working = sysfs_begins_with(root, path, "state", "working"),
		.fault = read_choice(root, path, "fault", rail_fault_names),
		.tx_frames = sysfs_number(root, path, "tx_frames"),
		.tx_bytes = sysfs_number(root, path, "tx_bytes"),
		.rx_frames = sysfs_number(root, path, "rx_frames"),
		.rx_bytes = sysfs_number(root, path, "rx_bytes"),
		.resent_frames = sysfs_number(root, path, "resent_frames"),
		.missed_frames = sysfs_number(root, path, "missed_frames"),
	};
}

static void read_network_service(const char *root, const char *path, struct cable_state *cable)
{
	char flags[TEXT_SIZE];

	FOR_EACH_PATH(interface, root, path, "net/*") {
		sysfs_text(flags, root, interface, "flags");
		if (strtoul(flags, NULL, 16) & IFF_UP)
			SET_TEXT(cable->network_interface, "%s", basename(interface));
	}
}

static void read_service(const char *root, const char *path, struct cable_state *cable)
{
	char key[TEXT_SIZE], state[TEXT_SIZE];

	sysfs_text(key, root, path, "key");
	if (!strcmp(key, PREDECESSOR_SERVICE_KEY) && cable->state == CABLE_NO_DRIVER)
		cable->state = CABLE_OLD_DRIVER;
	if (!strcmp(key, NETWORK_SERVICE_KEY))
		read_network_service(root, path, cable);
	if (strcmp(key, SERVICE_KEY) != 0)
		return;
	sysfs_text(state, root, path, "usb4_rdma/state");
	/* A state that only a later driver knows counts as connecting. */
	cable->state =
		CABLE_CONNECTING + sysfs_choice(state, cable_status_names + CABLE_CONNECTING);
	if (!*state)
		cable->state = CABLE_UNBOUND;
	sysfs_text(cable->peer_ipv4, root, path, "usb4_rdma/peer_ipv4");
	sysfs_text(cable->peer_guid, root, path, "usb4_rdma/peer_guid");
	cable->peer_outdated = sysfs_number(root, path, "usb4_rdma/peer_outdated");
	cable->rail_shortage =
		read_choice(root, path, "usb4_rdma/rail_shortage", rail_shortage_names);
	cable->network_use = read_choice(root, path, "usb4_rdma/network_use", network_use_names);
	cable->peer_network_use =
		read_choice(root, path, "usb4_rdma/peer_network_use", network_use_names);
	FOR_EACH_PATH(rail, root, path, "usb4_rdma_rail*")
		read_rail(root, rail, cable);
}

/* A domain's parent is the controller's PCI device. */
static bool is_strix_halo(const char *root, const char *domain)
{
	char device[TEXT_SIZE];

	sysfs_text(device, root, domain, "../device");
	return sysfs_begins_with(root, domain, "../vendor", AMD_VENDOR) &&
	       text_lists(STRIX_HALO_CONTROLLERS, " ", device);
}

/* A cable is called DOMAIN-ROUTE, and its services DOMAIN-ROUTE.NUMBER. */
static void read_cable(const char *root, const char *path, struct cable_state *cable)
{
	const char *name = basename(path);
	int domain_length = (int)strcspn(name, "-");
	char driver[TEXT_SIZE];

	SET_TEXT(cable->name, "%s", name);
	sysfs_text(cable->peer_name, root, path, "device_name");
	cable->lane_gbps = (int)sysfs_number(root, path, "rx_speed");
	cable->rx_lanes = (int)sysfs_number(root, path, "rx_lanes");
	cable->tx_lanes = (int)sysfs_number(root, path, "tx_lanes");
	cable->on_strix_halo =
		is_strix_halo(root, PATH(DEVICES "/domain%.*s", domain_length, name));
	FOR_EACH_PATH(service, root, DEVICES, PATH("%s.*", name))
		read_service(root, service, cable);
	FOR_EACH_PATH(neighbour, root, DEVICES, PATH("%.*s-*.*", domain_length, name)) {
		sysfs_driver(driver, root, neighbour);
		if (*driver && strcmp(driver, MODULE_NAME) != 0 &&
		    !text_lists(cable->ring_users, ", ", driver))
			ADD_TO_LIST(cable->ring_users, driver);
	}
}

void bus_read(const char *root, struct bus_state *bus)
{
	char type[TEXT_SIZE];

	memset(bus, 0, sizeof(*bus));
	bus->is_visible = root_exists(root, "/sys/bus");
	bus->xdomain_off =
		sysfs_begins_with(root, "/sys/module/thunderbolt/parameters", "xdomain", "N");
	FOR_EACH_PATH(path, root, DEVICES, "*") {
		sysfs_text(type, root, path, "uevent");
		bus->controllers += !strcmp(type, "DEVTYPE=thunderbolt_domain");
		if (!strcmp(type, "DEVTYPE=thunderbolt_xdomain") && bus->cable_count < MAX_CABLES)
			read_cable(root, path, &bus->cables[bus->cable_count++]);
	}
	bus->has_controller = bus->controllers;
	if (bus->cable_count)
		return;
	FOR_EACH_PATH(path, root, "/sys/bus/pci/devices", "*")
		if (sysfs_begins_with(root, path, "class", USB4_CLASS) &&
		    !root_exists(root, PATH("%s/driver", path)))
			SET_TEXT(bus->unbound_controller, "%s", basename(path));
}

const struct cable_state *bus_find(const struct bus_state *bus, enum cable_status state)
{
	for (size_t i = 0; i < bus->cable_count; i++)
		if (bus->cables[i].state == state)
			return &bus->cables[i];
	return NULL;
}

bool bus_is_first_cable_to_peer(const struct bus_state *bus, const struct cable_state *cable)
{
	for (const struct cable_state *earlier = bus->cables; earlier < cable; earlier++)
		if (earlier->state == CABLE_CONNECTED &&
		    !strcmp(earlier->peer_guid, cable->peer_guid))
			return false;
	return cable->state == CABLE_CONNECTED;
}

const char *cable_peer(const struct cable_state *cable)
{
	return *cable->peer_name ? cable->peer_name : "another host";
}

unsigned int cable_working_rails(const struct cable_state *cable)
{
	unsigned int count = 0;

	for (size_t i = 0; i < cable->rail_count; i++)
		count += cable->rails[i].is_working;
	return count;
}

static const struct field rail_fields[] = {
	BOOL_FIELD(rail_state, is_working),
	NUMBER_FIELD(rail_state, tx_frames),
	NUMBER_FIELD(rail_state, tx_bytes),
	NUMBER_FIELD(rail_state, rx_frames),
	NUMBER_FIELD(rail_state, rx_bytes),
	NUMBER_FIELD(rail_state, resent_frames),
	NUMBER_FIELD(rail_state, missed_frames),
	ENUM_FIELD(rail_state, fault, rail_fault_names),
	{ 0 },
};

const struct field cable_fields[] = {
	TEXT_FIELD(cable_state, name),
	TEXT_FIELD(cable_state, peer_name),
	TEXT_FIELD(cable_state, peer_ipv4),
	TEXT_FIELD(cable_state, peer_guid),
	ENUM_FIELD(cable_state, state, cable_status_names),
	BOOL_FIELD(cable_state, peer_outdated),
	NUMBER_FIELD(cable_state, lane_gbps),
	NUMBER_FIELD(cable_state, rx_lanes),
	NUMBER_FIELD(cable_state, tx_lanes),
	BOOL_FIELD(cable_state, on_strix_halo),
	TEXT_FIELD(cable_state, ring_users),
	ENUM_FIELD(cable_state, rail_shortage, rail_shortage_names),
	TEXT_FIELD(cable_state, network_interface),
	ENUM_FIELD(cable_state, network_use, network_use_names),
	ENUM_FIELD(cable_state, peer_network_use, network_use_names),
	ARRAY_FIELD(cable_state, rails, rail_count, rail_fields),
	{ 0 },
};

const struct field bus_fields[] = {
	BOOL_FIELD(bus_state, is_visible),
	BOOL_FIELD(bus_state, has_controller),
	NUMBER_FIELD(bus_state, controllers),
	TEXT_FIELD(bus_state, unbound_controller),
	BOOL_FIELD(bus_state, xdomain_off),
	ARRAY_FIELD(bus_state, cables, cable_count, cable_fields),
	{ 0 },
};
