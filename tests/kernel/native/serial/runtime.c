// SPDX-License-Identifier: GPL-2.0-only
#include "runtime.h"

#define NAPI_BUDGET 64

bool native_atomic_fails;
u64 native_now;
void (*native_on_wmb)(void);
void (*native_on_read_lock)(void), (*native_on_writer_waiting)(void);

/* In the order in which they fall due. */
static struct list_head timers = { &timers, &timers };

void read_lock(rwlock_t *lock)
{
	BUG_ON(atomic_inc(lock) <= 0);
	if (native_on_read_lock)
		native_on_read_lock();
}

void write_lock(rwlock_t *lock)
{
	if (*lock && native_on_writer_waiting)
		native_on_writer_waiting();
	BUG_ON(xchg(lock, -1));
}

static struct hrtimer *timer_of(struct list_head *node)
{
	return container_of(node, struct hrtimer, queued);
}

void native_timer_start(struct hrtimer *timer, ktime_t expires)
{
	struct list_head *later;

	hrtimer_cancel(timer);
	timer->expires = expires;
	for (later = timers.next; later != &timers && timer_of(later)->expires <= expires;)
		later = later->next;
	list_add_tail(&timer->queued, later);
}

void native_wait(u64 ns, unsigned int limit)
{
	const u64 end = native_now + ns;

	while (limit-- && !list_empty(&timers) && timer_of(timers.next)->expires <= end) {
		struct hrtimer *timer = timer_of(timers.next);

		native_now = max(native_now, timer->expires);
		hrtimer_cancel(timer);
		timer->function(timer);
	}
	native_now = end;
}

enum hrtimer_restart native_napi_run(struct hrtimer *timer)
{
	struct napi_struct *napi = container_of(timer, struct napi_struct, timer);

	if (napi->poll(napi, NAPI_BUDGET) >= NAPI_BUDGET)
		napi_schedule(napi);
	return HRTIMER_NORESTART;
}
