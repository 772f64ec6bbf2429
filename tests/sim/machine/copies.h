/* SPDX-License-Identifier: GPL-2.0-only */
/* Comes first in each instrumented file. It times the copies that would not be inlined. */
#ifndef SIM_COPIES_H
#define SIM_COPIES_H

#include <string.h>

#include "memory.h"

#define IS_INLINED(size) (__builtin_constant_p(size) && (size) <= 64)
#define memcpy(to, from, size) \
	(IS_INLINED(size) ? __builtin_memcpy(to, from, size) : memory_copy(to, from, size))
#define memmove memory_copy
#define memset memory_fill

#endif
