// SPDX-License-Identifier: GPL-2.0-only
/* libkmod parses the files, so that they mean here what they mean to modprobe. */
#include <libkmod.h>
#include <stdlib.h>
#include <string.h>

#include "system/config_files.h"
#include "system/kernel.h"
#include "system/modprobe.h"
#include "system/module.h"

#define BLANKS " \t\r"

static const char *const directories[] = {
	"/etc/modprobe.d",     "/run/modprobe.d", "/usr/local/lib/modprobe.d",
	"/usr/lib/modprobe.d", "/lib/modprobe.d", NULL,
};

static void set_rule(struct modprobe_rule *rule, enum rule_kind kind, const char *file,
		     const char *module, const char *words)
{
	rule->kind = kind;
	SET_TEXT(rule->file, "%s", file);
	SET_TEXT(rule->module, "%s", module);
	SET_TEXT(rule->words, "%s", words);
}

/* Parses a boolean option as the kernel does, where no value means yes. Returns -1 if invalid. */
static int parse_bool(const char *option)
{
	const char *value = strchr(option, '=');

	value = value ? value + 1 + (value[1] == '"') : "1";
	if ((*value && strchr("1yYtTeE", *value)) || !strncasecmp(value, "on", 2))
		return 1;
	return (*value && strchr("0nNfFdD", *value)) || !strncasecmp(value, "of", 2) ? 0 : -1;
}

static bool option_is_named(const char *option, const char *name)
{
	option += *option == '"';
	return text_begins_with(option, name) && strchr("=\"", option[strlen(name)]);
}

bool modprobe_option_is_known(const char *option)
{
	return option_is_named(option, "exclusive") || option_is_named(option, "forwarding") ||
	       option_is_named(option, "max_pollers") || option_is_named(option, "dyndbg") ||
	       option_is_named(option, "async_probe");
}

/* Whether the kernel would refuse to load our module with that option. */
static bool has_invalid_value(const char *option)
{
	const char *value = strchrnul(option, '=');
	char *end;

	if (option_is_named(option, "exclusive") || option_is_named(option, "forwarding"))
		return parse_bool(option) < 0;
	if (!option_is_named(option, "max_pollers"))
		return false;
	value += strspn(value, "=\"");
	return strtoull(value, &end, 0) > UINT_MAX || end == value || (*end && *end != '"');
}

char *modprobe_next_option(char **rest)
{
	static const char separators[] = BLANKS "\n\\";
	char *option = *rest + strspn(*rest, separators), *end = option;

	for (bool is_quoted = false; *end && (is_quoted || !strchr(separators, *end)); end++)
		is_quoted ^= *end == '"';
	*rest = end + !!*end;
	*end = '\0';
	return *option ? option : NULL;
}

/* modprobe hands a comment at a line's end to the kernel too, which ignores unknown words. */
static void take_options(struct modprobe_state *state, const char *file, const char *module,
			 const char *options)
{
	AUTO(free) char *copy = allocated(strdup(options));
	char stale[SENTENCE_SIZE] = "", *rest = copy, *option;
	bool is_ours = !strcmp(module, MODULE_NAME), in_comment = false;

	while ((option = modprobe_next_option(&rest))) {
		in_comment |= *option == '#';
		if (!strcmp(module, "thunderbolt") && option_is_named(option, "xdomain"))
			set_rule(&state->no_xdomain, parse_bool(option) ? RULE_NONE : RULE_OPTIONS,
				 file, module, option);
		if (!is_ours)
			continue;
		if (has_invalid_value(option))
			set_rule(&state->invalid, RULE_OPTIONS, file, module, option);
		else if (option_is_named(option, "exclusive"))
			state->exclusive = parse_bool(option);
		else if (!in_comment && !modprobe_option_is_known(option))
			ADD_TO_LIST(stale, option);
	}
	if (*stale)
		set_rule(&state->stale, RULE_OPTIONS, file, module, stale);
}

static bool is_needed(const char *module)
{
	for (const char *const *name = needed_modules; *name; name++)
		if (!strcmp(module, *name))
			return true;
	return !strcmp(module, MODULE_NAME);
}

static void take_rule(struct modprobe_state *state, enum rule_kind kind, const char *file,
		      const char *module, const char *value)
{
	if (kind == RULE_OPTIONS)
		take_options(state, file, module, value);
	/* A blacklisted module is still loaded for another that needs it. */
	if (kind == RULE_BLACKLIST && !strcmp(module, MODULE_NAME))
		set_rule(&state->blocker, kind, file, module, "");
	/* A command that goes on to load the module is no obstacle. */
	if (kind == RULE_INSTALL && is_needed(module) && !strstr(value, "modprobe") &&
	    !strstr(value, "insmod"))
		set_rule(&state->blocker, kind, file, module, value);
}

static struct kmod_config_iter *iterate(const struct kmod_ctx *kmod, enum rule_kind kind)
{
	if (kind == RULE_BLACKLIST)
		return kmod_config_get_blacklists(kmod);
	return kind == RULE_INSTALL ? kmod_config_get_install_commands(kmod) :
				      kmod_config_get_options(kmod);
}

static size_t count_rules(const struct kmod_ctx *kmod, enum rule_kind kind)
{
	struct kmod_config_iter *rules = iterate(kmod, kind);
	size_t count = 0;

	while (kmod_config_iter_next(rules))
		count++;
	kmod_config_iter_free_iter(rules);
	return count;
}

static struct kmod_ctx *parse(const char *location)
{
	const char *const paths[] = { location, NULL };

	/* libkmod's warnings would print text from an untrusted file on the terminal. */
	setenv("KMOD_LOG", "0", 1);
	return kmod_new("/dev/null", paths);
}

/*
 * libkmod always adds the rules of our own kernel's command line. @bare has only those, so that
 * they can be left out.
 */
static void read_file(const char *root, const char *path, const struct kmod_ctx *bare,
		      struct modprobe_state *state)
{
	char resolved[PATH_MAX];
	struct kmod_ctx *kmod;
	struct stat status;

	if (root_stat(root, path, &status) || !S_ISREG(status.st_mode) ||
	    root_resolve(root, path, resolved))
		return;
	kmod = parse(PATH("%s%s", root, resolved));
	for (enum rule_kind kind = RULE_BLACKLIST; kmod && kind <= RULE_OPTIONS; kind++) {
		size_t count = count_rules(kmod, kind) - count_rules(bare, kind);
		struct kmod_config_iter *rules = iterate(kmod, kind);

		while (count-- && kmod_config_iter_next(rules))
			take_rule(state, kind, path, kmod_config_iter_get_key(rules),
				  kmod_config_iter_get_value(rules));
		kmod_config_iter_free_iter(rules);
	}
	kmod_unref(kmod);
}

static void take_boot_word(struct modprobe_state *state, const char *word)
{
	char *plain = PATH("%s", word), *rest = plain, *name;

	for (char *dash = plain; (dash = strchr(dash, '-'));)
		*dash = '_';
	name = strsep(&rest, "=");
	if (rest && (!strcmp(name, "module_blacklist") || !strcmp(name, "modprobe.blacklist"))) {
		/* module_blacklist, unlike modprobe's list, stops a module however it is loaded. */
		bool is_absolute = !strchr(name, '.');

		while ((name = strsep(&rest, ",\"")))
			if (is_absolute ? is_needed(name) : !strcmp(name, MODULE_NAME))
				set_rule(&state->blocker, RULE_BLACKLIST, COMMAND_LINE, name, word);
	} else if (strchr(name, '.')) {
		*strchr(name, '.') = '\0';
		take_options(state, COMMAND_LINE, name, strchr(word, '.') + 1);
	}
}

void modprobe_read(const char *root, struct modprobe_state *state)
{
	char line[PATH_MAX], *rest = line, *word;
	struct kmod_ctx *bare = parse(NULL);
	AUTO(paths_free) char **paths = config_files(root, directories);

	memset(state, 0, sizeof(*state));
	for (char **path = paths; *path; path++)
		read_file(root, *path, bare, state);
	kmod_unref(bare);

	root_read_line(root, COMMAND_LINE, line, sizeof(line));
	while ((word = modprobe_next_option(&rest)))
		take_boot_word(state, word);
}

static const char *const rule_names[] = {
	[RULE_NONE] = "none",
	[RULE_BLACKLIST] = "blacklist",
	[RULE_INSTALL] = "install",
	[RULE_OPTIONS] = "options",
	NULL,
};

static const struct field rule_fields[] = {
	ENUM_FIELD(modprobe_rule, kind, rule_names),
	TEXT_FIELD(modprobe_rule, file),
	TEXT_FIELD(modprobe_rule, module),
	TEXT_FIELD(modprobe_rule, words),
	{ 0 },
};

const struct field modprobe_fields[] = {
	STRUCT_FIELD(modprobe_state, blocker, rule_fields),
	STRUCT_FIELD(modprobe_state, stale, rule_fields),
	STRUCT_FIELD(modprobe_state, invalid, rule_fields),
	STRUCT_FIELD(modprobe_state, no_xdomain, rule_fields),
	BOOL_FIELD(modprobe_state, exclusive),
	{ 0 },
};
