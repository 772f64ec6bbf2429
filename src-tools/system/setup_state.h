/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

#include "system/certificate.h"
#include "util/fields.h"

/* While it exists, usb4-rdma-finish.service runs at boot. Only root can read it. */
#define STATE_FILE "/var/lib/usb4-rdma/setup.json"

#define STATE_SCHEMA 1
#define WORD_SIZE 40

/**
 * struct setup_state - what setup has to remember over a reboot. Each text can be "".
 * @boot_id: The id of the boot in which setup asked for the reboot.
 * @certificate: The digest of the certificate that was queued for enrollment.
 * @password: The password of the enrollment request, while that is pending.
 * @authorization: The digest of MokAuth as setup left it. If that changes, @password is void.
 * @countdown: How many seconds MokManager waits.
 */
struct setup_state {
	char boot_id[WORD_SIZE];
	char certificate[DIGEST_SIZE];
	char password[WORD_SIZE];
	char authorization[DIGEST_SIZE];
	int countdown;
};

extern const struct field state_fields[];

/*
 * Without a file the state is empty. Returns 0 or an errno value, which is EPROTONOSUPPORT for a
 * later release's file and EBADMSG for a damaged one.
 */
int state_read(const char *root, struct setup_state *state);

enum state_condition {
	/* The file is valid, or absent. */
	STATE_VALID,
	STATE_DAMAGED,
	STATE_FROM_LATER_RELEASE,
	/* Only root can read the file. */
	STATE_NEEDS_ROOT,
};

enum state_condition state_check(const char *root);

void read_boot_id(const char *root, char boot_id[WORD_SIZE]);
bool state_has_rebooted(const char *root, const struct setup_state *state);
