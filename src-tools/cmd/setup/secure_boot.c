// SPDX-License-Identifier: GPL-2.0-only
/* Decides whether the module's key has to be enrolled, and whether it can be. */
#include "cmd/setup/steps.h"
#include "util/report.h"

int secure_boot_prepare(struct setup *setup)
{
	AUTO(facts_free) struct facts *facts = facts_new();
	struct secure_boot_state *state = &facts->secure_boot;
	const struct signing_key *key = &state->key;
	struct module_state *module = &facts->module;
	struct certificate namesake;
	bool is_for_next_boot;

	if (!secure_boot_is_enforced("")) {
		report("not enforced, so no key is needed (%s)",
		       secure_boot_describe(efi_boot_mode("")));
		return 0;
	}
	module_read("", module);
	is_for_next_boot = !*module->file.path;
	/* The next step says that the module is missing. */
	if (is_for_next_boot && !module_awaits_kernel(module->kernel))
		return 0;
	if (ensure_signed(module->kernel))
		return -1;

	module_read_file("", module->kernel, &module->file);
	secure_boot_read("", module, state);
	if (is_for_next_boot ? !state->is_revoked && (state->is_enrolled || state->is_in_db) :
			       module_signature_is_accepted()) {
		report("by %s, which %s", key->certificate_path,
		       state->is_enrolled ? "is enrolled" : "the kernel trusts");
		return 0;
	}

	/* The trial has shown more than the log, or an earlier build that is loaded, could. */
	facts->log = (struct log_state){ .is_readable = true, .rejected_key = true };
	module->is_loaded = module->was_verified = false;
	host_read("", &facts->host);
	if (require_check(facts, "secureboot.revoked") || require_check(facts, "secureboot.shim"))
		return -1;
	if (state->is_enrolled || state->mode != BOOT_THROUGH_SHIM)
		return require_check(facts, "secureboot.trusted");
	/* This kernel does not trust db, so the key has to be enrolled all the same. */
	state->is_in_db = false;
	namesake = efi_read_keys("", "MokListRT", EFI_SHIM, &key->certificate).namesake;
	if (*namesake.digest)
		report("another key of the same name is enrolled (serial %s), but DKMS signs with %s",
		       namesake.serial, key->certificate.serial);
	return enrollment_advance(setup, facts);
}
