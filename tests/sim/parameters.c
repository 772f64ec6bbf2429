// SPDX-License-Identifier: GPL-2.0-only
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "parameters.h"

struct model model;

static struct parameter {
	const char *name;
	double *value;
	double stock, h2h, factor;
	const char *unit, *origin, *source;
} parameters[] = {
#define PARAMETER(name, stock, h2h, unit, origin, source) \
	{ #name, &model.name, stock, h2h, 1, unit, #origin, source },
#include "parameters.def"
	{ 0 },
};

bool model_scale(const char *assignment)
{
	for (struct parameter *each = parameters; each->name; each++) {
		size_t length = strlen(each->name);
		char *end;

		if (strncmp(assignment, each->name, length) != 0 || assignment[length] != '=')
			continue;
		each->factor *= strtod(assignment + length + 1, &end);
		return !*end && each->factor > 0 && isfinite(each->factor);
	}
	return false;
}

void model_init(bool h2h)
{
	for (const struct parameter *each = parameters; each->name; each++)
		*each->value = (h2h ? each->h2h : each->stock) * each->factor;
}

void model_print(void)
{
	for (const struct parameter *each = parameters; each->name; each++)
		printf("%s\t%g\t%s\t%s\t%s\n", each->name, *each->value, each->unit, each->origin,
		       each->source);
}
