/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef SIM_HRTIMER_H
#define SIM_HRTIMER_H

#include "irq.h"

enum hrtimer_restart {
	HRTIMER_NORESTART,
	HRTIMER_RESTART,
};

enum hrtimer_mode {
	HRTIMER_MODE_ABS = 0,
	HRTIMER_MODE_REL = 1,
	HRTIMER_MODE_PINNED = 2,
	HRTIMER_MODE_SOFT = 4,
	HRTIMER_MODE_ABS_PINNED = HRTIMER_MODE_PINNED,
	HRTIMER_MODE_REL_PINNED = HRTIMER_MODE_REL | HRTIMER_MODE_PINNED,
	HRTIMER_MODE_ABS_SOFT = HRTIMER_MODE_SOFT,
	HRTIMER_MODE_REL_SOFT = HRTIMER_MODE_REL | HRTIMER_MODE_SOFT,
};

/* @cpu is the one that it is queued or running on. */
struct hrtimer {
	struct list_head node;
	ktime_t expires;
	enum hrtimer_restart (*function)(struct hrtimer *timer);
	struct cpu *cpu;
	bool is_soft, is_running;
};

u64 ktime_get_ns(void);

#define HAVE_HRTIMER_SETUP
#define hrtimer_setup(timer, function, clock, mode) hrtimer_prepare(timer, function, mode)
void hrtimer_prepare(struct hrtimer *timer, enum hrtimer_restart (*function)(struct hrtimer *),
		     enum hrtimer_mode mode);
void hrtimer_start(struct hrtimer *timer, ktime_t time, enum hrtimer_mode mode);
int hrtimer_try_to_cancel(struct hrtimer *timer);
int hrtimer_cancel(struct hrtimer *timer);
#define hrtimer_is_queued(timer) (!list_empty(&(timer)->node))
#define hrtimer_get_expires(timer) ((timer)->expires)
#define hrtimer_forward_now(timer, interval) ((timer)->expires = ktime_get_ns() + (interval))

void hrtimers_init(struct cpu *cpu);
void hrtimers_run_soft(void);
double hrtimers_next_expiry(const struct cpu *cpu);

#endif
