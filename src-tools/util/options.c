// SPDX-License-Identifier: GPL-2.0-only
#include <argp.h>
#include <err.h>
#include <stdarg.h>

#include "util/options.h"

/* argp's keys for the options without a letter. */
#define KEY_USAGE 0x100
#define FIRST_KEY 0x101

void usage_error(const char *format, ...)
{
	char problem[PATH_MAX];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(problem, sizeof(problem), format, arguments);
	va_end(arguments);
	errx(EXIT_USAGE, "%s; see 'usb4-rdma --help'", problem);
}

static int key_of(const struct verb_option *options, const struct verb_option *option)
{
	return option->letter ?: FIRST_KEY + (int)(option - options);
}

static error_t take_option(int key, char *value, struct argp_state *state)
{
	const struct verb_option *options = state->input, *option = options;

	if (key == 'h' || key == KEY_USAGE) {
		argp_state_help(state, stdout, ARGP_HELP_STD_HELP & ~ARGP_HELP_EXIT_OK);
		exit(fflush(stdout) || ferror(stdout));
	}
	while (option->name && key_of(options, option) != key)
		option++;
	if (!option->name)
		return ARGP_ERR_UNKNOWN;
	if (value && !*value)
		usage_error("a value is missing after '--%s'", option->name);
	if (option->number && !text_to_number(value, option->least, option->most, option->number))
		usage_error("--%s takes a number from %ld to %ld, not '%s'", option->name,
			    option->least, option->most, value);
	if (option->text)
		*option->text = value;
	if (option->flag)
		*option->flag = true;
	if (option->overrides)
		*option->overrides = false;
	return 0;
}

char **parse_options(int argc, char **argv, const struct usage *usage,
		     const struct verb_option *options)
{
	AUTO(free) struct argp_option *table = NULL;
	char *verb = argv[0];
	size_t count = 0;
	int first;

	for (const struct verb_option *option = options; option->name; option++)
		APPEND(table, count) = (struct argp_option){ option->name, key_of(options, option),
							     option->value, .doc = option->help };
	APPEND(table, count) =
		(struct argp_option){ "help", 'h', .doc = "Show this help", .group = -1 };
	/* argp's own complaints point to --usage. */
	APPEND(table, count) = (struct argp_option){ "usage", KEY_USAGE, .flags = OPTION_HIDDEN };
	APPEND(table, count) = (struct argp_option){ 0 };

	argv[0] = TEXT("usb4-rdma %s", verb);
	argp_err_exit_status = EXIT_USAGE;
	argp_parse(&(struct argp){ table, take_option, usage->forms, .doc = usage->about }, argc,
		   argv, ARGP_NO_HELP | (usage->takes_command ? ARGP_IN_ORDER : 0), &first,
		   (void *)options);
	argv[0] = verb;
	if (!usage->takes_command && argc - first > usage->max_arguments)
		usage_error("unexpected argument '%s'", argv[first + usage->max_arguments]);
	return argv + first;
}
