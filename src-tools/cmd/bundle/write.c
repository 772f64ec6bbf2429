// SPDX-License-Identifier: GPL-2.0-only
#include <archive.h>
#include <archive_entry.h>
#include <err.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "cmd/bundle/format.h"

#define PRIVATE 0600

static struct json_object *make_manifest(const struct bundle_file *files, size_t count, time_t now)
{
	struct json_object *manifest = json_document(BUNDLE_SCHEMA), *present, *missing;
	char created[TEXT_SIZE], digest[DIGEST_SIZE];

	strftime(created, sizeof(created), "%FT%TZ", gmtime(&now));
	json_add_text(manifest, "version", USB4_RDMA_VERSION);
	json_add_text(manifest, "created", created);
	present = json_add_array(manifest, "files");
	missing = json_add_array(manifest, "missing");
	for (const struct bundle_file *file = files; file < files + count; file++) {
		struct json_object *entry = json_add_element(*file->problem ? missing : present);

		json_add_text(entry, "name", file->name);
		if (*file->problem) {
			json_add_text(entry, "reason", file->problem);
			continue;
		}
		sha256_hex(file->contents.bytes, file->contents.size, digest);
		json_add_text(entry, "sha256", digest);
		json_object_object_add(entry, "cut", json_object_new_boolean(file->is_cut));
	}
	return manifest;
}

static bool add(struct archive *archive, const char *name, const struct contents *contents,
		time_t now)
{
	struct archive_entry *entry = archive_entry_new();
	bool added;

	archive_entry_set_pathname(entry, PATH(BUNDLE_DIRECTORY "%s", name));
	archive_entry_set_mode(entry, AE_IFREG | PRIVATE);
	archive_entry_set_size(entry, (la_int64_t)contents->size);
	archive_entry_set_mtime(entry, now, 0);
	added = !archive_write_header(archive, entry) &&
		archive_write_data(archive, contents->bytes, contents->size) >= 0;
	archive_entry_free(entry);
	return added;
}

static bool pack(struct archive *archive, int fd, const struct bundle_file *files, size_t count)
{
	time_t now = time(NULL);
	struct json_object *manifest = make_manifest(files, count, now);
	struct contents text;
	bool packed;

	text.bytes = (char *)json_object_to_json_string_length(
		manifest, JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_NOSLASHESCAPE, &text.size);
	packed = !archive_write_add_filter_gzip(archive) &&
		 !archive_write_set_format_ustar(archive) &&
		 !archive_write_set_bytes_in_last_block(archive, 1) &&
		 !archive_write_open_fd(archive, fd) && add(archive, MANIFEST_NAME, &text, now);
	for (size_t i = 0; packed && i < count; i++)
		packed = *files[i].problem || add(archive, files[i].name, &files[i].contents, now);
	json_object_put(manifest);
	return packed && !archive_write_close(archive);
}

/* The bundle is private, and the user who ran sudo has to be able to attach it to a report. */
static void give_to_caller(int fd)
{
	const char *caller = getenv("SUDO_UID");
	long uid;

	if (!geteuid() && caller && text_to_number(caller, 1, INT_MAX, &uid) &&
	    fchown(fd, (uid_t)uid, (gid_t)-1))
		warn("the bundle stays root's");
}

bool bundle_write(const char *path, const struct bundle_file *files, size_t count)
{
	bool is_file = strcmp(path, STANDARD_OUTPUT) != 0, written;
	int fd = is_file ? open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, PRIVATE) :
			   dup(STDOUT_FILENO);
	struct archive *archive;

	if (fd < 0) {
		warn("cannot create %s", path);
		return false;
	}
	archive = archive_write_new();
	written = pack(archive, fd, files, count) && !(is_file && fsync(fd));
	if (!written)
		warn("cannot write %s", is_file ? path : "to standard output");
	if (is_file && written)
		give_to_caller(fd);
	else if (is_file)
		unlink(path);
	archive_write_free(archive);
	close(fd);
	return written;
}
