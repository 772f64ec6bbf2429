// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <string.h>

#include "system/host.h"
#include "system/shell_file.h"
#include "system/signing_key.h"

#define FRAMEWORK "/etc/dkms/framework.conf"

static void read_framework_file(const char *root, const char *path, const char *kernel,
				struct signing_key *key)
{
	if (!shell_file_get(root, path, "mok_signing_key", kernel, key->private_path) ||
	    !shell_file_get(root, path, "mok_certificate", kernel, key->certificate_path))
		path_format(key->unclear_file, "%s", path);
}

/* The same test as DKMS's, which does not recognise a derivative of a derivative either. */
static bool is_ubuntu_family(const char *root)
{
	char id[PATH_MAX], like[PATH_MAX];

	os_release_get(root, "ID", id);
	os_release_get(root, "ID_LIKE", like);
	return !strcmp(id, "ubuntu") || text_begins_with(like, "ubuntu");
}

static enum key_state read_pair(const char *root, struct signing_key *key)
{
	AUTO(contents) struct contents der = { 0 };
	struct stat status;
	int private_error = text_begins_with(key->private_path, "pkcs11:") ?
				    0 :
				    root_stat(root, key->private_path, &status);
	int error = root_read(root, key->certificate_path, &der);
	bool parsed = certificate_parse(der.bytes, der.size, &key->certificate);

	key->has_certificate = root_exists(root, key->certificate_path);
	if (*key->unclear_file)
		return KEY_UNCLEAR;
	if (private_error == EACCES || error == EACCES)
		return KEY_NEEDS_ROOT;
	if (key->has_certificate != !private_error)
		return KEY_HALF;
	if (private_error)
		return KEY_ABSENT;
	return parsed ? KEY_COMPLETE : KEY_BAD_CERTIFICATE;
}

static bool is_encrypted(const char *root, const char *path)
{
	AUTO(fclose) FILE *file = root_fopen(root, path);

	for (char line[LINE_SIZE]; read_line(file, line);)
		if (text_begins_with(line, "-----BEGIN ENCRYPTED") ||
		    text_begins_with(line, "Proc-Type: 4,ENCRYPTED"))
			return true;
	return false;
}

void signing_read_key(const char *root, const char *kernel, struct signing_key *key)
{
	memset(key, 0, sizeof(*key));
	read_framework_file(root, FRAMEWORK, kernel, key);
	FOR_EACH_PATH(path, root, FRAMEWORK ".d", "*.conf")
		read_framework_file(root, path, kernel, key);

	key->is_ubuntu_default = !*key->private_path && is_ubuntu_family(root);
	if (key->is_ubuntu_default) {
		path_format(key->private_path, UBUNTU_KEY ".priv");
		path_format(key->certificate_path, UBUNTU_KEY ".der");
	}
	if (!*key->private_path)
		path_format(key->private_path, DEFAULT_KEY ".key");
	if (!*key->certificate_path)
		path_format(key->certificate_path, DEFAULT_KEY ".pub");
	key->state = read_pair(root, key);
	key->has_passphrase = is_encrypted(root, key->private_path);
}
