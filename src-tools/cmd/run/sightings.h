/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

/* What the job's processes have loaded. If it never opens the device, only that tells why. */

#include "system/libibverbs.h"

/**
 * struct sightings - all that the looks have found
 * @has_llama: A process was llama.cpp.
 * @has_library: One had loaded a libibverbs.
 * @has_unserved: That libibverbs could not load our provider.
 * @unserved: That one.
 */
struct sightings {
	bool has_llama;
	bool has_library;
	bool has_unserved;
	struct library unserved;
};

/* Looks at all descendants of this process. */
void sightings_look(struct sightings *sightings);
