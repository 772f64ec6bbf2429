/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

/* A check is a pure function from the facts to one finding. */

#include "facts/facts.h"

enum status {
	STATUS_OK,
	STATUS_WARN,
	STATUS_FAIL,
	STATUS_SKIP,
};

enum fix_kind {
	/* A sentence, where no command can do it. */
	FIX_ADVICE,
	FIX_COMMAND,
	/* A command that undoes no choice of the administrator's, so that --fix may run it. */
	FIX_SAFE,
};

/**
 * struct finding - what one check says
 * @check: The check that was run.
 * @group: The title of the check's group.
 * @way_to_root: Whether "sudo" in a fix stays, becomes "doas", or is dropped.
 * @status: The verdict.
 * @summary: The evidence for the verdict.
 * @fix: The command or advice that fixes the problem, or NULL.
 * @fix_kind: What kind of fix @fix is.
 * @is_unknown: The check applies here, but could not be made.
 * @cause: The id of the failed check that this one was skipped for, or its own id if it has failed.
 */
struct finding {
	const struct check *check;
	const char *group;
	enum way_to_root way_to_root;
	enum status status;
	char *summary;
	char *fix;
	enum fix_kind fix_kind;
	bool is_unknown;
	const char *cause;
};

/* Where a check makes sense. Elsewhere it is skipped. */
enum scope {
	/* Outside a container, on a system that has a kernel. */
	ON_HOST = 1 << 0,
	/* On a running system, as opposed to an image. */
	WHILE_RUNNING = 1 << 1,
	/* If the kernel enforces module signatures. */
	IF_ENFORCED = 1 << 2,
	/* If the module's file exists for the running kernel. */
	WITH_FILE = 1 << 3,
	/* If the module is loaded. */
	WITH_MODULE = 1 << 4,
	/* If a cable leads to another host. */
	WITH_CABLE = 1 << 5,
};

#define READS(section) (1U << SECTION_##section)

/**
 * struct check - one of doctor's checks. Each table of them ends with a zeroed entry.
 * @id: The check's name. Scripts rely on it, so it never changes.
 * @about: What holds if the check passes, for "doctor --list".
 * @run: Sets the finding, with say() and prescribe().
 * @reads: The sections of the facts that the check needs, as READS() bits.
 * @scope: The conditions of enum scope that all have to hold for the check to run.
 * @needs: The ids of earlier checks, separated by blanks. If one fails, this check is skipped.
 * @can_pass_alone: Run the check even if one of @needs has failed, and report it if it passes.
 */
struct check {
	const char *id;
	const char *about;
	void (*run)(const struct facts *facts, struct finding *finding);
	unsigned int reads;
	unsigned int scope;
	const char *needs;
	bool can_pass_alone;
};

extern const struct check kernel_checks[];
extern const struct check secure_boot_checks[];
extern const struct check module_checks[];
extern const struct check link_checks[];
extern const struct check provider_checks[];
extern const struct check device_checks[];
extern const struct check network_checks[];
extern const struct check limit_checks[];

#define PROVIDER_PACKAGE "usb4-rdma-provider"
#define SETUP "sudo usb4-rdma setup"
#define SETUP_CONFIGURATION SETUP " --config-only"
#define CONTAINER_FLAGS "Start the container with the flags of: usb4-rdma provider container-flags"
/* systemd-machine-id-setup would take the same id back from D-Bus's copy, or from a VM's UUID. */
#define RENEW_MACHINE_ID \
	"systemd-id128 new | sudo tee /etc/machine-id && sudo rm -f /var/lib/dbus/machine-id && " RELOAD_COMMAND

/* Sets the status and the summary, and drops any earlier fix. The last call counts. */
__attribute__((format(printf, 3, 4))) void say(struct finding *finding, enum status status,
					       const char *format, ...);
void say_unknown(struct finding *finding, const char *why);
void say_needs_root(struct finding *finding, const char *what);

/* Sets the fix, after say(). The caller passes each argument of a command through QUOTED(). */
__attribute__((format(printf, 3, 4))) void prescribe(struct finding *finding, enum fix_kind kind,
						     const char *format, ...);

/*
 * Prescribes installing a package with the distribution's package manager, and then @next, if any.
 */
void prescribe_package(const struct facts *facts, struct finding *finding, const char *package,
		       const char *next);

void prescribe_reinstall(const struct facts *facts, struct finding *finding, const char *package);

/* Prescribes removing a rule from modprobe.d or from the kernel's command line. */
void prescribe_removal(const struct facts *facts, struct finding *finding,
		       const struct modprobe_rule *rule, const char *next);
