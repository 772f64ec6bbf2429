/* SPDX-License-Identifier: GPL-2.0-only */
/* The choice of an idle state, and the limit that a driver can set on it. */
#ifndef SIM_IDLE_H
#define SIM_IDLE_H

#include <kernel/basics.h>

#define PM_QOS_DEFAULT_VALUE (-1)

struct pm_qos_request {
	struct pm_qos_request *next;
	s32 microseconds;
};

void cpu_latency_qos_add_request(struct pm_qos_request *request, s32 microseconds);
void cpu_latency_qos_update_request(struct pm_qos_request *request, s32 microseconds);

/* The idle task's work: halts until an interrupt, and takes it. */
void idle_once(void);

#endif
