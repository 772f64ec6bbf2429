// SPDX-License-Identifier: GPL-2.0-only
#include <openssl/sha.h>
#include <stdio.h>
#include <string.h>

#include "system/certificate.h"

void sha256_hex(const void *bytes, size_t size, char digest[DIGEST_SIZE])
{
	unsigned char sum[SHA256_DIGEST_LENGTH];

	SHA256(bytes, size, sum);
	for (size_t i = 0; i < sizeof(sum); i++)
		sprintf(digest + 2 * i, "%02x", sum[i]);
}

void certificate_format_serial(const ASN1_STRING *number, char serial[SERIAL_SIZE])
{
	*serial = '\0';
	for (int i = 0; i < ASN1_STRING_length(number) && 2 * i + 2 < SERIAL_SIZE; i++)
		sprintf(serial + 2 * i, "%02X", ASN1_STRING_get0_data(number)[i]);
}

bool certificate_parse(const void *der, size_t size, struct certificate *certificate)
{
	const unsigned char *cursor = der;
	AUTO(X509_free) X509 *x509 = size ? d2i_X509(NULL, &cursor, (long)size) : NULL;

	memset(certificate, 0, sizeof(*certificate));
	if (!x509)
		return false;
	sha256_hex(der, size, certificate->digest);
	/* X509_NAME_oneline() escapes what is not printable. */
	X509_NAME_oneline(X509_get_subject_name(x509), certificate->name, SERIAL_SIZE);
	certificate_format_serial(X509_get0_serialNumber(x509), certificate->serial);
	return true;
}

bool certificate_read(const char *root, const char *path, struct certificate *certificate)
{
	AUTO(contents) struct contents der = { 0 };

	root_read(root, path, &der);
	return certificate_parse(der.bytes, der.size, certificate);
}

X509 *certificate_open(const char *root, const char *path)
{
	AUTO(fclose) FILE *file = root_fopen(root, path);

	return file ? d2i_X509_fp(file, NULL) : NULL;
}
