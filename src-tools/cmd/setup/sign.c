// SPDX-License-Identifier: GPL-2.0-only
/* DKMS installs a module that it could not sign, and never signs one again by itself. */
#include <string.h>

#include "cmd/setup/steps.h"
#include "system/module.h"
#include "util/process.h"
#include "util/report.h"

#define BUILD_SECONDS 3600
#define UBUNTU_TOOL "update-secureboot-policy"

static const char dkms_module[] = DKMS_NAME "/" USB4_RDMA_VERSION;

/* Fails for a key that is unusable. An absent key passes, since DKMS may create one. */
static int check_key(const struct signing_key *key)
{
	AUTO(facts_free) struct facts *facts = facts_new();

	facts->secure_boot.key = *key;
	return key->state == KEY_ABSENT ? 0 : require_check(facts, "secureboot.key");
}

/* If DKMS ran Ubuntu's tool, the tool would go on to ask for an enrollment password of its own. */
static int create_ubuntu_key(void)
{
	if (!is_in_path(UBUNTU_TOOL))
		return report_failure("DKMS has no key, and " UBUNTU_TOOL " is missing.\n"
				      "Run: sudo apt install shim-signed && sudo usb4-rdma setup");
	return run_command(ARGV("env", "SHIM_NOTRIGGER=y", UBUNTU_TOOL, "--new-key"), 0);
}

static bool is_signed_with(const struct module_file *file, const struct signing_key *key)
{
	return key->state == KEY_COMPLETE && module_file_verify("", file, key->certificate_path);
}

static int rebuild(const char *kernel, struct signing_key *key)
{
	AUTO(process)
	struct process build = { .argv = ARGV("dkms", "build", "--force", dkms_module, "-k",
					      kernel),
				 .seconds = BUILD_SECONDS };
	struct module_file file;

	if (process_run(&build) ||
	    run_command(ARGV("dkms", "install", "--force", dkms_module, "-k", kernel),
			BUILD_SECONDS))
		return -1;
	signing_read_key("", kernel, key);
	module_read_file("", kernel, &file);
	if (is_signed_with(&file, key))
		return 0;
	return report_failure(
		"DKMS did not sign the module for %s with %s. It said:\n%s\n"
		"If it takes this for a chroot, set try_sign_modules=true in /etc/dkms/framework.conf.",
		kernel, key->certificate_path, build.output.bytes);
}

static int sign_for(const char *kernel)
{
	struct signing_key key;
	struct module_file file;

	signing_read_key("", kernel, &key);
	module_read_file("", kernel, &file);
	if (!*file.path)
		return 0;
	if (check_key(&key))
		return -1;
	if (is_signed_with(&file, &key))
		return 0;
	if (key.state == KEY_ABSENT && key.is_ubuntu_default && create_ubuntu_key())
		return -1;
	report("the module for %s is %s; building it again", kernel,
	       *file.signer ? "altered, or signed with a key that DKMS no longer has" : "unsigned");
	return passphrase_provide(&key) ? -1 : rebuild(kernel, &key);
}

int ensure_signed(const char *kernel)
{
	if (sign_for(kernel))
		return -1;
	FOR_EACH_PATH(directory, "", "/lib/modules", "*")
		if (sign_for(basename(directory)))
			return -1;
	return 0;
}
