// SPDX-License-Identifier: GPL-2.0-only
#include "thunderbolt.h"
#include "transport/wire.h"

/* One frame in so many is lost, and as many are damaged. */
#define FAULT_FRAMES 1000

static struct tb_ring *alloc_ring(struct tb_nhi *nhi, struct tb_ring **places, int size,
				  void (*start_poll)(void *), void *poll_data)
{
	struct tb_ring *ring = calloc(1, sizeof(*ring) + size * sizeof(struct ring_frame *));

	BUG_ON(!ring);
	*ring = (struct tb_ring){
		.nhi = nhi, .size = size, .start_poll = start_poll, .poll_data = poll_data
	};
	spin_lock(&nhi->lock);
	for (ring->hop = 1; places[ring->hop]; ring->hop++)
		BUG_ON(ring->hop == CONTROLLER_RINGS - 1);
	ring->place = &places[ring->hop];
	*ring->place = ring;
	spin_unlock(&nhi->lock);
	return ring;
}

struct tb_ring *tb_ring_alloc_tx(struct tb_nhi *nhi, int hop, int size, unsigned int flags)
{
	return alloc_ring(nhi, nhi->tx_rings, size, NULL, NULL);
}

struct tb_ring *tb_ring_alloc_rx(struct tb_nhi *nhi, int hop, int size, unsigned int flags,
				 int e2e_tx_hop, u16 sof_mask, u16 eof_mask,
				 void (*start_poll)(void *), void *poll_data)
{
	return alloc_ring(nhi, nhi->rx_rings, size, start_poll, poll_data);
}

void tb_ring_free(struct tb_ring *ring)
{
	spin_lock(&ring->nhi->lock);
	*ring->place = NULL;
	spin_unlock(&ring->nhi->lock);
	free(ring);
}

/* Without the lock, so that the sanitizer reports a pass that could still use the ring. */
void tb_ring_start(struct tb_ring *ring)
{
	ring->running = true;
}

void tb_ring_stop(struct tb_ring *ring)
{
	ring->running = false;
}

int __tb_ring_enqueue(struct tb_ring *ring, struct ring_frame *frame)
{
	spin_lock(&ring->lock);
	/* The core would put it on a list that polling never moves along. */
	BUG_ON(!ring->running || ring->posted - ring->polled == ring->size - 1);
	ring->frames[ring->posted++ % ring->size] = frame;
	spin_unlock(&ring->lock);
	return 0;
}

struct ring_frame *tb_ring_poll(struct tb_ring *ring)
{
	struct ring_frame *frame = NULL;

	spin_lock(&ring->lock);
	BUG_ON(!ring->running);
	if (ring->polled != ring->completed)
		frame = ring->frames[ring->polled++ % ring->size];
	spin_unlock(&ring->lock);
	return frame;
}

void tb_ring_poll_complete(struct tb_ring *ring)
{
	spin_lock(&ring->lock);
	ring->masked = false;
	spin_unlock(&ring->lock);
}

static void set_paths(struct tb_nhi *nhi, int tx_hopid, struct tb_ring *tx, int rx_hopid,
		      struct tb_ring *rx)
{
	spin_lock(&nhi->lock);
	nhi->tx_paths[tx_hopid] = tx;
	nhi->rx_paths[rx_hopid] = rx;
	spin_unlock(&nhi->lock);
}

int tb_xdomain_enable_paths(struct tb_xdomain *xd, int tx_hopid, int tx_ring, int rx_hopid,
			    int rx_ring)
{
	struct tb_nhi *nhi = xd->tb->nhi;

	set_paths(nhi, tx_hopid, nhi->tx_rings[tx_ring], rx_hopid, nhi->rx_rings[rx_ring]);
	return 0;
}

void tb_xdomain_disable_paths(struct tb_xdomain *xd, int tx_hopid, int tx_ring, int rx_hopid,
			      int rx_ring)
{
	set_paths(xd->tb->nhi, tx_hopid, NULL, rx_hopid, NULL);
}

static struct ring_frame *next_posted(struct tb_ring *ring)
{
	struct ring_frame *frame = NULL;

	spin_lock(&ring->lock);
	if (ring->completed != ring->posted)
		frame = ring->frames[ring->completed % ring->size];
	spin_unlock(&ring->lock);
	return frame;
}

static void complete(struct tb_ring *ring)
{
	spin_lock(&ring->lock);
	ring->completed++;
	if (ring->start_poll && !ring->masked) {
		ring->masked = true;
		ring->start_poll(ring->poll_data);
	}
	spin_unlock(&ring->lock);
}

static void deliver(const struct ring_frame *sent, struct tb_ring *rx)
{
	struct ring_frame *frame = next_posted(rx);
	const u32 size = sent->size ?: U4R_WIRE_FRAME_SIZE;

	if (!frame || native_one_in(FAULT_FRAMES))
		return;
	memcpy((void *)frame->buffer_phy, (void *)sent->buffer_phy, size);
	frame->size = sent->size;
	frame->flags = native_one_in(FAULT_FRAMES) ? RING_DESC_CRC_ERROR : 0;
	if (frame->flags)
		((u8 *)frame->buffer_phy)[native_below(size)] ^= 0xff;
	complete(rx);
}

static void carry(const struct tb_nhi *from, const struct tb_nhi *to)
{
	for (int hopid = 0; hopid < CONTROLLER_HOPIDS; hopid++) {
		struct tb_ring *tx = from->tx_paths[hopid], *rx = to->rx_paths[hopid];
		const struct ring_frame *frame;

		while (tx && (frame = next_posted(tx))) {
			if (rx)
				deliver(frame, rx);
			complete(tx);
		}
	}
}

static int run_dma(void *data)
{
	struct native_cable *cable = data;
	struct tb_nhi *a = &cable->ends[0].nhi, *b = &cable->ends[1].nhi;

	while (!kthread_should_stop()) {
		spin_lock(&a->lock);
		spin_lock(&b->lock);
		carry(a, b);
		carry(b, a);
		spin_unlock(&b->lock);
		spin_unlock(&a->lock);
		native_nap();
	}
	return 0;
}

void native_cable_plug(struct native_cable *cable)
{
	for (int i = 0; i < 2; i++) {
		cable->ends[i].nhi.hop_count = CONTROLLER_RINGS;
		cable->ends[i].tb.nhi = &cable->ends[i].nhi;
		cable->ends[i].xd.tb = &cable->ends[i].tb;
		cable->ends[i].xd.local_max_hopid = CONTROLLER_HOPIDS - 1;
	}
	cable->dma = native_task_run(run_dma, cable);
}
