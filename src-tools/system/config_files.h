/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

#include "util/root.h"

/*
 * The *.conf files of @directories, in the order in which programs read them: by name, and of files
 * with one name only that in the earliest directory. Both lists end with NULL.
 */
char **config_files(const char *root, const char *const *directories);
