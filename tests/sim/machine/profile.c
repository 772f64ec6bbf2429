// SPDX-License-Identifier: GPL-2.0-only
#include <stdio.h>

#include "cpu.h"
#include "profile.h"

#define MAX_PROGRAM_SIZE (1 << 20)

/* From the linker. */
extern const char __executable_start[];

bool profiling;

static double times[MAX_HOSTS][MAX_PROGRAM_SIZE];
static struct position {
	size_t offset;
	double busy_time;
} positions[MAX_CPUS];

void profile_enter(const void *block)
{
	struct position *position = &positions[this_cpu->index];
	size_t offset = (const char *)block - __executable_start;

	REQUIRE(offset < MAX_PROGRAM_SIZE, "the program is too large to profile");
	if (position->offset)
		times[this_cpu->host->number][position->offset] +=
			this_cpu->busy_time - position->busy_time;
	*position = (struct position){ offset, this_cpu->busy_time };
}

void profile_print(double duration)
{
	for (int host = 0; host < MAX_HOSTS; host++)
		for (int offset = 0; offset < MAX_PROGRAM_SIZE; offset++)
			if (times[host][offset] > 0)
				printf("block %c %#x %g\n", 'a' + host, offset,
				       times[host][offset] / duration);
}
