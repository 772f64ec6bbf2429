/* SPDX-License-Identifier: GPL-2.0-only */
/* Comes first in each of the provider's files, and sends its calls to the simulated host. */
#ifndef SIM_LIBC_H
#define SIM_LIBC_H

#include <sched.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "kernel/system_calls.h"
#include "machine/memory.h"

#define ioctl sys_ioctl
#define mmap64 sys_mmap
#define munmap(address, size) ((void)(address))
#define sched_getcpu sys_getcpu
#define clock_gettime sys_clock_gettime
#define aligned_alloc(alignment, size) memory_alloc(size)
#define calloc(count, size) memory_alloc((count) * (size))
#define free(memory) ((void)(memory))

#endif
