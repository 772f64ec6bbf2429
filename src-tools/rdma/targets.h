/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

/* The hosts that ping or bench is to reach. */

#include "system/cluster.h"
#include "system/device.h"

/* Exits with a message unless the device has its interface and an address. */
void device_read_ready(struct device_state *device);

/*
 * Keeps in @cluster only the host that is @wanted. Without one, it keeps all other hosts, or only
 * the connected neighbours. Exits with a message if that leaves none.
 */
void targets_choose(struct cluster_state *cluster, const char *wanted, bool only_neighbours);

void target_print_heading(const struct cluster_host *host);

/* Both give 0 if programs can reach it through our interface, or report a failure and give -1. */
int target_check(const struct device_state *device, const struct cluster_host *host);
int target_check_route(const struct device_state *device, const char *address);
