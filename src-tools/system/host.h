/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

#include "util/fields.h"
#include "util/root.h"

/* Where a toolbox or a distrobox has the host's files. */
#define HOST_ROOT "/run/host"

/* The families of abi-matrix/families. */
enum family {
	FAMILY_UNKNOWN,
	FAMILY_DEBIAN,
	FAMILY_UBUNTU,
	FAMILY_FEDORA,
	FAMILY_RHEL,
	FAMILY_ARCH,
};

enum way_to_root {
	ROOT_BY_SUDO,
	ROOT_BY_DOAS,
	ROOT_ALREADY,
};

/**
 * struct host_state - what kind of system this is
 * @distribution: The distribution's name and release.
 * @family: Whose package manager and package names it has.
 * @way_to_root: How a command that the user pastes becomes root.
 * @is_running: The system shows a running kernel, unlike an image.
 * @is_container: The system is a container, on another system's kernel.
 * @is_disposable: The container loses its changes, unlike a toolbox, distrobox or system container.
 * @is_toolbox: The container is a toolbox or a distrobox.
 * @has_snap_kernel: The kernel is a snap, whose modules are read-only.
 * @is_live: The system was read from the inside and not with --root, so programs could be run.
 */
struct host_state {
	char distribution[TEXT_SIZE];
	enum family family;
	enum way_to_root way_to_root;
	bool is_running;
	bool is_container;
	bool is_disposable;
	bool is_toolbox;
	bool has_snap_kernel;
	bool is_live;
};

extern const struct field host_fields[];

/* @manager is "apt", "dnf" or "pacman". An unknown family gets the names of apt's packages. */
bool family_uses(enum family family, const char *manager);
void os_release_get(const char *root, const char *name, char value[PATH_MAX]);
void host_read(const char *root, struct host_state *host);
