// SPDX-License-Identifier: GPL-2.0-only
#include "machine/instrument.h"
#include "parameters.h"
#include "runtime.h"

#define EXACT_SPIN_NS 10e3
#define SKIPPED_SHARE 0.05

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
		effects_note();
		cpu_watch();
		memory_load(lock, sizeof(*lock));
		if (lock->serving != ticket) {
			cpu_await_change(INFINITY, COST_SPIN);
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

#define WRITER BIT(31)

void read_lock(rwlock_t *lock)
{
	preempt_disable();
	memory_atomic(lock);
	BUG_ON(lock->readers++ & WRITER);
}

void read_unlock(rwlock_t *lock)
{
	memory_atomic(lock);
	lock->readers--;
	preempt_enable();
}

void write_lock(rwlock_t *lock)
{
	preempt_disable();
	memory_atomic(lock);
	BUG_ON(lock->readers & WRITER);
	lock->readers |= WRITER;
	while (lock->readers != WRITER) {
		effects_note();
		cpu_watch();
		memory_load(lock, sizeof(*lock));
		if (lock->readers != WRITER) {
			cpu_await_change(INFINITY, COST_SPIN);
			memory_atomic(lock);
		}
	}
}

void write_unlock(rwlock_t *lock)
{
	memory_store(lock, sizeof(*lock));
	lock->readers = 0;
	preempt_enable();
}

/*
 * PAUSE takes about as long as a line needs to come from another CPU. A loop that has long changed
 * nothing is skipped until its memory changes. It may also watch the clock, so it runs now and
 * then, and sees a deadline late by at most a share of the time that it has spun.
 */
void cpu_relax(void)
{
	static double spinning_since[MAX_CPUS];
	double *since;

	cpu_spend(model.cache_transfer, COST_SPIN);
	since = &spinning_since[this_cpu->index];
	if (effects_end() || this_cpu->disturbed)
		*since = now;
	else if (now - *since > EXACT_SPIN_NS)
		cpu_await_change(now + (now - *since) * SKIPPED_SHARE, COST_SPIN);
	if (this_cpu->disturbed)
		spinning_since[this_cpu->index] = now;
	cpu_watch();
	effects_begin();
}
