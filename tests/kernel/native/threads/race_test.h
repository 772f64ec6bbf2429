/* SPDX-License-Identifier: GPL-2.0-only */
/* What the threads of the race test share. */
#ifndef NATIVE_THREADS_RACE_TEST_H
#define NATIVE_THREADS_RACE_TEST_H

#include "../host.h"

/* What has to happen before the test can pass. */
enum goal {
	GOAL_SEND,
	GOAL_WRITE,
	GOAL_READ,
	GOAL_ATOMIC,
	GOAL_NO_DOORBELL,
	GOAL_HELP,
	GOAL_WATCHED,
	GOAL_HELPER,
	GOAL_PLACING,
	GOAL_OVERLAP,
	GOAL_WAIT,
	GOAL_DAMAGE,
	GOAL_RETRANSMIT,
	GOAL_DEREGISTER,
	GOAL_FAIL,
	GOAL_RESET,
	GOAL_DESTROY,
	GOAL_REJOIN,
	GOAL_REOPEN,
	GOALS
};

extern unsigned int reached[GOALS];
extern struct host *hosts[2];
/* Each host's entry for the other. */
extern struct u4r_peer *peers[2];

/* program.c. Each of these tasks runs both ends of one connection. */
void programs_init(void);
int run_steady_program(void *unused);
int run_disruptive_program(void *unused);

#endif
