/* SPDX-License-Identifier: GPL-2.0-only */
/* Threads of programs and of the kernel, and how they sleep. */
#ifndef SIM_TASK_H
#define SIM_TASK_H

#include "irq.h"

enum task_state {
	TASK_RUNNING,
	TASK_INTERRUPTIBLE,
	TASK_UNINTERRUPTIBLE,
	TASK_IDLE,
};

/**
 * struct task_struct - a thread
 * @coroutine: Its stack.
 * @function: What it runs, with @data.
 * @data: For @function.
 * @mm: NULL for a kernel thread.
 * @cpu: Where it runs, or last ran.
 * @node: In the run queue of @cpu, while it waits there.
 * @state: Whether its next schedule() sleeps.
 * @is_active: It runs, or is in a run queue.
 * @pinned: It stays on @cpu.
 */
struct task_struct {
	struct coroutine coroutine;
	int (*function)(void *data);
	void *data;
	struct mm_struct *mm;
	struct cpu *cpu;
	struct list_head node;
	enum task_state state;
	bool is_active, pinned;
};

/* Starts the kernel on a new host. */
struct host *kernel_boot(void);
/* It sleeps until wake_up_process(), which may also be called from outside of any CPU. */
struct task_struct *task_create(struct cpu *cpu, int (*function)(void *data), void *data);
struct task_struct *task_current(void);
/* Switches tasks if that is due. With interrupts off. */
void task_preempt(void);
bool cpu_is_idle(const struct cpu *cpu);
double next_tick(void);

#define current task_current()
#define set_current_state(value) (current->state = (value), smp_mb())
#define __set_current_state(value) (current->state = (value))
bool wake_up_process(struct task_struct *task);
void schedule(void);
bool need_resched(void);
bool single_task_running(void);
void cond_resched(void);
void fsleep(unsigned long microseconds);

#define kthread_create(function, data, ...) task_create(this_cpu, function, data)
#define kthread_bind(task, number) \
	((task)->cpu = &this_cpu->host->cpus[number], (task)->pinned = true)
struct task_struct *task_run(int (*function)(void *data), void *data);
#define kthread_run(function, data, ...) task_run(function, data)
#define kthread_should_stop() false
#define kthread_stop(task) native_bug("unloading is not simulated")
#define get_task_struct(task) (void)(task)
#define put_task_struct(task) (void)(task)

#endif
