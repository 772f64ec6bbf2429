// SPDX-License-Identifier: GPL-2.0-only
#include <archive.h>
#include <endian.h>
#include <openssl/cms.h>
#include <stdio.h>
#include <string.h>

#include "system/elf_file.h"
#include "system/module_file.h"

#define MAX_MODULE_SIZE (32 << 20)

/* A signed module ends with its signature, 12 bytes that end with its length, and this marker. */
#define MARKER "~Module signature appended~\n"
#define MARKER_SIZE (sizeof(MARKER) - 1)
#define TRAILER_SIZE (12 + MARKER_SIZE)

#define XZ_MAGIC "\3757zXZ"
#define XZ_CHECK 7
#define XZ_CHECK_CRC32 1

DEFINE_AUTO(CMS_ContentInfo *, CMS_ContentInfo_free)

static bool has_marker(const struct contents *file)
{
	return file->size >= TRAILER_SIZE &&
	       !memcmp(file->bytes + file->size - MARKER_SIZE, MARKER, MARKER_SIZE);
}

static bool decompress(const struct contents *file, struct contents *module)
{
	FILE *copy = contents_open(module);
	struct archive *reader = archive_read_new();
	struct archive_entry *entry;
	la_ssize_t length = -1;
	char block[BUFSIZ];
	size_t total = 0;

	archive_read_support_filter_gzip(reader);
	archive_read_support_filter_xz(reader);
	archive_read_support_filter_zstd(reader);
	archive_read_support_format_raw(reader);
	if (!archive_read_open_memory(reader, file->bytes, file->size) &&
	    !archive_read_next_header(reader, &entry))
		while ((length = archive_read_data(reader, block, sizeof(block))) > 0 &&
		       (total += length) <= MAX_MODULE_SIZE)
			fwrite(block, 1, length, copy);
	archive_read_free(reader);
	contents_close(copy);
	return !length;
}

static enum module_flaw load(const char *root, const char *path, struct contents *module)
{
	AUTO(contents) struct contents file = { 0 };

	if (root_read(root, path, &file))
		return MODULE_DAMAGED;
	if (has_marker(&file) && !text_begins_with(file.bytes, "\177ELF"))
		return MODULE_SIGNED_AFTER_COMPRESSION;
	if (!decompress(&file, module))
		return MODULE_DAMAGED;
	if (file.size > XZ_CHECK && !strcmp(file.bytes, XZ_MAGIC) &&
	    file.bytes[XZ_CHECK] > XZ_CHECK_CRC32)
		return MODULE_WRONG_XZ_CHECK;
	return MODULE_INTACT;
}

/* Shortens @module to the part that is signed. */
static CMS_ContentInfo *cut_signature(struct contents *module)
{
	const unsigned char *start;
	uint32_t length;

	if (!has_marker(module))
		return NULL;
	memcpy(&length, module->bytes + module->size - MARKER_SIZE - sizeof(length),
	       sizeof(length));
	length = be32toh(length);
	if (length > module->size - TRAILER_SIZE)
		return NULL;
	module->size -= TRAILER_SIZE + length;
	start = (const unsigned char *)module->bytes + module->size;
	return d2i_CMS_ContentInfo(NULL, &start, length);
}

static void read_signer(CMS_ContentInfo *signature, char serial[SERIAL_SIZE])
{
	CMS_SignerInfo *signer = sk_CMS_SignerInfo_value(CMS_get0_SignerInfos(signature), 0);
	ASN1_OCTET_STRING *key_id = NULL;
	ASN1_INTEGER *number = NULL;
	X509_NAME *issuer;

	if (signer && CMS_SignerInfo_get0_signer_id(signer, &key_id, &issuer, &number))
		certificate_format_serial(number ? number : key_id, serial);
}

static bool read_build(const struct contents *module, struct module_build *build)
{
	struct contents info;

	if (!elf_file_section(module, ".modinfo", &info))
		return false;
	for (size_t at = 0; at < info.size; at += strlen(info.bytes + at) + 1) {
		const char *entry = info.bytes + at;

		if (text_begins_with(entry, "version="))
			SET_TEXT(build->version, "%s", strchr(entry, '=') + 1);
		if (text_begins_with(entry, "srcversion="))
			SET_TEXT(build->source_hash, "%s", strchr(entry, '=') + 1);
	}
	return true;
}

void module_file_read(const char *root, struct module_file *file)
{
	AUTO(CMS_ContentInfo_free) CMS_ContentInfo *signature = NULL;
	AUTO(contents) struct contents module = { 0 };

	file->flaw = load(root, file->path, &module);
	signature = cut_signature(&module);
	if (signature)
		read_signer(signature, file->signer);
	if (module.bytes && !read_build(&module, &file->build))
		file->flaw = MODULE_DAMAGED;
}

bool module_file_verify(const char *root, const struct module_file *file, const char *certificate)
{
	STACK_OF(X509) *signers = sk_X509_new_null();
	AUTO(X509_free) X509 *signer = certificate_open(root, certificate);
	AUTO(CMS_ContentInfo_free) CMS_ContentInfo *signature = NULL;
	AUTO(contents) struct contents module = { 0 };
	bool intact = false;

	load(root, file->path, &module);
	signature = cut_signature(&module);
	if (signature && signer && sk_X509_push(signers, signer)) {
		AUTO(BIO_free) BIO *data = BIO_new_mem_buf(module.bytes, (int)module.size);

		intact = CMS_verify(signature, signers, NULL, data, NULL,
				    CMS_BINARY | CMS_NOINTERN | CMS_NO_SIGNER_CERT_VERIFY) == 1;
	}
	sk_X509_free(signers);
	return intact;
}
