// SPDX-License-Identifier: GPL-2.0-only
/* With a request pending and no MokManager beside it, shim fails at every boot. */
#include <stdlib.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cmd/setup/steps.h"
#include "system/efi.h"
#include "util/macros.h"
#include "util/report.h"

#define MOK_MANAGER "mm" EFI_ARCHITECTURE ".efi"

enum presence {
	LOADER_NOT_FOUND,
	MANAGER_MISSING,
	MANAGER_FOUND,
};

/* FAT ignores case, so the firmware's spelling will do. */
static enum presence inspect(const char *mount_point, const char *loader)
{
	const char *path = PATH("%s%s/" MOK_MANAGER, mount_point, PARENT(loader));
	struct stat status;

	if (!root_exists(mount_point, loader))
		return LOADER_NOT_FOUND;
	return !stat(path, &status) && status.st_size ? MANAGER_FOUND : MANAGER_MISSING;
}

/* Proxmox, for one, leaves the partition unmounted. */
static enum presence inspect_unmounted(const char *device, const char *loader)
{
	enum presence presence = LOADER_NOT_FOUND;
	char directory[] = "/run/usb4-rdma-esp.XXXXXX";

	if (!mkdtemp(directory))
		return presence;
	if (!mount(device, directory, "vfat", MS_RDONLY | MS_NODEV | MS_NOEXEC | MS_NOSUID, NULL)) {
		presence = inspect(directory, loader);
		umount2(directory, MNT_DETACH);
	}
	rmdir(directory);
	return presence;
}

static enum presence find(const struct boot_entry *entry)
{
	static const char *const mount_points[] = { "/boot/efi", "/efi", "/boot" };
	const char *device = PATH("/dev/disk/by-partuuid/%s", entry->partition);
	struct stat partition, directory;
	bool has_device = *entry->partition && !stat(device, &partition);

	for (size_t i = 0; i < ARRAY_SIZE(mount_points); i++) {
		enum presence presence = inspect(mount_points[i], entry->path);

		/* With two disks, the mounted partition need not be the one that boots. */
		if (presence != LOADER_NOT_FOUND && !stat(mount_points[i], &directory) &&
		    (!has_device || directory.st_dev == partition.st_rdev))
			return presence;
	}
	return has_device ? inspect_unmounted(device, entry->path) : LOADER_NOT_FOUND;
}

int check_mok_manager(void)
{
	struct boot_entry entry;

	if (!efi_read_boot_entry("", &entry))
		return report_failure(
			"the firmware does not say what it booted, so nothing was queued.\n"
			"Make sure that " MOK_MANAGER
			" is beside shim, and use 'mokutil --import'.");
	switch (find(&entry)) {
	case LOADER_NOT_FOUND:
		return report_failure(
			"cannot find %s to check that MokManager is beside it, so nothing was queued.\n"
			"Mount the EFI system partition on /boot/efi, and run setup again.",
			entry.path);
	case MANAGER_MISSING:
		return report_failure(
			"MokManager (" MOK_MANAGER ") is missing beside %s on the EFI system\n"
			"partition. A request would keep this machine from booting, so nothing was queued.\n"
			"Reinstall shim (shim-signed or shim-x64), or copy the file there, and run setup again.",
			entry.path);
	default:
		return 0;
	}
}
