// SPDX-License-Identifier: GPL-2.0-only
/* Can every host of the cluster be reached, and at full speed? */
#include "checks/check.h"
#include "system/cluster_text.h"
#include "system/topology.h"

#define FORWARDING "/sys/module/" MODULE_NAME "/parameters/forwarding"

/* Returns false, having skipped the check, if the driver does not list the hosts. */
static bool begin(const struct cluster_state *cluster, struct finding *finding,
		  const char *ok_summary)
{
	if (cluster->is_from_driver)
		say(finding, STATUS_OK, "%s", ok_summary);
	else
		say(finding, STATUS_SKIP, "the loaded driver reaches only its neighbours");
	return cluster->is_from_driver;
}

/* A host that is cut off is only a warning while another is connected. */
static void say_problem(const struct cluster_state *cluster, const struct cluster_host *host,
			struct finding *finding)
{
	say(finding, cluster_find(cluster, HOST_CONNECTED) ? STATUS_WARN : STATUS_FAIL,
	    "%s (%s) %s", host->label, host->ipv4, host_problem_text(host));
}

static void check_identity(const struct facts *facts, struct finding *finding)
{
	const struct cluster_state *cluster = &facts->network.cluster;

	if (!begin(cluster, finding, "each host has its own machine id and address"))
		return;
	FOR_EACH_HOST(host, cluster) {
		if (host->state != HOST_DUPLICATE_ID && host->state != HOST_DUPLICATE_ADDRESS)
			continue;
		if (!strcmp(host->ipv4, facts->device.ipv4)) {
			say(finding, STATUS_FAIL,
			    "%s has this host's %s; one of the two needs a new /etc/machine-id",
			    host->label,
			    host->state == HOST_DUPLICATE_ID ? "machine id" : "address");
			prescribe_new_machine_id(finding);
			return;
		}
		say_problem(cluster, host, finding);
		advise(finding,
		       "It needs a new /etc/machine-id. For the command, run on %s: usb4-rdma doctor",
		       host->label);
	}
}

static void check_size(const struct facts *facts, struct finding *finding)
{
	const struct cluster_state *cluster = &facts->network.cluster;
	const struct cluster_host *host = cluster_find(cluster, HOST_TOO_MANY);

	if (!begin(cluster, finding, "no host is left out") || !host)
		return;
	say_problem(cluster, host, finding);
	advise(finding, "Unplug hosts until %d are left, or split the cluster.",
	       MAX_CONNECTED_HOSTS);
}

/* Finds a connected host that could forward to one without a route, and does not. */
static const struct cluster_host *find_barrier(const struct cluster_state *cluster)
{
	FOR_EACH_HOST(host, cluster)
		FOR_EACH_HOST(beyond, cluster)
			if (host->state == HOST_CONNECTED && !host->forwarding &&
			    beyond->state == HOST_NO_ROUTE && hosts_are_neighbours(host, beyond))
				return host;
	return NULL;
}

static void check_reach(const struct facts *facts, struct finding *finding)
{
	const struct cluster_state *cluster = &facts->network.cluster;
	const struct cluster_host *cut_off = cluster_find(cluster, HOST_NO_ROUTE);
	const struct cluster_host *connecting = cluster_find(cluster, HOST_CONNECTING);
	const struct cluster_host *barrier = find_barrier(cluster);

	if (!begin(cluster, finding, "no host lacks a route"))
		return;
	if (cut_off) {
		say_problem(cluster, cut_off, finding);
		advise(finding, "Add a cable, or run on %s: echo 1 | sudo tee " FORWARDING,
		       barrier ? barrier->label : "the hosts between");
	} else if (connecting) {
		say_problem(cluster, connecting, finding);
		advise(finding, "Wait a few seconds. If it lasts, run on %s: usb4-rdma doctor",
		       connecting->label);
	}
}

static void check_cables(const struct facts *facts, struct finding *finding)
{
	const struct cluster_state *cluster = &facts->network.cluster;

	if (!begin(cluster, finding, "no cable between other hosts is slow"))
		return;
	FOR_EACH_HOST(host, cluster) {
		for (size_t i = 0; host->state != HOST_LOCAL && i < host->cable_count; i++) {
			const char *fault = host_cable_fault_text(&host->cables[i]);
			const struct cluster_host *other =
				cluster_find_id(cluster, host->cables[i].neighbour);

			/* The link checks say more about our own cables. */
			if (!fault || !other || other->state == HOST_LOCAL)
				continue;
			say(finding, STATUS_WARN, "a cable between %s and %s: %s", host->label,
			    other->label, fault);
			advise(finding, "On %s, run: usb4-rdma doctor", host->label);
			return;
		}
	}
}

/* Among more hosts, a free port is for the ring. A controller with two ports shares its rings. */
static void check_pair(const struct facts *facts, struct finding *finding)
{
	if (facts->network.cluster.host_count != 2 || facts->bus.cable_count != 1 ||
	    facts->bus.controllers < 2) {
		say(finding, STATUS_OK, "no further cable is known to help");
		return;
	}
	say(finding, STATUS_OK, "one cable joins the two hosts, and a controller here is idle");
	finding->tip =
		"A second cable between them can double the bandwidth, and needs no setting.";
}

const struct check cluster_checks[] = {
	{ "cluster.identity", "No two hosts share a machine id or an address", check_identity,
	  .reads = READS(DEVICE) | READS(NETWORK), .scope = WITH_MODULE | WITH_CABLE,
	  .needs = "link.handshake net.conflict" },
	{ "cluster.size", "The cluster is not too large", check_size, .reads = READS(NETWORK),
	  .scope = WITH_MODULE | WITH_CABLE, .needs = "link.handshake" },
	{ "cluster.reach", "Each host is connected", check_reach, .reads = READS(NETWORK),
	  .scope = WITH_MODULE | WITH_CABLE, .needs = "link.handshake" },
	{ "cluster.cables", "The other hosts' cables run at full speed", check_cables,
	  .reads = READS(NETWORK), .scope = WITH_MODULE | WITH_CABLE, .needs = "link.handshake" },
	{ "cluster.pair", "Whether a second cable could make two hosts faster", check_pair,
	  .reads = READS(BUS) | READS(NETWORK), .scope = WITH_MODULE | WITH_CABLE,
	  .needs = "link.handshake" },
	{ 0 },
};
