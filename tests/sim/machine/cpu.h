/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Hosts and their CPUs. A CPU runs one coroutine, whose code takes no time until it calls
 * cpu_spend(). There the other CPUs and the devices catch up, and interrupts arrive.
 */
#ifndef SIM_CPU_H
#define SIM_CPU_H

#include "coroutine.h"
#include "event.h"

#define MAX_HOSTS 16
#define HOST_CPUS 16
#define MAX_CPUS (MAX_HOSTS * HOST_CPUS)

/* How far a CPU may run ahead of the others, in nanoseconds. It saves most switches. */
#define MAX_LEAD 20

/* What a CPU spends time on. */
enum cost {
	COST_PROGRAM, /* computing, and spinning until memory changes */
	COST_CODE, /* the driver, the provider and the Thunderbolt core */
	COST_MISS, /* cache misses, atomics and barriers */
	COST_COPY,
	COST_REGISTER,
	COST_SPIN, /* spinning in the kernel, for a lock or in cpu_relax() */
	COST_KERNEL, /* system calls, interrupts, timers and the scheduler */
	COST_KINDS
};

enum count {
	COUNT_WAKEUPS, /* of a CPU from idle */
	COUNT_INTERRUPTS,
	COUNT_SYSTEM_CALLS,
	COUNT_FRAMES, /* sent */
	COUNT_DROPS, /* frames that found no buffer */
	COUNT_KINDS
};

struct usage {
	double time[COST_KINDS];
	unsigned long counts[COUNT_KINDS];
};

struct interrupt {
	struct interrupt *next;
	bool pending;
	void (*handler)(struct interrupt *interrupt);
};

/* An interrupt that takes its time to reach @cpu. */
struct remote_interrupt {
	struct interrupt interrupt;
	struct event arrival;
	struct cpu *cpu;
};

/**
 * struct cpu - a core
 * @host: Its host.
 * @number: Among those of @host.
 * @index: Among all, for the tables of other files.
 * @running: Its coroutine.
 * @resume: Goes on with @running.
 * @suspended_at: When @running last stopped.
 * @busy_time: All that it has spent.
 * @pending: The interrupts that wait.
 * @irqs_off: It takes none.
 * @watching: It spins until @disturbed.
 * @disturbed: Since cpu_watch(), it has lost a line of its cache or taken an interrupt.
 */
struct cpu {
	struct host *host;
	unsigned int number, index;
	struct coroutine *running;
	struct event resume;
	double suspended_at, busy_time;
	struct interrupt *pending;
	bool irqs_off, watching, disturbed;
};

struct host {
	unsigned int number;
	struct cpu cpus[HOST_CPUS];
	struct usage usage;
};

/* NULL while a device's event fires. A task can be on another CPU after it has spent time. */
extern struct cpu *this_cpu;

/* Its CPUs have no coroutine yet. */
struct host *host_create(void);
/* Up to now, with what its spinning CPUs have yet to account for. */
struct usage host_usage(const struct host *host);

static inline void cpu_account(struct cpu *cpu, double ns, enum cost cost)
{
	cpu->busy_time += ns;
	cpu->host->usage.time[cost] += ns;
}

void cpu_spend_slowly(double ns, enum cost cost);

static inline void cpu_spend(double ns, enum cost cost)
{
	struct cpu *cpu = this_cpu;

	if (now + ns > next_event_time() + MAX_LEAD || (cpu->pending && !cpu->irqs_off)) {
		cpu_spend_slowly(ns, cost);
		return;
	}
	now += ns;
	cpu_account(cpu, ns, cost);
}

/* Gives up the CPU's lead, so that no other will later see an earlier time. */
void cpu_synchronize(void);
void cpu_enable_irqs(void);
void cpu_switch(struct coroutine *next);
/* Idles until an interrupt is pending. Leaving then takes what @exit_time returns. */
void cpu_halt(double (*exit_time)(double idle_time));

/* A loop that only reads need not be run: cpu_watch(), read once, and cpu_await_change(). */
void cpu_watch(void);
void cpu_await_change(double deadline, enum cost cost);
void cpu_disturb(struct cpu *cpu);

void interrupt_raise(struct interrupt *interrupt, struct cpu *cpu);
void interrupt_send(struct remote_interrupt *remote);

/* The kernel provides this. It is called with interrupts off. */
void kernel_interrupt(struct interrupt *interrupt);

#endif
