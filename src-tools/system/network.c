// SPDX-License-Identifier: GPL-2.0-only
#include <arpa/inet.h>
#include <ifaddrs.h>
#include <stdio.h>
#include <string.h>

#include "system/network.h"
#include "system/route.h"
#include "util/deadline.h"

#define ROUTE_TABLE "/proc/net/route"

/* Another root has no kernel to ask, and shows only the main table. */
static void read_main_table(const char *root, struct peer_route *route)
{
	AUTO(fclose) FILE *table = root_fopen(root, ROUTE_TABLE);
	unsigned int destination, metric, mask, best_metric = UINT_MAX, best_mask = 0;
	char interface[TEXT_SIZE];

	for (char line[LINE_SIZE]; read_line(table, line);) {
		if (sscanf(line, "%32s %x %*x %*x %*d %*u %u %x", interface, &destination, &metric,
			   &mask) != 4 ||
		    (inet_addr(route->peer) & mask) != destination || ntohl(mask) < best_mask ||
		    (ntohl(mask) == best_mask && metric >= best_metric))
			continue;
		best_mask = ntohl(mask);
		best_metric = metric;
		SET_TEXT(route->interface, "%s", interface);
	}
}

static bool ask_kernel(const struct device_state *device, struct peer_route *route)
{
	struct route real;

	if (!route_get(route->peer, &real))
		return false;
	SET_TEXT(route->interface, "%s", real.interface);
	route->is_overruled = strcmp(real.interface, device->interface) != 0 &&
			      local_table_routes_through(route->peer, device->interface);
	return true;
}

static bool is_misplaced(const char *address, const char *interface,
			 const struct device_state *device, const struct network_state *network)
{
	if (!strcmp(address, device->ipv4))
		return strcmp(interface, device->interface) != 0;
	for (size_t i = 0; i < network->route_count; i++)
		if (!strcmp(address, network->routes[i].peer))
			return true;
	return false;
}

static void find_taken_address(const struct device_state *device, struct network_state *network)
{
	struct ifaddrs *all;

	if (getifaddrs(&all))
		return;
	for (const struct ifaddrs *entry = all; entry; entry = entry->ifa_next) {
		const struct sockaddr_in *ip = (const struct sockaddr_in *)entry->ifa_addr;
		char address[INET_ADDRSTRLEN];

		if (!ip || ip->sin_family != AF_INET ||
		    !inet_ntop(AF_INET, &ip->sin_addr, address, sizeof(address)) ||
		    !is_misplaced(address, entry->ifa_name, device, network))
			continue;
		SET_TEXT(network->taken_address, "%s", address);
		/* What follows a colon is a label. */
		SET_TEXT(network->taken_by, "%.*s", (int)strcspn(entry->ifa_name, ":"),
			 entry->ifa_name);
	}
	freeifaddrs(all);
}

static bool is_peer(const struct cluster_host *host, const struct device_state *device)
{
	return host->state == HOST_CONNECTED ||
	       (host->state == HOST_DUPLICATE_ADDRESS && !strcmp(host->ipv4, device->ipv4));
}

void network_read(const char *root, const struct device_state *device,
		  struct network_state *network)
{
	memset(network, 0, sizeof(*network));
	network->has_routes = !*root || root_exists(root, ROUTE_TABLE);
	cluster_read(root, &network->cluster);
	FOR_EACH_HOST(host, &network->cluster) {
		struct peer_route *route;

		if (!is_peer(host, device))
			continue;
		route = &network->routes[network->route_count++];
		SET_TEXT(route->peer, "%s", host->ipv4);
		if (*root)
			read_main_table(root, route);
		else if (!ask_kernel(device, route))
			network->has_routes = false;
	}
	if (!*root)
		find_taken_address(device, network);
}

static bool has_working_rail(const struct cluster_host *host)
{
	for (size_t i = 0; i < host->cable_count; i++)
		if (host->cables[i].rails)
			return true;
	return false;
}

static bool is_routed(const struct network_state *network, const struct device_state *device,
		      const struct cluster_host *host)
{
	for (size_t i = 0; i < network->route_count; i++)
		if (!strcmp(network->routes[i].peer, host->ipv4))
			return !strcmp(network->routes[i].interface, device->interface);
	return false;
}

/* udev adds the route a moment after the driver has connected. */
long network_count_reachable(const char *root)
{
	struct network_state network;
	struct device_state device;
	long count = 0;

	device_read(root, &device);
	if (!device.port_active || !device.gid_index)
		return 0;
	network_read(root, &device, &network);
	FOR_EACH_HOST(host, &network.cluster)
		count += host->state == HOST_CONNECTED && has_working_rail(host) &&
			 is_routed(&network, &device, host);
	return count;
}

long network_wait_for_peers(const char *root, long seconds, long peers)
{
	const struct deadline deadline = deadline_in((double)seconds);
	long count;

	do
		count = network_count_reachable(root);
	while (count < peers && deadline_pause(deadline));
	return count;
}

static const struct field route_fields[] = {
	TEXT_FIELD(peer_route, peer),
	TEXT_FIELD(peer_route, interface),
	BOOL_FIELD(peer_route, is_overruled),
	{ 0 },
};

const struct field network_fields[] = {
	STRUCT_FIELD(network_state, cluster, cluster_fields),
	STRUCT_FIELD(network_state, history, history_fields),
	BOOL_FIELD(network_state, has_routes),
	ARRAY_FIELD(network_state, routes, route_count, route_fields),
	TEXT_FIELD(network_state, taken_address),
	TEXT_FIELD(network_state, taken_by),
	{ 0 },
};
