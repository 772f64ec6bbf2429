// SPDX-License-Identifier: GPL-2.0-only
#include "cmd/status/activity.h"
#include "system/mappings.h"
#include "system/sysfs.h"

/* A megabyte a second, which no program needs to set up its QPs. */
#define HEAVY_TCP_BITS 8000000

/* Returns NULL for an unknown process, and if the table is full. */
static struct process_activity *process_of(struct activity *activity, int pid)
{
	struct process_activity *process = activity->processes;

	for (; process < activity->processes + activity->count; process++)
		if (process->pid == pid)
			return process;
	if (!pid || activity->count == MAX_USERS)
		return NULL;
	activity->count++;
	*process = (struct process_activity){ .pid = pid };
	sysfs_text(process->name, "", PATH("/proc/%d", pid), "comm");
	return process;
}

/* What @flow has moved since @earlier. One that is new, maybe under an old id, counts from zero. */
static struct flow growth(const struct flow *flow, const struct flows *earlier)
{
	const struct flow *was = flows_find(earlier, flow->id);
	struct flow grown = *flow;

	if (was && was->tx_bytes <= flow->tx_bytes && was->rx_bytes <= flow->rx_bytes) {
		grown.tx_bytes -= was->tx_bytes;
		grown.rx_bytes -= was->rx_bytes;
	}
	return grown;
}

static void add_qps(struct activity *activity, const struct flows *qps, double seconds)
{
	for (size_t i = 0; i < qps->count; i++) {
		const struct flow grown = growth(&qps->items[i], &activity->qps);
		struct process_activity *process = process_of(activity, grown.pid);

		if (!process)
			continue;
		process->qps++;
		process->tx_bits_per_second += bits_per_second(grown.tx_bytes, seconds);
		process->rx_bits_per_second += bits_per_second(grown.rx_bytes, seconds);
	}
}

static uint64_t tcp_rate(const struct activity *activity, const struct flow *connection,
			 double seconds)
{
	const struct flow grown = growth(connection, &activity->connections);

	return bits_per_second(grown.tx_bytes + grown.rx_bytes, seconds);
}

static void add_connections(struct activity *activity, const struct flows *connections,
			    double seconds)
{
	uint64_t total = 0;

	for (size_t i = 0; i < connections->count; i++)
		total += tcp_rate(activity, &connections->items[i], seconds);
	if (total < HEAVY_TCP_BITS)
		return;
	flows_find_socket_owners(connections);
	for (size_t i = 0; i < connections->count; i++) {
		const uint64_t rate = tcp_rate(activity, &connections->items[i], seconds);
		struct process_activity *process =
			rate ? process_of(activity, connections->items[i].pid) : NULL;

		if (process)
			process->tcp_bits_per_second += rate;
	}
}

void activity_update(struct activity *activity, const struct device_state *device, double seconds)
{
	struct flows qps = { 0 }, connections = { 0 };

	if (*device->name) {
		flows_read_qps(device, &qps);
		flows_read_tcp(device, &connections);
	}
	activity->count = 0;
	add_qps(activity, &qps, seconds);
	add_connections(activity, &connections, seconds);
	for (size_t i = 0; i < activity->count; i++) {
		struct process_activity *process = &activity->processes[i];

		process->misses_rdma = process->tcp_bits_per_second >= HEAVY_TCP_BITS &&
				       process_could_use_rdma(process->pid);
	}
	auto_activity(activity);
	activity->qps = qps;
	activity->connections = connections;
}

void auto_activity(const struct activity *activity)
{
	free(activity->qps.items);
	free(activity->connections.items);
}

void activity_print(const struct activity *activity)
{
	for (size_t i = 0; i < activity->count; i++) {
		const struct process_activity *process = &activity->processes[i];

		printf("  %s (%d): %d QP%s", process->name, process->pid, process->qps,
		       process->qps == 1 ? "" : "s");
		if (process->qps)
			printf(", sent %s, received %s", AMOUNT(process->tx_bits_per_second, "b/s"),
			       AMOUNT(process->rx_bits_per_second, "b/s"));
		if (process->tcp_bits_per_second)
			printf(", TCP %s", AMOUNT(process->tcp_bits_per_second, "b/s"));
		putchar('\n');
		if (process->misses_rdma)
			puts("    That TCP could be RDMA. To learn why it is not, start both ends with: "
			     "usb4-rdma run");
	}
}

static const struct field process_fields[] = {
	NUMBER_FIELD(process_activity, pid),
	TEXT_FIELD(process_activity, name),
	NUMBER_FIELD(process_activity, qps),
	NUMBER_FIELD(process_activity, tx_bits_per_second),
	NUMBER_FIELD(process_activity, rx_bits_per_second),
	NUMBER_FIELD(process_activity, tcp_bits_per_second),
	BOOL_FIELD(process_activity, misses_rdma),
	{ 0 },
};

const struct field activity_fields[] = {
	ARRAY_FIELD(activity, processes, count, process_fields),
	{ 0 },
};
