/* SPDX-License-Identifier: GPL-2.0-only */
/* What a program gets from the kernel. Every file descriptor stands for its host's RDMA device. */
#ifndef SIM_SYSTEM_CALLS_H
#define SIM_SYSTEM_CALLS_H

#include <stdint.h>
#include <time.h>

int sys_ioctl(int fd, unsigned long request, void *argument);
void *sys_mmap(void *address, size_t size, int protection, int flags, int fd, int64_t offset);
int sys_getcpu(void);
int sys_clock_gettime(clockid_t clock, struct timespec *time);
/* Memory as a GPU's driver maps it. Only the latest such range counts as that when registered. */
void *sys_map_write_combined(size_t size);

#endif
