/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

/* The words about a cluster that several commands share. */

#include "system/cluster.h"

/* The default port of llama.cpp's RPC server. */
#define RPC_PORT 50052

/* Says why a host is not usable, in words that follow its label. */
const char *host_problem_text(const struct cluster_host *host);

/* Says what is wrong with a cable, or is NULL. */
const char *host_cable_fault_text(const struct host_cable *cable);

/* Prints llama.cpp's --rpc list. It lacks this host, whose GPU the client uses directly. */
void cluster_print_rpc_list(const struct cluster_state *cluster);

/* The label of the host at a cable's end, or its own name while it is not in the cluster. */
const char *peer_label(const struct cluster_state *cluster, const struct cable_state *cable);
