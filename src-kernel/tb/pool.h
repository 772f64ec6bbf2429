/* SPDX-License-Identifier: GPL-2.0-only */
/* The frame buffers of one ring, mapped once. In use, they are guarded by the engine lock. */
#ifndef U4R_POOL_H
#define U4R_POOL_H

#include <linux/dma-direction.h>
#include <linux/prefetch.h>
#include <linux/thunderbolt.h>

#include "../transport/stream.h"

/**
 * struct u4r_buffer - a frame's memory
 * @pool: Where it returns to, or NULL once it has outlived that.
 * @on_ring: The ring has it, or a pass that will post it or has taken it off.
 * @held: The stream has it, or a pass that has executed it.
 * @size: Of the frame that is to be sent.
 * @frame: What the stream sees.
 * @ring_frame: What the ring sees.
 *
 * All that is read under the engine lock lies in the cache line in which @frame starts.
 */
struct u4r_buffer {
	struct u4r_pool *pool;
	bool on_ring;
	bool held;
	u16 size;
	struct u4r_frame frame;
	struct ring_frame ring_frame;
} ____cacheline_aligned_in_smp;

/* @free is a stack, so that a light load keeps using the same few warm buffers. */
struct u4r_pool {
	struct device *dma_device;
	enum dma_data_direction direction;
	struct u4r_frame *free;
	struct u4r_buffer **buffers;
	unsigned int count;
};

static inline struct u4r_buffer *to_u4r_buffer(struct u4r_frame *frame)
{
	return container_of(frame, struct u4r_buffer, frame);
}

static inline struct u4r_buffer *u4r_pool_take(struct u4r_pool *pool)
{
	struct u4r_frame *frame = pool->free;

	if (!frame)
		return NULL;
	pool->free = frame->next;
	prefetchw(pool->free);
	return to_u4r_buffer(frame);
}

int u4r_pool_fill(struct u4r_pool *pool, struct device *dma_device,
		  enum dma_data_direction direction, unsigned int count);
void u4r_pool_unmap(struct u4r_pool *pool);
void u4r_pool_disown_held(struct u4r_pool *pool);
void u4r_pool_free(struct u4r_pool *pool);
void u4r_buffer_release(struct u4r_buffer *buffer);

#endif
