// SPDX-License-Identifier: GPL-2.0-only
#include "system/cluster_text.h"

#define FULL_LANES_EACH_WAY 2

const char *host_problem_text(const struct cluster_host *host)
{
	_Static_assert(MAX_CONNECTED_HOSTS == 32, "a message has the number");

	switch (host->state) {
	case HOST_NO_ROUTE:
		return "has no route: only hosts with forwarding off lead to it";
	case HOST_DUPLICATE_ADDRESS:
		return "has the address of another host";
	case HOST_DUPLICATE_ID:
		return "has the machine id of another host";
	case HOST_TOO_MANY:
		return "is left out: a cluster has at most 32 hosts";
	default:
		return "is still connecting";
	}
}

/* A speed or a width of 0 is one that the kernel does not know. */
const char *host_cable_fault_text(const struct host_cable *cable)
{
	if (!cable->rails)
		return "no rail works";
	if (cable->lane_gbps && cable->lane_gbps < FULL_LANE_GBPS)
		return "slow lanes";
	if (cable->lanes && cable->lanes < FULL_LANES_EACH_WAY)
		return "one lane of two";
	return NULL;
}

const char *peer_label(const struct cluster_state *cluster, const struct cable_state *cable)
{
	FOR_EACH_HOST(host, cluster)
		if (host->hops == 1 && !strcmp(host->guid, cable->peer_guid))
			return host->label;
	return cable_peer(cable);
}

void cluster_print_rpc_list(const struct cluster_state *cluster)
{
	const char *separator = "";

	FOR_EACH_HOST(host, cluster) {
		if (host->state != HOST_CONNECTED)
			continue;
		printf("%s%s:%d", separator, host->ipv4, RPC_PORT);
		separator = ",";
	}
	putchar('\n');
}
