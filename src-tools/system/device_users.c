// SPDX-License-Identifier: GPL-2.0-only
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "system/device_users.h"
#include "system/sysfs.h"

/* Compares device numbers and not paths, since a container has a node of its own. */
static bool has_open(const char *process, dev_t device)
{
	struct stat status;

	FOR_EACH_PATH(path, "", process, "fd/*")
		if (!stat(path, &status) && S_ISCHR(status.st_mode) && status.st_rdev == device)
			return true;
	return false;
}

void users_read(const struct device_state *device, struct users_state *users)
{
	struct stat node;

	users->count = 0;
	users->is_complete = !geteuid();
	if (!*device->node || stat(PATH("/dev/infiniband/%s", device->node), &node))
		return;
	FOR_EACH_PATH(process, "", "/proc", "[0-9]*") {
		if (users->count == MAX_USERS || !has_open(process, node.st_rdev))
			continue;
		users->processes[users->count].pid = (int)strtol(basename(process), NULL, 10);
		sysfs_text(users->processes[users->count++].name, "", process, "comm");
	}
}

void users_format(const struct users_state *users, char text[PATH_MAX])
{
	*text = '\0';
	for (size_t i = 0; i < users->count; i++)
		text_append(text, PATH_MAX, "%s%s (%d)", i ? ", " : "", users->processes[i].name,
			    users->processes[i].pid);
}
