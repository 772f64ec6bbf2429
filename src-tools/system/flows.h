/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

/* The byte counts of each QP, and of each TCP connection over our interface. */

#include <stdint.h>

#include "system/device.h"

/**
 * struct flow - a QP or a TCP connection
 * @id: The QP's number, or the socket's inode.
 * @pid: Its process, or 0 if that is unknown or the kernel.
 * @tx_bytes: Sent since it was made.
 * @rx_bytes: Received since then.
 */
struct flow {
	uint64_t id;
	int pid;
	uint64_t tx_bytes;
	uint64_t rx_bytes;
};

/* Sorted by id. */
struct flows {
	size_t count;
	struct flow *items;
};

/* Both add to @flows. A driver that gives no figures for its QPs has no flows. */
void flows_read_qps(const struct device_state *device, struct flows *flows);
void flows_read_tcp(const struct device_state *device, struct flows *flows);

/* Searches all processes for the sockets, which takes a while. Only root sees other users'. */
void flows_find_socket_owners(const struct flows *flows);

struct flow *flows_find(const struct flows *flows, uint64_t id);
