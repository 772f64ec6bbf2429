/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

/* All that a bundle collects beside the facts. Nothing else gets in. */

#include "facts/facts.h"

/**
 * struct item - one file of a bundle. The list ends with a zeroed entry.
 * @name: The file's name in the bundle.
 * @collect: Prints the file's contents. If it returns false, the last line printed says why.
 * @words: The argument of @collect: a command, file patterns, or words to look for.
 */
struct item {
	const char *name;
	bool (*collect)(const char *root, const struct facts *facts, const char *const *words);
	const char *const *words;
};

extern const struct item items[];

/* Part of a regular expression: the name that a maker gives to a machine, a firmware or a dock. */
#define MODEL "[A-Za-z0-9][A-Za-z0-9 ()+,./_~-]{0,150}"
/* A regular expression for a module's srcversion. */
#define SOURCE_HASH "^[0-9A-F]{20,25}$"

/* Returns true if @error is 0. Otherwise prints why @what could not be read. */
bool item_succeeded(int error, const char *what);
/* Returns @has_found, and prints that there is none if it is false. */
bool item_is_present(bool has_found);

bool collect_kernel_log(const char *root, const struct facts *facts, const char *const *words);
bool collect_logs(const char *root, const struct facts *facts, const char *const *words);
bool collect_certificates(const char *root, const struct facts *facts, const char *const *words);
