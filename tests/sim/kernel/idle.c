// SPDX-License-Identifier: GPL-2.0-only
/*
 * A sketch of Linux's menu governor. A CPU expects to idle until its next timer, but no longer than
 * it has lately. If it is still idle a tick later, only the timer counts.
 */
#include "parameters.h"
#include "runtime.h"

#define HISTORY 8
/* A state is worth entering for this many times its exit time. */
#define RESIDENCY_FACTOR 2

static struct governor {
	double history[HISTORY];
	unsigned int count;
	double until_timer;
} governors[MAX_CPUS];

static struct pm_qos_request *requests[MAX_HOSTS];

void cpu_latency_qos_add_request(struct pm_qos_request *request, s32 microseconds)
{
	request->next = requests[this_cpu->host->number];
	requests[this_cpu->host->number] = request;
	cpu_latency_qos_update_request(request, microseconds);
}

/* Linux wakes every idle CPU to choose again. Here they do so at no cost but the caller's. */
void cpu_latency_qos_update_request(struct pm_qos_request *request, s32 microseconds)
{
	BUG_ON(!preemptible());
	request->microseconds = microseconds;
	cpu_spend(HOST_CPUS * model.apic_write, COST_KERNEL);
}

static double latency_limit(void)
{
	const struct pm_qos_request *request = requests[this_cpu->host->number];
	double limit = INFINITY;

	for (; request; request = request->next)
		if (request->microseconds != PM_QOS_DEFAULT_VALUE)
			limit = earlier(limit, request->microseconds * 1e3);
	return limit;
}

static double exit_time(double idle_time)
{
	struct governor *governor = &governors[this_cpu->index];
	double expected = 0, limit;

	for (int i = 0; i < HISTORY; i++)
		expected = later(expected, governor->history[i]);
	if (idle_time > model.tick)
		expected = governor->until_timer - model.tick;
	governor->history[governor->count++ % HISTORY] = idle_time;

	limit = earlier(earlier(expected, governor->until_timer) / RESIDENCY_FACTOR,
			latency_limit());
	if (limit >= model.c3_exit)
		return model.c3_exit;
	return limit >= model.c2_exit ? model.c2_exit : model.c1_exit;
}

void idle_once(void)
{
	governors[this_cpu->index].until_timer = hrtimers_next_expiry(this_cpu) - now;
	cpu_halt(exit_time);
}
