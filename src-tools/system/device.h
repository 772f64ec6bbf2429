/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

#include "util/fields.h"
#include "util/root.h"

#define DEVICE_PORT 1
#define IPV4_GID_INDEX 1
/* What Podman and Docker call the device: KIND=NAME. */
#define CDI_KIND "usb4-rdma/device"
#define CDI_NAME "all"

/**
 * struct device_state - the RDMA device and its interface. What is absent reads as "" or 0.
 * @name: The RDMA device's name.
 * @guid: Its node GUID.
 * @node: Its name in /dev/infiniband.
 * @node_number: The device number of @node, as MAJOR:MINOR.
 * @interface: The network interface.
 * @ipv4: The address that the driver has chosen for @interface.
 * @port_active: Programs can use the port.
 * @gid_index: The GID index of @ipv4, or else of the first IPv4 GID.
 * @gid_1_taken_by: The address that has GID 1, unless that is @ipv4.
 */
struct device_state {
	char name[TEXT_SIZE];
	char guid[TEXT_SIZE];
	char node[TEXT_SIZE];
	char node_number[TEXT_SIZE];
	char interface[TEXT_SIZE];
	char ipv4[TEXT_SIZE];
	bool port_active;
	int gid_index;
	char gid_1_taken_by[TEXT_SIZE];
};

extern const struct field device_fields[];

void device_read(const char *root, struct device_state *device);
