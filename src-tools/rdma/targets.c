// SPDX-License-Identifier: GPL-2.0-only
#include <err.h>
#include <errno.h>

#include "rdma/targets.h"
#include "system/cluster_names.h"
#include "system/cluster_text.h"
#include "system/route.h"
#include "util/report.h"

void device_read_ready(struct device_state *device)
{
	device_read("", device);
	if (!*device->interface || !device->gid_index)
		errx(EXIT_FAILURE, "the device is not ready; see: usb4-rdma doctor");
}

void targets_choose(struct cluster_state *cluster, const char *wanted, bool only_neighbours)
{
	size_t kept = 0;

	if (wanted) {
		/* An administrator may have given a host a further address. */
		struct cluster_host unlisted = { .state = HOST_CONNECTED };

		SET_TEXT(unlisted.ipv4, "%s", wanted);
		cluster->hosts[kept++] = *(cluster_choose(cluster, wanted) ?: &unlisted);
	} else {
		FOR_EACH_HOST(host, cluster)
			if (only_neighbours ? host->state == HOST_CONNECTED && host->hops == 1 :
					      host->state != HOST_LOCAL)
				cluster->hosts[kept++] = *host;
	}
	cluster->host_count = kept;
	if (!kept)
		errx(EXIT_FAILURE, "no peer is connected; see: usb4-rdma doctor");
}

void target_print_heading(const struct cluster_host *host)
{
	if (*host->label)
		printf("%s (%s):\n", host->label, host->ipv4);
	else
		printf("%s:\n", host->ipv4);
}

/* Our own sockets are bound to the interface, and would get through where programs do not. */
int target_check_route(const struct device_state *device, const char *address)
{
	struct route route;

	if (!route_get(address, &route))
		return report_failure("cannot ask for the route to %s: %s", address,
				      strerror(errno));
	if (route.is_local || !strcmp(route.interface, device->interface))
		return 0;
	return report_failure("programs cannot reach %s: it is routed through %s, not %s.\n"
			      "Run this here: sudo usb4-rdma doctor",
			      address, *route.interface ? route.interface : "nothing",
			      device->interface);
}

int target_check(const struct device_state *device, const struct cluster_host *host)
{
	if (!host_is_usable(host))
		return report_failure("%s %s.\nRun this here: sudo usb4-rdma doctor", host->label,
				      host_problem_text(host));
	return target_check_route(device, host->ipv4);
}
