/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

/* The environment variables that lead common programs to the device. */

#include "system/device.h"

#define VARIABLE_COUNT 14

enum application {
	APPLICATION_LLAMA,
	APPLICATION_NCCL,
	APPLICATION_VLLM,
	APPLICATION_GLOO,
	APPLICATION_UCX,
	APPLICATION_OPEN_MPI,
	APPLICATION_LIBFABRIC,
};

/**
 * struct variable - one environment variable
 * @application: The program or library that it is for.
 * @name: Its name.
 * @goes_with: The name of the variable without whose value this one would be wrong, or NULL.
 * @value: Clean text, which is not quoted.
 */
struct variable {
	enum application application;
	const char *name;
	const char *goes_with;
	char value[SENTENCE_SIZE];
};

struct variables {
	struct variable all[VARIABLE_COUNT];
};

#define FOR_EACH_VARIABLE(each, variables)                     \
	for (const struct variable *(each) = (variables)->all; \
	     (each) < (variables)->all + VARIABLE_COUNT; (each)++)

/* The values are of use only if @device has a GID index and an interface. */
void variables_make(const struct device_state *device, struct variables *variables);

/* If the user's environment overrules @variable, gives the name that does so, and else NULL. */
const char *variable_overruled_by(const struct variables *variables,
				  const struct variable *variable);
