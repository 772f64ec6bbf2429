/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

/*
 * How to recognise thunderbolt-ibverbs 0.3, whose names our module and its package took over.
 * cmd/setup/predecessor.c replaces it.
 */

#include "system/module.h"

#define PREDECESSOR "thunderbolt-ibverbs 0.3"

/* The key of the service that it offers to another host. */
#define PREDECESSOR_SERVICE_KEY "tbverbs"

/* Also true for an earlier version, and for a fork with the same name. */
static inline bool predecessor_is_loaded(const struct module_state *module)
{
	return module->is_foreign ||
	       (module->is_loaded && strverscmp(module->build.version, "0.4") < 0);
}
