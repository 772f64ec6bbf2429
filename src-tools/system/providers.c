// SPDX-License-Identifier: GPL-2.0-only
#include <string.h>
#include <unistd.h>

#include "system/host.h"
#include "system/program.h"
#include "system/providers.h"

static void add_suffixes(const char *root, const char *directory, struct library_use *use)
{
	FOR_EACH_PATH(path, root, directory, PROVIDER_PATTERN) {
		const char *digits = basename(path) + strlen(PROVIDER_STEM "-rdmav");
		const char *suffix = TEXT("%.*s", (int)strcspn(digits, "."), digits);

		if (!text_lists(use->suffixes, ", ", suffix))
			ADD_TO_LIST(use->suffixes, suffix);
	}
}

static bool has_native(const struct library_list *list)
{
	for (size_t i = 0; i < list->count; i++)
		if (list->items[i].native)
			return true;
	return false;
}

/* RDMAV_DRIVERS can name providers that the configuration lacks, as in our container flags. */
static void follow_environment(const char *root, pid_t pid, struct library *library)
{
	char drivers[PATH_MAX];

	program_getenv(pid, "RDMAV_DRIVERS", drivers);
	if (!*drivers)
		program_getenv(pid, "IBV_DRIVERS", drivers);
	library_add_drivers(library, root, drivers);
}

/* Lists the libraries that the program loads, and then the others. Returns how many it loads. */
static size_t find_libraries(struct library_list *list, pid_t pid)
{
	size_t main_count;

	if (pid || !*list->root)
		libraries_add_mapped(list, pid ? pid : getpid());
	/* The host's command brings its own library into a toolbox, where no program loads that. */
	if (!pid && list->count && text_begins_with(list->items[0].path, HOST_ROOT "/"))
		list->count = 0;
	if (!list->count && !pid)
		libraries_add_packaged(list);
	main_count = list->count;
	if (!pid)
		libraries_add_all(list);
	return main_count ? main_count : list->count;
}

bool providers_follow_host(const char *root)
{
	char directory[PATH_MAX];

	return !root_resolve(root, PROVIDER_LINK, directory) &&
	       text_begins_with(directory, HOST_ROOT "/");
}

void providers_read(const char *root, pid_t pid, struct provider_state *state)
{
	AUTO(libraries) struct library_list all = { .root = root };
	size_t main_count = find_libraries(&all, pid);

	state->is_unloaded = pid && !all.count;
	state->has_package = root_exists(pid ? "" : root, USB4_RDMA_PROVIDER_SOURCE) ||
			     root_exists(root, "/usr/share/usb4-rdma/provider");
	state->follows_host = providers_follow_host(root);
	state->library_count = 0;
	for (size_t i = 0; i < all.count && state->library_count < MAX_LIBRARIES; i++) {
		const struct library *library = &all.items[i];
		struct library_use *use = &state->libraries[state->library_count];

		/* A 64-bit system may have the 32-bit library too, which nobody needs for this. */
		if (!library->native && library->state != LIBRARY_UNREADABLE && has_native(&all))
			continue;
		*use = (struct library_use){
			.library = *library,
			.is_main = i < main_count,
			.is_packaged = library_is_packaged(root, library),
			.is_users = library->owner && library->owner == geteuid(),
		};
		if (pid || !*root)
			follow_environment(root, pid, &use->library);
		if (*library->provider_dir)
			add_suffixes(root, library->provider_dir, use);
		if (state->follows_host)
			add_suffixes(root, PROVIDER_LINK, use);
		add_suffixes(root, library->directory, use);
		state->library_count++;
	}
}

static const struct field library_fields[] = {
	TEXT_FIELD(library, path),
	TEXT_FIELD(library, release),
	NUMBER_FIELD(library, suffix),
	TEXT_FIELD(library, config_dir),
	TEXT_FIELD(library, provider),
	ENUM_FIELD(library, state, library_state_names),
	{ 0 },
};

static const struct field library_use_fields[] = {
	STRUCT_FIELD(library_use, library, library_fields),
	BOOL_FIELD(library_use, is_main),
	BOOL_FIELD(library_use, is_packaged),
	BOOL_FIELD(library_use, is_users),
	TEXT_FIELD(library_use, suffixes),
	{ 0 },
};

const struct field provider_fields[] = {
	BOOL_FIELD(provider_state, has_package),
	BOOL_FIELD(provider_state, follows_host),
	BOOL_FIELD(provider_state, is_unloaded),
	ARRAY_FIELD(provider_state, libraries, library_count, library_use_fields),
	{ 0 },
};
