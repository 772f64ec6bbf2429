// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <string.h>

#include "system/secure_boot.h"
#include "system/setup_state.h"
#include "system/sysfs.h"
#include "util/macros.h"

/* Some kernels enforce nothing under Secure Boot, and some do so without it. */
bool secure_boot_is_enforced(const char *root)
{
	char lockdown[TEXT_SIZE];

	sysfs_text(lockdown, root, "/sys/kernel/security", "lockdown");
	return sysfs_begins_with(root, "/sys/module/module/parameters", "sig_enforce", "Y") ||
	       (*lockdown && !strstr(lockdown, "[none]"));
}

const char *secure_boot_describe(enum boot_mode mode)
{
	static const char *const modes[] = {
		[BOOT_LEGACY] = "this machine did not boot through UEFI",
		[BOOT_SECURE_BOOT_OFF] = "Secure Boot is off",
		[BOOT_SETUP_MODE] = "the firmware is in setup mode",
		[BOOT_VALIDATION_DISABLED] = "shim's validation is disabled",
		[BOOT_WITHOUT_SHIM] = "Secure Boot is on, without shim",
		[BOOT_THROUGH_SHIM] = "Secure Boot is on",
	};

	return modes[mode];
}

/* Finds the certificate with @serial. If it is in no usual place, only the serial is filled in. */
static struct certificate find_signer(const char *root, const char *serial,
				      struct secure_boot_state *state)
{
	const char *const places[] = { state->key.certificate_path, DEFAULT_KEY ".pub",
				       UBUNTU_KEY ".der", "/etc/pki/akmods/certs/public_key.der",
				       "/root/mok.der" };
	struct certificate signer;

	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		if (certificate_read(root, places[i], &signer) && !strcmp(signer.serial, serial)) {
			SET_TEXT(state->signer_file, "%s", places[i]);
			return signer;
		}
	}
	signer = (struct certificate){ 0 };
	SET_TEXT(signer.serial, "%s", serial);
	return signer;
}

/* Only setup's stored state tells a missed enrollment from one that was never requested. */
static enum enrollment_request read_request(const char *root, const struct certificate *signer)
{
	struct setup_state stored;
	int error = state_read(root, &stored);
	bool is_over = *stored.certificate && !strcmp(stored.certificate, signer->digest) &&
		       state_has_rebooted(root, &stored);

	if (efi_read_keys(root, "MokNew", EFI_SHIM, signer).has_ours)
		return is_over ? REQUEST_IGNORED : REQUEST_PENDING;
	if (error == EACCES || efi_needs_root(root, "MokNew", EFI_SHIM))
		return REQUEST_UNKNOWN;
	return is_over ? REQUEST_MISSED : REQUEST_NONE;
}

void secure_boot_read(const char *root, const struct module_state *module,
		      struct secure_boot_state *state)
{
	struct certificate signer;

	memset(state, 0, sizeof(*state));
	state->is_enforced = secure_boot_is_enforced(root);
	state->mode = efi_boot_mode(root);
	if (!state->is_enforced)
		return;
	state->uses_sbctl = root_exists(root, "/var/lib/sbctl") ||
			    root_exists(root, "/usr/share/secureboot");
	signing_read_key(root, module->kernel, &state->key);
	if (!*module->file.signer)
		return;

	signer = find_signer(root, module->file.signer, state);
	state->is_altered = *state->signer_file &&
			    !module_file_verify(root, &module->file, state->signer_file);
	state->is_enrolled = efi_read_keys(root, "MokListRT", EFI_SHIM, &signer).has_ours;
	state->is_in_db = efi_read_keys(root, "db", EFI_IMAGE_SECURITY, &signer).has_ours;
	state->is_revoked = efi_read_keys(root, "MokListXRT", EFI_SHIM, &signer).has_ours ||
			    efi_read_keys(root, "dbx", EFI_IMAGE_SECURITY, &signer).has_ours;
	state->request = read_request(root, &signer);
}

static const char *const mode_names[] = {
	[BOOT_LEGACY] = "legacy",
	[BOOT_SECURE_BOOT_OFF] = "off",
	[BOOT_SETUP_MODE] = "setup",
	[BOOT_VALIDATION_DISABLED] = "validation-disabled",
	[BOOT_WITHOUT_SHIM] = "no-shim",
	[BOOT_THROUGH_SHIM] = "shim",
	NULL,
};

static const char *const key_state_names[] = {
	[KEY_COMPLETE] = "complete",
	[KEY_ABSENT] = "absent",
	[KEY_HALF] = "half",
	[KEY_BAD_CERTIFICATE] = "bad-certificate",
	[KEY_UNCLEAR] = "unclear",
	[KEY_NEEDS_ROOT] = "hidden",
	NULL,
};

static const char *const request_names[] = {
	[REQUEST_NONE] = "none",       [REQUEST_UNKNOWN] = "unknown", [REQUEST_PENDING] = "pending",
	[REQUEST_IGNORED] = "ignored", [REQUEST_MISSED] = "missed",   NULL,
};

/* The certificate's name is left out, since it is often the host's or a person's. */
static const struct field certificate_fields[] = {
	TEXT_FIELD(certificate, serial),
	{ 0 },
};

static const struct field key_fields[] = {
	ENUM_FIELD(signing_key, state, key_state_names),
	BOOL_FIELD(signing_key, has_certificate),
	BOOL_FIELD(signing_key, has_passphrase),
	TEXT_FIELD(signing_key, private_path),
	TEXT_FIELD(signing_key, certificate_path),
	TEXT_FIELD(signing_key, unclear_file),
	STRUCT_FIELD(signing_key, certificate, certificate_fields),
	{ 0 },
};

const struct field secure_boot_fields[] = {
	BOOL_FIELD(secure_boot_state, is_enforced),
	ENUM_FIELD(secure_boot_state, mode, mode_names),
	BOOL_FIELD(secure_boot_state, uses_sbctl),
	STRUCT_FIELD(secure_boot_state, key, key_fields),
	TEXT_FIELD(secure_boot_state, signer_file),
	BOOL_FIELD(secure_boot_state, is_altered),
	BOOL_FIELD(secure_boot_state, is_enrolled),
	BOOL_FIELD(secure_boot_state, is_in_db),
	BOOL_FIELD(secure_boot_state, is_revoked),
	ENUM_FIELD(secure_boot_state, request, request_names),
	{ 0 },
};
