// SPDX-License-Identifier: GPL-2.0-only
#include <regex.h>
#include <string.h>

#include "kernels.h"
#include "system/kernel_packages.h"
#include "util/macros.h"

#define GROUPS 10

static bool matches(const char *pattern, const char *release, regmatch_t groups[GROUPS])
{
	regex_t regex;
	bool found;

	if (regcomp(&regex, TEXT("^%s$", pattern), REG_EXTENDED))
		return false;
	found = !regexec(&regex, release, GROUPS, groups, 0);
	regfree(&regex);
	return found;
}

static void expand(const char *template, const char *release, const regmatch_t groups[GROUPS],
		   char name[SENTENCE_SIZE])
{
	for (; *template; template ++) {
		const regmatch_t *group = *template == '\\' ? &groups[*++template - '0'] : NULL;

		if (group)
			text_append(name, SENTENCE_SIZE, "%.*s", group->rm_eo - group->rm_so,
				    release + group->rm_so);
		else
			text_append(name, SENTENCE_SIZE, "%c", *template);
	}
}

void kernel_package_name(enum family family, const char *release, enum kernel_package which,
			 char name[SENTENCE_SIZE])
{
	*name = '\0';
	for (size_t i = 0; i < ARRAY_SIZE(kernels); i++) {
		char row[SENTENCE_SIZE], *rest = row, *columns[PACKAGE_MODULES + 1];
		regmatch_t groups[GROUPS];

		SET_TEXT(row, "%s", kernels[i]);
		for (size_t column = 0; column < ARRAY_SIZE(columns); column++)
			columns[column] = strtok_r(NULL, " ", &rest);
		if (!family_uses(family, columns[0]) || !matches(columns[1], release, groups))
			continue;
		if (strcmp(columns[which], "-") != 0)
			expand(columns[which], release, groups, name);
		return;
	}
}
