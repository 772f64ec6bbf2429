/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

#include "checks/diagnosis.h"

#define DEFAULT_COUNTDOWN 240

/**
 * struct setup - one run of "usb4-rdma setup"
 * @config_only: Leave the running kernel alone.
 * @refreshes_memlock: Only bring an existing file of memlock limits up to date.
 * @finishing: This run is at boot, so it may not ask, queue a key, or show a password.
 * @enroll: Queue the key for enrollment, even if that was done before.
 * @countdown: Seconds for which MokManager waits at the next boot.
 * @withdraws: Only withdraw the enrollment request that setup has queued.
 * @exclusive: Set the module's parameter "exclusive".
 * @no_exclusive: Clear that parameter.
 * @retired_options: This run has changed modprobe.d, of which an initramfs may have a copy.
 * @state: What an earlier run has stored in STATE_FILE.
 * @bus: The cables, from the step "device" on.
 * @diagnosis: What doctor finds, from the step "device" on.
 */
struct setup {
	bool config_only;
	bool refreshes_memlock;
	bool finishing;
	bool enroll;
	long countdown;
	bool withdraws;
	bool exclusive;
	bool no_exclusive;
	bool retired_options;
	struct setup_state state;
	struct bus_state bus;
	struct diagnosis diagnosis;
};

/* Each step can be repeated, reports its outcome, and returns 0, -1 or STEP_REBOOT. */
#define STEP_REBOOT 1

int memlock_raise(struct setup *setup);
int leftovers_retire(struct setup *setup);
int options_store(struct setup *setup);
int initramfs_rebuild(struct setup *setup);
int secure_boot_prepare(struct setup *setup);
int module_load(struct setup *setup);
int interface_bring_up(struct setup *setup);
int device_verify(struct setup *setup);
int loopback_verify(struct setup *setup);
int firewall_describe(struct setup *setup);
int cables_describe(struct setup *setup);

/* Parts of steps */

/* Runs one of doctor's checks, on no more @facts than it reads. Fails if the check does. */
int require_check(const struct facts *facts, const char *id);

/* Fails with the cause that doctor finds for the check @id or, if it finds none, with @problem. */
int fail_with_cause_of(struct setup *setup, const char *id, const char *problem);

/* Says so, if thunderbolt-ibverbs 0.3 is loaded. */
bool predecessor_needs_reboot(const struct module_state *module);

/* Keeps a copy of a file below /var/backups/usb4-rdma, and names it in @backup. */
int back_up(const char *path, char backup[PATH_MAX]);

/* These read, write and remove STATE_FILE. They return 0, or report a failure and return -1. */
int state_load(struct setup_state *state);
int state_save(const struct setup_state *state);
int state_forget(void);

/* Has every kernel's module signed with the key that DKMS uses now, @kernel's first. */
int ensure_signed(const char *kernel);

/* Asks for the passphrase if the key has one, and hands it to the programs that start later. */
int passphrase_provide(const struct signing_key *key);

/* Whether a kernel newer than the running one has the module. If so, @release names it. */
bool module_awaits_kernel(char release[TEXT_SIZE]);

/* Tries the installed module on the running kernel, which may load it. */
bool module_signature_is_accepted(void);

/* Fails unless shim will find MokManager at the next boot. */
int check_mok_manager(void);

/* Queues the key, or reports on the request that is pending or has failed. Returns as a step. */
int enrollment_advance(struct setup *setup, const struct facts *facts);
int enrollment_withdraw(struct setup *setup);
