/* SPDX-License-Identifier: GPL-2.0-only */
/* The contexts above a task: interrupts, softirqs with NAPI, and irq_work. */
#ifndef SIM_IRQ_H
#define SIM_IRQ_H

#include <kernel/basics.h>

#include "machine/cpu.h"

#define smp_processor_id() ((int)this_cpu->number)
#define raw_smp_processor_id smp_processor_id
#define num_online_cpus() HOST_CPUS

bool irqs_disabled(void);
bool irq_save(void);
void local_irq_restore(unsigned long flags);
#define local_irq_save(flags) ((flags) = irq_save())
#define local_irq_disable() ((void)irq_save())
#define local_irq_enable() local_irq_restore(false)

void local_bh_disable(void);
void local_bh_enable(void);
void preempt_disable(void);
void preempt_enable(void);
bool preemptible(void);
#define rcu_read_lock preempt_disable
#define rcu_read_unlock preempt_enable

enum softirq {
	NET_RX_SOFTIRQ,
	HRTIMER_SOFTIRQ,
};

void softirqs_init(struct cpu *cpu);
/* With interrupts off. */
void raise_softirq(enum softirq softirq);

struct napi_struct {
	struct list_head node;
	bool enabled, scheduled, missed;
	int (*poll)(struct napi_struct *napi, int budget);
};

#define netif_napi_add(netdev, napi, handler) ((napi)->poll = (handler))
#define netif_napi_del(napi)
#define napi_enable(napi) ((napi)->enabled = true)
#define napi_disable(napi) ((napi)->enabled = false)
void napi_schedule(struct napi_struct *napi);
bool napi_complete_done(struct napi_struct *napi, int done);
void napi_run(void);

struct irq_work {
	struct remote_interrupt ipi;
	void (*function)(struct irq_work *work);
};

void init_irq_work(struct irq_work *work, void (*function)(struct irq_work *work));
bool irq_work_queue_on(struct irq_work *work, int cpu);
#define irq_work_queue(work) irq_work_queue_on(work, smp_processor_id())
#define irq_work_sync(work)

#endif
