/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

/* The file of a kernel module, compressed or not. */

#include "system/certificate.h"
#include "util/text.h"

struct module_build {
	char version[TEXT_SIZE];
	char source_hash[TEXT_SIZE];
};

enum module_flaw {
	MODULE_INTACT,
	MODULE_DAMAGED,
	/* Compressed with xz's default checksum, while the kernel's xz knows only CRC32. */
	MODULE_WRONG_XZ_CHECK,
	/* Signed after it was compressed, where the kernel does not look for a signature. */
	MODULE_SIGNED_AFTER_COMPRESSION,
};

/* @path is "" without a module. @signer is the signing key's serial number, or "" if unsigned. */
struct module_file {
	char path[PATH_MAX];
	enum module_flaw flaw;
	struct module_build build;
	char signer[SERIAL_SIZE];
};

/* Reads the module at @file->path, and fills in the other members. */
void module_file_read(const char *root, struct module_file *file);

/* Whether the signature was made over the module as it is now, with the key of a certificate. */
bool module_file_verify(const char *root, const struct module_file *file, const char *certificate);
