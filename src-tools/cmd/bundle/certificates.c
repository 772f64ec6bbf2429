// SPDX-License-Identifier: GPL-2.0-only
/* Describes the certificates that matter. A whole one would identify its owner, and is left out. */
#include <openssl/x509v3.h>
#include <string.h>

#include "cmd/bundle/items.h"
#include "util/macros.h"

#define DEFAULT_NAME "/CN=DKMS module signing key"

static void describe_file(const char *root, const char *path)
{
	AUTO(X509_free) X509 *x509 = certificate_open(root, path);
	struct certificate certificate;
	char expiry[TEXT_SIZE] = "";
	struct tm time;

	if (!x509 || !certificate_read(root, path, &certificate)) {
		printf("%s: absent, or not a certificate in DER\n", path);
		return;
	}
	if (ASN1_TIME_to_tm(X509_get0_notAfter(x509), &time))
		strftime(expiry, sizeof(expiry), "%Y", &time);
	/* A kernel may admit a key to its .machine keyring only with the right flags. */
	printf("%s: serial %s, %s name, %d bits, expires in %s, CA %s, key usage %#x\n", path,
	       certificate.serial, strcmp(certificate.name, DEFAULT_NAME) ? "its own" : "DKMS's",
	       EVP_PKEY_bits(X509_get0_pubkey(x509)), expiry,
	       X509_get_extension_flags(x509) & EXFLAG_CA ? "yes" : "no", X509_get_key_usage(x509));
}

static void print_keyrings(const char *root)
{
	AUTO(fclose) FILE *keys = root_fopen(root, "/proc/keys");

	for (char line[LINE_SIZE]; read_line(keys, line);)
		if (strstr(line, "keyring   ."))
			puts(TEXT("%s", strstr(line, "keyring   .")));
}

bool collect_certificates(const char *root, const struct facts *facts,
			  const char *const *words UNUSED)
{
	static const struct {
		const char *name;
		const char *guid;
	} lists[] = { { "MokListRT", EFI_SHIM },
		      { "MokNew", EFI_SHIM },
		      { "MokListXRT", EFI_SHIM },
		      { "db", EFI_IMAGE_SECURITY },
		      { "dbx", EFI_IMAGE_SECURITY } };
	struct signing_key key;

	signing_read_key(root, facts->module.kernel, &key);
	text_clean(key.certificate_path);
	describe_file(root, key.certificate_path);
	printf("%s: signed by serial %s\n",
	       *facts->module.file.path ? facts->module.file.path : "no module",
	       *facts->module.file.signer ? facts->module.file.signer : "none");
	for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
		struct key_list keys =
			efi_read_keys(root, lists[i].name, lists[i].guid, &key.certificate);

		if (efi_needs_root(root, lists[i].name, lists[i].guid))
			printf("%s: needs root\n", lists[i].name);
		else
			printf("%s: %s DKMS's key, and has %u other entries\n", lists[i].name,
			       keys.has_ours ? "has" : "lacks", keys.others);
	}
	print_keyrings(root);
	return true;
}
