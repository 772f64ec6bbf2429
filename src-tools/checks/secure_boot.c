// SPDX-License-Identifier: GPL-2.0-only
/* Will the kernel accept the module's file and its signature? */
#include <string.h>

#include "checks/check.h"

/* Names the key that has signed the module, for a message. */
static const char *signer(const struct facts *facts)
{
	return *facts->secure_boot.signer_file ? facts->secure_boot.signer_file :
						 "a key whose certificate is not here";
}

static bool is_known_to_firmware(const struct facts *facts)
{
	return facts->secure_boot.is_enrolled || facts->secure_boot.is_in_db;
}

/* The kernel can have the key built in, which no file shows. */
static bool has_been_accepted(const struct facts *facts)
{
	return facts->module.was_verified && module_is_current(&facts->module);
}

static void check_mode(const struct facts *facts, struct finding *finding)
{
	say(finding, STATUS_OK, "%s, and module signatures are %s",
	    secure_boot_describe(facts->secure_boot.mode),
	    facts->secure_boot.is_enforced ? "enforced" : "not enforced");
}

static void check_compression(const struct facts *facts, struct finding *finding)
{
	const struct module_file *file = &facts->module.file;

	say(finding, STATUS_OK, "the kernel can unpack the module");
	if (file->flaw == MODULE_SIGNED_AFTER_COMPRESSION) {
		say(finding, STATUS_FAIL, "%s was signed after it was compressed", file->path);
		prescribe_build(finding, facts->module.kernel);
	}
	/* An older modprobe unpacks the module itself, and accepts any xz checksum. */
	if (file->flaw == MODULE_WRONG_XZ_CHECK && !facts->module.is_loaded) {
		say(finding, STATUS_FAIL, "%s is packed with a check that the kernel's xz lacks",
		    file->path);
		prescribe(finding, AS_ROOT | SAFE, "xz -d %s", QUOTED(file->path));
		prescribe(finding, AS_ROOT | SAFE, "xz --check=crc32 --lzma2=dict=1MiB %s",
			  QUOTED(TEXT("%.*s", (int)(strlen(file->path) - strlen(".xz")),
				      file->path)));
		prescribe_setup(finding, SAFE);
	}
}

static void check_key(const struct facts *facts, struct finding *finding)
{
	const struct signing_key *key = &facts->secure_boot.key;
	enum status status = is_known_to_firmware(facts) || has_been_accepted(facts) ? STATUS_WARN :
										       STATUS_FAIL;

	switch (key->state) {
	case KEY_COMPLETE:
		say(finding, STATUS_OK, "DKMS signs with %s%s", key->certificate_path,
		    key->has_passphrase ?
			    "; its key has a passphrase, so run setup after each kernel upgrade" :
			    "");
		break;
	case KEY_NEEDS_ROOT:
		say_needs_root(finding, key->certificate_path);
		break;
	case KEY_ABSENT:
		say(finding, status, "DKMS has no key: %s does not exist", key->certificate_path);
		prescribe_setup(finding, 0);
		break;
	case KEY_HALF:
		say(finding, status, "%s is missing, so DKMS would overwrite %s with a new key",
		    key->has_certificate ? key->private_path : key->certificate_path,
		    key->has_certificate ? key->certificate_path : key->private_path);
		advise(finding,
		       "Restore the file, or correct its path in /etc/dkms/framework.conf, or move the other away for a new key. Then run: " SETUP);
		break;
	case KEY_BAD_CERTIFICATE:
		say(finding, status, "%s is damaged, or not a certificate in DER",
		    key->certificate_path);
		advise(finding,
		       "Restore it, or convert PEM with: openssl x509 -in OLD -outform DER -out NEW");
		break;
	case KEY_UNCLEAR:
		say(finding, status, "%s computes the paths of DKMS's key", key->unclear_file);
		advise(finding, "Give mok_signing_key and mok_certificate plain paths there.");
		break;
	}
}

static void check_signature(const struct facts *facts, struct finding *finding)
{
	const struct secure_boot_state *state = &facts->secure_boot;
	const struct module_file *file = &facts->module.file;

	if (!*file->signer) {
		say(finding, STATUS_FAIL, "%s is unsigned, or was stripped after signing",
		    file->path);
	} else if (state->is_altered) {
		say(finding, STATUS_FAIL, "%s was changed after it was signed with %s", file->path,
		    signer(facts));
	} else if (state->key.state == KEY_COMPLETE &&
		   strcmp(file->signer, state->key.certificate.serial) != 0) {
		say(finding,
		    is_known_to_firmware(facts) || has_been_accepted(facts) ? STATUS_WARN :
									      STATUS_FAIL,
		    "the module is signed with %s (serial %s), which is %s, but DKMS signs with %s",
		    signer(facts), file->signer,
		    is_known_to_firmware(facts) ? "enrolled" : "not enrolled",
		    state->key.certificate_path);
	} else {
		say(finding, STATUS_OK, "the module is signed with %s", signer(facts));
		return;
	}
	prescribe_setup(finding, 0);
}

static void check_revoked(const struct facts *facts, struct finding *finding)
{
	const struct signing_key *key = &facts->secure_boot.key;

	say(finding, STATUS_OK, "the key is not revoked");
	if (!facts->secure_boot.is_revoked)
		return;
	say(finding, STATUS_FAIL, "%s is on the firmware's or shim's list of revoked keys",
	    signer(facts));
	advise(finding, "Move %s and %s away for a new key. Then run: " SETUP,
	       key->certificate_path, key->private_path);
}

static const char *enrollment_advice(const struct secure_boot_state *state)
{
	switch (state->mode) {
	case BOOT_LEGACY:
		return "Boot through UEFI with Secure Boot";
	case BOOT_VALIDATION_DISABLED:
		return "Run 'sudo mokutil --enable-validation' and reboot";
	case BOOT_WITHOUT_SHIM:
		return state->uses_sbctl ?
			       "sbctl's keys do not count for modules. Boot through shim" :
			       "Boot through the distribution's signed shim, or turn Secure Boot off";
	default:
		return "Turn Secure Boot on, with the factory's keys";
	}
}

static void check_shim(const struct facts *facts, struct finding *finding)
{
	const struct secure_boot_state *state = &facts->secure_boot;
	bool may_count = state->is_in_db && state->mode == BOOT_WITHOUT_SHIM && !state->uses_sbctl;

	if (state->mode == BOOT_THROUGH_SHIM) {
		say(finding, STATUS_OK, "shim hands enrolled keys to the kernel");
	} else if (has_been_accepted(facts) || may_count) {
		say(finding, STATUS_SKIP, "the key reaches the kernel without shim");
	} else {
		say(finding, STATUS_FAIL,
		    "the module is signed with %s, which cannot be enrolled: %s", signer(facts),
		    secure_boot_describe(state->mode));
		advise(finding,
		       "%s, or else remove lockdown= and module.sig_enforce= from the kernel's command line.",
		       enrollment_advice(state));
	}
}

static void check_request(const struct facts *facts, struct finding *finding)
{
	enum enrollment_request request = is_known_to_firmware(facts) ? REQUEST_NONE :
									facts->secure_boot.request;

	switch (request) {
	case REQUEST_NONE:
		say(finding, STATUS_OK, "no request to enroll the key is open");
		break;
	case REQUEST_UNKNOWN:
		say_needs_root(finding, "the request to enroll the key");
		break;
	case REQUEST_PENDING:
		say(finding, STATUS_FAIL, "%s is waiting to be enrolled at the next boot",
		    signer(facts));
		advise(finding,
		       "Reboot, and confirm it. For the password and the screens, run: " SETUP);
		break;
	case REQUEST_IGNORED:
		say(finding, STATUS_FAIL,
		    "%s is still waiting after a reboot, so shim did not start MokManager",
		    signer(facts));
		advise(finding, "Boot through the distribution's own entry.");
		break;
	case REQUEST_MISSED:
		say(finding, STATUS_FAIL,
		    "%s was queued but not enrolled: the screen was missed, or the password was wrong",
		    signer(facts));
		prescribe(finding, AS_ROOT, "usb4-rdma setup --enroll");
		break;
	}
}

static void check_enrolled(const struct facts *facts, struct finding *finding)
{
	const struct secure_boot_state *state = &facts->secure_boot;

	if (state->is_enrolled) {
		say(finding, STATUS_OK, "%s is enrolled", signer(facts));
	} else if (state->is_in_db) {
		say(finding, STATUS_OK, "%s is in the firmware's db", signer(facts));
	} else if (has_been_accepted(facts) && state->mode != BOOT_THROUGH_SHIM) {
		say(finding, STATUS_OK, "the kernel has accepted the module's key");
	} else {
		say(finding, has_been_accepted(facts) ? STATUS_WARN : STATUS_FAIL,
		    "the module is signed with %s (serial %s), which is not enrolled",
		    signer(facts), facts->module.file.signer);
		prescribe_setup(finding, 0);
	}
}

/* Which keyring a key lands in, and whether that counts, differs between distributions. */
static void check_trusted(const struct facts *facts, struct finding *finding)
{
	if (facts->module.is_loaded || (facts->log.is_readable && !facts->log.rejected_key)) {
		say(finding, STATUS_OK, "the kernel has not rejected the key");
	} else if (facts->modprobe.blocker.kind != RULE_NONE ||
		   facts->modprobe.invalid.kind != RULE_NONE) {
		/* The log does not name the module whose key was rejected, so it may be another. */
		say(finding, STATUS_SKIP, "modprobe does not offer the module to the kernel");
	} else if (!facts->log.is_readable && facts->host.is_live) {
		say_needs_root(finding, "the kernel's log");
	} else if (!facts->log.is_readable) {
		say(finding, STATUS_SKIP, "the kernel's log is absent");
	} else if (facts->secure_boot.is_enrolled) {
		say(finding, STATUS_FAIL,
		    "%s is enrolled, yet the kernel has rejected a module's key; if ours is the one, "
		    "trusting it takes a reboot",
		    signer(facts));
		prescribe(finding, AS_ROOT, "modprobe " MODULE_NAME " || %smokutil --trust-mok",
			  sudo(finding));
	} else {
		say(finding, STATUS_FAIL,
		    "%s is only in the firmware's db, which this kernel does not trust for modules",
		    signer(facts));
		advise(finding,
		       "Give DKMS a key of its own, and boot through shim. Then run: " SETUP);
	}
}

#define SECURE_BOOT_AND_MODULE (READS(SECURE_BOOT) | READS(MODULE))
#define ENFORCING_HOST (ON_HOST | WITH_FILE | IF_ENFORCED)

const struct check secure_boot_checks[] = {
	{ "secureboot.mode", "Says how the host booted, and whether signatures are enforced",
	  check_mode, .reads = READS(SECURE_BOOT), .scope = ON_HOST | WHILE_RUNNING },
	{ "secureboot.compression", "The kernel can unpack the module", check_compression,
	  .reads = READS(MODULE), .scope = ON_HOST | WITH_FILE, .needs = "dkms.running" },
	{ "secureboot.key", "DKMS has a whole key pair", check_key, .reads = SECURE_BOOT_AND_MODULE,
	  .scope = ENFORCING_HOST, .needs = "secureboot.compression" },
	{ "secureboot.signature", "The module is signed with it", check_signature,
	  .reads = SECURE_BOOT_AND_MODULE, .scope = ENFORCING_HOST, .needs = "secureboot.key" },
	{ "secureboot.revoked", "The key is not revoked", check_revoked,
	  .reads = SECURE_BOOT_AND_MODULE, .scope = ENFORCING_HOST,
	  .needs = "secureboot.signature" },
	{ "secureboot.shim", "A key can be enrolled", check_shim, .reads = SECURE_BOOT_AND_MODULE,
	  .scope = ENFORCING_HOST, .needs = "secureboot.revoked" },
	{ "secureboot.request", "No enrollment is pending or was missed", check_request,
	  .reads = SECURE_BOOT_AND_MODULE, .scope = ENFORCING_HOST, .needs = "secureboot.shim" },
	{ "secureboot.enrolled", "The key is enrolled", check_enrolled,
	  .reads = SECURE_BOOT_AND_MODULE, .scope = ENFORCING_HOST, .needs = "secureboot.request" },
	{ "secureboot.trusted", "The kernel trusts it", check_trusted,
	  .reads = SECURE_BOOT_AND_MODULE | READS(LOG), .scope = ENFORCING_HOST,
	  .needs = "secureboot.enrolled" },
	{ 0 },
};
