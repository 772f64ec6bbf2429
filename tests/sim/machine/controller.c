// SPDX-License-Identifier: GPL-2.0-only
/*
 * A frame waits for its descriptor to be fetched, for the frames before it on its ring, and for the
 * cable. It leaves at the pace of the slower of the two, and arrives a fixed time later.
 */
#include <stdlib.h>
#include <string.h>

#include "controller.h"
#include "memory.h"
#include "parameters.h"

struct flight {
	struct event arrival;
	struct controller *to;
	unsigned int hopid;
	struct descriptor descriptor;
	char bytes[];
};

static size_t frame_size(const struct descriptor *descriptor)
{
	return descriptor->length ?: MAX_FRAME_SIZE;
}

static void interrupt_if_due(struct dma_ring *ring)
{
	if (!ring->status || !ring->unmasked)
		return;
	if (now < ring->unthrottled_at) {
		event_set(&ring->throttle_end, ring->unthrottled_at);
		return;
	}
	ring->unthrottled_at = now + ring->throttle;
	interrupt_send(&ring->vector);
}

static void end_throttle(struct event *event)
{
	interrupt_if_due(OWNER(event, struct dma_ring, throttle_end));
}

static void complete_descriptor(struct dma_ring *ring)
{
	struct descriptor *descriptor = &ring->descriptors[ring->tail];

	descriptor->flags |= DESCRIPTOR_COMPLETED;
	memory_evict(ring->controller->host, descriptor, sizeof(*descriptor));
	ring->tail = (ring->tail + 1) % ring->size;
	if (descriptor->flags & DESCRIPTOR_INTERRUPT && !ring->status) {
		ring->status = true;
		interrupt_if_due(ring);
	}
}

/* Without end-to-end flow control, a frame that finds no buffer is lost. */
static void arrive(struct event *event)
{
	struct flight *flight = OWNER(event, struct flight, arrival);
	struct dma_ring *ring = flight->to->paths[flight->hopid];
	size_t size = frame_size(&flight->descriptor);

	if (ring && ring->tail != ring->head) {
		struct descriptor *descriptor = &ring->descriptors[ring->tail];

		memcpy(descriptor->buffer, flight->bytes, size);
		memory_evict(flight->to->host, descriptor->buffer, size);
		descriptor->length = flight->descriptor.length;
		descriptor->sof = flight->descriptor.sof;
		descriptor->eof = flight->descriptor.eof;
		complete_descriptor(ring);
	} else {
		flight->to->host->usage.counts[COUNT_DROPS]++;
	}
	free(flight);
}

/* The buffer is read as late as can be, so that a driver that reuses it too soon sends garbage. */
static void finish_frame(struct dma_ring *ring)
{
	const struct descriptor *descriptor = &ring->descriptors[ring->tail];
	struct flight *flight = malloc(sizeof(*flight) + frame_size(descriptor));

	REQUIRE(flight, "no memory for a frame");
	*flight = (struct flight){ .arrival.fire = arrive,
				   .to = ring->controller->far,
				   .hopid = ring->hopid,
				   .descriptor = *descriptor };
	memcpy(flight->bytes, descriptor->buffer, frame_size(descriptor));
	event_set(&flight->arrival, now + model.delivery_latency);
	ring->controller->host->usage.counts[COUNT_FRAMES]++;
	complete_descriptor(ring);
}

static void begin_frame(struct dma_ring *ring)
{
	double size = (double)frame_size(&ring->descriptors[ring->tail]);
	double byte = ring->burst < model.ring_ramp ? model.ring_byte : 8 / model.ring_rate;
	struct controller *controller = ring->controller;

	controller->cable_free_at =
		later(controller->cable_free_at, now) + size * 8 / model.cable_rate;
	ring->burst += size;
	event_set(&ring->step, later(now + size * byte, controller->cable_free_at));
}

static void step(struct event *event)
{
	struct dma_ring *ring = OWNER(event, struct dma_ring, step);

	if (ring->sending)
		finish_frame(ring);
	ring->sending = ring->tail != ring->head && ring->fetched_at[ring->tail] <= now;
	if (ring->sending) {
		begin_frame(ring);
		return;
	}
	ring->burst = 0;
	if (ring->tail != ring->head)
		event_set(&ring->step, ring->fetched_at[ring->tail]);
}

struct controller *controller_create(struct host *host)
{
	struct controller *controller = calloc(1, sizeof(*controller));

	REQUIRE(controller, "no memory for a controller");
	controller->host = host;
	for (int i = 0; i < CONTROLLER_RINGS; i++) {
		controller->tx[i].controller = controller->rx[i].controller = controller;
		controller->tx[i].throttle_end.fire = end_throttle;
		controller->rx[i].throttle_end.fire = end_throttle;
		controller->tx[i].step.fire = step;
	}
	return controller;
}

void controllers_connect(struct controller *a, struct controller *b)
{
	a->far = b;
	b->far = a;
}

void register_read(void)
{
	memory_drain_stores();
	cpu_spend(model.register_read, COST_REGISTER);
}

void register_write(void)
{
	memory_drain_stores();
	cpu_spend(model.register_write, COST_REGISTER);
}

void dma_ring_write_head(struct dma_ring *ring, unsigned int head)
{
	register_write();
	for (; ring->head != head; ring->head = (ring->head + 1) % ring->size)
		ring->fetched_at[ring->head] = now + model.fetch_latency;
	if (ring->step.fire && !ring->step.link && ring->tail != head)
		event_set(&ring->step, ring->fetched_at[ring->tail]);
}

/* The status outlasts the mask, so unmasking a ring that was polled raises a stale interrupt. */
void dma_ring_write_mask(struct dma_ring *ring, bool masked)
{
	bool was_unmasked = ring->unmasked;

	register_write();
	ring->unmasked = !masked;
	if (!was_unmasked)
		interrupt_if_due(ring);
}

void dma_ring_clear_status(struct dma_ring *ring)
{
	register_write();
	ring->status = false;
}
