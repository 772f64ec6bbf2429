/* SPDX-License-Identifier: GPL-2.0-only */
/* Tells whether a call of instrumented code has changed anything, or would only repeat itself. */
#ifndef SIM_INSTRUMENT_H
#define SIM_INSTRUMENT_H

#include <stdbool.h>

/* Both are about the CPU that calls them. */
void effects_begin(void);
bool effects_end(void);
/* For what stores do not show, such as a system call or an interrupt. */
void effects_note(void);

#endif
