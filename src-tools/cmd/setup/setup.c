// SPDX-License-Identifier: GPL-2.0-only
/* usb4-rdma setup: takes a host from installed packages to verified RDMA. */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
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

static const char usage[] =
	"Usage: usb4-rdma setup [OPTION...]\n"
	"\n"
	"Configures this host, has the module's key enrolled where the kernel demands that,\n"
	"loads the driver, verifies the device, and lists the cables.\n"
	"\n"
	"  --exclusive          Leave no DMA ring to thunderbolt-net, from now on\n"
	"  --no-exclusive       Leave it one whenever its interface is up, even unused\n"
	"  --enroll             Queue the key for enrollment again, with a new password\n"
	"  --withdraw           Only withdraw the request that setup has queued, if any\n"
	"  --countdown SECONDS  How long the enrollment screen waits at boot (240)\n"
	"  --config-only        Write the configuration and leave the running kernel alone\n"
	"  --refresh-memlock    Only let the administrator's memlock limits win over ours\n"
	"  --finish             As at boot: ask nothing, and leave the result for the next login\n"
	"  -h, --help           Show this help\n"
	"\n"
	"Exits with 0 on success, 1 on a failure, 2 on wrong usage, and 3 if it needs a reboot.\n";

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
	{ .name = "interface", .run = device_bring_up, .needs_kernel = true },
	{ .name = "device", .run = device_query, .needs_kernel = true },
	{ .name = "loopback", .run = loopback_verify, .needs_kernel = true },
	{ .name = "cables", .run = cables_describe, .needs_kernel = true },
	{ .name = "firewall", .run = firewall_describe, .needs_kernel = true },
};

static int parse_countdown(struct setup *setup, const char *text)
{
	long seconds;

	if (!text_to_number(text, MIN_COUNTDOWN, MAX_COUNTDOWN, &seconds))
		return usage_error("--countdown takes 10 to 32767 seconds, not", text);
	setup->countdown = (int)seconds;
	return 0;
}

/* Returns 0 or the exit status. */
static int parse(struct setup *setup, int argc, char **argv)
{
	static const struct option options[] = {
		{ "exclusive", no_argument, NULL, 'x' },
		{ "no-exclusive", no_argument, NULL, 'X' },
		{ "enroll", no_argument, NULL, 'e' },
		{ "withdraw", no_argument, NULL, 'w' },
		{ "countdown", required_argument, NULL, 't' },
		{ "config-only", no_argument, NULL, 'c' },
		{ "refresh-memlock", no_argument, NULL, 'm' },
		{ "finish", no_argument, NULL, 'f' },
		HELP_OPTION,
		{ 0 },
	};
	int option, modes;

	while ((option = next_option(argc, argv, "", options, usage)) != -1) {
		if (option == 't' && parse_countdown(setup, optarg))
			return EXIT_USAGE;
		if (option == 'x' || option == 'X')
			setup->exclusive = option == 'x' ? CHOICE_YES : CHOICE_NO;
		setup->enroll |= option == 'e';
		setup->withdraws |= option == 'w';
		setup->config_only |= option == 'c';
		setup->refreshes_memlock |= option == 'm';
		setup->finishing |= option == 'f';
	}
	if (optind < argc)
		return usage_error("unexpected argument", argv[optind]);
	modes = setup->enroll + setup->withdraws + setup->config_only + setup->refreshes_memlock +
		setup->finishing;
	if (modes > 1)
		return usage_error("give only one of",
				   "--enroll --withdraw --config-only --refresh-memlock --finish");
	return 0;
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

	result = parse(&setup, argc, argv);
	if (result)
		return result;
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
	if (setup.finishing)
		leave_login_note(result);
	if (result != STEP_REBOOT)
		return result ? EXIT_FAILURE : EXIT_SUCCESS;
	puts("\nReboot when you are ready. Setup then finishes by itself, and reports at login.");
	return EXIT_REBOOT_NEEDED;
}
