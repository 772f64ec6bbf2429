// SPDX-License-Identifier: GPL-2.0-only
#include <arpa/inet.h>
#include <string.h>

#include "system/cluster.h"
#include "system/cluster_names.h"
#include "system/device.h"
#include "system/sysfs.h"
#include "system/topology.h"

#define HOSTS "/sys/devices/usb4_rdma"

const char *const host_status_names[] = {
	[HOST_CONNECTING] = "connecting",
	[HOST_LOCAL] = "local",
	[HOST_CONNECTED] = "connected",
	[HOST_NO_ROUTE] = "no-route",
	[HOST_DUPLICATE_ADDRESS] = "duplicate-address",
	[HOST_DUPLICATE_ID] = "duplicate-id",
	[HOST_TOO_MANY] = "too-many",
	NULL,
};

static void add_cable(struct cluster_host *host, const char *neighbour, struct host_cable cable)
{
	SET_TEXT(cable.neighbour, "%s", neighbour);
	if (host->cable_count < MAX_HOST_CABLES)
		host->cables[host->cable_count++] = cable;
}

static void read_cables(const char *root, const char *path, struct cluster_host *host)
{
	AUTO(fclose) FILE *file = root_fopen(root, PATH("%s/cables", path));
	struct host_cable cable = { 0 };
	char neighbour[TEXT_SIZE];

	for (char line[LINE_SIZE]; read_line(file, line);)
		if (sscanf(line, "%32s %4d %4d %4d", neighbour, &cable.lane_gbps, &cable.lanes,
			   &cable.rails) == 4)
			add_cable(host, neighbour, cable);
}

/* Returns false if the host has left meanwhile, which the file that is read last shows. */
static bool read_host(const char *root, const char *path, struct cluster_host *host)
{
	struct in_addr address;
	char state[TEXT_SIZE];

	memset(host, 0, sizeof(*host));
	SET_TEXT(host->id, "%s", basename(path));
	sysfs_text(host->ipv4, root, path, "ipv4");
	sysfs_text(host->name, root, path, "name");
	sysfs_text(host->guid, root, path, "guid");
	host->hops = (int)sysfs_number(root, path, "hops");
	host->forwarding = sysfs_number(root, path, "forwarding");
	host->traffic.rdma_tx_bytes = sysfs_number(root, path, "rdma_tx_bytes");
	host->traffic.rdma_rx_bytes = sysfs_number(root, path, "rdma_rx_bytes");
	host->traffic.ip_tx_bytes = sysfs_number(root, path, "ip_tx_bytes");
	host->traffic.ip_rx_bytes = sysfs_number(root, path, "ip_rx_bytes");
	read_cables(root, path, host);
	sysfs_text(state, root, path, "state");
	host->state = sysfs_choice(state, host_status_names);
	return *state && inet_pton(AF_INET, host->ipv4, &address) > 0;
}

static struct cluster_host *add_host(struct cluster_state *cluster, const char *name,
				     const char *ipv4, const char *guid)
{
	struct cluster_host *host = &cluster->hosts[cluster->host_count++];

	memset(host, 0, sizeof(*host));
	SET_TEXT(host->id, "host-%zu", cluster->host_count);
	SET_TEXT(host->name, "%s", name);
	SET_TEXT(host->ipv4, "%s", ipv4);
	SET_TEXT(host->guid, "%s", guid);
	return host;
}

static void add_neighbour(struct cluster_state *cluster, const struct bus_state *bus,
			  const struct cable_state *first)
{
	struct cluster_host *local = cluster->hosts;
	struct cluster_host *peer =
		add_host(cluster, first->peer_name, first->peer_ipv4, first->peer_guid);

	peer->state = HOST_CONNECTED;
	peer->hops = 1;
	for (const struct cable_state *cable = first; cable < bus->cables + bus->cable_count;
	     cable++) {
		const struct host_cable seen = { .lane_gbps = cable->lane_gbps,
						 .lanes = cable->rx_lanes,
						 .rails = (int)cable_working_rails(cable) };

		if (cable->state != CABLE_CONNECTED || strcmp(cable->peer_guid, peer->guid) != 0)
			continue;
		add_cable(local, peer->id, seen);
		add_cable(peer, local->id, seen);
	}
}

static void derive_from_cables(const char *root, struct cluster_state *cluster)
{
	struct device_state device;
	struct bus_state bus;
	char name[TEXT_SIZE];

	device_read(root, &device);
	if (!*device.ipv4)
		return;
	sysfs_text(name, root, "/proc/sys/kernel", "hostname");
	add_host(cluster, name, device.ipv4, device.guid)->state = HOST_LOCAL;
	bus_read(root, &bus);
	for (size_t i = 0; i < bus.cable_count && cluster->host_count < MAX_HOSTS; i++)
		if (bus_is_first_cable_to_peer(&bus, &bus.cables[i]))
			add_neighbour(cluster, &bus, &bus.cables[i]);
}

void cluster_read(const char *root, struct cluster_state *cluster)
{
	memset(cluster, 0, sizeof(*cluster));
	FOR_EACH_PATH(path, root, HOSTS, "host-*")
		if (cluster->host_count < MAX_HOSTS &&
		    read_host(root, path, &cluster->hosts[cluster->host_count]))
			cluster->host_count++;
	cluster->is_from_driver = cluster->host_count;
	if (!cluster->is_from_driver)
		derive_from_cables(root, cluster);
	cluster_label_hosts(cluster);
	topology_sort(cluster);
}

const struct cluster_host *cluster_find(const struct cluster_state *cluster, enum host_status state)
{
	FOR_EACH_HOST(host, cluster)
		if (host->state == state)
			return host;
	return NULL;
}

const struct cluster_host *cluster_find_id(const struct cluster_state *cluster, const char *id)
{
	FOR_EACH_HOST(host, cluster)
		if (!strcmp(host->id, id))
			return host;
	return NULL;
}

bool host_is_usable(const struct cluster_host *host)
{
	return host->state == HOST_LOCAL || host->state == HOST_CONNECTED;
}

static const struct field host_cable_fields[] = {
	TEXT_FIELD(host_cable, neighbour),
	NUMBER_FIELD(host_cable, lane_gbps),
	NUMBER_FIELD(host_cable, lanes),
	NUMBER_FIELD(host_cable, rails),
	{ 0 },
};

static const struct field traffic_fields[] = {
	NUMBER_FIELD(host_traffic, rdma_tx_bytes),
	NUMBER_FIELD(host_traffic, rdma_rx_bytes),
	NUMBER_FIELD(host_traffic, ip_tx_bytes),
	NUMBER_FIELD(host_traffic, ip_rx_bytes),
	{ 0 },
};

const struct field cluster_host_fields[] = {
	TEXT_FIELD(cluster_host, id),
	TEXT_FIELD(cluster_host, name),
	TEXT_FIELD(cluster_host, label),
	TEXT_FIELD(cluster_host, ipv4),
	TEXT_FIELD(cluster_host, guid),
	ENUM_FIELD(cluster_host, state, host_status_names),
	NUMBER_FIELD(cluster_host, hops),
	BOOL_FIELD(cluster_host, forwarding),
	STRUCT_FIELD(cluster_host, traffic, traffic_fields),
	ARRAY_FIELD(cluster_host, cables, cable_count, host_cable_fields),
	{ 0 },
};

const struct field cluster_fields[] = {
	BOOL_FIELD(cluster_state, is_from_driver),
	ARRAY_FIELD(cluster_state, hosts, host_count, cluster_host_fields),
	{ 0 },
};
