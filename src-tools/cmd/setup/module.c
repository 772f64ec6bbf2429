// SPDX-License-Identifier: GPL-2.0-only
/* Makes sure that the installed build of the kernel module is loaded, with its stored options. */
#include <errno.h>
#include <fcntl.h>
#include <libkmod.h>
#include <string.h>
#include <syslog.h>

#include "cmd/setup/steps.h"
#include "system/device_users.h"
#include "system/kernel.h"
#include "system/modprobe.h"
#include "system/module.h"
#include "system/sockets.h"
#include "util/report.h"

enum operation {
	/* Loads the module with its dependencies and options, as modprobe does. */
	PROBE,
	PROBE_UNLESS_BLACKLISTED,
	/* Tests the signature, which the kernel checks before it finds the module loaded. */
	INSERT_AGAIN,
	REMOVE,
};

/* Returns 0 or an errno value. */
static int operate(enum operation operation, const char *name)
{
	struct kmod_ctx *kmod = kmod_new(NULL, NULL);
	struct kmod_module *module;
	int result;

	if (!kmod)
		return ENOMEM;
	kmod_set_log_priority(kmod, LOG_CRIT);
	result = kmod_module_new_from_name(kmod, name, &module);
	if (!result) {
		if (operation <= PROBE_UNLESS_BLACKLISTED)
			result = kmod_module_probe_insert_module(
				module, operation == PROBE ? 0 : KMOD_PROBE_APPLY_BLACKLIST, NULL,
				NULL, NULL, NULL);
		else if (operation == INSERT_AGAIN)
			result = kmod_module_insert_module(module, 0, NULL);
		else
			result = kmod_module_remove_module(module, O_NONBLOCK);
		kmod_module_unref(module);
	}
	kmod_unref(kmod);
	return result < 0 ? -result : 0;
}

bool module_signature_is_accepted(void)
{
	struct module_state module;
	int error;

	module_read("", &module);
	error = operate(module.is_loaded ? INSERT_AGAIN : PROBE, MODULE_NAME);
	return error != EKEYREJECTED && error != ENOKEY && error != EPERM;
}

bool module_awaits_kernel(char release[TEXT_SIZE])
{
	struct kernel_state kernels;

	kernel_read("", &kernels);
	if (kernels.next.has_module)
		snprintf(release, TEXT_SIZE, "%s", kernels.next.release);
	return kernels.next.has_module;
}

static int explain_load_error(int error, const char *kernel)
{
	switch (error) {
	case EPERM:
		return report_failure("the kernel does not permit loading " MODULE_NAME ".\n"
				      "It has module loading disabled, or this is a container.");
	case ENOEXEC:
		return report_failure("the module was built for another kernel than %s.\n"
				      "Run usb4-rdma-install again.",
				      kernel);
	default:
		return report_failure("cannot load " MODULE_NAME ": %s.\n"
				      "The kernel's log says more: sudo dmesg | tail",
				      strerror(error));
	}
}

/*
 * Unloads the module unless it is in use: the kernel would take the device from running programs.
 */
static int unload(const char *reason)
{
	struct device_state device;
	struct users_state processes;
	char users[PATH_MAX], remote[INET6_ADDRSTRLEN];
	int error;

	device_read("", &device);
	users_read(&device, &processes);
	users_format(&processes, users);
	if (*users)
		return report_failure("%s, and in use by %s.\n"
				      "End that, or reboot, and run setup again.",
				      reason, users);
	/* Setup may be running over that connection, and the new module may not restore it. */
	if (sockets_connected_over(device.interface, remote)) {
		report("%s, but unloading it would cut a connection with %s over %s.\n"
		       "  To do without a reboot, end that, and run setup again from elsewhere.",
		       reason, remote, device.interface);
		return STEP_REBOOT;
	}
	error = operate(REMOVE, MODULE_NAME);
	if (error)
		return report_failure("%s, and cannot be unloaded: %s.\nReboot.", reason,
				      strerror(error));
	report("%s; reloading it", reason);
	return 0;
}

static int unload_if_stale(const struct module_state *module)
{
	struct modprobe_state modprobe;

	if (!module->is_loaded)
		return 0;
	if (predecessor_needs_reboot(module))
		return STEP_REBOOT;
	if (!module_is_current(module))
		return unload("another build of the module is loaded");
	modprobe_read("", &modprobe);
	return module->exclusive == modprobe.exclusive ?
		       0 :
		       unload("the module is loaded with other options");
}

int module_load(struct setup *setup)
{
	struct module_state module;
	int result;

	module_read("", &module);
	if (!*module.file.path && !setup->finishing && module_awaits_kernel(module.kernel)) {
		report("built for Linux %s, which has to be booted", module.kernel);
		return STEP_REBOOT;
	}
	if (!*module.file.path)
		return fail_with_cause_of(setup, "dkms.running",
					  "the module is not built for the running kernel");
	result = unload_if_stale(&module);
	if (result)
		return result;

	result = operate(PROBE, MODULE_NAME);
	if (result)
		return explain_load_error(result, module.kernel);
	module_read("", &module);
	if (!module.is_loaded)
		return report_failure("an 'install' command in modprobe.d keeps " MODULE_NAME
				      " from loading.\n"
				      "To see it: modprobe --show-depends " MODULE_NAME);
	/* As at boot. Later steps say what is missing if this fails. */
	operate(PROBE_UNLESS_BLACKLISTED, "ib_uverbs");
	operate(PROBE_UNLESS_BLACKLISTED, "rdma_ucm");
	report(MODULE_NAME " %s is loaded", module.build.version);
	return 0;
}
