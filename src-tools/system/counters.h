/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

/* The device's counters. The driver names them, so a new one needs no change here. */

#include <stdint.h>

#include "system/device.h"

#define MAX_COUNTERS 128

struct counter {
	char name[TEXT_SIZE];
	uint64_t value;
};

struct counters_state {
	size_t count;
	struct counter counters[MAX_COUNTERS];
};

/* Each name consists of small letters, digits and '_'. */
void counters_read(const char *root, const struct device_state *device,
		   struct counters_state *state);
