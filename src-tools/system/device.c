// SPDX-License-Identifier: GPL-2.0-only
/* Both the device and its interface can be renamed, so they are recognised by attributes. */
#include <arpa/inet.h>
#include <string.h>

#include "system/device.h"
#include "system/sysfs.h"
#include "usb4_rdma-abi.h"

#define MAX_GID_INDEX 31

/* Returns the family of the GID's address, or AF_UNSPEC for an empty entry. */
static int read_gid(const char *root, const char *port, int index, char address[TEXT_SIZE])
{
	char text[TEXT_SIZE];
	struct in6_addr gid;

	*address = '\0';
	sysfs_text(text, root, port, PATH("gids/%d", index));
	if (inet_pton(AF_INET6, text, &gid) != 1 || IN6_IS_ADDR_UNSPECIFIED(&gid))
		return AF_UNSPEC;
	if (IN6_IS_ADDR_V4MAPPED(&gid)) {
		inet_ntop(AF_INET, &gid.s6_addr32[3], address, TEXT_SIZE);
		return AF_INET;
	}
	inet_ntop(AF_INET6, &gid, address, TEXT_SIZE);
	return AF_INET6;
}

static void read_gids(const char *root, const char *port, struct device_state *device)
{
	for (int index = IPV4_GID_INDEX; index <= MAX_GID_INDEX; index++) {
		char address[TEXT_SIZE];
		bool is_ipv4 = read_gid(root, port, index, address) == AF_INET;

		if (is_ipv4 && !strcmp(address, device->ipv4)) {
			device->gid_index = index;
			return;
		}
		if (is_ipv4 && !device->gid_index)
			device->gid_index = index;
		if (index == IPV4_GID_INDEX)
			SET_TEXT(device->gid_1_taken_by, "%s", address);
	}
}

static void read_rdma_device(const char *root, const char *path, struct device_state *device)
{
	const char *port = PATH("%s/ports/%d", path, DEVICE_PORT);

	SET_TEXT(device->name, "%s", basename(path));
	sysfs_text(device->guid, root, path, "node_guid");
	device->port_active = sysfs_begins_with(root, port, "state", "4: ACTIVE");
	read_gids(root, port, device);
}

void device_read(const char *root, struct device_state *device)
{
	char text[TEXT_SIZE];

	memset(device, 0, sizeof(*device));
	FOR_EACH_PATH(path, root, "/sys/class/net", "*") {
		sysfs_text(device->ipv4, root, path, "usb4_rdma/ipv4");
		if (*device->ipv4) {
			SET_TEXT(device->interface, "%s", basename(path));
			break;
		}
	}
	FOR_EACH_PATH(path, root, "/sys/class/infiniband", "*") {
		sysfs_text(text, root, path, "hca_type");
		if (!strcmp(text, USB4_RDMA_HCA_TYPE))
			read_rdma_device(root, path, device);
	}
	FOR_EACH_PATH(path, root, "/sys/class/infiniband_verbs", "uverbs*") {
		sysfs_text(text, root, path, "ibdev");
		if (*text && !strcmp(text, device->name)) {
			SET_TEXT(device->node, "%s", basename(path));
			sysfs_text(device->node_number, root, path, "dev");
		}
	}
}

const struct field device_fields[] = {
	TEXT_FIELD(device_state, name),		  TEXT_FIELD(device_state, guid),
	TEXT_FIELD(device_state, node),		  TEXT_FIELD(device_state, node_number),
	TEXT_FIELD(device_state, interface),	  TEXT_FIELD(device_state, ipv4),
	BOOL_FIELD(device_state, port_active),	  NUMBER_FIELD(device_state, gid_index),
	TEXT_FIELD(device_state, gid_1_taken_by), { 0 },
};
