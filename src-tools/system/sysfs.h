/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

/* Files of one short line. What is absent reads as "" or 0. */

#include <stdint.h>

#include "util/root.h"
#include "util/text.h"

void sysfs_text(char text[TEXT_SIZE], const char *root, const char *directory, const char *name);
bool sysfs_begins_with(const char *root, const char *directory, const char *name,
		       const char *prefix);
uint64_t sysfs_number(const char *root, const char *directory, const char *name);

/* The name of the driver that is bound to a device. */
void sysfs_driver(char driver[TEXT_SIZE], const char *root, const char *device);

/* The index of @word in @names, which end with NULL, or 0 if it is not there. */
int sysfs_choice(const char *word, const char *const *names);
