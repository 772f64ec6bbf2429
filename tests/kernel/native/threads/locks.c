// SPDX-License-Identifier: GPL-2.0-only
/* Threads also yield after an unlock, at random, so that they interleave on a single CPU too. */
#include <pthread.h>
#include <sched.h>

#include "runtime.h"

_Thread_local unsigned long native_irqs_off;
unsigned int native_shared_reads, native_writer_waits;

/* The next unlock starts the third step of a pass, where the races would be. */
static _Thread_local bool has_just_read_locked;

void cpu_relax(void)
{
	sched_yield();
}

bool spin_trylock(spinlock_t *lock)
{
	int unlocked = 0;

	return !READ_ONCE(*lock) &&
	       __atomic_compare_exchange_n(lock, &unlocked, smp_processor_id() + 1, false,
					   __ATOMIC_ACQUIRE, __ATOMIC_RELAXED);
}

void spin_lock(spinlock_t *lock)
{
	while (!spin_trylock(lock))
		cpu_relax();
}

void spin_unlock(spinlock_t *lock)
{
	lockdep_assert_held(lock);
	smp_store_release(lock, 0);
	if (native_one_in(has_just_read_locked ? 2 : 512))
		sched_yield();
	has_just_read_locked = false;
}

void rwlock_init(rwlock_t *lock)
{
	BUG_ON(pthread_rwlock_init(&lock->lock, NULL));
}

void read_lock(rwlock_t *lock)
{
	BUG_ON(pthread_rwlock_rdlock(&lock->lock));
	if (native_count(lock->readers) > 1)
		native_count(native_shared_reads);
	has_just_read_locked = true;
}

void read_unlock(rwlock_t *lock)
{
	__atomic_sub_fetch(&lock->readers, 1, __ATOMIC_RELAXED);
	BUG_ON(pthread_rwlock_unlock(&lock->lock));
}

void write_lock(rwlock_t *lock)
{
	if (READ_ONCE(lock->readers))
		native_count(native_writer_waits);
	BUG_ON(pthread_rwlock_wrlock(&lock->lock));
}

void write_unlock(rwlock_t *lock)
{
	BUG_ON(pthread_rwlock_unlock(&lock->lock));
}
