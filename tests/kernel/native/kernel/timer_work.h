/* SPDX-License-Identifier: GPL-2.0-only */
/* Delayed work for a runtime that has only timers. It follows that runtime's struct hrtimer. */
#ifndef NATIVE_KERNEL_TIMER_WORK_H
#define NATIVE_KERNEL_TIMER_WORK_H

struct work_struct {
	void (*function)(struct work_struct *work);
};

struct delayed_work {
	struct work_struct work;
	struct hrtimer timer;
};

typedef void (*work_func_t)(struct work_struct *work);

static inline enum hrtimer_restart native_work_run(struct hrtimer *timer)
{
	struct work_struct *work = &container_of(timer, struct delayed_work, timer)->work;

	work->function(work);
	return HRTIMER_NORESTART;
}

static inline void INIT_DELAYED_WORK(struct delayed_work *work, work_func_t function)
{
	hrtimer_setup(&work->timer, native_work_run, 0);
	work->work.function = function;
}

static inline void schedule_delayed_work(struct delayed_work *work, unsigned long milliseconds)
{
	if (!hrtimer_is_queued(&work->timer))
		native_timer_start(&work->timer, ktime_get_ns() + milliseconds * NSEC_PER_MSEC);
}

#define cancel_delayed_work_sync(work) hrtimer_cancel(&(work)->timer)

#endif
