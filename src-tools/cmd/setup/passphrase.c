// SPDX-License-Identifier: GPL-2.0-only
/* DKMS cannot ask for its key's passphrase, but the kernel's sign-file reads KBUILD_SIGN_PIN. */
#include <openssl/pem.h>
#include <stdlib.h>
#include <unistd.h>

#include "cmd/setup/steps.h"
#include "util/report.h"

#define VARIABLE "KBUILD_SIGN_PIN"
#define ATTEMPTS 3

static bool unlocks(const char *path, const char *passphrase)
{
	AUTO(BIO_free) BIO *file = BIO_new_file(path, "r");
	EVP_PKEY *key = file ? PEM_read_bio_PrivateKey(file, NULL, NULL, (void *)passphrase) : NULL;
	bool is_right = key;

	EVP_PKEY_free(key);
	return is_right;
}

int passphrase_provide(const struct signing_key *key)
{
	const char *given = getenv(VARIABLE);

	if (!key->has_passphrase || (given && unlocks(key->private_path, given)))
		return 0;
	if (!isatty(STDIN_FILENO))
		return report_failure("%s has a passphrase, and there is no terminal to ask on.\n"
				      "Run 'sudo usb4-rdma setup' on one, or set " VARIABLE ".",
				      key->private_path);
	report("%s has a passphrase", key->private_path);
	for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
		given = getpass(attempt ? "That was wrong. Passphrase: " : "Passphrase: ");
		if (given && unlocks(key->private_path, given))
			return setenv(VARIABLE, given, 1);
	}
	return report_failure("the passphrase of %s was wrong %d times", key->private_path,
			      ATTEMPTS);
}
