// SPDX-License-Identifier: GPL-2.0-only
/* usb4-rdma ip: prints one host's address. */
#include <err.h>

#include "cmd/verbs.h"
#include "system/cluster_names.h"
#include "system/cluster_text.h"
#include "util/options.h"

static const struct usage usage = {
	"[HOST]",
	"Prints the address of HOST, which is a name from 'usb4-rdma hosts', or of this host."
	"\vExits with 1 if that host is unknown or not connected, and 2 on wrong usage.",
	.max_arguments = 1,
};

int ip_main(int argc, char **argv)
{
	const char *directory = NULL;
	const struct verb_option options[] = {
		{ "root", "DIR", "Read the system in DIR", .text = &directory },
		{ 0 },
	};
	const char *wanted = *parse_options(argc, argv, &usage, options);
	const struct cluster_host *host;
	struct cluster_state cluster;
	char root[PATH_MAX];

	root_choose(root, directory);
	cluster_read(root, &cluster);
	host = cluster_find(&cluster, HOST_LOCAL);
	if (!host)
		errx(EXIT_FAILURE, "there is no device; see: usb4-rdma doctor");
	if (wanted)
		host = cluster_choose(&cluster, wanted);
	if (!host)
		errx(EXIT_FAILURE, "no host has the address %s; see: usb4-rdma status", wanted);
	if (!host_is_usable(host))
		errx(EXIT_FAILURE, "%s %s; see: usb4-rdma doctor", host->label,
		     host_problem_text(host));
	puts(host->ipv4);
	return EXIT_SUCCESS;
}
