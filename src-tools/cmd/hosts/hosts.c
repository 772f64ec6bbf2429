// SPDX-License-Identifier: GPL-2.0-only
/* usb4-rdma hosts: lists the cluster for people and for launchers. */
#include <err.h>

#include "cmd/verbs.h"
#include "system/cluster_text.h"
#include "util/options.h"

#define SCHEMA 1

static const struct usage usage = {
	.about = "Prints the address and the name of each connected host, and of this one. Every "
		 "host prints the same order, with neighbours next to each other."
		 "\vExits with 1 if there is nothing to list, and 2 on wrong usage.",
};

static void print_plain(const struct cluster_state *cluster)
{
	FOR_EACH_HOST(host, cluster)
		if (host_is_usable(host))
			printf("%s %s\n", host->ipv4, host->label);
}

/* Without the slots, Open MPI would fill the first host's cores before it used the second. */
static void print_mpi(const struct cluster_state *cluster)
{
	FOR_EACH_HOST(host, cluster)
		if (host_is_usable(host))
			printf("%s slots=1 # %s\n", host->ipv4, host->label);
}

static void print_llama(const struct cluster_state *cluster)
{
	if (!cluster_find(cluster, HOST_CONNECTED))
		errx(EXIT_FAILURE, "no peer is connected; see: usb4-rdma doctor");
	cluster_print_rpc_list(cluster);
}

static void print_json(const struct cluster_state *cluster)
{
	struct json_object *document = json_document(SCHEMA);
	struct json_object *hosts = json_add_array(document, "hosts");

	FOR_EACH_HOST(host, cluster)
		if (host_is_usable(host))
			fields_to_json(cluster_host_fields, host, json_add_element(hosts));
	json_print(stdout, document, false);
}

typedef void printer(const struct cluster_state *cluster);

static printer *choose_printer(const char *format, bool as_json)
{
	if (!format)
		return as_json ? print_json : print_plain;
	if (as_json)
		usage_error("--format and --json exclude each other");
	if (!strcmp(format, "mpi"))
		return print_mpi;
	if (!strcmp(format, "llama"))
		return print_llama;
	usage_error("--format takes mpi or llama, not '%s'", format);
}

int hosts_main(int argc, char **argv)
{
	const char *format = NULL, *directory = NULL;
	bool as_json = false;
	const struct verb_option options[] = {
		{ "format", "FORMAT",
		  "mpi: a hostfile for Open MPI; llama: llama.cpp's list of RPC servers",
		  .text = &format },
		{ "json", NULL, "Print JSON", .flag = &as_json },
		{ "root", "DIR", "Read the system in DIR", .text = &directory },
		{ 0 },
	};
	struct cluster_state cluster;
	char root[PATH_MAX];
	printer *print;

	parse_options(argc, argv, &usage, options);
	print = choose_printer(format, as_json);
	root_choose(root, directory);
	cluster_read(root, &cluster);
	if (!cluster.host_count)
		errx(EXIT_FAILURE, "there is no device; see: usb4-rdma doctor");
	FOR_EACH_HOST(host, &cluster)
		if (!host_is_usable(host))
			warnx("%s %s; see: usb4-rdma doctor", host->label, host_problem_text(host));
	print(&cluster);
	return EXIT_SUCCESS;
}
