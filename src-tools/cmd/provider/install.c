// SPDX-License-Identifier: GPL-2.0-only
/* Puts providers where a libibverbs finds them. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cmd/provider/provider.h"
#include "system/providers.h"
#include "util/privileges.h"
#include "util/report.h"
#include "util/text.h"

#define BACKUP_SUFFIX ".replaced"
#define SHIPPED(library) PATH(USB4_RDMA_PROVIDER_DIR "/" PROVIDER_FILE, (library)->suffix)

static int check_servable(const char *root, const struct library *library)
{
	report_step("library");
	if (library->state >= LIBRARY_TOO_OLD)
		return report_failure("cannot serve %s%s: %s", root, library->path,
				      library_explain(library->state));
	if (!library->native)
		return report_failure("%s%s is for another architecture.\n"
				      "Install the usb4-rdma-provider package of that one.",
				      root, library->path);
	return 0;
}

/* Follows the links in as much of @path as exists. */
static int resolve_existing(const char *path, char resolved[PATH_MAX])
{
	int error = root_resolve("", PATH("%s/", path), resolved);

	return error == ENOENT && *path ? resolve_existing(PARENT(path), resolved) : error;
}

/*
 * Fails if a link leads @directory out of its prefix, which is two levels up, as for
 * PREFIX/lib/libibverbs. Only our own root needs this: links in another stay within that.
 */
static int check_confined(const char *directory)
{
	const char *above = PARENT(directory);
	char prefix[PATH_MAX], resolved[PATH_MAX];

	if (resolve_existing(PARENT(above), prefix) || resolve_existing(directory, resolved))
		return report_failure("cannot follow the links in %s", directory);
	if (!strcmp(prefix, "/") || text_begins_with(PATH("%s/", resolved), PATH("%s/", prefix)))
		return 0;
	return report_failure("a link leads %s out of %s, so nothing was written.\n"
			      "Replace the link with a directory.",
			      directory, prefix);
}

static bool is_link(const char *root, const char *path)
{
	AUTO(close) const int fd = root_open(root, path, O_PATH | O_NOFOLLOW);
	struct stat status;

	return fd >= 0 && !fstat(fd, &status) && S_ISLNK(status.st_mode);
}

static bool has_contents(const char *root, const char *path, const struct contents *wanted)
{
	AUTO(contents) struct contents old = { 0 };

	return !root_read(root, path, &old) && old.size == wanted->size &&
	       !memcmp(old.bytes, wanted->bytes, old.size);
}

static int place(const char *root, const char *path, const struct contents *contents)
{
	int error = root_write(root, path, contents, 0644);

	report_step("install");
	if (error)
		return report_failure("cannot write %s%s%s: %s", root, path,
				      geteuid() != getuid() ? " as the library's owner" : "",
				      strerror(error));
	printf("wrote %s%s\n", root, path);
	return 0;
}

/* Somebody else's file is renamed and never copied, since it may be a link to a secret. */
static int place_provider(const char *root, const char *directory, const char *name,
			  const struct contents *provider)
{
	char path[PATH_MAX], kept[PATH_MAX];
	int error;

	report_step("install");
	if (!*path_format(path, "%s/%s", directory, name))
		return report_failure("the name of %s is too long", directory);
	if (is_link(root, path) || (root_exists(root, path) && !is_our_provider(root, path))) {
		error = root_set_aside(root, path, BACKUP_SUFFIX, kept);
		if (error)
			return report_failure("cannot rename %s%s: %s", root, path,
					      strerror(error));
		printf("kept the earlier file as %s%s\n", root, kept);
	}
	return has_contents(root, path, provider) ? 0 : place(root, path, provider);
}

static int build_and_place(const char *root, const struct library *library, const char *directory)
{
	AUTO(contents) struct contents provider = { 0 };

	return provider_build(root, library, &provider) ?:
		       place_provider(root, directory, PATH(PROVIDER_FILE, library->suffix),
				      &provider);
}

int provider_build_into(const char *root, const struct library *library, const char *directory)
{
	AUTO(contents) struct contents provider = { 0 };
	int result;

	if (check_servable(root, library))
		return -1;
	privileges_assume(library->owner);
	result = provider_build(root, library, &provider);
	privileges_restore();
	return result ?:
			place_provider("", directory, PATH(PROVIDER_FILE, library->suffix),
				       &provider);
}

/* Whether the library looks in the directory that our package fills. */
static bool uses_package_directory(const char *root, const struct library *library)
{
	struct stat theirs, ours;

	return !root_stat(root, library->provider_dir, &theirs) &&
	       !stat(USB4_RDMA_PROVIDER_DIR, &ours) && theirs.st_dev == ours.st_dev &&
	       theirs.st_ino == ours.st_ino;
}

static int copy_shipped(const char *root, const char *directory)
{
	FOR_EACH_PATH(path, "", USB4_RDMA_PROVIDER_DIR, PROVIDER_PATTERN) {
		AUTO(contents) struct contents provider = { 0 };

		if (is_our_provider("", path) && !root_read("", path, &provider) &&
		    place_provider(root, directory, basename(path), &provider))
			return -1;
	}
	return 0;
}

/* @driver is a name, or the path to which libibverbs adds its suffix. */
static int configure(const char *root, const char *config_dir, const char *driver)
{
	const char *path = PATH("%s/" DRIVER_FILE, config_dir);
	char *line = PATH("driver %s\n", driver);
	const struct contents contents = { line, strlen(line) };

	/* Keeps no backup, since libibverbs would read that as well. */
	return has_contents(root, path, &contents) ? 0 : place(root, path, &contents);
}

int provider_configure_link(const char *config_dir)
{
	return check_confined(config_dir) ?:
		       configure("", config_dir, PROVIDER_LINK "/" PROVIDER_STEM);
}

static int verify(const char *root, const struct library *library)
{
	struct library now;

	library_read(&now, root, library->path);
	if (library_has_bad_provider(&now))
		return report_failure("%s%s hides our provider.\n"
				      "Remove it, or reinstall usb4-rdma-provider if that owns it.",
				      root, now.provider);
	if (now.state != LIBRARY_SERVED)
		return report_failure("%s%s is still not served: %s", root, now.path,
				      library_explain(now.state));
	return 0;
}

static int install_copies(const char *root, const struct library *library)
{
	const char *directory = library->provider_dir;

	if (!*root &&
	    (check_confined(library->provider_dir) || check_confined(library->config_dir)))
		return -1;
	/*
	 * pacman refuses to upgrade to a package with a file that is already there. So a provider
	 * that we build stays out of the package's directory, and goes beside the library, which
	 * looks there last.
	 */
	if (uses_package_directory(root, library))
		directory = library->directory;
	else if (copy_shipped(root, directory))
		return -1;
	if (!is_our_provider("", SHIPPED(library)) && build_and_place(root, library, directory))
		return -1;
	if (!library->is_configured_by_name && configure(root, library->config_dir, DRIVER_NAME))
		return -1;
	return verify(root, library);
}

static bool link_has_suffix(const struct library *library)
{
	return is_our_provider("", PATH(PROVIDER_LINK "/" PROVIDER_FILE, library->suffix));
}

/* Has the library load the package's own files, so that no upgrade of either side needs a step. */
static int install_link(const struct library *library)
{
	if (provider_configure_link(library->config_dir))
		return -1;
	if (!link_has_suffix(library))
		return report_failure("the host has no provider with suffix %d, which %s wants.\n"
				      "Upgrade usb4-rdma-provider on the host.",
				      library->suffix, library->path);
	return verify("", library);
}

static int install(const char *root, const struct library *library, bool as_copies)
{
	if (*root || as_copies)
		return install_copies(root, library);
	if (providers_follow_host(""))
		return install_link(library);
	/* The system's configuration is the package's, and names the provider without a path. */
	if (!strcmp(library->config_dir, USB4_RDMA_CONFIG_DIR))
		return install_copies("", library);
	if (link_has_suffix(library))
		return install_link(library);
	if (install_copies("", library))
		return -1;
	printf("the package has no provider with suffix %d, so repeat this after upgrading it\n",
	       library->suffix);
	return 0;
}

int provider_install(const char *root, const struct library *library, bool as_copies)
{
	int result;

	if (check_servable(root, library))
		return -1;
	/* The library names the directories to write to, so its owner must be able to write there. */
	privileges_assume(library->owner);
	result = install(root, library, as_copies);
	privileges_restore();
	if (!result)
		printf("%s%s is served\n", root, library->path);
	return result;
}

/* Leaves the configuration alone: an administrator may have removed it on purpose. */
int provider_refresh(const struct library *library)
{
	if (!library->native)
		return 0;
	if (check_servable("", library))
		return -1;
	if (!is_our_provider("", SHIPPED(library)) || !uses_package_directory("", library))
		return build_and_place("", library, library->directory);
	return provider_clean(library) ? -1 : provider_self_test("", library, SHIPPED(library));
}

int provider_clean(const struct library *library)
{
	int result = 0;

	report_step("clean");
	FOR_EACH_PATH(path, "", library->directory, PROVIDER_PATTERN)
		if (library->native && is_our_provider("", path) && unlink(path))
			result = report_failure("cannot remove %s: %s", path, strerror(errno));
	return result;
}
