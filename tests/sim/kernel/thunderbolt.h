/* SPDX-License-Identifier: GPL-2.0-only */
/* The Thunderbolt core's rings and paths, and DMA mapping, of the kernel that CMake names. */
#ifndef SIM_THUNDERBOLT_H
#define SIM_THUNDERBOLT_H

#include <kernel/devices.h>

#include "machine/controller.h"

#define RING_FLAG_FRAME BIT(1)
#ifndef SIM_OLD_KERNEL
#define RING_FLAG_NO_INTERRUPT BIT(3)
#endif

/* No frame is ever damaged. */
#define RING_DESC_CRC_ERROR 0x1
#define RING_DESC_BUFFER_OVERRUN 0x4

typedef uintptr_t dma_addr_t;

enum dma_data_direction {
	DMA_TO_DEVICE,
	DMA_FROM_DEVICE,
};

/* DMA is coherent, and there is no IOMMU. */
#define dma_map_single(device, memory, size, direction) ((dma_addr_t)(memory))
#define dma_mapping_error(device, address) false
#define dma_unmap_single_attrs(...) (void)0
#define dma_sync_single_for_cpu(...) (void)0
#define dma_sync_single_for_device(...) (void)0

struct tb_ring;

struct ring_frame {
	dma_addr_t buffer_phy;
	void (*callback)(struct tb_ring *ring, struct ring_frame *frame, bool canceled);
	struct list_head list;
	u32 size : 12, flags : 12, eof : 4, sof : 4;
};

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

struct tb {
	struct device dev;
	struct tb_nhi *nhi;
};

struct tb_xdomain {
	struct device dev;
	struct tb *tb;
	bool is_unplugged;
	unsigned int link_speed, link_width, local_max_hopid;
	u32 in_hopids, out_hopids;
};

/* Gives each host a controller, joins the two, and returns each host's view of the other. */
void tb_plug(struct host *a, struct host *b, struct tb_xdomain *ends[2]);

int tb_xdomain_alloc_in_hopid(struct tb_xdomain *xd, int hopid);
int tb_xdomain_alloc_out_hopid(struct tb_xdomain *xd, int hopid);
#define tb_xdomain_release_in_hopid(xd, hopid) ((xd)->in_hopids &= ~BIT(hopid))
#define tb_xdomain_release_out_hopid(xd, hopid) ((xd)->out_hopids &= ~BIT(hopid))
int tb_xdomain_enable_paths(struct tb_xdomain *xd, int tx_hopid, int tx_ring, int rx_hopid,
			    int rx_ring);

struct tb_ring *tb_ring_alloc_tx(struct tb_nhi *nhi, int hop, int size, unsigned int flags);
struct tb_ring *tb_ring_alloc_rx(struct tb_nhi *nhi, int hop, int size, unsigned int flags,
				 int e2e_tx_hop, u16 sof_mask, u16 eof_mask,
				 void (*start_poll)(void *), void *poll_data);
void tb_ring_start(struct tb_ring *ring);
int __tb_ring_enqueue(struct tb_ring *ring, struct ring_frame *frame);
#define tb_ring_tx __tb_ring_enqueue
#define tb_ring_rx __tb_ring_enqueue
#ifdef HAVE_TB_RING_NOTIFY
int tb_ring_enqueue_more(struct tb_ring *ring, struct ring_frame *frame);
#define tb_ring_tx_more tb_ring_enqueue_more
#define tb_ring_rx_more tb_ring_enqueue_more
void tb_ring_notify(struct tb_ring *ring);
#endif
struct ring_frame *tb_ring_poll(struct tb_ring *ring);
void tb_ring_poll_complete(struct tb_ring *ring);
#define tb_ring_dma_device(ring) (&(ring)->nhi->dev)

/* A cable stays plugged in. */
#define NO_TEARDOWN() native_bug("closing a rail is not simulated")
#define tb_xdomain_disable_paths(...) NO_TEARDOWN()
#define tb_ring_stop(ring) NO_TEARDOWN()
#define tb_ring_free(ring) NO_TEARDOWN()
#define disable_irq(irq) NO_TEARDOWN()
#define enable_irq(irq) NO_TEARDOWN()

#endif
