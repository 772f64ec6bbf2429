/* SPDX-License-Identifier: GPL-2.0-only */
/* Allocation from the C library, which the sanitizers watch. The runtime adds kmalloc(). */
#ifndef NATIVE_KERNEL_HEAP_H
#define NATIVE_KERNEL_HEAP_H

#include "basics.h"

/* Aligned for any of the driver's structures. */
static inline void *native_zalloc(size_t size)
{
	void *memory;

	return posix_memalign(&memory, L1_CACHE_BYTES, size) ? NULL : memset(memory, 0, size);
}

#define kvmalloc_array(count, size, flags) malloc((count) * (size))
#define kvcalloc(count, size, flags) calloc(count, size)
#define kzalloc(size, flags) native_zalloc(size)
#define kfree free

#endif
