/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

/* Reads the firmware's and shim's variables. Changes nothing. */

#include "system/certificate.h"

#define EFI_GLOBAL "8be4df61-93ca-11d2-aa0d-00e098032b8c"
#define EFI_SHIM "605dab50-e046-4300-abb6-3dd810dd8b23"
#define EFI_IMAGE_SECURITY "d719b2cb-3d3a-4596-a3bc-dad00e67656f"

enum boot_mode {
	BOOT_LEGACY,
	BOOT_SECURE_BOOT_OFF,
	BOOT_SETUP_MODE,
	BOOT_VALIDATION_DISABLED,
	BOOT_WITHOUT_SHIM,
	BOOT_THROUGH_SHIM,
};

/**
 * struct key_list - what a list of signatures has, with regard to one certificate
 * @has_ours: The list has the certificate or its hash.
 * @others: How many other entries the list has.
 * @namesake: Another listed certificate with the same name. Its digest is "" if there is none.
 */
struct key_list {
	bool has_ours;
	unsigned int others;
	struct certificate namesake;
};

/* The file that the firmware started. @partition is its partition's UUID, or "". */
struct boot_entry {
	char partition[40];
	char path[PATH_MAX];
};

/* Reads a variable, without the attributes that efivarfs puts first. False if it is absent. */
bool efi_read(const char *root, const char *name, const char *guid, struct contents *value);

/* Whether a variable exists, but only root may read it. */
bool efi_needs_root(const char *root, const char *name, const char *guid);

enum boot_mode efi_boot_mode(const char *root);
/* Searches a signature list for @ours: by its digest or, without one, by its serial number. */
struct key_list efi_read_keys(const char *root, const char *name, const char *guid,
			      const struct certificate *ours);
bool efi_read_boot_entry(const char *root, struct boot_entry *entry);

#if defined(__aarch64__)
#define EFI_ARCHITECTURE "aa64"
#elif defined(__i386__)
#define EFI_ARCHITECTURE "ia32"
#else
#define EFI_ARCHITECTURE "x64"
#endif
