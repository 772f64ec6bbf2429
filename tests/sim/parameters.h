/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef SIM_PARAMETERS_H
#define SIM_PARAMETERS_H

#include <stdbool.h>

struct model {
#define PARAMETER(name, ...) double name;
#include "parameters.def"
#undef PARAMETER
};

extern struct model model;

/* Takes "NAME=FACTOR", and returns false if that is not one. Call before model_init(). */
bool model_scale(const char *assignment);
void model_init(bool h2h);
/* A line for each parameter: its name, value, unit, origin and source, between tabs. */
void model_print(void);

#endif
