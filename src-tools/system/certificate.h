/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

#include <openssl/x509.h>

#include "util/root.h"

DEFINE_AUTO(X509 *, X509_free)
DEFINE_AUTO(BIO *, BIO_free)

#define SERIAL_SIZE 128
#define DIGEST_SIZE 65

/* Every DKMS key has the same @name, so keys are told apart by @digest and modules by @serial. */
struct certificate {
	char name[SERIAL_SIZE];
	char serial[SERIAL_SIZE];
	char digest[DIGEST_SIZE];
};

void sha256_hex(const void *bytes, size_t size, char digest[DIGEST_SIZE]);
void certificate_format_serial(const ASN1_STRING *number, char serial[SERIAL_SIZE]);

/* The functions below read DER. On failure, @certificate is zeroed. */
bool certificate_parse(const void *der, size_t size, struct certificate *certificate);
bool certificate_read(const char *root, const char *path, struct certificate *certificate);
X509 *certificate_open(const char *root, const char *path);
