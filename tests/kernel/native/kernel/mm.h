/* SPDX-License-Identifier: GPL-2.0-only */
/* The calling process, its mappings, and shmem files. A page is its own address. */
#ifndef NATIVE_KERNEL_MM_H
#define NATIVE_KERNEL_MM_H

#include <runtime.h>

/* clang-format off */
struct page;
struct file { u8 *f_mapping; };
struct vm_area_struct { unsigned long vm_start, vm_end, vm_pgoff, vm_flags;
			struct file *vm_file; };
struct mm_struct { atomic64_t pinned_vm; };
/* clang-format on */

/* There is one process, on which no limit holds. */
extern struct mm_struct native_mm;
#define rlimit(resource) U64_MAX
#define capable(capability) false
#define mmgrab(mm) (void)(mm)
#define mmdrop(mm) (void)(mm)
#define atomic64_add_return(step, atomic) __atomic_add_fetch(atomic, step, __ATOMIC_RELAXED)
#define atomic64_sub(step, atomic) atomic64_add_return(-(u64)(step), atomic)
#define struct_size(pointer, member, count) \
	(sizeof(*(pointer)) + sizeof(*(pointer)->member) * (count))

/* The one range that a driver has mapped. */
extern struct vm_area_struct native_driver_area;
#define VM_IO 1
#define VM_MIXEDMAP 2
#define untagged_addr(address) (address)
#define mmap_read_lock(mm) (void)(mm)
#define mmap_read_unlock(mm) (void)(mm)

static inline struct vm_area_struct *find_vma_intersection(struct mm_struct *mm,
							   unsigned long start, unsigned long end)
{
	struct vm_area_struct *area = &native_driver_area;

	return start < area->vm_end && end > area->vm_start ? area : NULL;
}

static inline struct file *shmem_file_setup(const char *name, size_t size, unsigned long flags)
{
	struct file *file = malloc(sizeof(*file));

	BUG_ON(!file);
	file->f_mapping = kzalloc(size, GFP_KERNEL);
	BUG_ON(!file->f_mapping);
	return file;
}

static inline void fput(struct file *file)
{
	kfree(file->f_mapping);
	free(file);
}

#define shmem_read_mapping_page(mapping, index) ((void *)((mapping) + (index) * PAGE_SIZE))
#define shmem_truncate_range(...)
#define compound_head(page) (page)
#define page_size(page) ((void)(page), PAGE_SIZE)
#define mapping_set_gfp_mask(mapping, mask)
#define set_page_dirty_lock(page)
#define put_page(page)
#define vmap(pages, ...) ((pages)[0])
#define vunmap(memory)
#define call_mmap(file, area) 0
#define vma_set_file(area, file) ((area)->vm_file = (file))

#endif
