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

/**
 * struct fix - what ends a problem. A finding without one has neither text.
 * @command: For the shell, or NULL.
 * @advice: Says what to do where no command can do it, or is NULL.
 * @is_safe: No step of @command undoes a choice of the administrator's, so --fix may run it.
 */
struct fix {
	char *command;
	char *advice;
	bool is_safe;
};

/* What one step of a fix is like. */
enum step_flag {
	AS_USER = 0,
	AS_ROOT = 1 << 0,
	SAFE = 1 << 1,
	/* It may have DKMS or setup make or enroll a key. That needs the user's consent. */
	SIGNS = 1 << 2,
};

/**
 * struct finding - what one check says
 * @check: The check that was run.
 * @group: The title of the check's group.
 * @facts: What the check looks at, while it runs.
 * @status: The verdict.
 * @summary: The evidence for the verdict.
 * @fix: What ends the problem.
 * @tip: What could make a healthy host faster or explain its past, or NULL.
 * @is_unknown: The check applies here, but could not be made.
 * @cause: The id of the failed check that this one was skipped for, or its own id if it has failed.
 */
struct finding {
	const struct check *check;
	const char *group;
	const struct facts *facts;
	enum status status;
	char *summary;
	struct fix fix;
	const char *tip;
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
 * @run: Sets the finding, with say() and then prescribe() or advise().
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
extern const struct check cluster_checks[];
extern const struct check limit_checks[];
extern const struct check history_checks[];

#define PROVIDER_PACKAGE "usb4-rdma-provider"
#define H2H_OPTION "AMD's \"USB4 H2H Enhancement\""
#define SETUP "sudo usb4-rdma setup"
#define CONTAINER_FLAGS                                                         \
	"On the host, start the container with --device " CDI_KIND "=" CDI_NAME \
	" --network host, or with the flags of: usb4-rdma provider container-flags"

/* Sets the status and the summary, and drops any earlier fix or tip. The last call counts. */
PRINTF_LIKE(3) void say(struct finding *finding, enum status status, const char *format, ...);
void say_unknown(struct finding *finding, const char *why);
void say_needs_root(struct finding *finding, const char *what);
void finding_free(struct finding *finding);

/* The command or the advice, or NULL. */
const char *fix_text(const struct finding *finding);

/* Makes the fix a sentence. Steps that were or will be prescribed are dropped. */
PRINTF_LIKE(2) void advise(struct finding *finding, const char *format, ...);

/* Adds a step to the fix's command. The caller passes each argument through QUOTED(). */
PRINTF_LIKE(3) void prescribe(struct finding *finding, unsigned int flags, const char *format, ...);

/* What makes a command run as root here, for the part of a step that follows a pipe. */
const char *sudo(const struct finding *finding);

/* Common steps, in fixes.c */
void prescribe_setup(struct finding *finding, unsigned int flags);
void prescribe_configuration(struct finding *finding);
void prescribe_reload(struct finding *finding);
void prescribe_new_machine_id(struct finding *finding);
void prescribe_build(struct finding *finding, const char *release);
void prescribe_package(struct finding *finding, const char *package);
void prescribe_reinstall(struct finding *finding, const char *package);

/* Removes a rule from modprobe.d, or from the command line. Returns false if that takes a reboot. */
bool prescribe_removal(struct finding *finding, const struct modprobe_rule *rule);
