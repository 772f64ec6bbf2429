/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

#include "util/fields.h"
#include "util/root.h"

/**
 * struct log_state - what the kernel has said
 * @is_readable: The log could be read. Many systems show it only to root.
 * @rejected_key: The kernel has rejected the signing key of some module.
 * @xdomain_refused: The firmware denies the kernel host-to-host links.
 * @symbol_error: The last line about a symbol that our module could not get.
 */
struct log_state {
	bool is_readable;
	bool rejected_key;
	bool xdomain_refused;
	char symbol_error[SENTENCE_SIZE];
};

extern const struct field log_fields[];

/* The kernel's log or, in another root, the log that is stored there. Sets errno. */
FILE *kernel_log_open(const char *root);
void kernel_log_read(const char *root, struct log_state *log);
