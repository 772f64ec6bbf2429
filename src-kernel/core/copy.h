/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Copies between frames and registered memory. A pass decides on them under the engine lock, and
 * does the long ones after dropping it, so that several CPUs can copy at once.
 *
 * Such a copy holds no reference to its memory. So whatever gives memory back to its owner, or
 * tells the owner that a message is whole, first calls u4r_copies_finish(). u4r_engine_lock() does.
 */
#ifndef U4R_COPY_H
#define U4R_COPY_H

#include <linux/highmem.h>

#include "frame.h"

/* Into the memory, and not out of it. */
#define U4R_COPY_IN 0x1
/* The memory may be write-combined, which the smp_*() barriers do not order. */
#define U4R_COPY_WEAKLY_ORDERED 0x2
/* It is a program's. */
#define U4R_COPY_USER_PAGES 0x4

struct u4r_engine;

/* After a store to one or two pages that a program has mapped too. */
static inline void u4r_flush_user_pages(void *memory, u32 length)
{
	flush_dcache_page(virt_to_page(memory));
	flush_dcache_page(virt_to_page(memory + length - 1));
}

void u4r_copy_now(void *memory, void *buffer, u32 length, u32 flags);
void u4r_frame_do_copies(struct u4r_frame *frame);

/* These need the engine lock. */
bool u4r_copy_defer(struct u4r_engine *engine, void *memory, void *buffer, u32 length, u32 flags);
bool u4r_copies_were_deferred(const struct u4r_engine *engine);
void u4r_copies_finish(struct u4r_engine *engine);
void u4r_copies_finish_placing(struct u4r_engine *engine);

/* streaming.c */
void u4r_memcpy_streaming(void *to, const void *from, size_t length);

#endif
