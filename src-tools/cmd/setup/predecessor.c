// SPDX-License-Identifier: GPL-2.0-only
/* Replaces thunderbolt-ibverbs 0.3, and retires what its users had to put in place by hand. */
#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cmd/provider/provider.h"
#include "cmd/setup/steps.h"
#include "system/modprobe.h"
#include "system/predecessor.h"
#include "util/process.h"
#include "util/report.h"

#define BACKUP_DIRECTORY "/var/backups/usb4-rdma"

int back_up(const char *path, char backup[PATH_MAX])
{
	path_format(backup, BACKUP_DIRECTORY "%s", path);
	for (int n = 1; root_exists("", backup); n++)
		path_format(backup, BACKUP_DIRECTORY "%s.%d", path, n);
	return run_command(ARGV("mkdir", "-p", PARENT(backup)), 0) ?:
		       run_command(ARGV("cp", "-pL", path, backup), 0);
}

static bool takes_word(char **rest, const char *pattern)
{
	const char *word = modprobe_next_option(rest);

	return word && !fnmatch(pattern, word, 0);
}

/* Whether a line gives our module a parameter that it lacks. @known gets the valid ones. */
static bool has_old_option(const char *line, size_t length, char known[PATH_MAX])
{
	AUTO(free) char *copy = allocated(strndup(line, length));
	char *rest = copy;
	bool old = false;

	*known = '\0';
	if (takes_word(&rest, "options") && takes_word(&rest, "thunderbolt[_-]ibverbs")) {
		for (const char *word; (word = modprobe_next_option(&rest)) && *word != '#';) {
			if (modprobe_option_is_known(word))
				text_append(known, PATH_MAX, " %s", word);
			else
				old = true;
		}
	}
	return old;
}

/* The length of a line with its newline, and with the lines that a backslash joins to it. */
static size_t line_length(const char *line)
{
	const char *end = strchrnul(line, '\n');

	while (*end && end > line && end[-1] == '\\')
		end = strchrnul(end + 1, '\n');
	return end - line + (*end == '\n');
}

/* Returns whether it has changed anything. */
static bool copy_without_old_options(const char *text, FILE *copy)
{
	bool changed = false;

	for (size_t length; (length = line_length(text)); text += length) {
		char known[PATH_MAX];

		if (!has_old_option(text, length, known)) {
			fwrite(text, 1, length, copy);
			continue;
		}
		changed = true;
		fputs("# usb4-rdma setup removed options of " PREDECESSOR " here.\n", copy);
		if (*known)
			fprintf(copy, "options " MODULE_NAME "%s\n", known);
	}
	return changed;
}

static int replace_options(const char *path, const struct contents *contents)
{
	char backup[PATH_MAX], real[PATH_MAX];
	struct stat status;
	int error;

	if (back_up(path, backup))
		return -1;
	error = stat(path, &status) ? errno : root_resolve("", path, real);
	if (!error)
		error = root_write("", real, contents, status.st_mode & ALLPERMS);
	if (error)
		return report_failure("cannot write %s: %s", path, strerror(error));
	report("removed options that are no longer needed from %s; it was as in %s", path, backup);
	return 0;
}

static int retire_options(struct setup *setup, const char *path)
{
	AUTO(contents) struct contents old = { 0 }, new = { 0 };
	FILE *copy = contents_open(&new);
	bool changed = !root_read("", path, &old) && copy_without_old_options(old.bytes, copy);

	contents_close(copy);
	setup->retired_options |= changed;
	return changed ? replace_options(path, &new) : 0;
}

static int retire_providers_in(const char *directory, const char *pattern)
{
	char backup[PATH_MAX];

	FOR_EACH_PATH(path, "", directory, pattern) {
		if (!root_exists("", path) || is_our_provider("", path))
			continue;
		if (back_up(path, backup))
			return -1;
		if (unlink(path))
			return report_failure("cannot remove %s: %s", path, strerror(errno));
		report("moved the hand-copied provider %s to %s", path, backup);
	}
	return 0;
}

static int retire_providers(void)
{
	AUTO(libraries) struct library_list libraries = { .root = "" };

	if (retire_providers_in("/usr/local", "lib*/" PROVIDER_PATTERN) ||
	    retire_providers_in("/usr/local", "lib*/*/" PROVIDER_PATTERN) ||
	    retire_providers_in("/usr/local", "lib/*/libibverbs/" PROVIDER_PATTERN))
		return -1;
	libraries_add_packaged(&libraries);
	for (size_t i = 0; i < libraries.count; i++) {
		const struct library *library = &libraries.items[i];

		if (library->state >= LIBRARY_TOO_OLD)
			continue;
		if (retire_providers_in(library->provider_dir, PROVIDER_PATTERN) ||
		    retire_providers_in(library->directory, PROVIDER_PATTERN))
			return -1;
		/* The hand-copied provider had overwritten the package's file. */
		if (library->state == LIBRARY_FOREIGN_PROVIDER && provider_refresh(library))
			return -1;
	}
	return 0;
}

int leftovers_retire(struct setup *setup)
{
	FOR_EACH_PATH(path, "", "/etc/modprobe.d", "*.conf")
		if (retire_options(setup, path))
			return -1;
	return retire_providers();
}

/* Unloading it is reported to hang this host or the peer. */
bool predecessor_needs_reboot(const struct module_state *module)
{
	if (predecessor_is_loaded(module))
		report("thunderbolt-ibverbs %s is still loaded, and is safely replaced only by a reboot",
		       module->build.version);
	return predecessor_is_loaded(module);
}
