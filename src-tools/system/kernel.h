/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

/* The installed kernels, and what DKMS has done for them. */

#include "util/fields.h"
#include "util/root.h"

/* One installed or running kernel. If there is no such kernel, @release is "". */
struct kernel {
	char release[TEXT_SIZE];
	char headers_package[SENTENCE_SIZE];
	bool is_installed;
	bool has_headers;
	bool has_module;
};

/**
 * struct kernel_state - the kernels that matter
 * @running: The running kernel or, in an image, the newest.
 * @next: The newest kernel, unless that is @running. Boot loaders choose it by default.
 * @is_too_old: The running kernel is older than 6.1.
 * @missing: The modules that ours needs and that the running kernel lacks.
 * @replaced: The files of needed modules that do not come from the kernel's own tree.
 * @source_version: The version of the newest source that DKMS has of our module.
 * @failed_kernel: The kernel for which a DKMS build has failed and left its log.
 * @first_error: The first error in the log of the failed build.
 */
struct kernel_state {
	struct kernel running;
	struct kernel next;
	bool is_too_old;
	char missing[TEXT_SIZE];
	char replaced[PATH_MAX];
	char source_version[TEXT_SIZE];
	char failed_kernel[TEXT_SIZE];
	char first_error[SENTENCE_SIZE];
};

extern const struct field kernel_fields[];

/* The modules that ours needs, ending with NULL. */
extern const char *const needed_modules[];

/* The path of a kernel's file, such as modules.dep. It lasts to the end of the block. */
#define KERNEL_FILE(root, release, name) PATH("%s/%s/%s", modules_directory(root), release, name)
const char *modules_directory(const char *root);

void kernel_running(const char *root, char release[TEXT_SIZE]);
void kernel_read(const char *root, struct kernel_state *state);
