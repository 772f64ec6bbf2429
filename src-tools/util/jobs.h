/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

/* Runs functions in parallel child processes, so that one that crashes or hangs harms no other. */

#include "util/root.h"

enum job_end {
	JOB_NOT_RUN,
	JOB_DONE,
	JOB_FAILED,
	JOB_CRASHED,
	JOB_HUNG,
};

/**
 * struct job - one function to run
 * @run: The function. It returns false if it has failed.
 * @context: The argument of @run. Only what @run writes to shared memory outlives the child.
 * @output: The last lines of the child's standard output and error. The caller frees it.
 * @is_cut: Earlier lines of @output were dropped.
 * @end: How the child ended.
 * @child: The child's process id; private to jobs.c.
 * @capture: The file that receives the child's output; private to jobs.c.
 */
struct job {
	bool (*run)(const void *context);
	const void *context;
	struct contents output;
	bool is_cut;
	enum job_end end;
	pid_t child;
	int capture;
};

void jobs_run(struct job *jobs, size_t count, int seconds, size_t output_limit);
