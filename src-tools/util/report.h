/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

#include <stdbool.h>

#include "util/macros.h"

/* From now on, text_clean() is applied to each line that goes to stderr. */
void clean_standard_error(void);

/* Names the step that the following reports are about. */
void report_step(const char *name);

PRINTF_LIKE(1) void report(const char *format, ...);

/* The first line of the message gives the cause, and further lines the fix. Returns -1. */
PRINTF_LIKE(1) int report_failure(const char *format, ...);

/* The text of the latest failure. */
const char *reported_failure(void);

/* Asks on the terminal. Without one, the answer is no. */
bool user_agrees(const char *question);
