/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

/* The *.conf files of one or more directories, in the order in which programs read them. */

#include <stddef.h>

/* A sorted list of paths. The caller zeroes it before the first use. */
struct config_files {
	size_t count;
	char **paths;
};

/* Adds a directory's files, except those whose name an earlier directory already has. */
void config_files_add(struct config_files *files, const char *root, const char *directory);
void config_files_free(struct config_files *files);
