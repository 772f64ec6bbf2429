// SPDX-License-Identifier: GPL-2.0-only
/* DKMS does not rebuild an initramfs, so an earlier module in one is loaded at every boot. */
#include <string.h>
#include <sys/stat.h>

#include "cmd/setup/steps.h"
#include "system/module.h"
#include "util/process.h"
#include "util/report.h"

#define LIST_SECONDS 300
#define BUILD_SECONDS 1800

static bool has_module(const char *lister, const char *image)
{
	AUTO(process)
	struct process process = { .argv = ARGV(lister, image), .seconds = LIST_SECONDS };

	process_try(&process);
	return strstr(process.output.bytes, "/" MODULE_NAME ".ko");
}

static bool is_older(const char *path, const char *other)
{
	struct stat ours, theirs;

	/* An installed module keeps the mtime of its build, so its ctime tells when it came. */
	return !stat(path, &ours) && !stat(other, &theirs) && ours.st_mtime < theirs.st_ctime;
}

static int rebuild(const struct setup *setup, const char *installed, const char *image,
		   const char *lister, const char *const builder[])
{
	char backup[PATH_MAX];

	if (!root_exists("", image) || !is_in_path(builder[0]) || !*installed ||
	    (!setup->retired_options && !is_older(image, installed)) || !has_module(lister, image))
		return 0;
	report("%s has an earlier module; rebuilding it", image);
	if (back_up(image, backup) || run_command(builder, BUILD_SECONDS))
		return -1;
	report("the earlier one is in %s", backup);
	return 0;
}

static int rebuild_for_kernel(const struct setup *setup, const char *kernel)
{
	char image[PATH_MAX], installed[PATH_MAX], package[TEXT_SIZE];

	module_locate("", kernel, MODULE_NAME, installed);
	if (root_read_line("", PATH("/lib/modules/%s/pkgbase", kernel), package, sizeof(package)) &&
	    is_in_path("mkinitcpio")) {
		path_format(image, "/boot/initramfs-%s.img", package);
		return rebuild(setup, installed, image, "lsinitcpio",
			       ARGV("mkinitcpio", "-p", package));
	}
	path_format(image, "/boot/initrd.img-%s", kernel);
	if (root_exists("", image) && is_in_path("lsinitramfs"))
		return rebuild(setup, installed, image, "lsinitramfs",
			       ARGV("update-initramfs", "-u", "-k", kernel));
	if (!root_exists("", image))
		path_format(image, "/boot/initramfs-%s.img", *package ? package : kernel);
	return rebuild(setup, installed, image, "lsinitrd",
		       ARGV("dracut", "--force", image, kernel));
}

int initramfs_rebuild(struct setup *setup)
{
	struct module_state module;

	/* Listing an image takes seconds, so it waits for a sign of an earlier installation. */
	module_read("", &module);
	if (!setup->retired_options && (!module.is_loaded || module_is_current(&module)))
		return 0;
	FOR_EACH_PATH(directory, "", "/lib/modules", "*")
		if (rebuild_for_kernel(setup, basename(directory)))
			return -1;
	return 0;
}
