// SPDX-License-Identifier: GPL-2.0-only
/* The usb4-rdma command: picks the verb. */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cmd/verbs.h"
#include "util/macros.h"
#include "util/options.h"
#include "util/process.h"
#include "util/report.h"
#include "util/text.h"

static const struct verb {
	const char *name;
	const char *summary;
	int (*run)(int argc, char **argv);
} verbs[] = {
	{ "setup", "Load the driver, configure this host and verify it", setup_main },
	{ "status", "Show the device, its peers and their traffic", status_main },
	{ "run", "Run a command over RDMA, and say how much went that way", run_main },
	{ "hosts", "List the cluster's hosts, also for MPI and llama.cpp", hosts_main },
	{ "ip", "Print a host's address", ip_main },
	{ "env", "Print the variables that lead programs to the device", env_main },
	{ "doctor", "Find out why RDMA does not work, and say how to fix it", doctor_main },
	{ "ping", "Prove a peer with checked RDMA traffic, and time it", ping_main },
	{ "bench", "Measure bandwidth, latency and CPU use against a peer", bench_main },
	{ "bundle", "Write a file for a bug report", bundle_main },
	{ "provider", "List the copies of libibverbs, and install the provider for them",
	  provider_main },
};

static void print_usage(FILE *stream)
{
	fputs("Usage: usb4-rdma COMMAND [OPTION...]\n"
	      "       usb4-rdma help [COMMAND]\n"
	      "       usb4-rdma --help | --version\n"
	      "\n"
	      "Commands:\n",
	      stream);
	for (size_t i = 0; i < ARRAY_SIZE(verbs); i++)
		fprintf(stream, "  %-10s%s\n", verbs[i].name, verbs[i].summary);
}

static int run_verb(int argc, char **argv)
{
	/* The user's own command gets the user's PATH. */
	if (strcmp(argv[0], "run") != 0)
		add_sbin_to_path();
	for (size_t i = 0; i < ARRAY_SIZE(verbs); i++)
		if (!strcmp(argv[0], verbs[i].name))
			return verbs[i].run(argc, argv);
	usage_error("unknown %s '%s'", *argv[0] == '-' ? "option" : "command", argv[0]);
}

static int dispatch(int argc, char **argv)
{
	static const char help_words[] = "help --help -h";

	if (argc < 2) {
		print_usage(stderr);
		return EXIT_USAGE;
	}
	if (!strcmp(argv[1], "--version")) {
		if (argc > 2)
			usage_error("unexpected argument '%s'", argv[2]);
		puts("usb4-rdma " USB4_RDMA_VERSION);
		return EXIT_SUCCESS;
	}
	if (!text_lists(help_words, " ", argv[1]))
		return run_verb(argc - 1, argv + 1);

	if (argc > 3)
		usage_error("unexpected argument '%s'", argv[3]);
	if (argc == 3 && !text_lists(help_words, " ", argv[2]))
		return run_verb(2, (char *[]){ argv[2], "--help", NULL });
	print_usage(stdout);
	return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
	int status;

	/* Keeps progress and errors in order when both go to one pipe. */
	setvbuf(stdout, NULL, _IOLBF, 0);
	clean_standard_error();
	status = dispatch(argc, argv);
	if (fflush(stdout) || ferror(stdout))
		errx(EXIT_FAILURE, "cannot write to standard output");
	return status;
}
