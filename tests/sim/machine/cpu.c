// SPDX-License-Identifier: GPL-2.0-only
#include "cpu.h"
#include "parameters.h"

struct cpu *this_cpu;

static struct host hosts[MAX_HOSTS];
static unsigned int host_count;
static struct coroutine event_loop;
/* What each suspended CPU is busy with, or COST_KINDS if it is not. */
static enum cost busy_with[MAX_CPUS];

static void resume(struct event *event)
{
	this_cpu = OWNER(event, struct cpu, resume);
	coroutine_switch(&event_loop, this_cpu->running);
	this_cpu = NULL;
}

struct host *host_create(void)
{
	struct host *host = &hosts[host_count];

	REQUIRE(host_count < MAX_HOSTS, "there are at most %d hosts", MAX_HOSTS);
	host->number = host_count++;
	for (unsigned int i = 0; i < HOST_CPUS; i++) {
		host->cpus[i] = (struct cpu){
			.host = host,
			.number = i,
			.index = host->number * HOST_CPUS + i,
			.resume.fire = resume,
		};
		busy_with[host->cpus[i].index] = COST_KINDS;
	}
	return host;
}

struct usage host_usage(const struct host *host)
{
	struct usage usage = host->usage;

	for (const struct cpu *cpu = host->cpus; cpu < host->cpus + HOST_CPUS; cpu++)
		if (busy_with[cpu->index] != COST_KINDS)
			usage.time[busy_with[cpu->index]] += now - cpu->suspended_at;
	return usage;
}

/* Lets all else run until @time, or until wake(). */
static void suspend(double time, enum cost cost)
{
	struct cpu *cpu = this_cpu;

	cpu->suspended_at = now;
	busy_with[cpu->index] = cost;
	event_set(&cpu->resume, time);
	coroutine_switch(cpu->running, &event_loop);
	busy_with[cpu->index] = COST_KINDS;
	if (cost != COST_KINDS)
		cpu_account(cpu, now - cpu->suspended_at, cost);
}

static void wake(struct cpu *cpu)
{
	double time = later(now, cpu->suspended_at);

	if (cpu != this_cpu && (!cpu->resume.link || cpu->resume.time > time))
		event_set(&cpu->resume, time);
}

static void take_interrupts(void)
{
	while (this_cpu->pending && !this_cpu->irqs_off) {
		struct interrupt *interrupt = this_cpu->pending;

		this_cpu->pending = interrupt->next;
		interrupt->pending = false;
		this_cpu->host->usage.counts[COUNT_INTERRUPTS]++;
		this_cpu->irqs_off = true;
		kernel_interrupt(interrupt);
		this_cpu->irqs_off = false;
		this_cpu->disturbed = true;
	}
}

void cpu_spend_slowly(double ns, enum cost cost)
{
	do {
		double end;

		take_interrupts();
		end = now + ns;
		suspend(end, cost);
		ns = end - now;
	} while (ns > 0);
}

void cpu_synchronize(void)
{
	if (now > next_event_time())
		suspend(now, COST_KINDS);
}

void cpu_enable_irqs(void)
{
	this_cpu->irqs_off = false;
	take_interrupts();
}

void cpu_switch(struct coroutine *next)
{
	struct coroutine *previous = this_cpu->running;

	this_cpu->running = next;
	coroutine_switch(previous, next);
}

void cpu_halt(double (*exit_time)(double idle_time))
{
	struct cpu *cpu = this_cpu;
	double start = now;

	if (!cpu->pending) {
		suspend(INFINITY, COST_KINDS);
		cpu->host->usage.counts[COUNT_WAKEUPS]++;
		cpu->irqs_off = true;
		suspend(now + exit_time(now - start), COST_KINDS);
	}
	cpu_enable_irqs();
}

void cpu_watch(void)
{
	this_cpu->disturbed = false;
}

void cpu_await_change(double deadline, enum cost cost)
{
	take_interrupts();
	if (this_cpu->disturbed)
		return;
	this_cpu->watching = true;
	suspend(later(deadline, now), cost);
	this_cpu->watching = false;
	take_interrupts();
}

void cpu_disturb(struct cpu *cpu)
{
	cpu->disturbed = true;
	if (cpu->watching)
		wake(cpu);
}

void interrupt_raise(struct interrupt *interrupt, struct cpu *cpu)
{
	struct interrupt **link = &cpu->pending;

	if (interrupt->pending)
		return;
	while (*link)
		link = &(*link)->next;
	*link = interrupt;
	interrupt->next = NULL;
	interrupt->pending = true;
	if (!cpu->irqs_off)
		wake(cpu);
}

static void arrive(struct event *event)
{
	struct remote_interrupt *remote = OWNER(event, struct remote_interrupt, arrival);

	interrupt_raise(&remote->interrupt, remote->cpu);
}

void interrupt_send(struct remote_interrupt *remote)
{
	remote->arrival.fire = arrive;
	if (!remote->arrival.link)
		event_set(&remote->arrival, now + model.interrupt_latency);
}
