// SPDX-License-Identifier: GPL-2.0-only
#include <search.h>

#include "system/config_files.h"

static int compare_names(const void *one, const void *other)
{
	return strcmp(basename(*(const char *const *)one), basename(*(const char *const *)other));
}

char **config_files(const char *root, const char *const *directories)
{
	char **files = allocated(calloc(1, sizeof(*files)));
	size_t count = 0;

	for (; *directories; directories++)
		FOR_EACH_PATH(path, root, *directories, "*.conf")
			if (!lfind(&path, files, &count, sizeof(*files), compare_names))
				APPEND(files, count) = allocated(strdup(path));
	qsort(files, count, sizeof(*files), compare_names);
	APPEND(files, count) = NULL;
	return files;
}
