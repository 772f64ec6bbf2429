/* SPDX-License-Identifier: GPL-2.0-only */
/* What rails use of the Thunderbolt core and of DMA mapping. A runtime adds the controller. */
#ifndef NATIVE_KERNEL_RINGS_H
#define NATIVE_KERNEL_RINGS_H

#include "devices.h"

#define RING_FLAG_FRAME BIT(1)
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

static inline int native_alloc_hopid(const struct tb_xdomain *xd, u32 *used, int hopid)
{
	for (; hopid <= (int)xd->local_max_hopid; hopid++) {
		if (!(*used & BIT(hopid))) {
			*used |= BIT(hopid);
			return hopid;
		}
	}
	return -ENOSPC;
}

/* Those below 8 are reserved. */
#define tb_xdomain_alloc_in_hopid(xd, hopid) native_alloc_hopid(xd, &(xd)->in_hopids, max(hopid, 8))
#define tb_xdomain_alloc_out_hopid(xd, hopid) \
	native_alloc_hopid(xd, &(xd)->out_hopids, max(hopid, 8))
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
struct ring_frame *tb_ring_poll(struct tb_ring *ring);
void tb_ring_poll_complete(struct tb_ring *ring);
#define tb_ring_dma_device(ring) (&(ring)->nhi->dev)

#endif
