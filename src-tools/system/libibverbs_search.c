// SPDX-License-Identifier: GPL-2.0-only
/* Where copies of libibverbs are found. */
#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "system/libibverbs.h"
#include "util/macros.h"

/* A wheel's copy has a hash in its name. */
#define ANY_NAME "libibverbs*.so*"

static void add_resolved(struct library_list *list, const char *path)
{
	for (size_t i = 0; i < list->count; i++)
		if (!strcmp(list->items[i].path, path))
			return;
	library_read(&APPEND(list->items, list->count), list->root, path);
}

static mode_t file_type(const char *root, const char *path)
{
	struct stat status;

	return root_stat(root, path, &status) ? 0 : status.st_mode;
}

static void add_file(struct library_list *list, const char *path)
{
	char resolved[PATH_MAX];

	if (S_ISREG(file_type(list->root, path)) && !root_resolve(list->root, path, resolved))
		add_resolved(list, resolved);
}

static void add_matches(struct library_list *list, const char *prefix, const char *pattern)
{
	FOR_EACH_PATH(path, list->root, prefix, pattern)
		add_file(list, path);
}

static void add_system_directories(struct library_list *list, const char *prefix)
{
	add_matches(list, prefix, "lib/*-linux-*/libibverbs.so.1");
	add_matches(list, prefix, "lib*/libibverbs.so.1");
}

static void add_prefix(struct library_list *list, const char *prefix)
{
	add_matches(list, prefix, "libibverbs.so.1");
	add_system_directories(list, prefix);
	add_matches(list, prefix, "lib*/python3*/*-packages/*.libs/" ANY_NAME);
	add_matches(list, prefix, "lib*/python3*/*-packages/*/lib*/" ANY_NAME);
}

static void add_prefixes(struct library_list *list, char *prefixes, const char *separators)
{
	char *prefix;

	while ((prefix = strsep(&prefixes, separators)))
		if (*prefix == '/')
			add_prefix(list, prefix);
}

static void add_user_environments(struct library_list *list)
{
	static const char *const variables[] = { "LD_LIBRARY_PATH", "CONDA_PREFIX", "VIRTUAL_ENV" };
	const char *home = getenv("HOME");
	AUTO(contents) struct contents registry = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(variables); i++)
		add_prefixes(list, PATH("%s", getenv(variables[i]) ?: ""), ":");
	if (!home)
		return;
	add_prefix(list, PATH("%s/.local", home));
	root_read("", PATH("%s/.conda/environments.txt", home), &registry);
	add_prefixes(list, registry.bytes, "\r\n");
}

void libraries_add_packaged(struct library_list *list)
{
	add_system_directories(list, "/usr");
	add_system_directories(list, "");
}

bool library_is_packaged(const char *root, const struct library *library)
{
	AUTO(libraries) struct library_list packaged = { .root = root };
	bool found = false;

	libraries_add_packaged(&packaged);
	for (size_t i = 0; i < packaged.count; i++)
		found |= !strcmp(packaged.items[i].path, library->path);
	return found;
}

void libraries_add_shared(struct library_list *list)
{
	libraries_add_packaged(list);
	add_prefix(list, "/usr/local");
	FOR_EACH_PATH(prefix, list->root, "/opt", "*")
		add_prefix(list, prefix);
	FOR_EACH_PATH(prefix, list->root, "/opt", "*/envs/*")
		add_prefix(list, prefix);
}

void libraries_add_all(struct library_list *list)
{
	libraries_add_shared(list);
	if (!*list->root)
		add_user_environments(list);
}

void libraries_add_path(struct library_list *list, const char *path)
{
	if (S_ISDIR(file_type(list->root, path)))
		add_prefix(list, path);
	else
		add_file(list, path);
}

/* /proc/PID/maps prefixes a chroot's files with its root, but not a container's. Strips that. */
static const char *within_root(const char *proc_root, const char *path)
{
	char top[PATH_MAX];
	ssize_t length = readlink(proc_root, top, sizeof(top));

	return length > 1 && !strncmp(path, top, length) && path[length] == '/' ? path + length :
										  path;
}

int libraries_add_mapped(struct library_list *list, pid_t pid)
{
	AUTO(fclose) FILE *maps = root_fopen("", PATH("/proc/%d/maps", pid));

	if (!maps)
		return errno == ENOENT ? ESRCH : errno;
	for (char line[LINE_SIZE]; read_line(maps, line);) {
		const char *path = strchr(line, '/');

		if (path && !fnmatch(ANY_NAME, basename(path), 0))
			add_resolved(list, within_root(list->root, path));
	}
	return 0;
}
