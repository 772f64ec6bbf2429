// SPDX-License-Identifier: GPL-2.0-only
/* usb4-rdma ping: its command line. */
#include "checks/speed.h"
#include "cmd/ping/traffic.h"
#include "cmd/verbs.h"
#include "rdma/rendezvous.h"
#include "rdma/targets.h"
#include "util/options.h"
#include "util/report.h"

/* More hosts than this share the time that so many would take. */
#define FULLY_TIMED_HOSTS 2

static const struct usage usage = {
	"[HOST]\n--listen",
	"Writes to a host and reads from it by RDMA, checks the data on both sides, and prints the "
	"bandwidth, the latency, and what would make the link faster. HOST is a name or an address from 'usb4-rdma status'. Without "
	"one, it takes each host in turn. The driver there answers, so nothing has to be started. "
	"With --port it connects to a listener instead, which proves TCP too."
	"\vExits with 0 on success, 1 on a failure, and 2 on wrong usage.",
	.max_arguments = 1,
};

static void explain_speed(const struct device_state *device, const char *ipv4, double gbps)
{
	AUTO(facts_free) struct facts *facts = facts_new();

	bus_read("", &facts->bus);
	network_read("", device, &facts->network);
	speed_explain(stdout, facts, ipv4, gbps);
}

static int ping_drivers(struct cluster_state *cluster, const char *wanted)
{
	double seconds = PHASE_SECONDS, gbps;
	struct device_state device;
	int status = EXIT_SUCCESS;

	device_read_ready(&device);
	targets_choose(cluster, wanted, false);
	if (cluster->host_count > FULLY_TIMED_HOSTS)
		seconds *= FULLY_TIMED_HOSTS / (double)cluster->host_count;
	report_step("ping");
	FOR_EACH_HOST(host, cluster) {
		target_print_heading(host);
		if (target_check(&device, host) || ping_driver(&device, host->ipv4, seconds, &gbps))
			status = EXIT_FAILURE;
		else
			explain_speed(&device, host->ipv4, gbps);
	}
	return status;
}

int ping_main(int argc, char **argv)
{
	struct rendezvous rendezvous = { 0 };
	const struct verb_option options[] = { RENDEZVOUS_OPTIONS(rendezvous), { 0 } };
	struct cluster_state cluster;

	rendezvous.peer = *parse_options(argc, argv, &usage, options);
	cluster_read("", &cluster);
	/* The driver of 0.4.0 lists no hosts, and its peers answer only through a listener. */
	if (cluster.is_from_driver && !rendezvous.listens && !rendezvous.port)
		return ping_drivers(&cluster, rendezvous.peer);
	rendezvous.port = rendezvous.port ?: RENDEZVOUS_PORT;
	return rendezvous_run(&rendezvous, &ping_service);
}
