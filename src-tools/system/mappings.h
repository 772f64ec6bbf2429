/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

/* What a process is, by the names of the files that it has mapped. */

#include <stdbool.h>
#include <sys/types.h>

bool process_is_llama(pid_t pid);

/* It is, or has loaded, something that can use RDMA if it is built and set up for that. */
bool process_could_use_rdma(pid_t pid);
