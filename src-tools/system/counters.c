// SPDX-License-Identifier: GPL-2.0-only
#include <ctype.h>

#include "system/counters.h"
#include "system/sysfs.h"

/* The RDMA core keeps this setting among the counters. */
#define CACHE_SETTING "lifespan"

static bool is_counter_name(const char *name)
{
	return !name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_")] &&
	       strcmp(name, CACHE_SETTING) != 0;
}

void counters_read(const char *root, const struct device_state *device,
		   struct counters_state *state)
{
	const char *directory =
		PATH("/sys/class/infiniband/%s/ports/%d/hw_counters", device->name, DEVICE_PORT);

	state->count = 0;
	FOR_EACH_PATH(path, root, directory, "*") {
		const char *name = basename(path);
		struct counter *counter;
		char text[TEXT_SIZE];

		/* One that cannot be read is left out, since 0 would pass for a reset. */
		sysfs_text(text, root, directory, name);
		if (!isdigit((unsigned char)*text) || !is_counter_name(name) ||
		    state->count == MAX_COUNTERS)
			continue;
		counter = &state->counters[state->count++];
		SET_TEXT(counter->name, "%s", name);
		counter->value = strtoull(text, NULL, 10);
	}
}
