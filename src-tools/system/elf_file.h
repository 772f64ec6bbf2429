/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

#include <stdbool.h>

#include "util/root.h"

/* What a program or a library says about itself. What it lacks is "". */
struct elf_file {
	bool native;
	bool is_cut_off;
	char soname[NAME_MAX + 1];
	char interpreter[PATH_MAX];
};

/* Returns false if @contents is not ELF. @file->native means the same architecture as ours. */
bool elf_file_parse(const struct contents *contents, struct elf_file *file);

/*
 * Finds a section of strings, and points @section into @contents. Returns false if it is absent, or
 * does not end with a zero.
 */
bool elf_file_section(const struct contents *contents, const char *name, struct contents *section);
