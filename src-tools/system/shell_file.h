/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

#include <stdbool.h>

#include "util/root.h"

/*
 * Reads a variable from a file of shell assignments, such as os-release, without executing it.
 * @value is left alone if the file does not set it. $kernelver stands for @kernel. Returns false if
 * the value depends on anything else that only a shell could tell.
 */
bool shell_file_get(const char *root, const char *path, const char *name, const char *kernel,
		    char value[PATH_MAX]);
