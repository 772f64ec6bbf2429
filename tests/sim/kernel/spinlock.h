/* SPDX-License-Identifier: GPL-2.0-only */
/* Waiters get a lock in the order in which they came, as with Linux's queued spinlocks. */
#ifndef SIM_SPINLOCK_H
#define SIM_SPINLOCK_H

#include "irq.h"

/* Two tickets, and one more than the number of the CPU that holds it. */
typedef struct {
	u8 next, serving;
	u16 holder;
} spinlock_t;

void spin_lock(spinlock_t *lock);
bool spin_trylock(spinlock_t *lock);
void spin_unlock(spinlock_t *lock);
bool spin_trylock_bh(spinlock_t *lock);

#define spin_lock_init(lock) (*(lock) = (spinlock_t){})
#define spin_lock_bh(lock) (local_bh_disable(), spin_lock(lock))
#define spin_unlock_bh(lock) (spin_unlock(lock), local_bh_enable())
#define spin_lock_irq(lock) (local_irq_disable(), spin_lock(lock))
#define spin_unlock_irq(lock) (spin_unlock(lock), local_irq_enable())
#define spin_lock_irqsave(lock, flags) (local_irq_save(flags), spin_lock(lock))
#define spin_unlock_irqrestore(lock, flags) (spin_unlock(lock), local_irq_restore(flags))

/* The driver takes one only under another lock, so nobody ever waits for a writer. */
typedef struct {
	u32 readers;
} rwlock_t;

void read_lock(rwlock_t *lock);
void read_unlock(rwlock_t *lock);
void write_lock(rwlock_t *lock);
void write_unlock(rwlock_t *lock);
#define rwlock_init(lock) (*(lock) = (rwlock_t){})

/* It takes no time, as in a kernel without lockdep. */
void lockdep_assert_held(const spinlock_t *lock);
void cpu_relax(void);

#endif
