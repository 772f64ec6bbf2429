/* SPDX-License-Identifier: GPL-2.0-only */
/* A run's results, as one "NAME VALUE" on each line. */
#ifndef SIM_REPORT_H
#define SIM_REPORT_H

void report(const char *name, double value);

/* Begins the time that counts, and forgets the samples so far. */
void report_begin(void);
void report_sample(double ns);
/* Prints the samples' median and 99th percentile, and what the busiest host has used. */
void report_end(void);

#endif
