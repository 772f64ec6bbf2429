/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

#include "system/device.h"

#define MAX_USERS 64

struct user {
	int pid;
	char name[TEXT_SIZE];
};

/* The processes that have the device open. Only root sees those of other users. */
struct users_state {
	bool is_complete;
	size_t count;
	struct user processes[MAX_USERS];
};

void users_read(const struct device_state *device, struct users_state *users);

/* Formats the list as "NAME (PID), ...". */
void users_format(const struct users_state *users, char text[PATH_MAX]);
