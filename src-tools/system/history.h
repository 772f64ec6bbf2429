/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

/* What the driver remembers of hosts, cables and failed QPs since it was loaded. */

#include "util/fields.h"
#include "util/root.h"

#define HISTORY "/sys/devices/usb4_rdma/history"
#define MAX_LINK_RECORDS 32
#define MAX_QP_FAILURES 16
/* In text. JSON has them all. */
#define SHOWN_FAILURES 3

/**
 * struct link_record - a host or a cable that is connected, or has been
 * @cable: The cable's name, or "" for a host.
 * @name: What the host, or that at the cable's end, calls itself.
 * @ipv4: That host's address.
 * @is_up: It is connected now.
 * @seconds: For how long @is_up has held.
 * @drops: How often it has gone down.
 */
struct link_record {
	char cable[TEXT_SIZE];
	char name[TEXT_SIZE];
	char ipv4[TEXT_SIZE];
	bool is_up;
	int seconds;
	int drops;
};

/**
 * struct qp_failure - QPs of one program that have failed in a row, for one cause
 * @seconds: How long ago the last of them did.
 * @count: How many they are.
 * @qpn: The number of the last.
 * @peer_ipv4: The other end's host, or "" for UD.
 * @pid: The process; 0 for the kernel, and for another user's.
 * @program: Its name or the kernel module's; "?" for another user's.
 * @cause: In the driver's words.
 */
struct qp_failure {
	int seconds;
	int count;
	int qpn;
	char peer_ipv4[TEXT_SIZE];
	int pid;
	char program[TEXT_SIZE];
	char cause[TEXT_SIZE];
};

/* @is_kept is false without a driver, and with that of 0.4.0. The latest failure comes first. */
struct history_state {
	bool is_kept;
	size_t host_count;
	struct link_record hosts[MAX_LINK_RECORDS];
	size_t cable_count;
	struct link_record cables[MAX_LINK_RECORDS];
	size_t failure_count;
	struct qp_failure failed_qps[MAX_QP_FAILURES];
};

extern const struct field history_fields[];

void history_read(const char *root, struct history_state *history);

/* Both write a sentence without its full stop into @text, and return that. */
const char *link_record_text(const struct link_record *record, char text[SENTENCE_SIZE]);
const char *qp_failure_text(const struct history_state *history, const struct qp_failure *failure,
			    char text[SENTENCE_SIZE]);
