// SPDX-License-Identifier: GPL-2.0-only
/* The regions of kernel users. We have no DMA device, so their DMA addresses are pointers. */
#include "device.h"
#include "mr.h"

static struct u4r_mr *alloc_region(struct ib_pd *pd, enum u4r_key_kind kind)
{
	struct u4r_mr *mr = kzalloc(sizeof(*mr), GFP_KERNEL);

	if (mr)
		mr->key = (struct u4r_key){ .kind = kind, .pd = pd };
	return mr;
}

struct ib_mr *u4r_mr_get_dma(struct ib_pd *pd, int access)
{
	struct u4r_mr *mr;

	/* That would let the other host at any address. */
	if (access & U4R_REMOTE_ACCESS)
		return u4r_error(pd->device, ERR_PTR(-EOPNOTSUPP), "new DMA MR: no remote access");
	mr = alloc_region(pd, U4R_KEY_REGION);
	if (!mr)
		return ERR_PTR(-ENOMEM);
	mr->key.valid = true;
	mr->key.access = access;
	mr->key.length = U64_MAX;
	return u4r_mr_publish(mr);
}

struct ib_mr *u4r_mr_alloc_fast(struct ib_pd *pd, enum ib_mr_type type, u32 max_pages)
{
	struct u4r_mr *mr;

	if (type != IB_MR_TYPE_MEM_REG)
		return u4r_error(pd->device, ERR_PTR(-EOPNOTSUPP), "new MR: unsupported type %d",
				 type);
	if (!max_pages || max_pages > U4R_MAX_FAST_PAGES)
		return u4r_error(pd->device, ERR_PTR(-EINVAL), "new MR: bad size of %u pages",
				 max_pages);
	mr = alloc_region(pd, U4R_KEY_FAST_REGION);
	if (!mr)
		return ERR_PTR(-ENOMEM);
	mr->pages = kvcalloc(2 * max_pages, sizeof(*mr->pages), GFP_KERNEL);
	if (!mr->pages) {
		kfree(mr);
		return ERR_PTR(-ENOMEM);
	}
	mr->staged = mr->pages + max_pages;
	mr->max_pages = max_pages;
	return u4r_mr_publish(mr);
}

static int stage_page(struct ib_mr *ibmr, u64 addr)
{
	struct u4r_mr *mr = to_u4r_mr(ibmr);

	if (mr->staged_count == mr->max_pages)
		return -ENOMEM;
	mr->staged[mr->staged_count++] = (void *)(uintptr_t)addr;
	return 0;
}

/* The region may still be valid, with its invalidation not yet posted, so its pages stay. */
int u4r_mr_map_sg(struct ib_mr *ibmr, struct scatterlist *sg, int count, unsigned int *offset)
{
	to_u4r_mr(ibmr)->staged_count = 0;
	return ib_sg_to_pages(ibmr, sg, count, offset, stage_page);
}

/* Executes IB_WR_REG_MR, under the engine lock. */
bool u4r_mr_register_fast(struct ib_qp *qp, const struct usb4_rdma_send_wqe *wqe)
{
	struct u4r_key *key = u4r_key_find_renamed(qp->pd, wqe->rkey);
	struct u4r_mr *mr;

	if (!key || key->kind != U4R_KEY_FAST_REGION || key->valid)
		return false;
	mr = u4r_key_mr(key);
	if (!is_power_of_2(mr->ibmr.page_size))
		return false;
	mr->page_shift = ilog2(mr->ibmr.page_size);
	/* NFS puts a number of its own into the upper half of the address. */
	mr->start = wqe->remote_addr & (mr->ibmr.page_size - 1);
	if (mr->start + wqe->bind.length > (u64)mr->staged_count << mr->page_shift)
		return false;
	memcpy(mr->pages, mr->staged, mr->staged_count * sizeof(*mr->pages));

	key->value = wqe->rkey;
	key->valid = true;
	key->access = wqe->bind.access;
	key->iova = wqe->remote_addr;
	key->length = wqe->bind.length;
	return true;
}
