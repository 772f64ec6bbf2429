// SPDX-License-Identifier: GPL-2.0-only
/* A bundle comes from a stranger. Two of its files are read into memory, and none is unpacked. */
#include <archive.h>
#include <archive_entry.h>
#include <err.h>
#include <stdlib.h>
#include <string.h>

#include "cmd/bundle/format.h"

#define MAX_UNPACKED_MIB 32
#define MAX_ENTRIES 1000
#define MAX_JSON_SIZE (1 << 20)

#define STRING(number) #number
#define TOO_LARGE(limit) "it unpacks to more than " STRING(limit) " MiB"
#define DAMAGED "it is cut off, damaged, or not a bundle"

struct parts {
	struct contents manifest;
	struct contents facts;
};

/* Rejects links and escaping paths too, for the sake of whoever unpacks the bundle by hand. */
static bool is_harmless(struct archive_entry *entry)
{
	const char *path = archive_entry_pathname(entry);
	mode_t type = archive_entry_filetype(entry);

	return path && *path != '/' && !text_lists(path, "/", "..") &&
	       (type == AE_IFREG || type == AE_IFDIR) && !archive_entry_hardlink(entry);
}

static bool read_entry(struct archive *archive, la_int64_t size, struct contents *contents)
{
	if (contents->bytes || size > MAX_JSON_SIZE)
		return false;
	contents->bytes = calloc(size + 1, 1);
	contents->size = size;
	return contents->bytes && archive_read_data(archive, contents->bytes, size) == size;
}

/* Returns NULL, or what is wrong with the bundle. */
static const char *read_parts(struct archive *archive, struct parts *parts)
{
	la_int64_t room = (la_int64_t)MAX_UNPACKED_MIB << 20;
	struct archive_entry *entry;
	int result;

	for (int count = 0; !(result = archive_read_next_header(archive, &entry)); count++) {
		la_int64_t size = archive_entry_size(entry);
		const char *path = archive_entry_pathname(entry);

		/* The size comes before the data, so nothing large is ever decompressed. */
		if (size < 0 || size > room - archive_filter_bytes(archive, 0) ||
		    count == MAX_ENTRIES)
			return TOO_LARGE(MAX_UNPACKED_MIB) ", or to too many files";
		if (!is_harmless(entry))
			return "it has a link, a device, or a path that leads out of it";
		path += text_begins_with(path, "./") ? strlen("./") : 0;
		if (!strcmp(path, BUNDLE_DIRECTORY MANIFEST_NAME) &&
		    !read_entry(archive, size, &parts->manifest))
			return DAMAGED;
		if (!strcmp(path, BUNDLE_DIRECTORY FACTS_NAME) &&
		    !read_entry(archive, size, &parts->facts))
			return DAMAGED;
	}
	return result == ARCHIVE_EOF && parts->manifest.bytes ? NULL : DAMAGED;
}

/* Checks the facts against the manifest's SHA-256, since libarchive ignores gzip's checksum. */
static bool matches_manifest(struct json_object *manifest, const struct contents *facts)
{
	struct json_object *files = json_object_object_get(manifest, "files");
	size_t count =
		json_object_is_type(files, json_type_array) ? json_object_array_length(files) : 0;
	char digest[DIGEST_SIZE];

	sha256_hex(facts->bytes, facts->size, digest);
	while (count--) {
		const char *listed = json_object_get_string(
			json_object_object_get(json_object_array_get_idx(files, count), "sha256"));

		if (listed && !strcmp(listed, digest))
			return true;
	}
	return false;
}

/* Returns NULL, or what is wrong with the bundle. */
static const char *parse(const struct parts *parts, struct facts *facts)
{
	AUTO(json_object_put)
	struct json_object *manifest = json_tokener_parse(parts->manifest.bytes);
	AUTO(json_object_put) struct json_object *document = NULL;

	if (json_schema(manifest) > BUNDLE_SCHEMA)
		return "it is from a later release; upgrade usb4-rdma";
	if (json_schema(manifest) < 1 || !parts->facts.bytes ||
	    !matches_manifest(manifest, &parts->facts))
		return DAMAGED;
	document = json_tokener_parse(parts->facts.bytes);
	if (!fields_from_json(facts_fields, facts, document))
		return "its facts are damaged, or from a later release";
	return NULL;
}

struct facts *bundle_load(const char *path)
{
	struct archive *archive = archive_read_new();
	struct facts *facts = facts_new();
	FILE *file = fopen(path, "re");
	struct parts parts = { 0 };
	const char *problem;

	if (!file)
		err(EXIT_FAILURE, "cannot open %s", path);
	archive_read_support_filter_gzip(archive);
	archive_read_support_format_tar(archive);
	problem = archive_read_open_FILE(archive, file) ? DAMAGED : read_parts(archive, &parts);
	if (!problem)
		problem = parse(&parts, facts);
	archive_read_free(archive);
	fclose(file);
	free(parts.manifest.bytes);
	free(parts.facts.bytes);
	if (!problem)
		return facts;
	warnx("cannot use %s: %s", path, problem);
	facts_free(facts);
	return NULL;
}
