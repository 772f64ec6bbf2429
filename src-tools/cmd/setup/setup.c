// SPDX-License-Identifier: GPL-2.0-only
/* usb4-rdma setup: takes a host from installed packages to verified RDMA. */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cmd/setup/steps.h"
#include "cmd/verbs.h"
#include "util/macros.h"
#include "util/options.h"
#include "util/report.h"
#include "util/text.h"

#define EXIT_REBOOT_NEEDED 3
#define LOCK_FILE "/run/usb4-rdma-setup.lock"
/* pam_motd shows this file at login. */
#define LOGIN_NOTE "/run/motd.d/usb4-rdma"

/* The range of --countdown, in seconds. shim keeps the value in 16 bits. */
#define MIN_COUNTDOWN 10
#define MAX_COUNTDOWN 32767

static const struct usage usage = {
	.about =
		"Configures this host, has the module's key enrolled where the kernel demands that, "
		"loads the driver, verifies the device, and lists the cables."
		"\vExits with 0 on success, 1 on a failure, 2 on wrong usage, and 3 if it needs a reboot.",
};

/* Configuration comes first, so that it is in place even if the module has to wait for a reboot. */
static const struct step {
	const char *name;
	int (*run)(struct setup *setup);
	bool needs_kernel;
} steps[] = {
	{ .name = "memlock", .run = memlock_raise },
	{ .name = "leftovers", .run = leftovers_retire },
	{ .name = "options", .run = options_store },
	{ .name = "initramfs", .run = initramfs_rebuild, .needs_kernel = true },
	{ .name = "signature", .run = secure_boot_prepare, .needs_kernel = true },
	{ .name = "module", .run = module_load, .needs_kernel = true },
	{ .name = "interface", .run = interface_bring_up, .needs_kernel = true },
	{ .name = "device", .run = device_verify, .needs_kernel = true },
	{ .name = "loopback", .run = loopback_verify, .needs_kernel = true },
	{ .name = "cables", .run = cables_describe, .needs_kernel = true },
	{ .name = "firewall", .run = firewall_describe, .needs_kernel = true },
};

static void parse(struct setup *setup, int argc, char **argv)
{
	const struct verb_option options[] = {
		{ "exclusive", NULL, "Leave no DMA ring to thunderbolt-net, from now on",
		  .flag = &setup->exclusive, .overrides = &setup->no_exclusive },
		{ "no-exclusive", NULL, "Leave thunderbolt-net a ring whenever its interface is up",
		  .flag = &setup->no_exclusive, .overrides = &setup->exclusive },
		{ "enroll", NULL, "Queue the key for enrollment again, with a new password",
		  .flag = &setup->enroll },
		{ "withdraw", NULL, "Only withdraw the request that setup has queued, if any",
		  .flag = &setup->withdraws },
		{ "countdown", "SECONDS", "How long the enrollment screen waits at boot (240)",
		  .number = &setup->countdown, .least = MIN_COUNTDOWN, .most = MAX_COUNTDOWN },
		{ "config-only", NULL, "Write the configuration and leave the running kernel alone",
		  .flag = &setup->config_only },
		{ "refresh-memlock", NULL,
		  "Only let the administrator's memlock limits win over ours",
		  .flag = &setup->refreshes_memlock },
		{ "finish", NULL,
		  "As at boot: ask nothing, and leave the result for the next login",
		  .flag = &setup->finishing },
		{ 0 },
	};

	parse_options(argc, argv, &usage, options);
	if (setup->enroll + setup->withdraws + setup->config_only + setup->refreshes_memlock +
		    setup->finishing >
	    1)
		usage_error(
			"give only one of --enroll, --withdraw, --config-only, --refresh-memlock and --finish");
}

static void prepare_process(void)
{
	int lock = open(LOCK_FILE, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);

	/* A chroot may have no /run, and then no second setup either. */
	if (lock >= 0 && flock(lock, LOCK_EX | LOCK_NB)) {
		warnx("waiting for another setup to end");
		flock(lock, LOCK_EX);
	}
	umask(022);
}

static int run_steps(struct setup *setup)
{
	int result;

	report_step("state");
	result = state_load(&setup->state);
	for (size_t i = 0; !result && i < ARRAY_SIZE(steps); i++) {
		if (setup->config_only && steps[i].needs_kernel)
			continue;
		report_step(steps[i].name);
		result = steps[i].run(setup);
	}
	if (!result && !setup->config_only)
		return state_forget();
	if (result == STEP_REBOOT && !*setup->state.boot_id) {
		read_boot_id("", setup->state.boot_id);
		if (state_save(&setup->state))
			return -1;
	}
	return result;
}

static void leave_login_note(int result)
{
	AUTO(contents) struct contents note = { 0 };
	FILE *stream = contents_open(&note);

	if (!result)
		fputs("usb4-rdma: setup finished at boot; RDMA works.\n", stream);
	else if (result == STEP_REBOOT)
		fputs("usb4-rdma: setup needs another reboot; see: sudo usb4-rdma setup\n", stream);
	else
		fprintf(stream, "usb4-rdma: setup could not finish at boot: %s\n",
			reported_failure());
	contents_close(stream);
	if (root_write("", LOGIN_NOTE, &note, 0644))
		warnx("cannot write " LOGIN_NOTE);
}

/* Prints the note that the run at boot has left, and removes it, since this run supersedes it. */
static void deliver_login_note(void)
{
	char line[PATH_MAX];

	if (!root_read_line("", LOGIN_NOTE, line, sizeof(line)))
		return;
	puts(line);
	unlink(LOGIN_NOTE);
}

int setup_main(int argc, char **argv)
{
	struct setup setup = { .countdown = DEFAULT_COUNTDOWN };
	int result;

	parse(&setup, argc, argv);
	if (geteuid())
		errx(EXIT_FAILURE, "setup needs root; run: sudo usb4-rdma setup");

	prepare_process();
	if (setup.refreshes_memlock) {
		report_step("memlock");
		return memlock_raise(&setup) ? EXIT_FAILURE : EXIT_SUCCESS;
	}
	if (setup.withdraws) {
		report_step("signature");
		return enrollment_withdraw(&setup) ? EXIT_FAILURE : EXIT_SUCCESS;
	}
	if (!setup.finishing && !setup.config_only)
		deliver_login_note();
	result = run_steps(&setup);
	auto_diagnosis(&setup.diagnosis);
	if (setup.finishing)
		leave_login_note(result);
	if (result != STEP_REBOOT)
		return result ? EXIT_FAILURE : EXIT_SUCCESS;
	puts("\nReboot when you are ready. Setup then finishes by itself, and reports at login.");
	return EXIT_REBOOT_NEEDED;
}
