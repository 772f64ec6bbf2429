/* SPDX-License-Identifier: GPL-2.0-only */
/* Starts programs on the hosts, and lets time pass. For callers outside of any CPU. */
#ifndef SIM_JOB_H
#define SIM_JOB_H

#include "machine/cpu.h"

/* The thread starts on the host's first idle CPU. */
void job_start(struct host *host, void (*function)(void *data), void *data);
/* The same for a thread that nobody waits for. */
void job_start_background(struct host *host, void (*function)(void *data), void *data);
void jobs_wait(void);
void run_for(double ns);

#endif
