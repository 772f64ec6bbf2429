/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Memory, and which CPUs have each line in their caches. Caches never overflow. These calls only
 * take the time of an access, apart from the copies; outside of memory_alloc()'s blocks, none.
 */
#ifndef SIM_MEMORY_H
#define SIM_MEMORY_H

#include <stdbool.h>
#include <stddef.h>

struct host;

/* Zeroed, aligned like kmalloc()'s, in no cache, and never freed. Each run has the same layout. */
void *memory_alloc(size_t size);
void memory_set_write_combined(const void *start, size_t size);

void memory_load(const volatile void *start, size_t size);
/* The CPU goes on while it waits for the line, up to its next barrier. */
void memory_store(const volatile void *start, size_t size);
void memory_atomic(const volatile void *word);
void memory_prefetch(const void *address, bool for_store);
void memory_drain_stores(void);
void memory_barrier(void);

void *memory_copy(void *to, const void *from, size_t size);
/* With streaming loads, which are fast also from write-combined memory. */
void *memory_copy_streaming(void *to, const void *from, size_t size);
void *memory_fill(void *to, int byte, size_t size);

/* A device has written the range, which leaves it in no cache. */
void memory_evict(struct host *host, const void *start, size_t size);

#endif
