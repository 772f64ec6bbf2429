// SPDX-License-Identifier: GPL-2.0-only
/* Reads one libibverbs from its strings, as abi-matrix/detect.cmake does for the build. */
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "selftest.h"
#include "system/elf_file.h"
#include "system/libibverbs.h"

#define SONAME "libibverbs.so.1"
#define OLDEST_SUFFIX 33
#define CONTRADICTION (-1)

const char *const library_state_names[] = {
	[LIBRARY_SERVED] = "served",
	[LIBRARY_NO_PROVIDER] = "no-provider",
	[LIBRARY_FOREIGN_PROVIDER] = "foreign-provider",
	[LIBRARY_DAMAGED_PROVIDER] = "damaged-provider",
	[LIBRARY_STALE_PROVIDER] = "stale-provider",
	[LIBRARY_NOT_CONFIGURED] = "not-configured",
	[LIBRARY_TOO_OLD] = "too-old",
	[LIBRARY_RENAMED] = "renamed",
	[LIBRARY_UNREADABLE] = "unreadable",
	NULL,
};

const char *library_explain(enum library_state state)
{
	static const char *const explanations[] = {
		[LIBRARY_SERVED] = "",
		[LIBRARY_NO_PROVIDER] = "it has no provider with its suffix",
		[LIBRARY_FOREIGN_PROVIDER] = "the provider that it would load is not ours",
		[LIBRARY_DAMAGED_PROVIDER] =
			"the provider that it would load is cut off or damaged",
		[LIBRARY_STALE_PROVIDER] =
			"the provider that it would load is from an earlier release",
		[LIBRARY_NOT_CONFIGURED] = ("its configuration lacks " DRIVER_FILE),
		[LIBRARY_TOO_OLD] = "it is older than rdma-core 33; upgrade it",
		[LIBRARY_RENAMED] = ("it is a renamed copy, which no provider can join; "
				     "replace it with a link to the system's libibverbs.so.1"),
		[LIBRARY_UNREADABLE] = "it is gone, unreadable, or not a libibverbs from rdma-core",
	};

	return explanations[state];
}

static void note_suffix(struct library *library, const char *digits)
{
	long suffix = strtol(digits, NULL, 10);

	if (suffix < 1 || suffix > INT_MAX || (library->suffix && library->suffix != suffix))
		suffix = CONTRADICTION;
	library->suffix = (int)suffix;
}

static void note_string(struct library *library, const char *string)
{
	const char *slash = strrchr(string, '/');

	if (!fnmatch("/*/lib%s-rdmav[0-9]*.so", string, 0)) {
		path_format(library->provider_dir, "%.*s", (int)(slash - string), string);
		note_suffix(library, slash + strcspn(slash, "0123456789"));
	} else if (!fnmatch("/*/libibverbs.d", string, 0)) {
		path_format(library->config_dir, "%s", string);
	} else if (!fnmatch("IBVERBS_PRIVATE_[0-9]*", string, 0) ||
		   !fnmatch("verbs_register_driver_[0-9]*", string, 0)) {
		note_suffix(library, strrchr(string, '_') + 1);
	}
}

/* A string can follow other data with no zero between. */
static void note_strings(struct library *library, const struct contents *contents)
{
	const char *start = contents->bytes;

	for (size_t i = 0; i < contents->size; i++) {
		unsigned char byte = contents->bytes[i];

		if (!byte && *start)
			note_string(library, start + strcspn(start, "/Iv"));
		if (byte < ' ')
			start = contents->bytes + i + 1;
	}
}

/* libibverbs.so.1.15.61.0 is from release 61.0. */
static void read_release(struct library *library)
{
	const char *name = basename(library->path);
	const char *version = strstr(name, ".so.1.");

	if (version && !fnmatch(".so.1.[0-9]*.[0-9]*", version, 0))
		snprintf(library->release, sizeof(library->release), "%s",
			 strchr(version + strlen(".so.1."), '.') + 1);
}

static enum library_state provider_state_of_file(const char *root, const char *path)
{
	AUTO(contents) struct contents file = { 0 };
	struct elf_file elf;
	const char *mark;

	if (root_read(root, path, &file) ||
	    !memmem(file.bytes, file.size, SELF_TEST_SYMBOL, sizeof(SELF_TEST_SYMBOL)))
		return LIBRARY_FOREIGN_PROVIDER;
	if (!elf_file_parse(&file, &elf) || elf.is_cut_off)
		return LIBRARY_DAMAGED_PROVIDER;
	mark = memmem(file.bytes, file.size, RELEASE_MARK, strlen(RELEASE_MARK));
	if (!mark || strverscmp(mark + strlen(RELEASE_MARK), USB4_RDMA_VERSION) < 0)
		return LIBRARY_STALE_PROVIDER;
	return LIBRARY_SERVED;
}

bool is_our_provider(const char *root, const char *path)
{
	return provider_state_of_file(root, path) != LIBRARY_FOREIGN_PROVIDER;
}

bool library_has_bad_provider(const struct library *library)
{
	return library->state >= LIBRARY_FOREIGN_PROVIDER &&
	       library->state <= LIBRARY_STALE_PROVIDER;
}

static bool find_provider(struct library *library, const char *root, const char *directory)
{
	path_format(library->provider, "%s/" PROVIDER_FILE, directory, library->suffix);
	if (root_exists(root, library->provider))
		return true;
	*library->provider = '\0';
	return false;
}

/* Parses as libibverbs does: only blanks separate words, so a carriage return spoils the name. */
static const char *driver_in_line(char *line)
{
	const char *keyword = strtok_r(NULL, " \t", &line);

	return keyword && !strcmp(keyword, "driver") ? strtok_r(NULL, " \t", &line) : NULL;
}

/* Sets @directory if the configuration names our provider by its path. */
static void read_configuration(struct library *library, const char *root, char directory[PATH_MAX])
{
	FOR_EACH_PATH(path, root, library->config_dir, "*") {
		AUTO(fclose) FILE *file = root_fopen(root, path);

		for (char line[LINE_SIZE]; read_line(file, line);) {
			const char *name = driver_in_line(line) ?: "";

			library->is_configured_by_name |= !strcmp(name, DRIVER_NAME);
			if (*name == '/' && !strcmp(basename(name), PROVIDER_STEM))
				path_format(directory, "%s", PARENT(name));
		}
	}
}

static void find_provider_by_name(struct library *library, const char *root)
{
	if (!find_provider(library, root, library->provider_dir))
		find_provider(library, root, library->directory);
}

static enum library_state find_state(struct library *library, const char *root, const char *soname)
{
	char directory[PATH_MAX] = "";
	enum library_state state;
	bool is_configured;

	if (library->suffix && library->suffix < OLDEST_SUFFIX)
		return LIBRARY_TOO_OLD;
	if (!library->suffix || !*library->provider_dir || !*library->config_dir || !*soname)
		return LIBRARY_UNREADABLE;
	/* A provider would pull in a second libibverbs, and register with that. */
	if (strcmp(soname, SONAME) != 0)
		return LIBRARY_RENAMED;
	read_configuration(library, root, directory);
	is_configured = library->is_configured_by_name || *directory;
	/* Given both, the library takes whichever it reads first, so the copy has to be sound. */
	if (library->is_configured_by_name || !*directory)
		find_provider_by_name(library, root);
	if (!*library->provider && !(*directory && find_provider(library, root, directory)))
		return LIBRARY_NO_PROVIDER;
	state = provider_state_of_file(root, library->provider);
	return state == LIBRARY_SERVED && !is_configured ? LIBRARY_NOT_CONFIGURED : state;
}

void library_read(struct library *library, const char *root, const char *path)
{
	struct elf_file elf = { 0 };
	AUTO(contents) struct contents contents = { 0 };

	memset(library, 0, sizeof(*library));
	path_format(library->path, "%s", path);
	path_format(library->directory, "%s", PARENT(path));
	read_release(library);

	if (!root_read_with_owner(root, path, &contents, &library->owner) &&
	    elf_file_parse(&contents, &elf))
		note_strings(library, &contents);
	if (library->suffix == CONTRADICTION)
		library->suffix = 0;
	library->native = elf.native;
	library->state = find_state(library, root, elf.soname);
}

void library_add_drivers(struct library *library, const char *root, char *drivers)
{
	char path[PATH_MAX], *name;

	while (library->state < LIBRARY_TOO_OLD && (name = strsep(&drivers, ":;"))) {
		if (!strcmp(name, DRIVER_NAME) && library->state == LIBRARY_NOT_CONFIGURED)
			library->state = LIBRARY_SERVED;
		path_format(path, "%s-rdmav%d.so", name, library->suffix);
		if (*name != '/' || !is_our_provider(root, path))
			continue;
		path_format(library->provider, "%s", path);
		library->state = provider_state_of_file(root, path);
	}
}
