/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

/* What one process may do with the device. */

#include <stdint.h>

#include "system/device.h"

/**
 * struct program_state - a process, which is the doctor itself unless another is named
 * @is_known: There is a process to look at; a tree has none.
 * @pid: The id of the named process, or 0 for the doctor itself.
 * @is_container: The process runs in a container.
 * @is_disposable: Its container loses its changes when it ends.
 * @is_toolbox: Its container is a toolbox or a distrobox.
 * @toolbox_name: The name of that, or "" if it is unknown.
 * @service: The systemd service that the named process belongs to, or "".
 * @has_other_network: The process is in another network namespace than we are.
 * @is_privileged: It has CAP_DAC_OVERRIDE, so file modes do not stop it.
 * @ignores_memlock: It has CAP_IPC_LOCK, so the limit on locked memory does not apply.
 * @memlock: Its soft limit on locked memory, in bytes.
 * @hard_memlock: Its hard limit on locked memory, in bytes.
 * @has_dev: Its root has /dev.
 * @has_node: Its root has the device's node in /dev/infiniband.
 * @node_is_private: Only root can open the node.
 * @can_open: The process can open the node.
 */
struct program_state {
	bool is_known;
	int pid;
	bool is_container;
	bool is_disposable;
	bool is_toolbox;
	char toolbox_name[SENTENCE_SIZE];
	char service[SENTENCE_SIZE];
	bool has_other_network;
	bool is_privileged;
	bool ignores_memlock;
	uint64_t memlock;
	uint64_t hard_memlock;
	bool has_dev;
	bool has_node;
	bool node_is_private;
	bool can_open;
};

extern const struct field program_fields[];

/* @root is the process's root directory. @pid is 0 for ourselves or for a tree. */
void program_read(const char *root, pid_t pid, const struct device_state *device,
		  struct program_state *program);

/* The value that a variable had when a process started, or "". */
void program_getenv(pid_t pid, const char *name, char value[PATH_MAX]);
