// SPDX-License-Identifier: GPL-2.0-only
#include <dirent.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <linux/openat2.h>
#include <stdarg.h>
#include <sys/syscall.h>

#include "util/deadline.h"
#include "util/root.h"

char *path_format(char path[PATH_MAX], const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	if (vsnprintf(path, PATH_MAX, format, arguments) >= PATH_MAX)
		*path = '\0';
	va_end(arguments);
	return path;
}

void path_make_absolute(char absolute[PATH_MAX], const char *path)
{
	char here[PATH_MAX] = "";

	if (*path != '/' && !getcwd(here, sizeof(here)))
		err(EXIT_FAILURE, "cannot find the current directory");
	if (!*path_format(absolute, "%s%s%s", here, *here ? "/" : "", path))
		errx(EXIT_FAILURE, "the name %s is too long", path);
}

void root_choose(char root[PATH_MAX], const char *directory)
{
	struct stat status;
	size_t length;

	*root = '\0';
	if (!directory)
		return;
	if (stat(directory, &status))
		err(EXIT_FAILURE, "%s", directory);
	if (!S_ISDIR(status.st_mode))
		errx(EXIT_FAILURE, "%s is not a directory", directory);
	path_make_absolute(root, directory);
	for (length = strlen(root); length && root[length - 1] == '/';)
		root[--length] = '\0';
	/* Readers take a file that they cannot reach for one that is absent. */
	errno = root_resolve(root, "/", (char[PATH_MAX]){ 0 });
	if (errno)
		err(EXIT_FAILURE, "cannot look into %s, which needs /proc and openat2", directory);
}

int root_open(const char *root, const char *path, int flags)
{
	const struct open_how how = { .flags = flags | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT };
	AUTO(close) const int top = *root ? open(root, O_PATH | O_CLOEXEC) : AT_FDCWD;
	const struct deadline deadline = deadline_in(1);
	int fd;

	if (top == -1)
		return -errno;
	/* A rename anywhere on the system makes the kernel doubt a ".." that it has followed. */
	do {
		fd = *root ? (int)syscall(SYS_openat2, top, path, &how, sizeof(how)) :
			     open(path, (int)how.flags);
	} while (fd < 0 && errno == EAGAIN && !deadline_has_passed(deadline));
	return fd < 0 ? -errno : fd;
}

int root_stat(const char *root, const char *path, struct stat *status)
{
	AUTO(close) const int fd = root_open(root, path, O_PATH);

	*status = (struct stat){ 0 };
	return fd < 0 ? -fd : fstat(fd, status) ? errno : 0;
}

bool root_exists(const char *root, const char *path)
{
	struct stat status;

	return !root_stat(root, path, &status);
}

/* What our own /proc calls the file. realpath() would get a container's files wrong. */
static int name_in_proc(const char *root, const char *path, char name[PATH_MAX])
{
	AUTO(close) const int fd = root_open(root, path, O_PATH);

	memset(name, 0, PATH_MAX);
	return fd < 0							      ? -fd :
	       readlink(PATH("/proc/self/fd/%d", fd), name, PATH_MAX - 1) < 0 ? errno :
										0;
}

int root_resolve(const char *root, const char *path, char resolved[PATH_MAX])
{
	char top[PATH_MAX], whole[PATH_MAX];
	int error;

	if (!*root)
		return realpath(path, resolved) ? 0 : errno;
	error = name_in_proc(root, "/", top) ?: name_in_proc(root, path, whole);
	if (!error)
		path_format(resolved, "%s", whole + (top[1] ? strlen(top) : 0));
	return error;
}

static void add_matches(char ***paths, size_t *count, const char *root, const char *directory,
			const char *pattern)
{
	AUTO(close) const int fd = root_open(root, PATH("%s/", directory), O_PATH);
	AUTO(free) struct dirent **entries = NULL;
	const int found = fd < 0 ? 0 : scandirat(fd, ".", &entries, NULL, versionsort);
	const char *rest = strchrnul(pattern, '/');
	const char *first = PATH("%.*s", (int)(rest - pattern), pattern);

	for (int i = 0; i < found; i++) {
		char path[PATH_MAX] = "";

		if (!fnmatch(first, entries[i]->d_name, FNM_PERIOD))
			path_format(path, "%s/%s", directory, entries[i]->d_name);
		if (*path && *rest)
			add_matches(paths, count, root, path, rest + 1);
		else if (*path)
			APPEND(*paths, *count) = allocated(strdup(path));
		free(entries[i]);
	}
}

char **root_glob(const char *root, const char *directory, const char *pattern)
{
	char **paths = NULL;
	size_t count = 0;

	add_matches(&paths, &count, root, directory, pattern);
	APPEND(paths, count) = NULL;
	return paths;
}

void paths_free(char **paths)
{
	for (char **path = paths; *path; path++)
		free(*path);
	free(paths);
}

/* Checks the type first, since opening a device node can have side effects. */
static int open_regular(const char *root, const char *path)
{
	struct stat status;
	int error = root_stat(root, path, &status);

	if (!error && !S_ISREG(status.st_mode))
		error = S_ISDIR(status.st_mode) ? EISDIR : EINVAL;
	return error ? -error : root_open(root, path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
}

int root_read_with_owner(const char *root, const char *path, struct contents *contents,
			 uid_t *owner)
{
	AUTO(close) const int fd = open_regular(root, path);
	struct stat status;

	*contents = (struct contents){ 0 };
	if (fd < 0 || fstat(fd, &status))
		return fd < 0 ? -fd : errno;
	*owner = status.st_uid;
	return read_contents(fd, contents);
}

int root_read(const char *root, const char *path, struct contents *contents)
{
	return root_read_with_owner(root, path, contents, &(uid_t){ 0 });
}

FILE *root_fopen(const char *root, const char *path)
{
	const int fd = open_regular(root, path);

	errno = fd < 0 ? -fd : 0;
	return fd < 0 ? NULL : allocated(fdopen(fd, "r"));
}

bool read_line(FILE *file, char line[LINE_SIZE])
{
	size_t length = 0;
	int byte = EOF;

	while (file && (byte = getc_unlocked(file)) != EOF && byte != '\n')
		if (length < LINE_SIZE - 1)
			line[length++] = (char)(byte ? byte : '?');
	line[length] = '\0';
	return byte != EOF || length;
}

bool root_read_line(const char *root, const char *path, char *line, size_t size)
{
	AUTO(fclose) FILE *file = root_fopen(root, path);
	bool found = file && fgets(line, (int)size, file);

	line[found ? strcspn(line, "\n") : 0] = '\0';
	return found;
}
