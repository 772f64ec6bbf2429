// SPDX-License-Identifier: GPL-2.0-only
/* The functions of root.h that change files. */
#include <errno.h>
#include <fcntl.h>

#include "util/root.h"

#define MAX_LINKS 8

/* Opens @path below @directory, and follows only the links that root owns. */
static int open_by_roots_links(int directory, char *path, int links)
{
	int fd = openat(directory, *path == '/' ? "/" : ".", O_PATH | O_CLOEXEC);

	for (const char *name; fd >= 0 && (name = strtok_r(NULL, "/", &path));) {
		AUTO(close) const int parent = fd;
		char target[PATH_MAX] = "";
		struct stat status;
		bool is_roots;

		fd = openat(parent, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
		if (fd < 0)
			return -errno;
		if (readlinkat(fd, "", target, sizeof(target) - 1) < 0)
			continue;
		is_roots = !fstat(fd, &status) && !status.st_uid;
		close(fd);
		if (!is_roots || links == MAX_LINKS)
			return is_roots ? -ELOOP : -EPERM;
		fd = open_by_roots_links(parent, target, links + 1);
	}
	return fd;
}

/* On our own system nothing confines a link, so a user's link must not steer what root writes. */
static int open_directory(const char *root, const char *path)
{
	return *root || geteuid() ? root_open(root, PATH("%s/", path), O_PATH) :
				    open_by_roots_links(AT_FDCWD, PATH("%s/", path), 0);
}

/* Opens the directory of @path, and makes it if need be. A failure is a negative errno value. */
static int make_parent(const char *root, const char *path)
{
	const char *directory = PARENT(path);
	const int fd = *path ? open_directory(root, directory) : -ENAMETOOLONG;
	AUTO(close) int above = -1;

	if (fd != -ENOENT || !*directory)
		return fd;
	above = make_parent(root, directory);
	if (above < 0)
		return above;
	if (*basename(directory) && mkdirat(above, basename(directory), 0755) && errno != EEXIST)
		return -errno;
	return open_directory(root, directory);
}

static int fill(int fd, const struct contents *contents, mode_t mode)
{
	AUTO(fclose) FILE *file = allocated(fdopen(fd, "w"));

	fwrite(contents->bytes, 1, contents->size, file);
	return fflush(file) || ferror(file) || fchmod(fd, mode) || fsync(fd) ? errno : 0;
}

int root_write(const char *root, const char *path, const struct contents *contents, mode_t mode)
{
	AUTO(close) const int directory = make_parent(root, path);
	/* Hidden, since libibverbs and others read all visible files of their directories. */
	const char *scratch = PATH(".%s.new", basename(path));
	int fd, error;

	if (directory < 0)
		return -directory;
	unlinkat(directory, scratch, 0);
	fd = openat(directory, scratch, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
	error = fd < 0 ? errno : fill(fd, contents, mode);
	if (!error && renameat(directory, scratch, directory, basename(path)))
		error = errno;
	if (error)
		unlinkat(directory, scratch, 0);
	return error;
}

int root_write_text(const char *root, const char *path, const char *text, mode_t mode)
{
	return root_write(root, path, &(struct contents){ (char *)text, strlen(text) }, mode);
}

int root_link(const char *root, const char *path, const char *target)
{
	AUTO(close) const int directory = make_parent(root, path);
	char present[PATH_MAX] = "";

	if (directory < 0)
		return -directory;
	if (readlinkat(directory, basename(path), present, sizeof(present) - 1) > 0 &&
	    !strcmp(present, target))
		return 0;
	return symlinkat(target, directory, basename(path)) ? errno : 0;
}

int root_set_aside(const char *root, const char *path, const char *suffix, char kept[PATH_MAX])
{
	AUTO(close) const int directory = make_parent(root, path);
	struct stat status;

	if (directory < 0)
		return -directory;
	path_format(kept, "%s%s", path, suffix);
	for (int n = 1; !fstatat(directory, basename(kept), &status, AT_SYMLINK_NOFOLLOW); n++)
		path_format(kept, "%s%s.%d", path, suffix, n);
	return renameat(directory, basename(path), directory, basename(kept)) ? errno : 0;
}
