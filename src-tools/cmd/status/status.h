/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

#include "cmd/status/activity.h"
#include "facts/facts.h"
#include "system/counters.h"
#include "system/device_users.h"

/* One look at the running system, at @seconds of the monotonic clock. Only --watch has @activity. */
struct snapshot {
	double seconds;
	struct device_state device;
	struct bus_state bus;
	struct cluster_state cluster;
	struct history_state history;
	struct users_state users;
	const struct activity *activity;
};

/* Given an @earlier snapshot, both show rates too. */
void status_print(const struct snapshot *now, const struct snapshot *earlier);
void status_print_json(const struct snapshot *now, const struct snapshot *earlier,
		       bool on_one_line);

void status_print_prometheus(const struct snapshot *now, const struct counters_state *counters);

/* Prints nothing where the lines about the peers say it all. */
void status_print_cabling(const struct cluster_state *cluster);
