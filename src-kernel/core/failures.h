/* SPDX-License-Identifier: GPL-2.0-only */
/* The QPs that have failed last, kept for users who ask afterwards what happened. */
#ifndef U4R_FAILURES_H
#define U4R_FAILURES_H

#include <linux/sched.h>

#define U4R_FAILURES 16

/**
 * struct u4r_owner - who has created a QP
 * @pid: The process, or zero for a kernel user.
 * @uid: Its user.
 * @name: Of the program or the module. It may hold any byte.
 */
struct u4r_owner {
	pid_t pid;
	kuid_t uid;
	char name[TASK_COMM_LEN];
};

/**
 * struct u4r_failure - QPs of one owner and peer that have failed in a row, for one cause
 * @owner: Theirs.
 * @peer: Its address, or zero for UD.
 * @cause: A constant text.
 * @count: How many they are; zero in an unused entry.
 * @qpn: The last of them.
 * @failed_at: When that one failed, in seconds since the boot.
 */
struct u4r_failure {
	struct u4r_owner owner;
	__be32 peer;
	const char *cause;
	u32 count;
	u32 qpn;
	time64_t failed_at;
};

#endif
