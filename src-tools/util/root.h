/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

/*
 * Files of a system that is not necessarily ours: a container, an image or a chroot. A root is that
 * system's top directory, or "" for our own. Paths are as that system sees them, and its links
 * never lead out of it. Functions that return an int give 0 or an errno value.
 */

#include <sys/stat.h>

#include "util/text.h"

#define LINE_SIZE 8192

/* Returns @path, which is "" if the result does not fit: a path that is cut names another file. */
PRINTF_LIKE(2) char *path_format(char path[PATH_MAX], const char *format, ...);

/* Both last to the end of the block. The parent of "/etc" is "". */
#define PATH(...) path_format((char[PATH_MAX]){ 0 }, __VA_ARGS__)
#define PARENT(path) PATH("%.*s", (int)(basename(path) - (path)) - !!strchr(path, '/'), path)

/* Both exit with a message if the user's argument is unusable. No @directory means our own root. */
void path_make_absolute(char absolute[PATH_MAX], const char *path);
void root_choose(char root[PATH_MAX], const char *directory);

/* As open(), but a failure is a negative errno value. */
int root_open(const char *root, const char *path, int flags);
int root_stat(const char *root, const char *path, struct stat *status);
bool root_exists(const char *root, const char *path);

/* Follows the links in @path. With @root before it, the result is a path of our own system. */
int root_resolve(const char *root, const char *path, char resolved[PATH_MAX]);

/* The paths below @directory that match @pattern, sorted by version and ending with NULL. */
char **root_glob(const char *root, const char *directory, const char *pattern);
void paths_free(char **paths);
DEFINE_AUTO(char **, paths_free)

#define FOR_EACH_PATH(path, root, directory, pattern)                                  \
	for (char **path##_all AUTO(paths_free) = root_glob(root, directory, pattern), \
			       **path##_next = path##_all, *(path);                    \
	     ((path) = *path##_next++);)

/* These take only regular files. root_fopen() sets errno. */
int root_read(const char *root, const char *path, struct contents *contents);
int root_read_with_owner(const char *root, const char *path, struct contents *contents,
			 uid_t *owner);
FILE *root_fopen(const char *root, const char *path);

/* Reads a line without its newline, and cuts a long one. A @file that is NULL has no lines. */
bool read_line(FILE *file, char line[LINE_SIZE]);

/* Reads the first line. Gives false and "" if the file is absent or empty. */
bool root_read_line(const char *root, const char *path, char *line, size_t size);

/* Replaces a file atomically, and makes the directories that are missing. */
int root_write(const char *root, const char *path, const struct contents *contents, mode_t mode);
int root_write_text(const char *root, const char *path, const char *text, mode_t mode);

/* Makes a symbolic link and its directories. Leaves another file there alone, with EEXIST. */
int root_link(const char *root, const char *path, const char *target);

/* Renames a file, or a link itself, to its name and @suffix, with a number if that is taken. */
int root_set_aside(const char *root, const char *path, const char *suffix, char kept[PATH_MAX]);
