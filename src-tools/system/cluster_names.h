/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

/* What we call the hosts, and which of them a user means. */

#include "system/cluster.h"

void cluster_label_hosts(struct cluster_state *cluster);

/*
 * The host with that address, label or name. Returns NULL for an address that is not listed. Exits
 * with a message for a name that no host has, or that several have.
 */
const struct cluster_host *cluster_choose(const struct cluster_state *cluster, const char *wanted);
