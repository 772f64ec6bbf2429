// SPDX-License-Identifier: GPL-2.0-only
/* As in Linux's kernel/time/hrtimer.c, with timer migration on. */
#include "parameters.h"
#include "runtime.h"

/* A CPU's timers by expiry, the soft ones that wait for their softirq, and its clock device. */
static struct base {
	struct cpu *cpu;
	struct list_head queued, expired;
	struct event alarm;
	struct interrupt interrupt;
} bases[MAX_CPUS];

u64 ktime_get_ns(void)
{
	cpu_spend(model.clock_read, COST_KERNEL);
	cpu_synchronize();
	return (u64)now;
}

static struct hrtimer *first_timer(const struct list_head *list)
{
	return list_first_entry_or_null(list, struct hrtimer, node);
}

double hrtimers_next_expiry(const struct cpu *cpu)
{
	const struct hrtimer *first = first_timer(&bases[cpu->index].queued);

	return first ? (double)first->expires : INFINITY;
}

/* Returns true if the device had to be told. */
static bool set_alarm(struct base *base)
{
	double time = later(hrtimers_next_expiry(base->cpu), now);

	if (time == (base->alarm.link ? base->alarm.time : INFINITY))
		return false;
	event_set(&base->alarm, time);
	return true;
}

static void enqueue(struct hrtimer *timer)
{
	struct list_head *queue = &bases[timer->cpu->index].queued, *next = queue->next;

	while (next != queue && container_of(next, struct hrtimer, node)->expires <= timer->expires)
		next = next->next;
	list_add_tail(&timer->node, next);
}

/* An idle CPU hands a timer to a busy one, if that need not be reprogrammed for it. */
static struct cpu *choose_cpu(const struct hrtimer *timer, enum hrtimer_mode mode)
{
	struct cpu *cpus = this_cpu->host->cpus;

	if (timer->is_running)
		return timer->cpu;
	if (mode & HRTIMER_MODE_PINNED || !cpu_is_idle(this_cpu))
		return this_cpu;
	for (struct cpu *cpu = cpus; cpu < cpus + HOST_CPUS; cpu++)
		if (!cpu_is_idle(cpu))
			return (double)timer->expires >=
					       earlier(next_tick(), hrtimers_next_expiry(cpu)) ?
				       cpu :
				       this_cpu;
	return this_cpu;
}

void hrtimer_start(struct hrtimer *timer, ktime_t time, enum hrtimer_mode mode)
{
	bool flags = irq_save();

	cpu_spend(model.timer_queue, COST_KERNEL);
	memory_atomic(timer);
	/* The old CPU's alarm stays, as no CPU can reach the clock device of another. */
	list_del_init(&timer->node);
	timer->expires = time + (mode & HRTIMER_MODE_REL ? (u64)now : 0);
	timer->cpu = choose_cpu(timer, mode);
	enqueue(timer);
	if (set_alarm(&bases[timer->cpu->index]) && timer->cpu == this_cpu)
		cpu_spend(model.apic_write, COST_KERNEL);
	local_irq_restore(flags);
}

int hrtimer_try_to_cancel(struct hrtimer *timer)
{
	memory_atomic(timer);
	if (timer->is_running)
		return -1;
	if (!hrtimer_is_queued(timer))
		return 0;
	list_del_init(&timer->node);
	if (timer->cpu == this_cpu && set_alarm(&bases[this_cpu->index]))
		cpu_spend(model.apic_write, COST_KERNEL);
	return 1;
}

int hrtimer_cancel(struct hrtimer *timer)
{
	int result;

	while ((result = hrtimer_try_to_cancel(timer)) < 0)
		cpu_relax();
	return result;
}

void hrtimer_prepare(struct hrtimer *timer, enum hrtimer_restart (*function)(struct hrtimer *),
		     enum hrtimer_mode mode)
{
	*timer = (struct hrtimer){ .function = function, .is_soft = mode & HRTIMER_MODE_SOFT };
	INIT_LIST_HEAD(&timer->node);
}

static void run_timer(struct hrtimer *timer)
{
	list_del_init(&timer->node);
	memory_store(timer, sizeof(*timer));
	timer->is_running = true;
	if (timer->function(timer) == HRTIMER_RESTART && !hrtimer_is_queued(timer))
		hrtimer_start(timer, timer->expires, HRTIMER_MODE_ABS);
	timer->is_running = false;
}

void hrtimers_run_soft(void)
{
	struct hrtimer *timer;

	while ((timer = first_timer(&bases[this_cpu->index].expired)))
		run_timer(timer);
}

static void handle_alarm(struct interrupt *interrupt)
{
	struct base *base = container_of(interrupt, struct base, interrupt);
	struct hrtimer *timer;

	while ((timer = first_timer(&base->queued)) && (double)timer->expires <= now) {
		if (timer->is_soft) {
			list_move_tail(&timer->node, &base->expired);
			raise_softirq(HRTIMER_SOFTIRQ);
		} else {
			run_timer(timer);
		}
	}
	/* Linux programs the device after every alarm, if only for the tick. */
	set_alarm(base);
	cpu_spend(model.apic_write, COST_KERNEL);
}

static void ring_alarm(struct event *event)
{
	struct base *base = container_of(event, struct base, alarm);

	interrupt_raise(&base->interrupt, base->cpu);
}

void hrtimers_init(struct cpu *cpu)
{
	struct base *base = &bases[cpu->index];

	base->cpu = cpu;
	base->alarm.fire = ring_alarm;
	base->interrupt.handler = handle_alarm;
	INIT_LIST_HEAD(&base->queued);
	INIT_LIST_HEAD(&base->expired);
}
