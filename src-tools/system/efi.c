// SPDX-License-Identifier: GPL-2.0-only
/*
 * libefivar would not do: it cannot be confined to another root, lacks mok-variables, and its
 * efidp_is_valid() checks the length of only the first node of a device path.
 */
#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "system/efi.h"

#define EFI_DIRECTORY "/sys/firmware/efi"
#define VARIABLE EFI_DIRECTORY "/efivars/%s-%s"
#define ATTRIBUTES_SIZE 4
#define GUID_SIZE 16
#define SHA256_SIZE 32

/* EFI_SIGNATURE_LIST: a type, three sizes, a header, and entries that begin with their owner. */
#define LIST_SIZE 16
#define LIST_HEADER_SIZE 20
#define LIST_ENTRY_SIZE 24
#define LIST_START_SIZE 28

/* EFI_LOAD_OPTION: attributes, the size of the device path, a description, and that path. */
#define OPTION_PATH_SIZE 4
#define OPTION_DESCRIPTION 6
#define NODE_START_SIZE 4
#define NODE_PARTITION 0x0104
#define NODE_FILE 0x0404
#define PARTITION_UUID 24
#define PARTITION_UUID_KIND 41
#define UUID_KIND_GPT 2

static size_t little_endian(const char *bytes, size_t size)
{
	size_t value = 0;

	while (size--)
		value = value << 8 | (unsigned char)bytes[size];
	return value;
}

bool efi_read(const char *root, const char *name, const char *guid, struct contents *value)
{
	/* mok-variables has whole copies, even where the firmware had no room for a long list. */
	if (!strcmp(guid, EFI_SHIM) &&
	    !root_read(root, PATH(EFI_DIRECTORY "/mok-variables/%s", name), value)) {
		if (value->size)
			return true;
		free(value->bytes);
	}

	if (root_read(root, PATH(VARIABLE, name, guid), value) || value->size <= ATTRIBUTES_SIZE) {
		free(value->bytes);
		*value = (struct contents){ 0 };
		return false;
	}
	value->size -= ATTRIBUTES_SIZE;
	memmove(value->bytes, value->bytes + ATTRIBUTES_SIZE, value->size);
	return true;
}

bool efi_needs_root(const char *root, const char *name, const char *guid)
{
	AUTO(contents) struct contents value = { 0 };

	return root_read(root, PATH(VARIABLE, name, guid), &value) == EACCES;
}

/* Returns the first byte of a variable, or -1 if it is absent. */
static int read_flag(const char *root, const char *name, const char *guid)
{
	AUTO(contents) struct contents value = { 0 };

	return efi_read(root, name, guid, &value) ? (unsigned char)*value.bytes : -1;
}

enum boot_mode efi_boot_mode(const char *root)
{
	if (!root_exists(root, EFI_DIRECTORY))
		return BOOT_LEGACY;
	if (read_flag(root, "SetupMode", EFI_GLOBAL) == 1)
		return BOOT_SETUP_MODE;
	if (read_flag(root, "SecureBoot", EFI_GLOBAL) != 1)
		return BOOT_SECURE_BOOT_OFF;
	if (read_flag(root, "MokSBStateRT", EFI_SHIM) == 1)
		return BOOT_VALIDATION_DISABLED;
	return read_flag(root, "MokListRT", EFI_SHIM) < 0 ? BOOT_WITHOUT_SHIM : BOOT_THROUGH_SHIM;
}

static bool is_hash_of(const char *bytes, size_t size, const struct certificate *certificate)
{
	char digest[DIGEST_SIZE];

	if (size != SHA256_SIZE)
		return false;
	for (size_t i = 0; i < size; i++)
		sprintf(digest + 2 * i, "%02x", (unsigned char)bytes[i]);
	return !strcmp(digest, certificate->digest);
}

static void note_entry(struct key_list *keys, const char *bytes, size_t size,
		       const struct certificate *ours)
{
	struct certificate entry;

	certificate_parse(bytes, size, &entry);
	if (*ours->digest ? !strcmp(entry.digest, ours->digest) || is_hash_of(bytes, size, ours) :
			    *ours->serial && !strcmp(entry.serial, ours->serial)) {
		keys->has_ours = true;
		return;
	}
	keys->others++;
	if (*entry.digest && !strcmp(entry.name, ours->name))
		keys->namesake = entry;
}

static void note_lists(struct key_list *keys, const char *list, size_t left,
		       const struct certificate *ours)
{
	while (left >= LIST_START_SIZE) {
		size_t size = little_endian(list + LIST_SIZE, sizeof(uint32_t));
		size_t header = little_endian(list + LIST_HEADER_SIZE, sizeof(uint32_t));
		size_t entry = little_endian(list + LIST_ENTRY_SIZE, sizeof(uint32_t));

		if (size > left || size < LIST_START_SIZE || header > size - LIST_START_SIZE ||
		    entry <= GUID_SIZE)
			return;
		for (size_t at = LIST_START_SIZE + header; size - at >= entry; at += entry)
			note_entry(keys, list + at + GUID_SIZE, entry - GUID_SIZE, ours);
		list += size;
		left -= size;
	}
}

struct key_list efi_read_keys(const char *root, const char *name, const char *guid,
			      const struct certificate *ours)
{
	struct key_list keys = { 0 };
	struct contents value;

	/* shim continues a long list in NAME1, NAME2 and so on. */
	for (int part = 0; efi_read(root, part ? PATH("%s%d", name, part) : name, guid, &value);
	     part++) {
		note_lists(&keys, value.bytes, value.size, ours);
		free(value.bytes);
	}
	return keys;
}

static void note_partition(struct boot_entry *entry, const char *node)
{
	const char *uuid = node + PARTITION_UUID;
	int length = sprintf(entry->partition, "%08zx-%04zx-%04zx", little_endian(uuid, 4),
			     little_endian(uuid + 4, 2), little_endian(uuid + 6, 2));

	for (int i = 8; i < GUID_SIZE; i++)
		length += sprintf(entry->partition + length, i == 8 || i == 10 ? "-%02x" : "%02x",
				  (unsigned char)uuid[i]);
}

/* A path may come in several nodes, with or without their backslashes. */
static void note_file(struct boot_entry *entry, const char *node, size_t size)
{
	size_t length = strlen(entry->path);

	for (size_t at = NODE_START_SIZE; at + 2 <= size && length + 2 < PATH_MAX; at += 2) {
		size_t unit = little_endian(node + at, 2);

		if (!unit)
			break;
		if (at == NODE_START_SIZE && unit != '\\')
			entry->path[length++] = '/';
		entry->path[length++] = (char)(unit == '\\'		? '/' :
					       unit < ' ' || unit > '~' ? '?' :
									  unit);
	}
}

static void note_device_path(struct boot_entry *entry, const char *node, size_t left)
{
	while (left >= NODE_START_SIZE) {
		size_t kind = little_endian(node, 2), size = little_endian(node + 2, 2);

		if (size < NODE_START_SIZE || size > left)
			return;
		if (kind == NODE_PARTITION && size > PARTITION_UUID_KIND &&
		    node[PARTITION_UUID_KIND] == UUID_KIND_GPT)
			note_partition(entry, node);
		if (kind == NODE_FILE)
			note_file(entry, node, size);
		node += size;
		left -= size;
	}
}

bool efi_read_boot_entry(const char *root, struct boot_entry *entry)
{
	AUTO(contents) struct contents current = { 0 }, option = { 0 };
	size_t at = OPTION_DESCRIPTION;

	memset(entry, 0, sizeof(*entry));
	if (!efi_read(root, "BootCurrent", EFI_GLOBAL, &current) || current.size != 2 ||
	    !efi_read(root, PATH("Boot%04zX", little_endian(current.bytes, 2)), EFI_GLOBAL,
		      &option))
		return false;
	while (at + 2 <= option.size && little_endian(option.bytes + at, 2))
		at += 2;
	at += 2;
	if (at > option.size ||
	    little_endian(option.bytes + OPTION_PATH_SIZE, 2) > option.size - at)
		return false;
	note_device_path(entry, option.bytes + at,
			 little_endian(option.bytes + OPTION_PATH_SIZE, 2));
	/* An entry for a whole disk starts the loader for removable media. */
	if (!*entry->path)
		path_format(entry->path, "/EFI/BOOT/boot" EFI_ARCHITECTURE ".efi");
	return true;
}
