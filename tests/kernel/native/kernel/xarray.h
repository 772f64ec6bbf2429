/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef NATIVE_KERNEL_XARRAY_H
#define NATIVE_KERNEL_XARRAY_H

#include <runtime.h>

/* Only for small numbers, which it hands out in turn. */
struct xarray {
	void *entries[64];
	spinlock_t lock;
};

int native_xa_alloc(struct xarray *array, u32 *index, void *entry);
#define xa_init_flags(array, flags)
#define xa_load(array, index) \
	((index) < ARRAY_SIZE((array)->entries) ? smp_load_acquire(&(array)->entries[index]) : NULL)
#define xa_insert(array, index, entry, flags) \
	(cmpxchg(&(array)->entries[index], NULL, entry) ? -EBUSY : 0)
#define xa_alloc_cyclic(array, index, entry, ...) native_xa_alloc(array, index, entry)
#define __xa_alloc xa_alloc_cyclic
#define xa_erase(array, index) WRITE_ONCE((array)->entries[index], NULL)
#define __xa_erase xa_erase
#define xa_lock_irqsave(array, flags) spin_lock_irqsave(&(array)->lock, flags)
#define xa_unlock_irqrestore(array, flags) spin_unlock_irqrestore(&(array)->lock, flags)
#define xa_for_each(array, index, entry)                                     \
	for ((index) = 0; (index) < ARRAY_SIZE((array)->entries); (index)++) \
		if (((entry) = xa_load(array, index)))

#endif
