/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

#include "rdma/session.h"

/* How long the WRITEs, the READs and the round trips each take at most. */
#define PHASE_SECONDS 1.0

/* The exchange with a listener. */
extern const struct service ping_service;

/*
 * Pings a host's driver, with phases of @seconds. Gives 0 and the better bandwidth in @gbps, or
 * reports a failure and gives -1.
 */
int ping_driver(const struct device_state *device, const char *address, double seconds,
		double *gbps);
