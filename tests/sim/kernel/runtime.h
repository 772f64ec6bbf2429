/* SPDX-License-Identifier: GPL-2.0-only */
/* What tests/kernel/native leaves to its user: here a kernel with several CPUs, in virtual time. */
#ifndef SIM_RUNTIME_H
#define SIM_RUNTIME_H

#include <kernel/basics.h>

#include "hrtimer.h"
#include "idle.h"
#include "irq.h"
#include "machine/memory.h"
#include "spinlock.h"
#include "task.h"
#include "uverbs.h"
#include "workqueue.h"

#define kzalloc(size, flags) memory_alloc(size)
#define kmalloc kzalloc
#define kcalloc(count, size, flags) memory_alloc((count) * (size))
#define kvcalloc kcalloc
#define kvmalloc_array kcalloc
#define kfree(pointer) (void)(pointer)

#define wmb memory_barrier
#define rmb memory_barrier
#define dma_rmb barrier
#define smp_rmb barrier
#define prefetch(address) memory_prefetch(address, false)
#define prefetchw(address) memory_prefetch(address, true)
#define native_memcpy_streaming memory_copy_streaming

/* A warning ends the run. */
#define WARN_ON_ONCE(condition) (BUG_ON(condition), false)

#endif
