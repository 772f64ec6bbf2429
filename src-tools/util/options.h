/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

#include "util/text.h"

/* The exit status for a wrong command line. */
#define EXIT_USAGE 2

/**
 * struct verb_option - one option, for parsing and for help. A zeroed entry ends the table.
 * @name: Its long form.
 * @value: What help calls its value, or NULL if it takes none.
 * @help: What it does.
 * @letter: Its short form, or 0.
 * @flag: Is set if the option is given.
 * @overrides: Is cleared if the option is given, so that the later of two opposites counts.
 * @text: Gets the value, which must not be empty.
 * @number: Gets the value, which must be from @least to @most.
 * @least: The lowest @number.
 * @most: The highest @number.
 */
struct verb_option {
	const char *name;
	const char *value;
	const char *help;
	char letter;
	bool *flag;
	bool *overrides;
	const char **text;
	long *number;
	long least;
	long most;
};

/**
 * struct usage - a verb's command line
 * @forms: What may follow the options, with a line for each form.
 * @about: The text before the options and, after a '\v', the text after them.
 * @max_arguments: How many arguments may follow the options.
 * @takes_command: Any number may, and all from the first on belong to another program.
 */
struct usage {
	const char *forms;
	const char *about;
	int max_arguments;
	bool takes_command;
};

/* Returns the arguments that are no options. Exits after --help, and on a wrong command line. */
char **parse_options(int argc, char **argv, const struct usage *usage,
		     const struct verb_option *options);

PRINTF_LIKE(1) _Noreturn void usage_error(const char *format, ...);
