// SPDX-License-Identifier: GPL-2.0-only
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "system/config_files.h"
#include "system/memlock.h"

#define MAX_DOMAINS 64

/* Parses as pam_limits does: four words separated by any white space, in any case. */
static bool parse_rule(char *line, struct memlock_rule *rule)
{
	char type[64], item[64], value[64], *end;

	line[strcspn(line, "#")] = '\0';
	if (sscanf(line, "%63s %63s %63s %63s", rule->domain, type, item, value) != 4 ||
	    strcasecmp(item, "memlock") != 0)
		return false;
	rule->bytes = MEMLOCK_UNLIMITED;
	if (strcasecmp(value, "unlimited") != 0 && strcasecmp(value, "infinity") != 0) {
		uint64_t kibibytes = strtoull(value, &end, 10);

		if (end == value)
			return false;
		if (kibibytes < MEMLOCK_UNLIMITED / 1024)
			rule->bytes = kibibytes * 1024;
	}
	rule->sets_soft = !strcasecmp(type, "soft") || !strcmp(type, "-");
	rule->sets_hard = !strcasecmp(type, "hard") || !strcmp(type, "-");
	return rule->sets_soft || rule->sets_hard;
}

static void add_rules(struct memlock_rule **rules, size_t *count, const char *root,
		      const char *path)
{
	AUTO(fclose) FILE *file = root_fopen(root, path);
	struct memlock_rule rule;

	snprintf(rule.file, sizeof(rule.file), "%s", path);
	for (char line[LINE_SIZE]; read_line(file, line);)
		if (parse_rule(line, &rule))
			APPEND(*rules, *count) = rule;
}

struct memlock_rule *memlock_rules(const char *root, size_t *count)
{
	static const char *const directories[] = { "/etc/security/limits.d", NULL };
	AUTO(paths_free) char **paths = config_files(root, directories);
	struct memlock_rule *rules = NULL;

	*count = 0;
	add_rules(&rules, count, root, "/etc/security/limits.conf");
	for (char **path = paths; *path; path++)
		add_rules(&rules, count, root, *path);
	return rules;
}

/* A soft or hard limit, and the file that sets it. @file is "" while it is not set. */
struct limit {
	uint64_t bytes;
	char file[SENTENCE_SIZE];
};

struct domain {
	char name[TEXT_SIZE];
	struct limit soft;
	struct limit hard;
};

/* The first two domains are "*" and PEOPLE, whose lines outrank those of "*". */
struct domains {
	size_t count;
	struct domain items[MAX_DOMAINS];
};

/* Of a domain's lines, the last counts. */
static void take_rule(const struct memlock_rule *rule, struct domains *domains)
{
	struct limit limit = { .bytes = rule->bytes };
	size_t i = 0;

	while (i < domains->count && strcmp(domains->items[i].name, rule->domain) != 0)
		i++;
	if (i == MAX_DOMAINS)
		return;
	if (i == domains->count)
		domains->count++;
	SET_TEXT(domains->items[i].name, "%s", rule->domain);
	SET_TEXT(limit.file, "%s", rule->file);
	if (rule->sets_soft)
		domains->items[i].soft = limit;
	if (rule->sets_hard)
		domains->items[i].hard = limit;
}

static struct domain with_defaults(const struct domain *base, struct domain domain)
{
	if (!*domain.soft.file)
		domain.soft = base->soft;
	if (!*domain.hard.file)
		domain.hard = base->hard;
	return domain;
}

/*
 * Returns the soft or hard limit if it is raised while the other is not set, or NULL. That has no
 * effect: the other stays at a few MiB, and a program gets the lower of the two.
 */
static const struct limit *raised_half(const struct domain *domain)
{
	if (!*domain->hard.file && domain->soft.bytes >= MEMLOCK_ENOUGH)
		return &domain->soft;
	return !*domain->soft.file && domain->hard.bytes >= MEMLOCK_ENOUGH ? &domain->hard : NULL;
}

void memlock_read(const char *root, struct memlock_state *memlock)
{
	struct domains domains = { 2, { { .name = "*" }, { .name = PEOPLE } } };
	size_t count;
	AUTO(free) struct memlock_rule *rules = memlock_rules(root, &count);
	const struct limit *lower;
	struct domain person;

	for (size_t i = 0; i < count; i++)
		take_rule(&rules[i], &domains);
	person = with_defaults(&domains.items[0], domains.items[1]);
	lower = person.hard.bytes < person.soft.bytes ? &person.hard : &person.soft;
	*memlock = (struct memlock_state){
		.has_pam = root_exists(root, "/etc/security"),
		.has_our_file = root_exists(root, LOGIN_LIMITS_FILE),
		.bytes = lower->bytes,
	};
	memlock->our_file_was_deleted = !memlock->has_our_file &&
					root_exists(root, LIMITS_WRITTEN_FILE);
	SET_TEXT(memlock->file, "%s", lower->file);

	for (size_t i = 0; i < domains.count; i++) {
		const struct domain domain = with_defaults(&person, domains.items[i]);
		const struct limit *half = raised_half(&domain);

		if (!strcmp(domain.name, "root"))
			continue;
		memlock->has_exceptions |= !text_lists("* " ALL_PEOPLE, " ", domain.name);
		if (half && !*memlock->half_raised) {
			SET_TEXT(memlock->half_raised, "%s", domain.name);
			SET_TEXT(memlock->file, "%s", half->file);
		}
	}
}

const struct field memlock_fields[] = {
	BOOL_FIELD(memlock_state, has_pam),	   BOOL_FIELD(memlock_state, has_our_file),
	BOOL_FIELD(memlock_state, has_exceptions), NUMBER_FIELD(memlock_state, bytes),
	TEXT_FIELD(memlock_state, file),	   BOOL_FIELD(memlock_state, our_file_was_deleted),
	TEXT_FIELD(memlock_state, half_raised),	   { 0 },
};
