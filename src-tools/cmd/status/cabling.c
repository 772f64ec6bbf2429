// SPDX-License-Identifier: GPL-2.0-only
/* Draws the cluster from top to bottom: a line for each host, and its cables below it. */
#include "cmd/status/status.h"
#include "system/cluster_text.h"
#include "system/topology.h"

/* The cables between two hosts, as one of them sees them. */
struct span {
	char text[PATH_MAX];
	size_t count;
	size_t faults;
};

static void add_cable(struct span *span, const struct host_cable *cable)
{
	const char *fault = host_cable_fault_text(cable);
	int gbps = cable->lane_gbps * cable->lanes;

	text_append(span->text, sizeof(span->text), "%s%s%s", span->count++ ? " + " : "",
		    gbps ? TEXT("%d Gb/s", gbps) : "unknown speed",
		    fault ? TEXT(" (%s)", fault) : "");
	span->faults += !!fault;
}

static struct span span_from(const struct cluster_host *host, const struct cluster_host *other)
{
	struct span span = { 0 };

	for (size_t i = 0; i < host->cable_count; i++)
		if (!strcmp(host->cables[i].neighbour, other->id))
			add_cable(&span, &host->cables[i]);
	return span;
}

/* Where the two ends disagree, takes the one that sees more cables, or else more faults. */
static struct span span_between(const struct cluster_host *one, const struct cluster_host *other)
{
	const struct span there = span_from(one, other), back = span_from(other, one);

	if (there.count != back.count)
		return there.count > back.count ? there : back;
	return there.faults >= back.faults ? there : back;
}

static void print_host(const struct cluster_host *host, int width)
{
	printf("  %-*s  %-15s  ", width, host->label, host->ipv4);
	if (host->state == HOST_LOCAL)
		fputs("this host", stdout);
	else if (host->state == HOST_CONNECTED)
		printf("%d %s", host->hops, host->hops == 1 ? "hop" : "hops");
	else
		fputs(host_problem_text(host), stdout);
	puts(host->forwarding ? "" : "; forwarding off");
}

/* A cable to the next host is a bar. Any other is a branch, below the later of its hosts. */
static void print_cables(const struct cluster_state *cluster, const struct cluster_host *host)
{
	const struct cluster_host *next = host + 1;

	for (const struct cluster_host *earlier = cluster->hosts; earlier + 1 < host; earlier++) {
		const struct span span = span_between(earlier, host);

		if (span.count)
			printf("  +- %s to %s\n", span.text, earlier->label);
	}
	for (size_t i = 0; i < host->cable_count; i++) {
		struct span span = { 0 };

		if (cluster_find_id(cluster, host->cables[i].neighbour))
			continue;
		add_cable(&span, &host->cables[i]);
		printf("  +- %s to an unknown host\n", span.text);
	}
	if (next < cluster->hosts + cluster->host_count) {
		const struct span span = span_between(host, next);

		puts(span.count ? TEXT("  |  %s", span.text) : "");
	}
}

void status_print_cabling(const struct cluster_state *cluster)
{
	static const char *const shapes[] = {
		[SHAPE_OTHER] = "", [SHAPE_LINE] = " in a line", [SHAPE_RING] = " in a ring"
	};
	enum shape shape = topology_shape(cluster);
	bool all_are_usable = true;
	int width = 0;

	FOR_EACH_HOST(host, cluster) {
		all_are_usable &= host_is_usable(host);
		if ((int)strlen(host->label) > width)
			width = (int)strlen(host->label);
	}
	/* The lines about the peer say all about a healthy pair, and all that 0.4.0 knows. */
	if ((cluster->host_count <= 2 && all_are_usable) || !cluster->is_from_driver)
		return;
	printf("Cluster  %zu hosts%s%s\n", cluster->host_count, shapes[shape],
	       all_are_usable ? "" : ", not all connected; see: usb4-rdma doctor");
	FOR_EACH_HOST(host, cluster) {
		print_host(host, width);
		print_cables(cluster, host);
	}
	if (shape == SHAPE_LINE)
		printf("  A cable from %s to %s would close the ring.\n",
		       cluster->hosts[cluster->host_count - 1].label, cluster->hosts->label);
}
