/* SPDX-License-Identifier: GPL-2.0-only */
/* Each host's busy time by basic block. Uninstrumented code counts for the block before it. */
#ifndef SIM_PROFILE_H
#define SIM_PROFILE_H

#include <stdbool.h>

extern bool profiling;

/* This CPU has reached @block. */
void profile_enter(const void *block);
/* Prints "block HOST OFFSET CORES" for each, with its offset in the program's file. */
void profile_print(double duration);

#endif
