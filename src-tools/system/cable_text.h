/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

/* What is wrong with a cable, in the words that status, doctor and setup share. */

#include "system/bus.h"

/* Says which host needs an upgrade, for a cable that is CABLE_INCOMPATIBLE. */
const char *cable_upgrade_text(const struct cable_state *cable);

/* Says why a cable has fewer rails than it could, for one with a rail_shortage. */
void cable_shortage_text(const struct cable_state *cable, char text[SENTENCE_SIZE]);

/* Describes a rail's fault, in words that follow the rail's name. */
const char *rail_fault_text(const struct rail_state *rail);
