// SPDX-License-Identifier: GPL-2.0-only
/* The memory regions of user space, and the end of every region. */
#include "device.h"
#include "job.h"
#include "mr.h"

#define SUPPORTED_ACCESS                                                                     \
	(IB_ACCESS_LOCAL_WRITE | U4R_REMOTE_ACCESS | IB_ACCESS_MW_BIND | IB_ACCESS_HUGETLB | \
	 IB_ACCESS_OPTIONAL)

static struct u4r_mr *alloc_region(struct ib_pd *pd, u64 length, u64 iova, int access)
{
	struct u4r_mr *mr;

	if (access & ~SUPPORTED_ACCESS)
		return u4r_error(pd->device, ERR_PTR(-EOPNOTSUPP), "new MR: unsupported access %#x",
				 access);
	if (!length || length > U4R_MAX_MR_SIZE || length - 1 > U64_MAX - iova)
		return u4r_error(pd->device, ERR_PTR(-EINVAL), "new MR: bad iova, or length %llu",
				 length);
	mr = kzalloc(sizeof(*mr), GFP_KERNEL_ACCOUNT);
	if (!mr)
		return ERR_PTR(-ENOMEM);
	if (!u4r_pd_charge(pd, U4R_QUOTA_MR)) {
		kfree(mr);
		return ERR_PTR(-ENOMEM);
	}
	mr->key = (struct u4r_key){
		.kind = U4R_KEY_REGION,
		.valid = true,
		.access = access,
		.pd = pd,
		.iova = iova,
		.length = length,
	};
	mr->ibmr.iova = iova;
	mr->ibmr.length = length;
	return mr;
}

static void free_region(struct u4r_mr *mr)
{
	u4r_pd_uncharge(mr->key.pd, U4R_QUOTA_MR);
	ib_umem_release(mr->umem);
	u4r_dmabuf_release(&mr->dmabuf);
	kvfree(mr->pages);
	kfree(mr);
}

struct ib_mr *u4r_mr_publish(struct u4r_mr *mr)
{
	mr->ibmr.lkey = u4r_key_publish(&mr->key);
	mr->ibmr.rkey = mr->ibmr.lkey;
	return &mr->ibmr;
}

/* Whether another driver has mapped any of the range, as it has a GPU's write-combined memory. */
static bool is_driver_memory(unsigned long start, unsigned long end)
{
	struct mm_struct *mm = current->mm;
	struct vm_area_struct *vma;

	mmap_read_lock(mm);
	vma = find_vma_intersection(mm, start, end);
	while (vma && !(vma->vm_flags & (VM_IO | VM_MIXEDMAP)))
		vma = vma->vm_end < end ? find_vma_intersection(mm, vma->vm_end, end) : NULL;
	mmap_read_unlock(mm);
	return vma;
}

/* Every page has an address, since a device without DMA cannot exist beside high memory. */
static int pin_pages(struct u4r_mr *mr, u64 start)
{
	struct ib_umem *umem =
		ib_umem_get_va(mr->key.pd->device, start, mr->key.length, mr->key.access);
	struct sg_page_iter iter;
	size_t count = 0;

	/* The second is for a limit of zero. */
	if (umem == ERR_PTR(-ENOMEM) || umem == ERR_PTR(-EPERM))
		u4r_job_count_memlock_refusal();
	if (IS_ERR(umem))
		return PTR_ERR(umem);
	mr->umem = umem;
	mr->pages = kvmalloc_array(ib_umem_num_pages(umem), sizeof(*mr->pages),
				   GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	if (!mr->pages)
		return -ENOMEM;
	for_each_sgtable_page(&umem->sgt_append.sgt, &iter, 0)
		mr->pages[count++] = page_address(sg_page_iter_page(&iter));
	mr->page_shift = PAGE_SHIFT;
	mr->start = ib_umem_offset(umem);
	start = untagged_addr(start);
	mr->weakly_ordered = is_driver_memory(start, start + mr->key.length);
	return 0;
}

/* The region has no key yet. */
static struct u4r_mr *create_pinned(struct ib_pd *pd, u64 start, u64 length, u64 iova, int access,
				    struct ib_udata *udata)
{
	int err = u4r_udata_check(udata) ?: u4r_udata_respond(udata, NULL, 0);
	struct u4r_mr *mr = err ? ERR_PTR(err) : alloc_region(pd, length, iova, access);

	if (IS_ERR(mr))
		return mr;
	err = pin_pages(mr, start);
	if (!err)
		return mr;
	free_region(mr);
	return u4r_error(pd->device, ERR_PTR(err), "new MR: cannot pin %llu bytes: error %d",
			 length, err);
}

struct ib_mr *u4r_mr_register(struct ib_pd *pd, u64 start, u64 length, u64 iova, int access,
			      U4R_REG_MR_UDATA *udata)
{
	struct u4r_mr *mr;

	if (!pd->uobject)
		return u4r_error(pd->device, ERR_PTR(-EOPNOTSUPP),
				 "new MR: the PD is the kernel's");
	mr = create_pinned(pd, start, length, iova, access, udata);
	return IS_ERR(mr) ? ERR_CAST(mr) : u4r_mr_publish(mr);
}

struct ib_mr *u4r_mr_register_dmabuf(struct ib_pd *pd, u64 offset, u64 length, u64 iova, int fd,
				     int access, U4R_REG_DMABUF_ATTRS *attrs)
{
	struct u4r_mr *mr;
	int err;

	/* NCCL probes like this, and on any other answer stops using host buffers. */
	if (fd < 0)
		return ERR_PTR(-EOPNOTSUPP);
	if (offset > U64_MAX - length)
		return u4r_error(pd->device, ERR_PTR(-EINVAL), "new MR: bad offset %llu", offset);
	mr = alloc_region(pd, length, iova, access);
	if (IS_ERR(mr))
		return ERR_CAST(mr);
	err = u4r_dmabuf_hold(&mr->dmabuf, &pd->device->dev, fd, offset + length,
			      ib_access_writable(access));
	if (err) {
		free_region(mr);
		return u4r_error(pd->device, ERR_PTR(err),
				 "new MR: cannot hold the dma-buf: error %d", err);
	}
	mr->start = (uintptr_t)mr->dmabuf.map.vaddr + offset;
	mr->weakly_ordered = true;
	return u4r_mr_publish(mr);
}

/* Always pins again, since the pages may have been pinned only for reading. The key stays. */
struct ib_mr *u4r_mr_reregister(struct ib_mr *ibmr, int flags, u64 start, u64 length, u64 iova,
				int access, struct ib_pd *pd, struct ib_udata *udata)
{
	struct u4r_engine *engine = &to_u4r_device(pd->device)->engine;
	struct u4r_mr *other, *mr = to_u4r_mr(ibmr);

	if (!mr->umem)
		return u4r_error(pd->device, ERR_PTR(-EOPNOTSUPP),
				 "the MR of a dma-buf cannot be registered again");
	if (!(flags & IB_MR_REREG_TRANS)) {
		start = mr->umem->address;
		length = mr->key.length;
		iova = mr->key.iova;
	}
	if (!(flags & IB_MR_REREG_ACCESS))
		access = mr->key.access;
	other = create_pinned(pd, start, length, iova, access, udata);
	if (IS_ERR(other))
		return ERR_CAST(other);

	u4r_engine_lock(engine);
	mr->key.pd = pd;
	mr->key.access = access;
	mr->key.iova = iova;
	mr->key.length = length;
	mr->start = other->start;
	mr->weakly_ordered = other->weakly_ordered;
	swap(mr->pages, other->pages);
	swap(mr->umem, other->umem);
	u4r_engine_unlock(engine);
	free_region(other);
	return NULL;
}

int u4r_mr_deregister(struct ib_mr *ibmr, struct ib_udata *udata)
{
	struct u4r_mr *mr = to_u4r_mr(ibmr);

	u4r_key_withdraw(&mr->key);
	free_region(mr);
	return 0;
}
