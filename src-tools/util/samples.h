/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

#include <stddef.h>

/* Sorts in ascending order, so that the median is in the middle. */
void samples_sort(double *samples, size_t count);
