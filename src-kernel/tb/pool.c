// SPDX-License-Identifier: GPL-2.0-only
#include <linux/dma-mapping.h>
#include <linux/slab.h>

#include "../transport/upcalls.h"
#include "pool.h"

static void free_buffer(struct u4r_buffer *buffer)
{
	kfree(buffer->frame.wire);
	kfree(buffer);
}

/* Called when the ring or the stream has let go of @buffer. */
void u4r_buffer_release(struct u4r_buffer *buffer)
{
	struct u4r_pool *pool = buffer->pool;

	if (buffer->on_ring || buffer->held)
		return;
	if (!pool) {
		free_buffer(buffer);
		return;
	}
	buffer->frame.next = pool->free;
	pool->free = &buffer->frame;
}

void u4r_rail_put_frame(struct u4r_frame *frame)
{
	struct u4r_buffer *buffer = to_u4r_buffer(frame);

	buffer->held = false;
	u4r_buffer_release(buffer);
}

static struct u4r_buffer *alloc_buffer(struct u4r_pool *pool)
{
	struct u4r_buffer *buffer = kzalloc(sizeof(*buffer), GFP_KERNEL);

	if (!buffer)
		return NULL;
	buffer->pool = pool;
	buffer->frame.wire = kzalloc(U4R_WIRE_FRAME_SIZE, GFP_KERNEL);
	if (buffer->frame.wire) {
		buffer->ring_frame.buffer_phy = dma_map_single(
			pool->dma_device, buffer->frame.wire, U4R_WIRE_FRAME_SIZE, pool->direction);
		if (!dma_mapping_error(pool->dma_device, buffer->ring_frame.buffer_phy))
			return buffer;
	}
	free_buffer(buffer);
	return NULL;
}

/* @pool starts zeroed. Whether or not this fails, it is then unmapped and freed as usual. */
int u4r_pool_fill(struct u4r_pool *pool, struct device *dma_device,
		  enum dma_data_direction direction, unsigned int count)
{
	pool->dma_device = dma_device;
	pool->direction = direction;
	pool->buffers = kvcalloc(count, sizeof(*pool->buffers), GFP_KERNEL);
	if (!pool->buffers)
		return -ENOMEM;
	while (pool->count < count) {
		struct u4r_buffer *buffer = alloc_buffer(pool);

		if (!buffer)
			return -ENOMEM;
		pool->buffers[pool->count++] = buffer;
		u4r_buffer_release(buffer);
	}
	return 0;
}

/* The ring has stopped. The stream may be reading a buffer meanwhile, so nothing is synced. */
void u4r_pool_unmap(struct u4r_pool *pool)
{
	unsigned int i;

	for (i = 0; i < pool->count; i++)
		dma_unmap_single_attrs(pool->dma_device, pool->buffers[i]->ring_frame.buffer_phy,
				       U4R_WIRE_FRAME_SIZE, pool->direction,
				       DMA_ATTR_SKIP_CPU_SYNC);
}

/* Needs the engine lock. What the stream still holds is freed when it lets go. */
void u4r_pool_disown_held(struct u4r_pool *pool)
{
	unsigned int i;

	for (i = 0; i < pool->count; i++) {
		struct u4r_buffer *buffer = pool->buffers[i];

		if (!buffer->held)
			continue;
		buffer->pool = NULL;
		buffer->on_ring = false;
		pool->buffers[i] = NULL;
	}
}

/* Frees the rest, which takes too long for the engine lock. */
void u4r_pool_free(struct u4r_pool *pool)
{
	unsigned int i;

	for (i = 0; i < pool->count; i++)
		if (pool->buffers[i])
			free_buffer(pool->buffers[i]);
	kvfree(pool->buffers);
}
