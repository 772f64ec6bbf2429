/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

/* The user's command, which should notice as little of us as it can. */

#include <stdbool.h>
#include <sys/types.h>

/* As env and timeout have them. */
#define EXIT_OUR_FAILURE 125
#define EXIT_CANNOT_EXECUTE 126
#define EXIT_NOT_FOUND 127

/* Returns once the command has replaced the child. Exits with a message if it cannot. */
pid_t child_start(char *const argv[]);

/*
 * Passes signals on for up to @milliseconds, or with a negative value until the next. Returns true,
 * and sets the wait @status, once the child has ended.
 */
bool child_wait(pid_t child, long milliseconds, int *status);

/* Returns the child's exit status, or dies of the signal that it has died of. */
int child_imitate_end(int status);
