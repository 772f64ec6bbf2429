// SPDX-License-Identifier: GPL-2.0-only
/* As in Linux's kernel/softirq.c since 6.5. The kernel is preemptible. */
#include "machine/instrument.h"
#include "parameters.h"
#include "runtime.h"

#define MAX_SOFTIRQ_RESTART 10
#define MAX_SOFTIRQ_TIME 2e6

/* No task switch happens while a count is raised, so they can belong to the CPU. */
static struct context {
	unsigned int hardirq_count, bh_count, preempt_count;
	unsigned int pending_softirqs;
	struct task_struct *ksoftirqd;
} contexts[MAX_CPUS];

static struct context *context(void)
{
	return &contexts[this_cpu->index];
}

static bool in_interrupt(void)
{
	return context()->hardirq_count || context()->bh_count;
}

bool irqs_disabled(void)
{
	return this_cpu->irqs_off;
}

bool preemptible(void)
{
	return !in_interrupt() && !context()->preempt_count && !irqs_disabled();
}

bool irq_save(void)
{
	bool was_off = this_cpu->irqs_off;

	this_cpu->irqs_off = true;
	return was_off;
}

void local_irq_restore(unsigned long flags)
{
	if (flags)
		return;
	cpu_enable_irqs();
	if (preemptible())
		cond_resched();
}

void preempt_disable(void)
{
	context()->preempt_count++;
}

void preempt_enable(void)
{
	BUG_ON(!context()->preempt_count--);
	if (preemptible())
		cond_resched();
}

/* With interrupts off, though they are on meanwhile. */
static void run_softirqs(void)
{
	struct context *own = context();
	double end = now + MAX_SOFTIRQ_TIME;
	int rounds = MAX_SOFTIRQ_RESTART;

	own->bh_count++;
	do {
		unsigned int pending = own->pending_softirqs;

		own->pending_softirqs = 0;
		cpu_enable_irqs();
		cpu_spend(model.softirq_entry, COST_KERNEL);
		if (pending & BIT(NET_RX_SOFTIRQ))
			napi_run();
		if (pending & BIT(HRTIMER_SOFTIRQ))
			hrtimers_run_soft();
		local_irq_disable();
	} while (own->pending_softirqs && now < end && !need_resched() && --rounds);
	own->bh_count--;
	if (own->pending_softirqs)
		wake_up_process(own->ksoftirqd);
}

void raise_softirq(enum softirq softirq)
{
	context()->pending_softirqs |= BIT(softirq);
	if (!in_interrupt())
		wake_up_process(context()->ksoftirqd);
}

void local_bh_disable(void)
{
	context()->bh_count++;
}

void local_bh_enable(void)
{
	BUG_ON(irqs_disabled() || !context()->bh_count--);
	local_irq_disable();
	if (!in_interrupt() && context()->pending_softirqs)
		run_softirqs();
	local_irq_enable();
}

void kernel_interrupt(struct interrupt *interrupt)
{
	effects_note();
	context()->hardirq_count++;
	cpu_spend(model.interrupt_entry, COST_KERNEL);
	interrupt->handler(interrupt);
	context()->hardirq_count--;
	if (!in_interrupt() && context()->pending_softirqs)
		run_softirqs();
	if (!in_interrupt() && !context()->preempt_count)
		task_preempt();
}

static int run_ksoftirqd(void *unused)
{
	for (;;) {
		local_irq_disable();
		if (context()->pending_softirqs) {
			run_softirqs();
			local_irq_enable();
		} else {
			set_current_state(TASK_INTERRUPTIBLE);
			local_irq_enable();
			schedule();
		}
	}
	return 0;
}

void softirqs_init(struct cpu *cpu)
{
	contexts[cpu->index].ksoftirqd = task_create(cpu, run_ksoftirqd, NULL);
	contexts[cpu->index].ksoftirqd->pinned = true;
}

static void run_irq_work(struct interrupt *interrupt)
{
	struct irq_work *work = container_of(interrupt, struct irq_work, ipi.interrupt);

	work->function(work);
}

void init_irq_work(struct irq_work *work, void (*function)(struct irq_work *work))
{
	*work = (struct irq_work){ .ipi.interrupt.handler = run_irq_work, .function = function };
}

bool irq_work_queue_on(struct irq_work *work, int cpu)
{
	memory_atomic(work);
	if (work->ipi.arrival.link || work->ipi.interrupt.pending)
		return false;
	work->ipi.cpu = &this_cpu->host->cpus[cpu];
	interrupt_send(&work->ipi);
	cpu_spend(model.apic_write, COST_KERNEL);
	return true;
}
