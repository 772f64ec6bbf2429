// SPDX-License-Identifier: GPL-2.0-only
#include <stdlib.h>
#include <string.h>

#include "system/sysfs.h"

void sysfs_text(char text[TEXT_SIZE], const char *root, const char *directory, const char *name)
{
	root_read_line(root, PATH("%s/%s", directory, name), text, TEXT_SIZE);
	text_clean(text);
}

bool sysfs_begins_with(const char *root, const char *directory, const char *name,
		       const char *prefix)
{
	char text[TEXT_SIZE];

	sysfs_text(text, root, directory, name);
	return text_begins_with(text, prefix);
}

uint64_t sysfs_number(const char *root, const char *directory, const char *name)
{
	char text[TEXT_SIZE];

	sysfs_text(text, root, directory, name);
	return strtoull(text, NULL, 10);
}

void sysfs_driver(char driver[TEXT_SIZE], const char *root, const char *device)
{
	char target[PATH_MAX];

	*driver = '\0';
	if (!root_resolve(root, PATH("%s/driver", device), target))
		text_append(driver, TEXT_SIZE, "%s", basename(target));
}

int sysfs_choice(const char *word, const char *const *names)
{
	for (int i = 0; names[i]; i++)
		if (!strcmp(word, names[i]))
			return i;
	return 0;
}
