/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

/* Seconds that the firmware and the boot loaders took before this kernel; negative if unknown. */
double boot_delay_seconds(void);
