/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

/* What each process has moved between two looks of status --watch. */

#include "system/device_users.h"
#include "system/flows.h"

/**
 * struct process_activity - one process
 * @pid: Its id.
 * @name: Its name.
 * @qps: How many QPs it has.
 * @tx_bits_per_second: By RDMA.
 * @rx_bits_per_second: By RDMA.
 * @tcp_bits_per_second: Both ways over our interface. It is only measured while TCP is heavy there.
 * @misses_rdma: It could use RDMA, and moves much by TCP instead.
 */
struct process_activity {
	int pid;
	char name[TEXT_SIZE];
	int qps;
	uint64_t tx_bits_per_second;
	uint64_t rx_bits_per_second;
	uint64_t tcp_bits_per_second;
	bool misses_rdma;
};

/* The flows are those of the last look. */
struct activity {
	size_t count;
	struct process_activity processes[MAX_USERS];
	struct flows qps;
	struct flows connections;
};

extern const struct field activity_fields[];

static inline uint64_t bits_per_second(uint64_t bytes, double seconds)
{
	return (uint64_t)(8.0 * (double)bytes / seconds);
}

/* Takes the next look, @seconds after the last. @activity starts zeroed. */
void activity_update(struct activity *activity, const struct device_state *device, double seconds);
void auto_activity(const struct activity *activity);
void activity_print(const struct activity *activity);
