// SPDX-License-Identifier: GPL-2.0-only
/* Kernel threads, and NAPI as one of them. */
#include <pthread.h>
#include <semaphore.h>

#include "runtime.h"

#define NAPI_BUDGET 64

struct task_struct {
	pthread_t thread;
	int (*function)(void *data);
	void *data;
	int cpu;
	unsigned int seed;
	int state;
	sem_t wakeups;
	bool should_stop;
	atomic_t references;
};

u64 native_seed;

static struct task_struct first_task;
static _Thread_local struct task_struct *self = &first_task;

u32 native_below(u32 limit)
{
	return rand_r(&self->seed) % limit;
}

int smp_processor_id(void)
{
	return self->cpu;
}

static void *run_task(void *task)
{
	self = task;
	self->function(self->data);
	return NULL;
}

struct task_struct *native_task_run(int (*function)(void *data), void *data)
{
	struct task_struct *task = malloc(sizeof(*task));
	static int cpus;

	BUG_ON(!task);
	*task = (struct task_struct){
		.function = function, .data = data, .cpu = native_count(cpus), .references = 1
	};
	task->seed = native_seed << 8 | task->cpu;
	BUG_ON(sem_init(&task->wakeups, 0, 0));
	BUG_ON(pthread_create(&task->thread, NULL, run_task, task));
	return task;
}

void get_task_struct(struct task_struct *task)
{
	atomic_inc(&task->references);
}

void put_task_struct(struct task_struct *task)
{
	if (atomic_dec_and_test(&task->references))
		free(task);
}

void kthread_stop(struct task_struct *task)
{
	WRITE_ONCE(task->should_stop, true);
	wake_up_process(task);
	BUG_ON(pthread_join(task->thread, NULL));
	put_task_struct(task);
}

bool kthread_should_stop(void)
{
	return READ_ONCE(self->should_stop);
}

void set_current_state(int state)
{
	xchg(&self->state, state);
}

void wake_up_process(struct task_struct *task)
{
	if (xchg(&task->state, TASK_RUNNING) != TASK_RUNNING)
		sem_post(&task->wakeups);
}

void schedule(void)
{
	while (smp_load_acquire(&self->state) != TASK_RUNNING)
		sem_wait(&self->wakeups);
}

static int run_napi(void *data)
{
	struct napi_struct *napi = data;

	for (;;) {
		set_current_state(TASK_IDLE);
		if (kthread_should_stop())
			return 0;
		if (!xchg(&napi->is_scheduled, false))
			schedule();
		else if (napi->poll(napi, NAPI_BUDGET) >= NAPI_BUDGET)
			WRITE_ONCE(napi->is_scheduled, true);
	}
}

void netif_napi_add(void *netdev, struct napi_struct *napi,
		    int (*poll)(struct napi_struct *napi, int budget))
{
	napi->poll = poll;
	napi->task = native_task_run(run_napi, napi);
	/* It may still be scheduled after napi_disable(). */
	get_task_struct(napi->task);
}

void napi_schedule(struct napi_struct *napi)
{
	if (!xchg(&napi->is_scheduled, true))
		wake_up_process(napi->task);
}
