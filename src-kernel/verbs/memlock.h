/* SPDX-License-Identifier: GPL-2.0-only */
/* Counts memory that the driver keeps for a program against RLIMIT_MEMLOCK, as ib_umem does. */
#ifndef U4R_MEMLOCK_H
#define U4R_MEMLOCK_H

#include <linux/capability.h>
#include <linux/mm.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>

#include "job.h"

/**
 * struct u4r_memlock - pages that are charged to a process
 * @mm: Its address space. Whoever frees the memory may be another process, or none.
 * @pages: Our share of its pinned_vm.
 */
struct u4r_memlock {
	struct mm_struct *mm;
	unsigned long pages;
};

/* Opens an account for the calling process. */
static inline void u4r_memlock_init(struct u4r_memlock *memlock)
{
	*memlock = (struct u4r_memlock){ .mm = current->mm };
	mmgrab(memlock->mm);
}

static inline int u4r_memlock_charge(struct u4r_memlock *memlock, size_t size)
{
	unsigned long pages = PAGE_ALIGN(size) >> PAGE_SHIFT;
	u64 pinned = atomic64_add_return(pages, &memlock->mm->pinned_vm);

	if (pinned > rlimit(RLIMIT_MEMLOCK) >> PAGE_SHIFT && !capable(CAP_IPC_LOCK)) {
		atomic64_sub(pages, &memlock->mm->pinned_vm);
		u4r_job_count_memlock_refusal();
		return -ENOMEM;
	}
	memlock->pages += pages;
	return 0;
}

/* Gives back all that was charged, and closes the account. */
static inline void u4r_memlock_release(struct u4r_memlock *memlock)
{
	atomic64_sub(memlock->pages, &memlock->mm->pinned_vm);
	mmdrop(memlock->mm);
}

#endif
