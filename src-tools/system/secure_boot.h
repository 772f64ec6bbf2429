/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

/* Whether the kernel will trust the module's signature. */

#include "system/efi.h"
#include "system/module.h"
#include "system/signing_key.h"

enum enrollment_request {
	REQUEST_NONE,
	/* Only root can read the request. */
	REQUEST_UNKNOWN,
	REQUEST_PENDING,
	/* Still pending after a reboot. */
	REQUEST_IGNORED,
	/* Gone after a reboot, with nothing enrolled. */
	REQUEST_MISSED,
};

/**
 * struct secure_boot_state - signatures and keys. Unless @is_enforced, only @mode is read.
 * @is_enforced: The kernel loads only modules whose key it trusts.
 * @mode: How the machine was booted.
 * @uses_sbctl: sbctl manages the firmware's keys, so they are the owner's own.
 * @key: The key that DKMS signs with.
 * @signer_file: The certificate of the key that did sign the module, if it is in a usual place.
 * @is_altered: The module has changed since it was signed.
 * @is_enrolled: The module's signer is enrolled as a Machine Owner Key (MOK).
 * @is_in_db: The module's signer is in the firmware's db.
 * @is_revoked: The module's signer is on the firmware's or shim's list of revoked keys.
 * @request: The state of the request to enroll the module's signer.
 */
struct secure_boot_state {
	bool is_enforced;
	enum boot_mode mode;
	bool uses_sbctl;
	struct signing_key key;
	char signer_file[PATH_MAX];
	bool is_altered;
	bool is_enrolled;
	bool is_in_db;
	bool is_revoked;
	enum enrollment_request request;
};

extern const struct field secure_boot_fields[];

bool secure_boot_is_enforced(const char *root);
void secure_boot_read(const char *root, const struct module_state *module,
		      struct secure_boot_state *state);

/* Describes a boot mode in a clause, such as "Secure Boot is off". */
const char *secure_boot_describe(enum boot_mode mode);
