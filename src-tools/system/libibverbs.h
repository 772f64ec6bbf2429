/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

/* Finds copies of libibverbs, and reads what they want of a provider. It runs none of them. */

#include "util/root.h"

#define PROVIDER_STEM "libusb4_rdma"
#define PROVIDER_FILE PROVIDER_STEM "-rdmav%d.so"
#define PROVIDER_PATTERN PROVIDER_STEM "-rdmav*.so"
#define DRIVER_NAME "usb4_rdma"
#define DRIVER_FILE DRIVER_NAME ".driver"
/* A link to the package's providers. Its path is the same on every distribution, unlike theirs. */
#define PROVIDER_LINK USB4_RDMA_HELPER_DIR "/providers"

enum library_state {
	LIBRARY_SERVED,
	/* "provider install" fixes the states from here to LIBRARY_NOT_CONFIGURED. */
	LIBRARY_NO_PROVIDER,
	LIBRARY_FOREIGN_PROVIDER,
	LIBRARY_DAMAGED_PROVIDER,
	LIBRARY_STALE_PROVIDER,
	LIBRARY_NOT_CONFIGURED,
	/* No provider of ours can serve a library in the remaining states. */
	LIBRARY_TOO_OLD,
	LIBRARY_RENAMED,
	LIBRARY_UNREADABLE,
};

/* Indexed by enum library_state, and ending with NULL. */
extern const char *const library_state_names[];
const char *library_explain(enum library_state state);

/**
 * struct library - one libibverbs. Its paths are those of its root, and "" if unknown.
 * @path: The library's file, with all links resolved.
 * @directory: The directory of @path.
 * @release: The release of rdma-core, as far as the file's name tells.
 * @suffix: The ABI suffix of the providers that it loads, as in -rdmav34.so, or 0.
 * @native: The library is for our architecture.
 * @owner: The file's owner, who thereby controls @provider_dir and @config_dir.
 * @provider_dir: Where it looks for providers first. It then tries the loader's directories.
 * @config_dir: The directory whose files name the providers to load.
 * @is_configured_by_name: One of those names ours without a path, so that a copy is needed.
 * @provider: The file with our provider's name that it would load.
 * @state: Whether our provider serves it, or why not.
 */
struct library {
	char path[PATH_MAX];
	char directory[PATH_MAX];
	char release[32];
	int suffix;
	bool native;
	uid_t owner;
	char provider_dir[PATH_MAX];
	char config_dir[PATH_MAX];
	bool is_configured_by_name;
	char provider[PATH_MAX];
	enum library_state state;
};

/* Libraries without duplicates. The caller sets @root, and zeroes the rest. */
struct library_list {
	const char *root;
	size_t count;
	struct library *items;
};

static inline void auto_libraries(const struct library_list *list)
{
	free(list->items);
}

/* Reads the library at @path, whose links the caller has resolved. */
void library_read(struct library *library, const char *root, const char *path);
/* Updates the library's state for a program whose RDMAV_DRIVERS is @drivers. */
void library_add_drivers(struct library *library, const char *root, char *drivers);
bool is_our_provider(const char *root, const char *path);

/* Whether the provider that the library would load is foreign, damaged or stale. */
bool library_has_bad_provider(const struct library *library);

/* Adds the distribution's own libraries, which only root can have put there. */
void libraries_add_packaged(struct library_list *list);
bool library_is_packaged(const char *root, const struct library *library);
/* Adds the distribution's libraries, and those in /usr/local and /opt. */
void libraries_add_shared(struct library_list *list);
/* Adds the shared libraries, and on our own root those of the user's environments. */
void libraries_add_all(struct library_list *list);
/* Adds one library, or those of a prefix such as a conda or Python environment. */
void libraries_add_path(struct library_list *list, const char *path);
/* Adds the libraries that a process has loaded. Returns 0 or an errno value. */
int libraries_add_mapped(struct library_list *list, pid_t pid);
