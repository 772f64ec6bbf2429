/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

/* What modprobe.d and the kernel's command line say about the modules that we need. */

#include "util/fields.h"
#include "util/root.h"

#define COMMAND_LINE "/proc/cmdline"

enum rule_kind {
	RULE_NONE,
	RULE_BLACKLIST,
	RULE_INSTALL,
	RULE_OPTIONS,
};

/* One rule, and the file that has it. @words is the part that matters, such as a wrong option. */
struct modprobe_rule {
	enum rule_kind kind;
	char file[PATH_MAX];
	char module[TEXT_SIZE];
	char words[SENTENCE_SIZE];
};

/**
 * struct modprobe_state - the rules that concern us
 * @blocker: A rule that keeps our module, or one that it needs, from loading.
 * @stale: A rule that gives our module options that it lacks.
 * @invalid: A rule that gives "exclusive" a value that the kernel refuses.
 * @no_xdomain: A rule that turns host-to-host links off.
 * @exclusive: The value that the parameter "exclusive" will have at the next load.
 */
struct modprobe_state {
	struct modprobe_rule blocker;
	struct modprobe_rule stale;
	struct modprobe_rule invalid;
	struct modprobe_rule no_xdomain;
	bool exclusive;
};

extern const struct field modprobe_fields[];

/* Cuts the next option off @rest, or returns NULL. Blanks in double quotes do not end it. */
char *modprobe_next_option(char **rest);

/* Whether our module has that parameter, or the kernel gives it to every module. */
bool modprobe_option_is_known(const char *option);

void modprobe_read(const char *root, struct modprobe_state *state);
