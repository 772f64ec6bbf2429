// SPDX-License-Identifier: GPL-2.0-only
/*
 * The metrics of status --prometheus. A host's label and a cable's name are unique, so series are
 * too. A value that is unknown has no sample.
 */
#include "cmd/status/status.h"
#include "system/cluster_text.h"
#include "util/metrics.h"

#define BYTES_PER_GIGABIT 125000000ULL

static void print_device(const struct device_state *device, const struct counters_state *counters)
{
	metric_begin("device_present", "Whether the RDMA device exists.");
	metric_sample("device_present", NULL, *device->name != '\0');
	if (!*device->name)
		return;
	metric_begin("device_info", "The device's names and address.");
	metric_sample("device_info",
		      LABELS("device", device->name, "interface", device->interface, "ipv4",
			     device->ipv4, "guid", device->guid),
		      1);
	metric_begin("device_port_active", "Whether programs can use the port.");
	metric_sample("device_port_active", NULL, device->port_active);
	for (size_t i = 0; i < counters->count; i++) {
		const struct counter *counter = &counters->counters[i];
		const char *name = TEXT("device_%s_total", counter->name);

		metric_begin(name, TEXT("The driver's counter %s, for all peers.", counter->name));
		metric_sample(name, NULL, counter->value);
	}
}

/* Each state has a series, so that an alert can wait for a 0. */
static void print_states(const char *name, const char *label, const char *owner,
			 const char *const *states, unsigned int current)
{
	for (unsigned int i = 0; states[i]; i++)
		metric_sample(name, LABELS(label, owner, "state", states[i]), i == current);
}

static void print_hosts(const struct cluster_state *cluster)
{
	uint64_t connected = 0;

	FOR_EACH_HOST(host, cluster)
		connected += host->state == HOST_CONNECTED;
	metric_begin("connected_hosts", "How many other hosts programs can reach.");
	metric_sample("connected_hosts", NULL, connected);
	metric_begin("host_info", "A host's own name and its address.");
	FOR_EACH_HOST(host, cluster)
		metric_sample("host_info",
			      LABELS("host", host->label, "name", host->name, "ipv4", host->ipv4,
				     "guid", host->guid),
			      1);
	metric_begin("host_state", "Whether a host is in that state.");
	FOR_EACH_HOST(host, cluster)
		print_states("host_state", "host", host->label, host_status_names, host->state);
	metric_begin("host_hops", "How many cables away a host is.");
	FOR_EACH_HOST(host, cluster)
		if (host->hops > 0 || host->state == HOST_LOCAL)
			metric_sample("host_hops", LABELS("host", host->label), host->hops);
	metric_begin("host_forwarding", "Whether a host passes on the frames of others.");
	FOR_EACH_HOST(host, cluster)
		metric_sample("host_forwarding", LABELS("host", host->label), host->forwarding);
}

static void print_traffic(const struct cluster_state *cluster)
{
	static const char name[] = "host_bytes_total";

	metric_begin(name, "Data between this host and another, without our headers.");
	FOR_EACH_HOST(host, cluster) {
		const struct host_traffic *traffic = &host->traffic;
		const uint64_t counts[] = { traffic->rdma_tx_bytes, traffic->rdma_rx_bytes,
					    traffic->ip_tx_bytes, traffic->ip_rx_bytes };

		if (host->state != HOST_CONNECTED || !cluster->is_from_driver)
			continue;
		for (size_t i = 0; i < ARRAY_SIZE(counts); i++)
			metric_sample(name,
				      LABELS("host", host->label, "protocol", i < 2 ? "rdma" : "ip",
					     "direction", i % 2 ? "rx" : "tx"),
				      counts[i]);
	}
}

static void print_drops(const struct history_state *history)
{
	metric_begin("cable_drops_total", "How often a cable has gone down.");
	for (size_t i = 0; i < history->cable_count; i++)
		metric_sample("cable_drops_total", LABELS("cable", history->cables[i].cable),
			      history->cables[i].drops);
}

static void print_lanes(const struct cable_state *cable, const char *direction, int lanes)
{
	if (lanes > 0)
		metric_sample("cable_lanes", LABELS("cable", cable->name, "direction", direction),
			      lanes);
}

static void print_cables(const struct bus_state *bus, const struct cluster_state *cluster)
{
	static const char speed[] = "cable_lane_speed_bytes_per_second";

	metric_begin("cable_info", "The host at a cable's other end.");
	FOR_EACH_CABLE(cable, bus)
		metric_sample("cable_info",
			      LABELS("cable", cable->name, "peer", peer_label(cluster, cable)), 1);
	metric_begin("cable_state", "Whether a cable is in that state.");
	FOR_EACH_CABLE(cable, bus)
		print_states("cable_state", "cable", cable->name, cable_status_names, cable->state);
	metric_begin(speed, "The speed at which a cable's lanes have trained.");
	FOR_EACH_CABLE(cable, bus)
		if (cable->lane_gbps > 0)
			metric_sample(speed, LABELS("cable", cable->name),
				      cable->lane_gbps * BYTES_PER_GIGABIT);
	metric_begin("cable_lanes", "How many lanes a cable uses in that direction.");
	FOR_EACH_CABLE(cable, bus) {
		print_lanes(cable, "rx", cable->rx_lanes);
		print_lanes(cable, "tx", cable->tx_lanes);
	}
	metric_begin("cable_working_rails", "How many of a cable's rails answer.");
	FOR_EACH_CABLE(cable, bus)
		metric_sample("cable_working_rails", LABELS("cable", cable->name),
			      cable_working_rails(cable));
}

struct rail_metric {
	const char *name;
	const char *help;
	uint64_t value;
};

/* Past the last metric, the name is NULL. */
static struct rail_metric rail_metric(const struct rail_state *rail, size_t index)
{
	const struct rail_metric metrics[] = {
		{ "rail_working", "Whether a rail answers.", rail->is_working },
		{ "rail_faulty", "Whether a rail is stalled, stuck or without interrupts.",
		  rail->fault != FAULT_NONE },
		{ "rail_tx_bytes_total", "Bytes sent, with headers.", rail->tx_bytes },
		{ "rail_rx_bytes_total", "Bytes received, with headers.", rail->rx_bytes },
		{ "rail_tx_frames_total", "Frames sent.", rail->tx_frames },
		{ "rail_rx_frames_total", "Frames received.", rail->rx_frames },
		{ "rail_resent_frames_total", "Frames that a rail failed to deliver.",
		  rail->resent_frames },
		{ "rail_missed_frames_total", "Frames of the peer that a rail lost or damaged.",
		  rail->missed_frames },
		{ 0 },
	};

	return metrics[index];
}

static void print_rails(const struct bus_state *bus, const struct cluster_state *cluster)
{
	struct rail_metric metric;

	for (size_t i = 0; (metric = rail_metric(&(struct rail_state){ 0 }, i)).name; i++) {
		metric_begin(metric.name, metric.help);
		FOR_EACH_CABLE(cable, bus)
			for (size_t rail = 0; rail < cable->rail_count; rail++)
				metric_sample(metric.name,
					      LABELS("cable", cable->name, "peer",
						     peer_label(cluster, cable), "rail",
						     TEXT("%zu", rail)),
					      rail_metric(&cable->rails[rail], i).value);
	}
}

void status_print_prometheus(const struct snapshot *now, const struct counters_state *counters)
{
	print_device(&now->device, counters);
	print_hosts(&now->cluster);
	print_traffic(&now->cluster);
	print_cables(&now->bus, &now->cluster);
	print_drops(&now->history);
	print_rails(&now->bus, &now->cluster);
}
