/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

/* Lets root work on another user's files with only that user's privileges. */

#include <stdbool.h>
#include <sys/types.h>

/* Acts as @user, if we are root. Programs that start meanwhile cannot become root again. */
void privileges_assume(uid_t user);
void privileges_restore(void);

/*
 * Makes the assumed user permanent, in a child before its exec. With @even_root, a child that has
 * assumed no user becomes nobody.
 */
void privileges_drop_permanently(bool even_root);
