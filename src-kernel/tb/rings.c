// SPDX-License-Identifier: GPL-2.0-only
/* Moves frames on and off the rings, in the three steps of a pass (core/pass.h). */
#include <linux/dma-mapping.h>
#include <linux/prefetch.h>

#include "../compat/thunderbolt.h"
#include "../transport/upcalls.h"
#include "rings.h"

/* A ring keeps one descriptor empty, and polling never moves the core's overflow list along. */
#define RING_FRAMES (U4R_RING_SIZE - 1)

/* The buffers that a busy receive ring may lack: fewer where passes have to be short. */
#define REFILL_FRAMES 16
#define LONG_REFILL_FRAMES 32

/* Where the kernel can batch, the controller hears of a pass's frames after at most these. */
#define BATCH_FRAMES 8

/* The rest is for frames that need no credit, and for buffers that a pass has yet to post. */
static_assert(2 * U4R_WIRE_RAIL_CREDITS <= U4R_RING_SIZE);

static struct u4r_buffer *poll_ring(struct tb_ring *ring)
{
	struct ring_frame *ring_frame = tb_ring_poll(ring);

	return ring_frame ? container_of(ring_frame, struct u4r_buffer, ring_frame) : NULL;
}

/* The field has 12 bits, and zero means a full frame. */
static u32 frame_size(const struct u4r_buffer *buffer)
{
	return buffer->ring_frame.size ?: U4R_WIRE_FRAME_SIZE;
}

static struct u4r_rail *sending_rail(const struct u4r_buffer *buffer)
{
	return container_of(buffer->pool, struct u4r_rail, tx_pool);
}

static struct u4r_rail *receiving_rail(const struct u4r_buffer *buffer)
{
	return container_of(buffer->pool, struct u4r_rail, rx_pool);
}

static bool poll_one(struct u4r_rail *rail, struct u4r_pass *pass)
{
	struct u4r_buffer *buffer = poll_ring(rail->rx_ring);

	if (!buffer)
		return false;
	/* The core has seen the descriptor complete, but orders no read after that. */
	dma_rmb();
	dma_sync_single_for_cpu(rail->rx_pool.dma_device, buffer->ring_frame.buffer_phy,
				frame_size(buffer), DMA_FROM_DEVICE);
	/* The controller's writes are in no cache, and headers are read under the engine lock. */
	u4r_frame_prefetch_headers(&buffer->frame);
	u4r_frames_add(&pass->arrived, &buffer->frame);
	return true;
}

/* Each poll would wait for one of the owner's writes to the controller. */
static void reap_unless_taken(struct u4r_rail *rail, struct u4r_pass *pass)
{
	struct u4r_buffer *buffer;

	if (READ_ONCE(rail->tx_owner) || !READ_ONCE(rail->tx_queued))
		return;
	while ((buffer = poll_ring(rail->tx_ring)))
		u4r_frames_add(&pass->reaped, &buffer->frame);
}

/* Takes about a budget of frames, from each rail in turn since the peer sends them so. */
void u4r_rails_poll(struct u4r_stream *stream, struct u4r_pass *pass, bool receive, bool reap)
{
	struct u4r_stream_rail *member;
	unsigned int done = 0, before;

	if (reap)
		u4r_for_each_cabled_rail(member, stream)
			reap_unless_taken(to_u4r_rail(member), pass);
	if (!receive)
		return;
	do {
		before = done;
		u4r_for_each_cabled_rail(member, stream)
			done += poll_one(to_u4r_rail(member), pass);
	} while (done != before && done < pass->budget);
}

static void take_back(struct u4r_buffer *buffer)
{
	struct u4r_rail *rail = sending_rail(buffer);

	WRITE_ONCE(rail->tx_queued, rail->tx_queued - 1);
	rail->tx_blocked = false;
	buffer->on_ring = false;
	u4r_buffer_release(buffer);
}

/* Takes back the frames that have been sent, under the engine lock. Returns how many have not. */
unsigned int u4r_rail_reap(struct u4r_rail *rail)
{
	struct u4r_buffer *buffer;

	while ((buffer = poll_ring(rail->tx_ring)))
		take_back(buffer);
	return rail->tx_queued;
}

static void receive_one(struct u4r_buffer *buffer, u64 now)
{
	struct u4r_rail *rail = receiving_rail(buffer);

	rail->received = true;
	rail->rx_missing++;
	buffer->on_ring = false;
	if (buffer->ring_frame.flags & (RING_DESC_CRC_ERROR | RING_DESC_BUFFER_OVERRUN)) {
		u4r_engine_device(rail->engine)->stats.damaged_frames++;
		u4r_buffer_release(buffer);
		return;
	}
	buffer->held = true;
	u4r_stream_receive(rail->stream, &rail->member, &buffer->frame, frame_size(buffer), now);
}

/* Hands over what u4r_rails_poll() has found. The poll lock has been held since. */
void u4r_rails_receive(struct u4r_pass *pass, u64 now)
{
	struct u4r_frame *frame;

	while ((frame = u4r_frames_take(&pass->reaped)))
		take_back(to_u4r_buffer(frame));
	while ((frame = u4r_frames_take(&pass->arrived)))
		receive_one(to_u4r_buffer(frame), now);
}

void u4r_rails_prefetch(const struct u4r_stream *stream)
{
	const struct u4r_stream_rail *member;

	u4r_for_each_cabled_rail(member, stream) {
		const struct u4r_rail *rail = to_u4r_rail(member);

		u4r_prefetch_between(&member->tag, &rail->tx_owner);
		prefetch(&rail->tx_owner);
	}
}

bool u4r_rail_is_taken(const struct u4r_stream_rail *member)
{
	const struct u4r_rail *rail = to_u4r_rail(member);
	/* Pairs with u4r_rails_post_frames(). */
	const struct u4r_pass *owner = smp_load_acquire(&rail->tx_owner);

	return owner && owner != rail->engine->pass;
}

u32 u4r_rail_queued(const struct u4r_stream_rail *member)
{
	return to_u4r_rail(member)->tx_queued;
}

struct u4r_frame *u4r_rail_get_frame(struct u4r_stream_rail *member)
{
	struct u4r_rail *rail = to_u4r_rail(member);
	struct u4r_buffer *buffer;

	if (rail->tx_queued == RING_FRAMES && u4r_rail_reap(rail) == RING_FRAMES)
		return NULL;
	buffer = u4r_pool_take(&rail->tx_pool);
	if (!buffer)
		return NULL;
	buffer->held = true;
	return &buffer->frame;
}

void u4r_rail_send(struct u4r_stream_rail *member, struct u4r_frame *frame, u32 size)
{
	struct u4r_buffer *buffer = to_u4r_buffer(frame);
	struct u4r_rail *rail = to_u4r_rail(member);
	struct u4r_pass *pass = rail->engine->pass;

	buffer->size = size;
	buffer->on_ring = true;
	WRITE_ONCE(rail->tx_queued, rail->tx_queued + 1);
	WRITE_ONCE(rail->tx_owner, pass);
	rail->tx_unposted++;
	u4r_frames_add(&pass->sending, frame);
	if (!pass->defers)
		u4r_rails_post_frames(&pass->sending);
}

/* If the pool is empty, a later pass tries again. */
static void take_buffers(struct u4r_rail *rail, struct u4r_frames *buffers)
{
	struct u4r_buffer *buffer;

	for (; rail->rx_missing && (buffer = u4r_pool_take(&rail->rx_pool)); rail->rx_missing--) {
		buffer->on_ring = true;
		u4r_frames_add(buffers, &buffer->frame);
	}
}

void u4r_rails_refill(struct u4r_stream *stream, struct u4r_pass *pass, bool at_once)
{
	unsigned int batch = REFILL_FRAMES;
	struct u4r_stream_rail *member;

	/* A lone ring gives each pass all its frames, and two long passes could leave it dry. */
	if (stream->rails->next && pass->budget >= LONG_REFILL_FRAMES)
		batch = LONG_REFILL_FRAMES;
	u4r_for_each_cabled_rail(member, stream)
		if (at_once || to_u4r_rail(member)->rx_missing >= batch)
			take_buffers(to_u4r_rail(member), &pass->refills);
}

/* Posting fails only on a controller that is going away; closing the rail collects the buffer. */
void u4r_rails_post_frames(struct u4r_frames *frames)
{
	struct u4r_frame *frame;

	while ((frame = u4r_frames_take(frames))) {
		struct u4r_buffer *buffer = to_u4r_buffer(frame);
		struct u4r_rail *rail = sending_rail(buffer);

		prefetchw(&buffer->ring_frame);
		u4r_frame_do_copies(frame);
		dma_sync_single_for_device(rail->tx_pool.dma_device, buffer->ring_frame.buffer_phy,
					   buffer->size, DMA_TO_DEVICE);
		buffer->ring_frame.size = buffer->size % U4R_WIRE_FRAME_SIZE;
		buffer->ring_frame.sof = U4R_WIRE_SOF;
		buffer->ring_frame.eof = U4R_WIRE_EOF;
		tb_ring_tx_more(rail->tx_ring, &buffer->ring_frame);
		if (--rail->tx_unposted % BATCH_FRAMES == 0)
			tb_ring_notify(rail->tx_ring);
		if (!rail->tx_unposted)
			/* Pairs with u4r_rail_is_taken(). */
			smp_store_release(&rail->tx_owner, NULL);
	}
}

void u4r_rails_post_buffers(struct u4r_frames *buffers)
{
	struct u4r_frame *frame;

	while ((frame = u4r_frames_take(buffers))) {
		struct u4r_buffer *buffer = to_u4r_buffer(frame);
		struct u4r_rail *rail = receiving_rail(buffer);

		dma_sync_single_for_device(rail->rx_pool.dma_device, buffer->ring_frame.buffer_phy,
					   U4R_WIRE_FRAME_SIZE, DMA_FROM_DEVICE);
		tb_ring_rx_more(rail->rx_ring, &buffer->ring_frame);
		if (!buffers->first || receiving_rail(to_u4r_buffer(buffers->first)) != rail)
			tb_ring_notify(rail->rx_ring);
	}
}

/* For a rail that the engine does not know yet. */
void u4r_rail_fill_receive_ring(struct u4r_rail *rail)
{
	struct u4r_frames buffers = {};

	rail->rx_missing = RING_FRAMES;
	take_buffers(rail, &buffers);
	u4r_rails_post_buffers(&buffers);
}

/* For an engine that has gone idle. Returns false if it cannot count on every rail to interrupt. */
bool u4r_rails_unmask(struct u4r_stream *stream)
{
	struct u4r_stream_rail *member;
	bool all_interrupt = true;

	u4r_for_each_cabled_rail(member, stream) {
		struct u4r_rail *rail = to_u4r_rail(member);

		if (READ_ONCE(rail->masked)) {
			rail->missed_interrupts = 0;
			WRITE_ONCE(rail->masked, false);
			tb_ring_poll_complete(rail->rx_ring);
		} else if (rail->missed_interrupts == U4R_MAX_MISSED_INTERRUPTS) {
			all_interrupt = false;
		} else {
			rail->missed_interrupts += rail->received;
		}
		rail->received = false;
	}
	return all_interrupt;
}
