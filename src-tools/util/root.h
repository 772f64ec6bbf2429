/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

/*
 * Files of a system that is not necessarily ours: a container, an image or a chroot. A root is that
 * system's top directory, or "" for our own. Paths are as that system sees them, and its links
 * never lead out of it. Functions that return an int give 0 or an errno value.
 */

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/stat.h>
#include <sys/types.h>

/* Both take a command-line argument, and exit with a message if it is unusable. */
void path_make_absolute(char absolute[PATH_MAX], const char *path);
void root_choose(char root[PATH_MAX], const char *directory);

/* Follows the links in @path. The parts of it that do not exist are kept as they are. */
int root_resolve(const char *root, const char *path, char resolved[PATH_MAX]);

/* As root_resolve(), but prefixes @root, so that this process can open the result. */
int root_locate(const char *root, const char *path, char location[PATH_MAX]);

/* Calls @found for each path below @directory that matches @pattern, in sorted order. */
void root_glob(const char *root, const char *directory, const char *pattern,
	       void (*found)(const char *path, void *context), void *context);

struct contents {
	char *bytes;
	size_t size;
};

/* Reads a regular file. The caller frees @contents->bytes, which ends with an extra zero. */
int root_read(const char *root, const char *path, struct contents *contents);
int root_read_with_owner(const char *root, const char *path, struct contents *contents,
			 uid_t *owner);
int read_contents(int fd, struct contents *contents);

/* Reads the first line, without its newline. Gives false and "" if the file is absent or empty. */
bool root_read_line(const char *root, const char *path, char *line, size_t size);

/* Calls @found for each line, without its newline. The file may be large; long lines are cut. */
int root_each_line(const char *root, const char *path, void (*found)(char *line, void *context),
		   void *context);

int root_stat(const char *root, const char *path, struct stat *status);
bool root_exists(const char *root, const char *path);

/* Replaces a file atomically, and makes the directories that are missing. */
int root_write(const char *root, const char *path, const struct contents *contents, mode_t mode);

/* Renames a file, or a link itself, to its name and @suffix, with a number if that is taken. */
int root_set_aside(const char *root, const char *path, const char *suffix, char kept[PATH_MAX]);

/* Like snprintf(), but fails where the result does not fit. */
__attribute__((format(printf, 2, 3))) int path_format(char path[PATH_MAX], const char *format, ...);
