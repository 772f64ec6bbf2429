/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

#include <getopt.h>

/* The exit status for a wrong command line. */
#define EXIT_USAGE 2

/* Prints the problem and the argument, and returns EXIT_USAGE. */
int usage_error(const char *problem, const char *argument);

#define HELP_OPTION { "help", no_argument, NULL, 'h' }

/* As getopt_long(), but exits after -h and on a wrong option. @options must list HELP_OPTION. */
int next_option(int argc, char **argv, const char *letters, const struct option *options,
		const char *usage);
