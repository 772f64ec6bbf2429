// SPDX-License-Identifier: GPL-2.0-only
#include <fnmatch.h>
#include <linux/capability.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "system/host.h"
#include "system/memlock.h"
#include "system/program.h"
#include "system/shell_file.h"

#define PROCESS_FILE(pid, name) ((pid) ? PATH("/proc/%d/" name, pid) : "/proc/self/" name)

/* Returns the process's capabilities, and tells whether the mode of @node lets it in. */
static unsigned long long read_credentials(pid_t pid, const struct stat *node, bool *mode_allows)
{
	AUTO(fclose) FILE *file = root_fopen("", PROCESS_FILE(pid, "status"));
	unsigned long long capabilities = 0;
	bool is_in_group = false;
	uid_t user = (uid_t)-1;
	int shift;

	for (char line[LINE_SIZE]; read_line(file, line);) {
		sscanf(line, "Uid: %*u %*u %*u %u", &user);
		sscanf(line, "CapEff: %llx", &capabilities);
		if (text_begins_with(line, "Gid:") || text_begins_with(line, "Groups:"))
			is_in_group |= text_lists(line, " \t", TEXT("%u", node->st_gid));
	}
	shift = user == node->st_uid ? 6 : is_in_group ? 3 : 0;
	*mode_allows = (node->st_mode >> shift & (R_OK | W_OK)) == (R_OK | W_OK);
	return capabilities;
}

static uint64_t parse_limit(const char *text)
{
	return strcmp(text, "unlimited") ? strtoull(text, NULL, 10) : MEMLOCK_UNLIMITED;
}

static void read_limits(struct program_state *program)
{
	AUTO(fclose) FILE *file = root_fopen("", PROCESS_FILE(program->pid, "limits"));
	char soft[32], hard[32];

	for (char line[LINE_SIZE]; read_line(file, line);) {
		if (sscanf(line, "Max locked memory %31s %31s", soft, hard) == 2) {
			program->memlock = parse_limit(soft);
			program->hard_memlock = parse_limit(hard);
		}
	}
}

static void read_service(struct program_state *program)
{
	AUTO(fclose) FILE *file = root_fopen("", PROCESS_FILE(program->pid, "cgroup"));

	for (char line[LINE_SIZE]; read_line(file, line);) {
		if (!text_begins_with(line, "0::/") || text_begins_with(line, "0::/user.slice/"))
			continue;
		for (char *rest = line, *name; !*program->service && (name = strsep(&rest, "/"));)
			if (!fnmatch("*.service", name, 0))
				SET_TEXT(program->service, "%s", name);
	}
}

static bool has_other_network(pid_t pid)
{
	struct stat ours, theirs;

	return !stat("/proc/self/ns/net", &ours) && !stat(PROCESS_FILE(pid, "ns/net"), &theirs) &&
	       ours.st_ino != theirs.st_ino;
}

/*
 * Whether the process is in a user namespace, where capabilities do not lift limits. Only the
 * initial namespace maps every id.
 */
static bool is_in_user_namespace(pid_t pid)
{
	char map[TEXT_SIZE];

	return root_read_line("", PROCESS_FILE(pid, "uid_map"), map, sizeof(map)) &&
	       !strstr(map, "4294967295");
}

/* A container keeps the node that it started with, whose number a reload can change. */
static bool is_node_of(const struct stat *node, const struct device_state *device)
{
	return S_ISCHR(node->st_mode) &&
	       !strcmp(device->node_number,
		       TEXT("%u:%u", major(node->st_rdev), minor(node->st_rdev)));
}

/* Podman notes the name in a file. Under Docker, only distrobox's variable has it. */
static void read_toolbox_name(const char *root, struct program_state *program)
{
	char name[PATH_MAX] = "";

	if (program->is_known)
		program_getenv(program->pid, "CONTAINER_ID", name);
	shell_file_get(root, "/run/.containerenv", "name", NULL, name);
	SET_TEXT(program->toolbox_name, "%s", name);
}

void program_read(const char *root, pid_t pid, const struct device_state *device,
		  struct program_state *program)
{
	const char *node_path = PATH("/dev/infiniband/%s", device->node);
	unsigned long long capabilities;
	struct host_state host;
	struct stat node;
	bool mode_allows;

	host_read(root, &host);
	*program = (struct program_state){
		.is_known = pid || !*root,
		.pid = pid,
		.is_container = host.is_container,
		.is_disposable = host.is_disposable,
		.is_toolbox = host.is_toolbox,
		.has_dev = root_exists(root, "/dev"),
		.has_node = !root_stat(root, node_path, &node),
	};
	program->node_is_private = (~node.st_mode & (S_IROTH | S_IWOTH)) &&
				   (!node.st_gid || (~node.st_mode & (S_IRGRP | S_IWGRP)));
	if (program->is_toolbox)
		read_toolbox_name(root, program);
	if (!program->is_known)
		return;

	capabilities = read_credentials(pid, &node, &mode_allows);
	read_limits(program);
	if (pid)
		read_service(program);
	program->has_node = is_node_of(&node, device);
	program->has_other_network = has_other_network(pid);
	program->is_privileged = capabilities >> CAP_DAC_OVERRIDE & 1;
	program->ignores_memlock = capabilities >> CAP_IPC_LOCK & 1 && !is_in_user_namespace(pid);
	program->can_open = pid ? program->is_privileged || mode_allows :
				  !access(node_path, R_OK | W_OK);
}

void program_getenv(pid_t pid, const char *name, char value[PATH_MAX])
{
	AUTO(contents) struct contents variables = { 0 };

	*value = '\0';
	root_read("", PROCESS_FILE(pid, "environ"), &variables);
	for (size_t at = 0; at < variables.size; at += strlen(variables.bytes + at) + 1)
		if (text_begins_with(variables.bytes + at, name) &&
		    variables.bytes[at + strlen(name)] == '=')
			path_format(value, "%s", variables.bytes + at + strlen(name) + 1);
}

const struct field program_fields[] = {
	BOOL_FIELD(program_state, is_known),
	NUMBER_FIELD(program_state, pid),
	BOOL_FIELD(program_state, is_container),
	BOOL_FIELD(program_state, has_other_network),
	BOOL_FIELD(program_state, is_privileged),
	BOOL_FIELD(program_state, ignores_memlock),
	NUMBER_FIELD(program_state, memlock),
	BOOL_FIELD(program_state, has_dev),
	BOOL_FIELD(program_state, has_node),
	BOOL_FIELD(program_state, node_is_private),
	BOOL_FIELD(program_state, can_open),
	BOOL_FIELD(program_state, is_disposable),
	TEXT_FIELD(program_state, service),
	NUMBER_FIELD(program_state, hard_memlock),
	BOOL_FIELD(program_state, is_toolbox),
	TEXT_FIELD(program_state, toolbox_name),
	{ 0 },
};
