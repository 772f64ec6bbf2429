/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

/* The copies of libibverbs that programs get, and the providers beside them. */

#include "system/libibverbs.h"
#include "util/fields.h"

#define MAX_LIBRARIES 32

/**
 * struct library_use - one libibverbs
 * @library: The library, and whether our provider serves it.
 * @is_main: The program loads this library. The others belong to environments that it is not in.
 * @is_packaged: The library is the distribution's own.
 * @is_users: The library belongs to the ordinary user who runs the doctor.
 * @suffixes: The ABI suffixes of the files with our provider's name in the library's directories.
 */
struct library_use {
	struct library library;
	bool is_main;
	bool is_packaged;
	bool is_users;
	char suffixes[TEXT_SIZE];
};

/**
 * struct provider_state - every libibverbs that was found
 * @has_package: usb4-rdma-provider is installed, which "usb4-rdma provider install" works from.
 * @follows_host: This is a toolbox or a distrobox that uses the host's providers.
 * @is_unloaded: The process that was named has loaded no libibverbs.
 * @library_count: Entries in @libraries.
 * @libraries: The libraries. Those that the program loads come first.
 */
struct provider_state {
	bool has_package;
	bool follows_host;
	bool is_unloaded;
	size_t library_count;
	struct library_use libraries[MAX_LIBRARIES];
};

extern const struct field provider_fields[];

bool providers_follow_host(const char *root);

/* @root is the process's root directory. @pid is 0 for ourselves or for a tree. */
void providers_read(const char *root, pid_t pid, struct provider_state *state);
