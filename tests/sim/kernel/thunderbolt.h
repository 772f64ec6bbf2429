/* SPDX-License-Identifier: GPL-2.0-only */
/* The Thunderbolt core's rings and paths, and DMA mapping, of the kernel that CMake names. */
#ifndef SIM_THUNDERBOLT_H
#define SIM_THUNDERBOLT_H

#include <kernel/rings.h>

#include "machine/controller.h"

#ifndef SIM_OLD_KERNEL
#define RING_FLAG_NO_INTERRUPT BIT(3)
#endif

struct tb_nhi {
	spinlock_t lock;
	struct device dev;
	struct controller *controller;
	struct tb_ring *tx_rings[CONTROLLER_RINGS], *rx_rings[CONTROLLER_RINGS];
	int hop_count;
};

struct tb_ring {
	spinlock_t lock;
	struct tb_nhi *nhi;
	int size, hop, head, tail;
	struct descriptor *descriptors;
	struct list_head queue, in_flight;
	struct work_struct work;
	bool is_tx, running;
	int irq;
	unsigned int flags;
	void (*start_poll)(void *data);
	void *poll_data;
	struct dma_ring *hardware;
};

/* Gives each host a controller, joins the two, and returns each host's view of the other. */
void tb_plug(struct host *a, struct host *b, struct tb_xdomain *ends[2]);

#ifdef HAVE_TB_RING_NOTIFY
int tb_ring_enqueue_more(struct tb_ring *ring, struct ring_frame *frame);
#define tb_ring_tx_more tb_ring_enqueue_more
#define tb_ring_rx_more tb_ring_enqueue_more
void tb_ring_notify(struct tb_ring *ring);
#endif

/* A cable stays plugged in. */
#define NO_TEARDOWN() native_bug("closing a rail is not simulated")
#define tb_xdomain_disable_paths(...) NO_TEARDOWN()
#define tb_ring_stop(ring) NO_TEARDOWN()
#define tb_ring_free(ring) NO_TEARDOWN()
#define disable_irq(irq) NO_TEARDOWN()
#define enable_irq(irq) NO_TEARDOWN()

#endif
