/* SPDX-License-Identifier: GPL-2.0-only */
/* Payloads in which each word tells its message and its place. They take no simulated time. */
#ifndef SIM_PATTERN_H
#define SIM_PATTERN_H

#include <stdint.h>

#include "machine/event.h"

static inline uint64_t pattern_word(uint64_t message, size_t index)
{
	return ((message << 32) + index + 1) * 0x9e3779b97f4a7c15;
}

static inline void pattern_fill(void *memory, size_t size, uint64_t message)
{
	uint64_t *words = memory;

	for (size_t i = 0; i < size / sizeof(*words); i++)
		words[i] = pattern_word(message, i);
}

static inline void pattern_check(const void *memory, size_t size, uint64_t message)
{
	const uint64_t *words = memory;

	for (size_t i = 0; i < size / sizeof(*words); i++)
		REQUIRE(words[i] == pattern_word(message, i), "message %llu is wrong at byte %zu",
			(unsigned long long)message, i * sizeof(*words));
}

#endif
