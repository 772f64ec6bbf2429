/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

/* Reads the key that DKMS signs with. Changes nothing. */

#include "system/certificate.h"

/* The default key pairs of Ubuntu and of DKMS, without their file extensions. */
#define UBUNTU_KEY "/var/lib/shim-signed/mok/MOK"
#define DEFAULT_KEY "/var/lib/dkms/mok"

enum key_state {
	KEY_COMPLETE,
	KEY_ABSENT,
	/* One of the two files is missing. DKMS would make a new pair over the other. */
	KEY_HALF,
	KEY_BAD_CERTIFICATE,
	/* @unclear_file computes the paths in a way that only a shell could follow. */
	KEY_UNCLEAR,
	/* Only root can read the key's files. */
	KEY_NEEDS_ROOT,
};

struct signing_key {
	enum key_state state;
	bool is_ubuntu_default;
	bool has_certificate;
	bool has_passphrase;
	char private_path[PATH_MAX];
	char certificate_path[PATH_MAX];
	char unclear_file[PATH_MAX];
	struct certificate certificate;
};

void signing_read_key(const char *root, const char *kernel, struct signing_key *key);
