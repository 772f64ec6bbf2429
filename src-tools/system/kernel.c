// SPDX-License-Identifier: GPL-2.0-only
#include <string.h>
#include <sys/utsname.h>

#include "system/host.h"
#include "system/kernel.h"
#include "system/kernel_packages.h"
#include "system/module.h"
#include "system/sysfs.h"
#include "util/macros.h"

const char *const needed_modules[] = { "thunderbolt", "ib_core", "ib_uverbs", NULL };

const char *modules_directory(const char *root)
{
	return root_exists(root, "/lib/modules") ? "/lib/modules" : "/usr/lib/modules";
}

static bool kernel_has(const char *root, const char *release, const char *name)
{
	return root_exists(root, KERNEL_FILE(root, release, name));
}

/* Names the directory of the last match, which is the newest, or leaves @name as it is. */
static void name_last_parent(char name[TEXT_SIZE], const char *root, const char *directory,
			     const char *pattern)
{
	FOR_EACH_PATH(path, root, directory, pattern)
		text_append(memset(name, 0, 1), TEXT_SIZE, "%s", basename(PARENT(path)));
}

/* A removed kernel often leaves its directory, but not the modules in it. */
static void find_newest(const char *root, char release[TEXT_SIZE])
{
	*release = '\0';
	name_last_parent(release, root, modules_directory(root), "*/kernel");
	/* A tree that was copied for "doctor --root" may lack the kernel/ directories. */
	if (!*release && *root)
		name_last_parent(release, root, modules_directory(root), "[0-9]*/*");
}

void kernel_running(const char *root, char release[TEXT_SIZE])
{
	struct utsname names;

	sysfs_text(release, root, "/proc/sys/kernel", "osrelease");
	if (!*release && !*root && !uname(&names))
		text_append(release, TEXT_SIZE, "%s", names.release);
	if (!*release)
		find_newest(root, release);
}

static void name_headers_package(const char *root, enum family family, struct kernel *kernel)
{
	char base[TEXT_SIZE];

	sysfs_text(base, root, KERNEL_FILE(root, kernel->release, ""), "pkgbase");
	if (family == FAMILY_ARCH && *base)
		SET_TEXT(kernel->headers_package, "%s-headers", base);
	else
		kernel_package_name(family, kernel->release, PACKAGE_HEADERS,
				    kernel->headers_package);
}

static void describe(const char *root, enum family family, struct kernel *kernel)
{
	char path[PATH_MAX];

	if (!*kernel->release)
		return;
	module_locate(root, kernel->release, MODULE_NAME, path);
	kernel->has_module = *path;
	kernel->is_installed = kernel->has_module ||
			       kernel_has(root, kernel->release, *root ? "" : "kernel");
	kernel->has_headers = kernel_has(root, kernel->release, "build/include");
	name_headers_package(root, family, kernel);
}

static bool is_built_in(const char *root, const char *release, const char *name)
{
	AUTO(contents) struct contents list = { 0 };

	return !root_read(root, KERNEL_FILE(root, release, "modules.builtin"), &list) &&
	       strstr(list.bytes, PATH("/%s.ko\n", name));
}

static void read_needed_modules(const char *root, struct kernel_state *state)
{
	const char *release = state->running.release;

	for (const char *const *name = needed_modules; *name; name++) {
		char path[PATH_MAX];

		module_locate(root, release, *name, path);
		if (*path && !strstr(path, "/kernel/drivers/"))
			ADD_TO_LIST(state->replaced, path);
		if (!*path && kernel_has(root, release, "modules.dep") &&
		    !is_built_in(root, release, *name))
			ADD_TO_LIST(state->missing, *name);
	}
}

static void take_log_line(const char *line, struct kernel_state *state)
{
	static const char *const signs[] = { "error:",	     "ERROR:",	      "Error!", "not found",
					     "No such file", "No space left", "*** " };
	const char *kernel = strstr(line, " for kernel ");

	if (!*state->failed_kernel && kernel) {
		kernel += strlen(" for kernel ");
		SET_TEXT(state->failed_kernel, "%.*s", (int)strcspn(kernel, " \r"), kernel);
	}
	for (size_t i = 0; !*state->first_error && i < ARRAY_SIZE(signs); i++)
		if (strstr(line, signs[i]))
			SET_TEXT(state->first_error, "%.*s", (int)strcspn(line, "\r"), line);
}

/* After a build that succeeds, DKMS moves the log elsewhere. */
static void read_dkms(const char *root, struct kernel_state *state)
{
	char source[TEXT_SIZE] = "";
	AUTO(fclose) FILE *log = NULL;

	name_last_parent(source, root, "/usr/src", DKMS_NAME "-[0-9]*/dkms.conf");
	if (!*source)
		return;
	SET_TEXT(state->source_version, "%s", source + strlen(DKMS_NAME "-"));
	log = root_fopen(root, PATH(DKMS_BUILD_LOG, state->source_version));
	for (char line[LINE_SIZE]; read_line(log, line);)
		take_log_line(line, state);
	if (!*state->first_error)
		*state->failed_kernel = '\0';
}

void kernel_read(const char *root, struct kernel_state *state)
{
	struct host_state host;

	memset(state, 0, sizeof(*state));
	host_read(root, &host);
	kernel_running(root, state->running.release);
	find_newest(root, state->next.release);
	if (strverscmp(state->next.release, state->running.release) <= 0)
		*state->next.release = '\0';
	describe(root, host.family, &state->running);
	describe(root, host.family, &state->next);
	state->is_too_old = strverscmp(state->running.release, "6.1") < 0;
	read_needed_modules(root, state);
	read_dkms(root, state);
}

static const struct field one_kernel_fields[] = {
	TEXT_FIELD(kernel, release),	  TEXT_FIELD(kernel, headers_package),
	BOOL_FIELD(kernel, is_installed), BOOL_FIELD(kernel, has_headers),
	BOOL_FIELD(kernel, has_module),	  { 0 },
};

const struct field kernel_fields[] = {
	STRUCT_FIELD(kernel_state, running, one_kernel_fields),
	STRUCT_FIELD(kernel_state, next, one_kernel_fields),
	BOOL_FIELD(kernel_state, is_too_old),
	TEXT_FIELD(kernel_state, missing),
	TEXT_FIELD(kernel_state, replaced),
	TEXT_FIELD(kernel_state, source_version),
	TEXT_FIELD(kernel_state, failed_kernel),
	TEXT_FIELD(kernel_state, first_error),
	{ 0 },
};
