/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

#include <stdbool.h>

struct deadline {
	double end;
};

double monotonic_seconds(void);

struct deadline deadline_in(double seconds);
bool deadline_has_passed(struct deadline deadline);

/* For a busy loop, which cannot afford the clock each time: reads it once in 4096 @rounds. */
static inline bool deadline_spin_expired(struct deadline deadline, unsigned int rounds)
{
	return !(rounds % 4096) && deadline_has_passed(deadline);
}

/* Sleeps between two polls. Returns false once the deadline has passed. */
bool deadline_pause(struct deadline deadline);
