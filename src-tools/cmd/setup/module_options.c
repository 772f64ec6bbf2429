// SPDX-License-Identifier: GPL-2.0-only
/* Keeps the module's parameters in modprobe.d. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "cmd/setup/steps.h"
#include "system/modprobe.h"
#include "system/module.h"
#include "util/report.h"

/* The packages remove this file when they are purged. */
#define OPTIONS_FILE "/etc/modprobe.d/usb4-rdma-setup.conf"

#define OPTIONS(flag, value)                                                     \
	"# Written by usb4-rdma setup " flag ", format 1.\noptions " MODULE_NAME \
	" exclusive=" value "\n"

int options_store(struct setup *setup)
{
	struct modprobe_state modprobe;
	int error = 0;

	if (setup->exclusive)
		error = root_write_text("", OPTIONS_FILE, OPTIONS("--exclusive", "1"), 0644);
	if (setup->no_exclusive && unlink(OPTIONS_FILE) && errno != ENOENT)
		error = errno;
	modprobe_read("", &modprobe);
	/*
	 * Written only if needed, since our file overrides an administrator's that sorts before it.
	 */
	if (!error && setup->no_exclusive && !modprobe.exclusive)
		error = root_write_text("", OPTIONS_FILE, OPTIONS("--no-exclusive", "0"), 0644);
	if (error)
		return report_failure("cannot change " OPTIONS_FILE ": %s", strerror(error));

	if ((setup->exclusive || setup->no_exclusive) && modprobe.exclusive != setup->exclusive)
		return report_failure(
			"another file, or the kernel's command line, sets 'exclusive'.\n"
			"To find it: grep -r exclusive /etc/modprobe.d /proc/cmdline");
	if (modprobe.exclusive)
		report("exclusive: no ring is left to thunderbolt-net");
	else if (setup->no_exclusive)
		report("thunderbolt-net keeps a ring whenever its interface is up");
	return 0;
}
