// SPDX-License-Identifier: GPL-2.0-only
/*
 * Takes the same locks, and touches the same descriptors and registers, as Linux's
 * drivers/thunderbolt/nhi.c does for an AMD controller. It is instrumented like the driver.
 */
#include "parameters.h"
#include "thunderbolt.h"

/* Linux spreads vectors over the CPUs. Programs start on those below, which spares them. */
#define FIRST_VECTOR_CPU 4

static bool ring_interrupts(const struct tb_ring *ring)
{
#ifdef RING_FLAG_NO_INTERRUPT
	return !(ring->flags & RING_FLAG_NO_INTERRUPT);
#else
	return true;
#endif
}

static void ring_write_descriptors(struct tb_ring *ring, bool notify)
{
	while (!list_empty(&ring->queue) && (ring->head + 1) % ring->size != ring->tail) {
		struct ring_frame *frame = container_of(ring->queue.next, struct ring_frame, list);

		list_move_tail(&frame->list, &ring->in_flight);
		ring->descriptors[ring->head] = (struct descriptor){
			.buffer = (void *)frame->buffer_phy,
			.length = frame->size,
			.flags = ring_interrupts(ring) ? DESCRIPTOR_INTERRUPT : 0,
			.sof = frame->sof,
			.eof = frame->eof,
		};
		ring->head = (ring->head + 1) % ring->size;
		if (notify)
			dma_ring_write_head(ring->hardware, ring->head);
	}
}

static int ring_enqueue(struct tb_ring *ring, struct ring_frame *frame, bool notify)
{
	unsigned long flags;

	spin_lock_irqsave(&ring->lock, flags);
	BUG_ON(!ring->running);
	list_add_tail(&frame->list, &ring->queue);
	ring_write_descriptors(ring, notify);
	spin_unlock_irqrestore(&ring->lock, flags);
	return 0;
}

int __tb_ring_enqueue(struct tb_ring *ring, struct ring_frame *frame)
{
	return ring_enqueue(ring, frame, true);
}

#ifdef HAVE_TB_RING_NOTIFY
int tb_ring_enqueue_more(struct tb_ring *ring, struct ring_frame *frame)
{
	return ring_enqueue(ring, frame, false);
}

void tb_ring_notify(struct tb_ring *ring)
{
	unsigned long flags;

	spin_lock_irqsave(&ring->lock, flags);
	dma_ring_write_head(ring->hardware, ring->head);
	spin_unlock_irqrestore(&ring->lock, flags);
}
#endif

static struct ring_frame *ring_take_completed(struct tb_ring *ring)
{
	const struct descriptor *descriptor = &ring->descriptors[ring->tail];
	struct ring_frame *frame;

	if (ring->head == ring->tail || !(descriptor->flags & DESCRIPTOR_COMPLETED))
		return NULL;
	frame = container_of(ring->in_flight.next, struct ring_frame, list);
	list_del_init(&frame->list);
	if (!ring->is_tx) {
		frame->size = descriptor->length;
		frame->sof = descriptor->sof;
		frame->eof = descriptor->eof;
		frame->flags = DESCRIPTOR_COMPLETED;
	}
	ring->tail = (ring->tail + 1) % ring->size;
	return frame;
}

struct ring_frame *tb_ring_poll(struct tb_ring *ring)
{
	struct ring_frame *frame;
	unsigned long flags;

	spin_lock_irqsave(&ring->lock, flags);
	frame = ring_take_completed(ring);
	spin_unlock_irqrestore(&ring->lock, flags);
	return frame;
}

static void ring_work(struct work_struct *work)
{
	struct tb_ring *ring = container_of(work, struct tb_ring, work);
	struct ring_frame *frame, *next;
	struct list_head done;

	INIT_LIST_HEAD(&done);
	spin_lock_irq(&ring->lock);
	while ((frame = ring_take_completed(ring)))
		list_add_tail(&frame->list, &done);
	ring_write_descriptors(ring, true);
	spin_unlock_irq(&ring->lock);
	list_for_each_entry_safe(frame, next, &done, list) {
		list_del_init(&frame->list);
		if (frame->callback)
			frame->callback(ring, frame, false);
	}
}

static void ring_mask(struct tb_ring *ring, bool mask)
{
	register_read();
	dma_ring_write_mask(ring->hardware, mask);
}

void tb_ring_poll_complete(struct tb_ring *ring)
{
	unsigned long flags;

	spin_lock_irqsave(&ring->nhi->lock, flags);
	spin_lock(&ring->lock);
	if (ring->start_poll)
		ring_mask(ring, false);
	spin_unlock(&ring->lock);
	spin_unlock_irqrestore(&ring->nhi->lock, flags);
}

static void ring_msix(struct interrupt *interrupt)
{
	struct tb_ring *ring = container_of(interrupt, struct dma_ring, vector.interrupt)->owner;

	spin_lock(&ring->nhi->lock);
	dma_ring_clear_status(ring->hardware);
	spin_lock(&ring->lock);
	if (ring->start_poll) {
		ring_mask(ring, true);
		ring->start_poll(ring->poll_data);
	} else {
		schedule_work(&ring->work);
	}
	spin_unlock(&ring->lock);
	spin_unlock(&ring->nhi->lock);
}

static void ring_request_irq(struct tb_ring *ring)
{
	static unsigned int vectors[MAX_HOSTS];
	struct host *host = ring->nhi->controller->host;
	unsigned int vector = vectors[host->number]++;

	ring->irq = (int)vector + 1;
	ring->hardware->owner = ring;
	ring->hardware->vector.interrupt.handler = ring_msix;
	ring->hardware->vector.cpu =
		&host->cpus[FIRST_VECTOR_CPU + vector % (HOST_CPUS - FIRST_VECTOR_CPU)];
#ifdef SIM_OLD_KERNEL
	ring->hardware->throttle = model.throttle;
#endif
}

static struct tb_ring *ring_alloc(struct tb_nhi *nhi, int size, bool is_tx, unsigned int flags)
{
	struct tb_ring **slots = is_tx ? nhi->tx_rings : nhi->rx_rings;
	struct tb_ring *ring;
	int hop = 1;

	BUG_ON(size > MAX_RING_SIZE || !(flags & RING_FLAG_FRAME));
	while (hop < nhi->hop_count && slots[hop])
		hop++;
	if (hop == nhi->hop_count)
		return NULL;
	ring = kzalloc(sizeof(*ring), GFP_KERNEL);
	ring->nhi = nhi;
	ring->hop = hop;
	ring->size = size;
	ring->is_tx = is_tx;
	ring->flags = flags;
	ring->descriptors = kcalloc(size, sizeof(*ring->descriptors), GFP_KERNEL);
	ring->hardware = is_tx ? &nhi->controller->tx[hop] : &nhi->controller->rx[hop];
	INIT_LIST_HEAD(&ring->queue);
	INIT_LIST_HEAD(&ring->in_flight);
	INIT_WORK(&ring->work, ring_work);
	if (ring_interrupts(ring))
		ring_request_irq(ring);
	slots[hop] = ring;
	return ring;
}

struct tb_ring *tb_ring_alloc_tx(struct tb_nhi *nhi, int hop, int size, unsigned int flags)
{
	return ring_alloc(nhi, size, true, flags);
}

struct tb_ring *tb_ring_alloc_rx(struct tb_nhi *nhi, int hop, int size, unsigned int flags,
				 int e2e_tx_hop, u16 sof_mask, u16 eof_mask,
				 void (*start_poll)(void *), void *poll_data)
{
	struct tb_ring *ring = ring_alloc(nhi, size, false, flags);

	if (ring) {
		ring->start_poll = start_poll;
		ring->poll_data = poll_data;
	}
	return ring;
}

void tb_ring_start(struct tb_ring *ring)
{
	ring->hardware->descriptors = ring->descriptors;
	ring->hardware->size = ring->size;
	ring->running = true;
	if (ring_interrupts(ring))
		ring_mask(ring, false);
}
