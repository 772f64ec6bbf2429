// SPDX-License-Identifier: GPL-2.0-only
/*
 * The scheduler. A task wakes on its last CPU if that is idle, or else on any idle one. If it has
 * to share, a kernel thread goes before a program at once. At each tick, the tasks of one CPU take
 * turns, and one that may moves to an idle CPU.
 */
#include "machine/instrument.h"
#include "parameters.h"
#include "runtime.h"

static struct run_queue {
	struct task_struct *running, *idle;
	struct list_head waiting;
	bool need_resched;
	struct remote_interrupt ipi;
	struct event tick;
} run_queues[MAX_CPUS];

static struct run_queue *queue_of(const struct cpu *cpu)
{
	return &run_queues[cpu->index];
}

struct task_struct *task_current(void)
{
	return queue_of(this_cpu)->running;
}

bool need_resched(void)
{
	return queue_of(this_cpu)->need_resched;
}

bool single_task_running(void)
{
	return list_empty(&queue_of(this_cpu)->waiting);
}

bool cpu_is_idle(const struct cpu *cpu)
{
	const struct run_queue *queue = queue_of(cpu);

	return queue->running == queue->idle && list_empty(&queue->waiting);
}

double next_tick(void)
{
	return (floor(now / model.tick + 1e-9) + 1) * model.tick;
}

static struct cpu *choose_cpu(const struct task_struct *task)
{
	for (unsigned int i = 0; i < HOST_CPUS && !task->pinned; i++) {
		struct cpu *cpu = &task->cpu->host->cpus[(task->cpu->number + i) % HOST_CPUS];

		if (cpu_is_idle(cpu))
			return cpu;
	}
	return task->cpu;
}

static void resched(struct run_queue *queue)
{
	queue->need_resched = true;
	if (queue->ipi.cpu != this_cpu)
		interrupt_send(&queue->ipi);
}

static void enqueue(struct task_struct *task)
{
	struct run_queue *queue = queue_of(task->cpu);

	list_add_tail(&task->node, &queue->waiting);
	if (!queue->tick.link)
		event_set(&queue->tick, next_tick());
}

static void activate(struct task_struct *task)
{
	struct run_queue *queue;

	task->cpu = choose_cpu(task);
	task->is_active = true;
	enqueue(task);
	queue = queue_of(task->cpu);
	if (queue->running == queue->idle || (queue->running->mm && !task->mm))
		resched(queue);
}

static void tick(struct event *event)
{
	struct run_queue *queue = container_of(event, struct run_queue, tick);
	struct task_struct *task, *next;

	list_for_each_entry_safe(task, next, &queue->waiting, node) {
		if (queue->running != queue->idle && choose_cpu(task) != task->cpu) {
			list_del(&task->node);
			activate(task);
		}
	}
	if (list_empty(&queue->waiting))
		return;
	resched(queue);
	event_set(&queue->tick, next_tick());
}

bool wake_up_process(struct task_struct *task)
{
	bool flags;

	if (this_cpu)
		memory_barrier();
	if (task->state == TASK_RUNNING)
		return false;
	task->state = TASK_RUNNING;
	if (task->is_active)
		return true;
	if (!this_cpu) {
		activate(task);
		return true;
	}
	flags = irq_save();
	cpu_spend(model.task_wakeup, COST_KERNEL);
	activate(task);
	if (task->cpu != this_cpu)
		cpu_spend(model.apic_write, COST_KERNEL);
	local_irq_restore(flags);
	return true;
}

/* The next task pays, since the last one may be woken elsewhere as soon as time passes. */
static void finish_switch(void)
{
	effects_note();
	cpu_disturb(this_cpu);
	cpu_spend(model.task_switch, COST_KERNEL);
}

static void switch_tasks(bool may_sleep)
{
	struct run_queue *queue = queue_of(this_cpu);
	struct task_struct *last = queue->running, *next;

	if (may_sleep && last->state != TASK_RUNNING)
		last->is_active = false;
	else if (last != queue->idle)
		enqueue(last);
	next = list_first_entry_or_null(&queue->waiting, struct task_struct, node) ?: queue->idle;
	list_del_init(&next->node);
	queue->need_resched = false;
	queue->running = next;
	if (next == last)
		return;
	cpu_switch(&next->coroutine);
	finish_switch();
}

void task_preempt(void)
{
	while (need_resched())
		switch_tasks(false);
}

void cond_resched(void)
{
	BUG_ON(!preemptible());
	local_irq_disable();
	task_preempt();
	cpu_enable_irqs();
}

void schedule(void)
{
	BUG_ON(!preemptible());
	local_irq_disable();
	switch_tasks(true);
	local_irq_enable();
}

static void run_task(void)
{
	finish_switch();
	local_irq_enable();
	current->function(current->data);
	for (;;) {
		set_current_state(TASK_IDLE);
		schedule();
	}
}

struct task_struct *task_create(struct cpu *cpu, int (*function)(void *data), void *data)
{
	struct task_struct *task = calloc(1, sizeof(*task));

	BUG_ON(!task);
	task->coroutine.entry = run_task;
	task->function = function;
	task->data = data;
	task->cpu = cpu;
	task->state = TASK_UNINTERRUPTIBLE;
	INIT_LIST_HEAD(&task->node);
	return task;
}

struct task_struct *task_run(int (*function)(void *data), void *data)
{
	struct task_struct *task = task_create(this_cpu, function, data);

	wake_up_process(task);
	return task;
}

struct sleeper {
	struct hrtimer timer;
	struct task_struct *task;
};

static enum hrtimer_restart wake_sleeper(struct hrtimer *timer)
{
	wake_up_process(container_of(timer, struct sleeper, timer)->task);
	return HRTIMER_NORESTART;
}

void fsleep(unsigned long microseconds)
{
	struct sleeper sleeper = { .task = current };

	hrtimer_prepare(&sleeper.timer, wake_sleeper, HRTIMER_MODE_REL);
	hrtimer_start(&sleeper.timer, microseconds * NSEC_PER_USEC, HRTIMER_MODE_REL);
	for (;;) {
		set_current_state(TASK_UNINTERRUPTIBLE);
		if (!hrtimer_is_queued(&sleeper.timer))
			break;
		schedule();
	}
	__set_current_state(TASK_RUNNING);
	hrtimer_cancel(&sleeper.timer);
}

static int run_idle(void *unused)
{
	for (;;)
		idle_once();
	return 0;
}

/* The end of any interrupt looks at need_resched. */
static void handle_ipi(struct interrupt *interrupt)
{
}

struct host *kernel_boot(void)
{
	struct host *host = host_create();

	for (struct cpu *cpu = host->cpus; cpu < host->cpus + HOST_CPUS; cpu++) {
		struct run_queue *queue = queue_of(cpu);

		queue->idle = queue->running = task_create(cpu, run_idle, NULL);
		queue->idle->state = TASK_RUNNING;
		INIT_LIST_HEAD(&queue->waiting);
		queue->ipi.cpu = cpu;
		queue->ipi.interrupt.handler = handle_ipi;
		queue->tick.fire = tick;
		hrtimers_init(cpu);
		softirqs_init(cpu);
		cpu->running = &queue->idle->coroutine;
		cpu->irqs_off = true;
		event_set(&cpu->resume, now);
	}
	return host;
}
