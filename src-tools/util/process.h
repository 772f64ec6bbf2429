/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

#include "util/root.h"

/**
 * struct process - a program to run
 * @argv: The program, which is looked up in PATH, and its arguments.
 * @input: Its standard input, or NULL for none.
 * @seconds: Its time limit, or 0 for a minute.
 * @is_untrusted: Run it without root's privileges.
 * @output: All that it wrote to its standard output and standard error.
 */
struct process {
	const char *const *argv;
	const char *input;
	unsigned int seconds;
	bool is_untrusted;
	struct contents output;
};

static inline void auto_process(const struct process *process)
{
	free(process->output.bytes);
}

#define ARGV(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* Returns the wait status, which is 0 for success. A missing program exits with 127. */
int process_try(struct process *process);

/* Unless the program succeeds, reports why and returns -1. */
int process_run(struct process *process);

/* As process_run(), but discards the output. */
int run_command(const char *const argv[], unsigned int seconds);

/* An ordinary user's PATH lacks the sbin directories, and so does that of "su" without a dash. */
void add_sbin_to_path(void);
bool is_in_path(const char *program);
