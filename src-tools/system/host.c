// SPDX-License-Identifier: GPL-2.0-only
#include <ctype.h>
#include <string.h>
#include <unistd.h>

#include "system/host.h"
#include "system/shell_file.h"
#include "util/macros.h"
#include "util/process.h"

/* The rows of abi-matrix/families. */
static const struct {
	enum family family;
	const char *manager;
	const char *words;
} families[] = {
#include "families.h"
};

void os_release_get(const char *root, const char *name, char value[PATH_MAX])
{
	*value = '\0';
	shell_file_get(root,
		       root_exists(root, "/etc/os-release") ? "/etc/os-release" :
							      "/usr/lib/os-release",
		       name, NULL, value);
}

static enum family read_family(const char *root)
{
	char id[PATH_MAX], like[PATH_MAX], platform[PATH_MAX], words[SENTENCE_SIZE];

	os_release_get(root, "ID", id);
	os_release_get(root, "ID_LIKE", like);
	os_release_get(root, "PLATFORM_ID", platform);
	platform[strcspn(platform, "0123456789")] = '\0';
	SET_TEXT(words, "%s %s %s", id, like, platform);
	for (char *at = words; *at; at++)
		*at = (char)tolower((unsigned char)*at);
	for (size_t i = 0; i < ARRAY_SIZE(families); i++)
		for (char *rest = TEXT("%s", families[i].words), *word;
		     (word = strtok_r(NULL, " ", &rest));)
			if (text_lists(words, " ", word))
				return families[i].family;
	return FAMILY_UNKNOWN;
}

bool family_uses(enum family family, const char *manager)
{
	for (size_t i = 0; i < ARRAY_SIZE(families); i++)
		if (families[i].family == family)
			return !strcmp(families[i].manager, manager);
	return !strcmp(manager, "apt");
}

static enum way_to_root find_way_to_root(void)
{
	if (is_in_path("sudo"))
		return ROOT_BY_SUDO;
	if (is_in_path("doas"))
		return ROOT_BY_DOAS;
	return geteuid() ? ROOT_BY_SUDO : ROOT_ALREADY;
}

void host_read(const char *root, struct host_state *host)
{
	bool has_engine = root_exists(root, "/run/.containerenv") ||
			  root_exists(root, "/.dockerenv");
	bool sees_host = root_exists(root, HOST_ROOT "/etc");
	char name[PATH_MAX], command_line[PATH_MAX];

	root_read_line(root, "/proc/cmdline", command_line, sizeof(command_line));
	os_release_get(root, "PRETTY_NAME", name);
	*host = (struct host_state){
		.family = read_family(root),
		.way_to_root = *root ? ROOT_BY_SUDO : find_way_to_root(),
		.is_running = root_exists(root, "/sys/module"),
		.is_container = has_engine || root_exists(root, "/run/systemd/container"),
		.is_disposable = has_engine && !sees_host,
		.is_toolbox = has_engine && sees_host,
		.has_snap_kernel = strstr(command_line, "snapd_recovery_mode="),
		.is_live = !*root,
	};
	SET_TEXT(host->distribution, "%s", name);
}

static const char *const family_names[] = {
	[FAMILY_UNKNOWN] = "unknown",
	[FAMILY_DEBIAN] = "debian",
	[FAMILY_UBUNTU] = "ubuntu",
	[FAMILY_FEDORA] = "fedora",
	[FAMILY_RHEL] = "rhel",
	[FAMILY_ARCH] = "arch",
	NULL,
};

static const char *const way_to_root_names[] = {
	[ROOT_BY_SUDO] = "sudo",
	[ROOT_BY_DOAS] = "doas",
	[ROOT_ALREADY] = "none",
	NULL,
};

const struct field host_fields[] = {
	TEXT_FIELD(host_state, distribution),
	ENUM_FIELD(host_state, family, family_names),
	ENUM_FIELD(host_state, way_to_root, way_to_root_names),
	BOOL_FIELD(host_state, is_running),
	BOOL_FIELD(host_state, is_container),
	BOOL_FIELD(host_state, has_snap_kernel),
	BOOL_FIELD(host_state, is_live),
	{ 0 },
};
