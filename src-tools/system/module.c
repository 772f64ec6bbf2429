// SPDX-License-Identifier: GPL-2.0-only
#include <string.h>

#include "system/kernel.h"
#include "system/module.h"
#include "system/sysfs.h"

#define MODULE_DIRECTORY "/sys/module/" MODULE_NAME

static void find_first(const char *root, const char *kernel, const char *pattern,
		       char path[PATH_MAX])
{
	FOR_EACH_PATH(found, root, PATH("%s/%s", modules_directory(root), kernel), pattern)
		if (!*path)
			path_format(path, "%s", found);
}

void module_locate(const char *root, const char *kernel, const char *name, char path[PATH_MAX])
{
	AUTO(fclose) FILE *index = root_fopen(root, KERNEL_FILE(root, kernel, "modules.dep"));
	const char *file_name = PATH("%s.ko", name);

	*path = '\0';
	for (char line[LINE_SIZE]; !*path && read_line(index, line);) {
		line[strcspn(line, ":")] = '\0';
		if (text_begins_with(basename(line), file_name))
			path_format(path, "%s",
				    *line == '/' ? line : KERNEL_FILE(root, kernel, line));
	}
	/* An unfinished image has no modules.dep yet, so look in extra/ and updates/. */
	if (!index) {
		find_first(root, kernel, PATH("[eu]*/*/%s*", file_name), path);
		find_first(root, kernel, PATH("[eu]*/%s*", file_name), path);
	}
	if (*path && !root_exists(root, path))
		*path = '\0';
}

void module_read_file(const char *root, const char *kernel, struct module_file *file)
{
	memset(file, 0, sizeof(*file));
	module_locate(root, kernel, MODULE_NAME, file->path);
	if (*file->path)
		module_file_read(root, file);
}

void module_read(const char *root, struct module_state *module)
{
	char taint[TEXT_SIZE];

	memset(module, 0, sizeof(*module));
	kernel_running(root, module->kernel);
	module_read_file(root, module->kernel, &module->file);
	module->is_loaded = root_exists(root, MODULE_DIRECTORY);
	sysfs_text(module->build.version, root, MODULE_DIRECTORY, "version");
	sysfs_text(module->build.source_hash, root, MODULE_DIRECTORY, "srcversion");
	module->exclusive = sysfs_begins_with(root, MODULE_DIRECTORY, "parameters/exclusive", "Y");
	module->is_foreign = module->is_loaded &&
			     !root_exists(root, MODULE_DIRECTORY "/parameters/exclusive");
	sysfs_text(taint, root, MODULE_DIRECTORY, "taint");
	module->was_verified = *taint && !strchr(taint, 'E');
}

bool module_is_current(const struct module_state *module)
{
	return !strcmp(module->build.version, module->file.build.version) &&
	       !strcmp(module->build.source_hash, module->file.build.source_hash);
}

static const char *const flaw_names[] = {
	[MODULE_INTACT] = "none",
	[MODULE_DAMAGED] = "damaged",
	[MODULE_WRONG_XZ_CHECK] = "wrong-check",
	[MODULE_SIGNED_AFTER_COMPRESSION] = "signed-outside",
	NULL,
};

static const struct field build_fields[] = {
	TEXT_FIELD(module_build, version),
	TEXT_FIELD(module_build, source_hash),
	{ 0 },
};

static const struct field file_fields[] = {
	TEXT_FIELD(module_file, path),
	ENUM_FIELD(module_file, flaw, flaw_names),
	STRUCT_FIELD(module_file, build, build_fields),
	TEXT_FIELD(module_file, signer),
	{ 0 },
};

static const char *const condition_names[] = {
	[STATE_VALID] = "sound",
	[STATE_DAMAGED] = "damaged",
	[STATE_FROM_LATER_RELEASE] = "later",
	[STATE_NEEDS_ROOT] = "hidden",
	NULL,
};

const struct field module_fields[] = {
	TEXT_FIELD(module_state, kernel),
	STRUCT_FIELD(module_state, file, file_fields),
	BOOL_FIELD(module_state, is_loaded),
	STRUCT_FIELD(module_state, build, build_fields),
	BOOL_FIELD(module_state, was_verified),
	BOOL_FIELD(module_state, exclusive),
	BOOL_FIELD(module_state, is_foreign),
	ENUM_FIELD(module_state, setup_file, condition_names),
	{ 0 },
};
