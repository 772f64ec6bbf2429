/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

/* Prometheus's text format, on standard output. A metric's samples must follow it directly. */

#include <stdint.h>

/* Pairs of a label's name and its value, which may be any clean text. */
#define LABELS(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* A @name that ends with "_total" is a counter, and any other a gauge. */
void metric_begin(const char *name, const char *help);

/* @labels is from LABELS(), or NULL. */
void metric_sample(const char *name, const char *const *labels, uint64_t value);
