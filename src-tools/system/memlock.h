/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

/* The limit on locked memory that pam_limits gives a new login. */

#include <stdint.h>

#include "util/fields.h"
#include "util/root.h"

/* Setup writes both of these files, and the packages remove them when they are purged. */
#define LOGIN_LIMITS_FILE "/etc/security/limits.d/90-usb4-rdma.conf"
/* If this marker exists and LOGIN_LIMITS_FILE does not, an administrator has deleted that. */
#define LIMITS_WRITTEN_FILE "/var/lib/usb4-rdma/limits-written"

/*
 * The pam_limits domain of people's accounts: those whose primary group is an ordinary one, which
 * nobody's 65534 is not. A range of users would outrank an administrator's lines for groups.
 */
#define PEOPLE "@1000:65533"
#define ALL_PEOPLE PEOPLE " @65536: @users"

#define MEMLOCK_UNLIMITED UINT64_MAX
/* The lowest limit that passes as enough. ds4 registers about half of this in one piece. */
#define MEMLOCK_ENOUGH ((uint64_t)1 << 30)

/* One line of limits.conf(5) for memlock. */
struct memlock_rule {
	char file[2 * NAME_MAX];
	char domain[TEXT_SIZE];
	bool sets_soft;
	bool sets_hard;
	uint64_t bytes;
};

/* The memlock rules, in the order in which pam_limits reads them. The caller frees them. */
struct memlock_rule *memlock_rules(const char *root, size_t *count);

/**
 * struct memlock_state - the setting for a person with no line of their own
 * @has_pam: /etc/security exists.
 * @has_our_file: LOGIN_LIMITS_FILE exists.
 * @our_file_was_deleted: Setup has written LOGIN_LIMITS_FILE, and it is gone.
 * @has_exceptions: Some user or group has a setting of its own.
 * @bytes: The limit, or 0 if none is set.
 * @file: The file that sets @bytes, or that has the line for @half_raised.
 * @half_raised: A domain whose soft or hard limit is raised, while the other is not set.
 */
struct memlock_state {
	bool has_pam;
	bool has_our_file;
	bool our_file_was_deleted;
	bool has_exceptions;
	uint64_t bytes;
	char file[PATH_MAX];
	char half_raised[TEXT_SIZE];
};

extern const struct field memlock_fields[];

void memlock_read(const char *root, struct memlock_state *memlock);
