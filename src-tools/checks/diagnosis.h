/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

#include <stdio.h>

#include "checks/check.h"

struct diagnosis {
	size_t count;
	struct finding *findings;
};

/* The checks of all groups, in the order in which they run. Returns NULL after the last. */
const struct check *check_at(size_t index, const char **group);

void diagnose(const struct facts *facts, struct diagnosis *diagnosis);
void diagnose_this_host(struct diagnosis *diagnosis);
void auto_diagnosis(const struct diagnosis *diagnosis);

/* @id is that of a check that has been run. */
const struct finding *diagnosis_find(const struct diagnosis *diagnosis, const char *id);

/* The first failure, or NULL. */
const struct finding *diagnosis_cause(const struct diagnosis *diagnosis);

/* Unless @verbose, prints only the groups, and the findings that have a fix or are unknown. */
void diagnosis_print(FILE *stream, const struct diagnosis *diagnosis, bool verbose);
void diagnosis_print_json(FILE *stream, const struct diagnosis *diagnosis);
