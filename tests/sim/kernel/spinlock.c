// SPDX-License-Identifier: GPL-2.0-only
#include "parameters.h"
#include "runtime.h"

static bool is_ours(const spinlock_t *lock)
{
	return lock->holder == this_cpu->number + 1;
}

void lockdep_assert_held(const spinlock_t *lock)
{
	BUG_ON(!is_ours(lock));
}

void spin_lock(spinlock_t *lock)
{
	u8 ticket;

	preempt_disable();
	BUG_ON(is_ours(lock));
	memory_atomic(lock);
	ticket = lock->next++;
	while (lock->serving != ticket) {
		cpu_watch();
		memory_load(lock, sizeof(*lock));
		if (lock->serving != ticket) {
			cpu_await_change(COST_LOCK);
			memory_load(lock, sizeof(*lock));
		}
	}
	lock->holder = this_cpu->number + 1;
}

bool spin_trylock(spinlock_t *lock)
{
	preempt_disable();
	memory_load(lock, sizeof(*lock));
	if (lock->serving == lock->next)
		memory_atomic(lock);
	if (lock->serving != lock->next) {
		preempt_enable();
		return false;
	}
	lock->next++;
	lock->holder = this_cpu->number + 1;
	return true;
}

bool spin_trylock_bh(spinlock_t *lock)
{
	local_bh_disable();
	if (spin_trylock(lock))
		return true;
	local_bh_enable();
	return false;
}

void spin_unlock(spinlock_t *lock)
{
	lockdep_assert_held(lock);
	memory_store(lock, sizeof(*lock));
	lock->holder = 0;
	lock->serving++;
	preempt_enable();
}

/* PAUSE takes about as long as a line needs to come from another CPU. */
void cpu_relax(void)
{
	cpu_spend(model.cache_transfer, COST_LOCK);
}
