/* SPDX-License-Identifier: GPL-2.0-only */
/* Each work item has its own worker, so it neither runs twice at once nor waits for another. */
#ifndef SIM_WORKQUEUE_H
#define SIM_WORKQUEUE_H

#include "hrtimer.h"
#include "task.h"

#define WORK_CPU_UNBOUND (-1)

struct workqueue_struct {
	bool is_unbound;
};

extern struct workqueue_struct *const system_wq, *const system_unbound_wq;

struct work_struct {
	void (*function)(struct work_struct *work);
	struct task_struct *worker;
	bool pending;
};

struct delayed_work {
	struct work_struct work;
	struct hrtimer timer;
	struct workqueue_struct *queue;
};

typedef void (*work_func_t)(struct work_struct *work);

#define INIT_WORK(work, handler) (*(work) = (struct work_struct){ .function = (handler) })
bool queue_work_on(int cpu, struct workqueue_struct *queue, struct work_struct *work);
#define queue_work(queue, work) queue_work_on(WORK_CPU_UNBOUND, queue, work)
#define schedule_work(work) queue_work(system_wq, work)

void INIT_DELAYED_WORK(struct delayed_work *work, work_func_t function);
bool queue_delayed_work(struct workqueue_struct *queue, struct delayed_work *work,
			unsigned long delay);
#define schedule_delayed_work(work, delay) queue_delayed_work(system_wq, work, delay)

#endif
