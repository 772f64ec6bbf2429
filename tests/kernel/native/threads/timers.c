// SPDX-License-Identifier: GPL-2.0-only
/*
 * The clock moves as it is read, and as its task wakes. By a real one, the driver under a sanitizer
 * would be too slow to see a backlog, and on a loaded machine it would run into its timeouts.
 */
#include <unistd.h>

#include "runtime.h"

#define READING_NS 200
#define TICK_NS 20000
#define NAP_US 50

static u64 clock_ns = NSEC_PER_SEC;

static spinlock_t timers_lock;
static struct list_head timers = { &timers, &timers };
static const struct hrtimer *running;

u64 ktime_get_ns(void)
{
	return __atomic_add_fetch(&clock_ns, READING_NS, __ATOMIC_RELAXED);
}

void native_nap(void)
{
	usleep(NAP_US);
}

void fsleep(unsigned long microseconds)
{
	const u64 end = ktime_get_ns() + microseconds * NSEC_PER_USEC;

	while (ktime_get_ns() < end)
		native_nap();
}

static void dequeue(struct hrtimer *timer)
{
	if (timer->is_queued)
		list_del(&timer->node);
	WRITE_ONCE(timer->is_queued, false);
}

void native_timer_start(struct hrtimer *timer, ktime_t expires)
{
	spin_lock(&timers_lock);
	if (!timer->is_queued)
		list_add_tail(&timer->node, &timers);
	WRITE_ONCE(timer->is_queued, true);
	WRITE_ONCE(timer->expires, expires);
	spin_unlock(&timers_lock);
}

void hrtimer_cancel(struct hrtimer *timer)
{
	spin_lock(&timers_lock);
	while (running == timer) {
		spin_unlock(&timers_lock);
		cpu_relax();
		spin_lock(&timers_lock);
	}
	dequeue(timer);
	spin_unlock(&timers_lock);
}

static struct hrtimer *find_due(u64 now)
{
	struct hrtimer *timer, *next;

	list_for_each_entry_safe(timer, next, &timers, node)
		if (timer->expires <= now)
			return timer;
	return NULL;
}

int native_keep_time(void *unused)
{
	while (!kthread_should_stop()) {
		const u64 now = __atomic_add_fetch(&clock_ns, TICK_NS, __ATOMIC_RELAXED);
		struct hrtimer *timer;

		spin_lock(&timers_lock);
		while ((running = timer = find_due(now), timer)) {
			dequeue(timer);
			spin_unlock(&timers_lock);
			timer->function(timer);
			spin_lock(&timers_lock);
		}
		spin_unlock(&timers_lock);
		native_nap();
	}
	return 0;
}

static enum hrtimer_restart run_irq_work(struct hrtimer *timer)
{
	struct irq_work *work = container_of(timer, struct irq_work, timer);

	work->function(work);
	return HRTIMER_NORESTART;
}

void init_irq_work(struct irq_work *work, void (*function)(struct irq_work *work))
{
	hrtimer_setup(&work->timer, run_irq_work, 0);
	work->function = function;
}

void irq_work_sync(struct irq_work *work)
{
	while (hrtimer_is_queued(&work->timer))
		native_nap();
	hrtimer_cancel(&work->timer);
}
