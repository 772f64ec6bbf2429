// SPDX-License-Identifier: GPL-2.0-only
/* As in Linux's net/core/dev.c, with its default limits. */
#include "runtime.h"

#define NAPI_POLL_WEIGHT 64
#define NETDEV_BUDGET 300
#define NETDEV_BUDGET_TIME 2e6

static struct list_head *poll_list(void)
{
	static struct list_head lists[MAX_CPUS];
	struct list_head *list = &lists[this_cpu->index];

	if (!list->next)
		INIT_LIST_HEAD(list);
	return list;
}

static void enqueue(struct napi_struct *napi)
{
	bool flags = irq_save();

	list_add_tail(&napi->node, poll_list());
	raise_softirq(NET_RX_SOFTIRQ);
	local_irq_restore(flags);
}

void napi_schedule(struct napi_struct *napi)
{
	memory_atomic(&napi->scheduled);
	if (!napi->enabled)
		return;
	napi->missed = napi->scheduled;
	napi->scheduled = true;
	if (!napi->missed)
		enqueue(napi);
}

bool napi_complete_done(struct napi_struct *napi, int done)
{
	memory_atomic(&napi->scheduled);
	napi->scheduled = napi->missed;
	napi->missed = false;
	if (!napi->scheduled)
		return true;
	enqueue(napi);
	return false;
}

void napi_run(void)
{
	double end = now + NETDEV_BUDGET_TIME;
	int budget = NETDEV_BUDGET;
	struct list_head due;

	/* What is scheduled from here on waits for the next round of softirqs. */
	INIT_LIST_HEAD(&due);
	while (!list_empty(poll_list())) {
		struct list_head *node = poll_list()->next;

		list_move_tail(node, &due);
	}
	while (!list_empty(&due)) {
		struct napi_struct *napi = container_of(due.next, struct napi_struct, node);
		int done = NAPI_POLL_WEIGHT;

		list_del(&napi->node);
		if (budget > 0 && now < end)
			done = napi->poll(napi, NAPI_POLL_WEIGHT);
		budget -= done;
		if (done >= NAPI_POLL_WEIGHT)
			enqueue(napi);
	}
}
