// SPDX-License-Identifier: GPL-2.0-only
#include "runtime.h"

static struct workqueue_struct bound, unbound = { .is_unbound = true };
struct workqueue_struct *const system_wq = &bound, *const system_unbound_wq = &unbound;

static int run_worker(void *data)
{
	struct work_struct *work = data;

	for (;;) {
		set_current_state(TASK_IDLE);
		if (!work->pending)
			schedule();
		__set_current_state(TASK_RUNNING);
		memory_atomic(&work->pending);
		work->pending = false;
		work->function(work);
	}
	return 0;
}

bool queue_work_on(int cpu, struct workqueue_struct *queue, struct work_struct *work)
{
	memory_atomic(&work->pending);
	if (work->pending)
		return false;
	work->pending = true;
	if (!work->worker)
		work->worker = task_create(this_cpu, run_worker, work);
	if (!queue->is_unbound && !work->worker->is_active)
		kthread_bind(work->worker, cpu == WORK_CPU_UNBOUND ? smp_processor_id() : cpu);
	wake_up_process(work->worker);
	return true;
}

static enum hrtimer_restart end_delay(struct hrtimer *timer)
{
	struct delayed_work *work = container_of(timer, struct delayed_work, timer);

	queue_work(work->queue, &work->work);
	return HRTIMER_NORESTART;
}

void INIT_DELAYED_WORK(struct delayed_work *work, work_func_t function)
{
	INIT_WORK(&work->work, function);
	hrtimer_prepare(&work->timer, end_delay, HRTIMER_MODE_REL_SOFT);
}

bool queue_delayed_work(struct workqueue_struct *queue, struct delayed_work *work,
			unsigned long delay)
{
	if (hrtimer_is_queued(&work->timer) || work->work.pending)
		return false;
	work->queue = queue;
	hrtimer_start(&work->timer, delay * (NSEC_PER_SEC / HZ), HRTIMER_MODE_REL_SOFT);
	return true;
}
