/* SPDX-License-Identifier: GPL-2.0-only */
/* Controllers in memory, whose DMA is a thread that loses and damages frames now and then. */
#ifndef NATIVE_THREADS_THUNDERBOLT_H
#define NATIVE_THREADS_THUNDERBOLT_H

#include <kernel/rings.h>

#define RING_FLAG_NO_INTERRUPT BIT(3)
#define CONTROLLER_RINGS 3
#define CONTROLLER_HOPIDS 20

/* @lock guards the rings' places and the paths, which are kept by HopID. */
struct tb_nhi {
	spinlock_t lock;
	struct device dev;
	int hop_count;
	struct tb_ring *tx_rings[CONTROLLER_RINGS], *rx_rings[CONTROLLER_RINGS];
	struct tb_ring *tx_paths[CONTROLLER_HOPIDS], *rx_paths[CONTROLLER_HOPIDS];
};

/* Counts frames as they are posted, completed by DMA, and polled. */
struct tb_ring {
	spinlock_t lock;
	struct tb_nhi *nhi;
	struct tb_ring **place;
	int size, hop, irq;
	bool running, masked;
	void (*start_poll)(void *data);
	void *poll_data;
	u32 posted, completed, polled;
	struct ring_frame *frames[];
};

struct native_cable {
	struct {
		struct tb_xdomain xd;
		struct tb tb;
		struct tb_nhi nhi;
	} ends[2];
	struct task_struct *dma;
};

/* @cable starts zeroed. kthread_stop() ends its DMA. */
void native_cable_plug(struct native_cable *cable);

void tb_xdomain_disable_paths(struct tb_xdomain *xd, int tx_hopid, int tx_ring, int rx_hopid,
			      int rx_ring);
void tb_ring_stop(struct tb_ring *ring);
void tb_ring_free(struct tb_ring *ring);

/* No ring has a vector of its own. */
#define disable_irq(irq) native_bug("there is no such interrupt")
#define enable_irq disable_irq

#endif
