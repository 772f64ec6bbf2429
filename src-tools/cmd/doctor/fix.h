/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

#include "checks/diagnosis.h"

/* Applies the safe fixes to this machine, and updates @diagnosis after each. */
void apply_safe_fixes(struct diagnosis *diagnosis, bool without_asking);
