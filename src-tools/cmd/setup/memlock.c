// SPDX-License-Identifier: GPL-2.0-only
/*
 * Registered memory is locked memory, and the usual limit of 8 MiB is less than programs need.
 * pam_limits cannot give our lines a lower priority than all others. So our file is composed around
 * the administrator's rules, and usb4-rdma-memlock.path rewrites it when those change.
 */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cmd/setup/steps.h"
#include "system/memlock.h"
#include "util/process.h"
#include "util/report.h"

#define HEADING "# Written by usb4-rdma setup, format 2. If you change or delete it, it stays so.\n"
#define CHECKSUM_LINE "# Checksum of the rest: %.16s\n"

/* Format 1 lifted the limit for every account and every service. */
#define FORMAT_1 "# Written by usb4-rdma setup, format 1. Your changes are kept.\n"
#define FORMAT_1_LOGINS FORMAT_1 "*\t-\tmemlock\tunlimited\nroot\t-\tmemlock\tunlimited\n"
#define FORMAT_1_SERVICES FORMAT_1 "[Manager]\nDefaultLimitMEMLOCK=infinity\n"
#define SERVICES_FILE "/etc/systemd/system.conf.d/90-usb4-rdma.conf"

/* Lines for groups rank with ours and the last one read wins, so ours repeat earlier ones. */
static void repeat_if_outranked(const struct memlock_rule *rule, FILE *lines)
{
	if (*rule->domain == '@' && strcmp(rule->file, LOGIN_LIMITS_FILE) < 0)
		fprintf(lines, "%s\t%s\tmemlock\t%s\t# repeated from an earlier file\n",
			rule->domain,
			!rule->sets_hard ? "soft" :
			rule->sets_soft	 ? "-" :
					   "hard",
			rule->bytes == MEMLOCK_UNLIMITED ? "unlimited" :
							   TEXT("%" PRIu64, rule->bytes / 1024));
}

/* Prints our rules, and names the file in which an administrator sets a limit for all, if any. */
static void compose_rules(FILE *lines, char wildcard_file[PATH_MAX])
{
	size_t count;
	AUTO(free) struct memlock_rule *rules = memlock_rules("", &count);

	*wildcard_file = '\0';
	for (size_t i = 0; i < count; i++)
		if (!strcmp(rules[i].domain, "*") && strcmp(rules[i].file, LOGIN_LIMITS_FILE) != 0)
			path_format(wildcard_file, "%s", TEXT("%s", rules[i].file));
	if (*wildcard_file) {
		fprintf(lines, "# It sets nothing, since %s does.\n", wildcard_file);
		return;
	}
	for (char *rest = TEXT(ALL_PEOPLE), *domain; (domain = strsep(&rest, " "));)
		fprintf(lines, "%s\t-\tmemlock\tunlimited\n", domain);
	for (size_t i = 0; i < count; i++)
		repeat_if_outranked(&rules[i], lines);
}

/* Puts the heading and a checksum before @rules. The caller frees the result. */
static char *with_heading(const char *rules)
{
	char digest[DIGEST_SIZE];

	sha256_hex(rules, strlen(rules), digest);
	return text_allocate(HEADING CHECKSUM_LINE "%s", digest, rules);
}

static bool is_unedited(const char *text)
{
	const char *end = text_begins_with(text, HEADING) ? strchr(text + strlen(HEADING), '\n') :
							    NULL;
	AUTO(free) char *original = with_heading(end ? end + 1 : "");

	return !strcmp(text, original) || !strcmp(text, FORMAT_1_LOGINS);
}

static int write_text(const char *path, const char *text)
{
	int error = root_write_text("", path, text, 0644);

	return error ? report_failure("cannot write %s: %s", path, strerror(error)) : 0;
}

static int write_login_limits(const char *old)
{
	AUTO(contents) struct contents rules = { 0 };
	FILE *lines = contents_open(&rules);
	AUTO(free) char *text = NULL;
	char wildcard_file[PATH_MAX];

	compose_rules(lines, wildcard_file);
	contents_close(lines);
	text = with_heading(rules.bytes);
	if ((!old || strcmp(old, text) != 0) && write_text(LOGIN_LIMITS_FILE, text))
		return -1;
	if (*wildcard_file)
		report("as you have set it in %s", wildcard_file);
	else
		report("unlimited for people's logins%s", old ? "" : " that start from now on");
	return 0;
}

static int update_login_limits(bool may_create)
{
	AUTO(contents) struct contents old = { 0 };
	struct stat status;

	root_read("", LOGIN_LIMITS_FILE, &old);
	/* A link to /dev/null is a way to delete it too. */
	if (!lstat(LOGIN_LIMITS_FILE, &status) && !(old.bytes && is_unedited(old.bytes)))
		report("as you have set it in " LOGIN_LIMITS_FILE);
	else if (old.bytes || may_create)
		return write_login_limits(old.bytes);
	else
		report("left alone, since " LOGIN_LIMITS_FILE " was deleted");
	return 0;
}

static int retire_service_limits(void)
{
	AUTO(contents) struct contents old = { 0 };

	if (root_read("", SERVICES_FILE, &old) || strcmp(old.bytes, FORMAT_1_SERVICES) != 0)
		return 0;
	if (unlink(SERVICES_FILE))
		return report_failure("cannot remove " SERVICES_FILE ": %s", strerror(errno));
	report("no longer lifted for system services; one that uses RDMA needs LimitMEMLOCK=infinity");
	return root_exists("", "/run/systemd/system") ?
		       run_command(ARGV("systemctl", "daemon-reload"), 0) :
		       0;
}

/* The path unit starts by itself only at boot. Without systemd, or if masked, it is left off. */
static void start_watching(void)
{
	AUTO(process)
	struct process start = { .argv = ARGV("systemctl", "start", "--no-block",
					      "usb4-rdma-memlock.path") };

	process_try(&start);
}

int memlock_raise(struct setup *setup)
{
	bool was_written = root_exists("", LIMITS_WRITTEN_FILE);
	bool is_first = !was_written && !root_exists("", SERVICES_FILE) &&
			!root_exists("", LOGIN_LIMITS_FILE);

	if (is_first && setup->refreshes_memlock) {
		report("not set up yet");
		return 0;
	}
	if (update_login_limits(is_first) || (!was_written && write_text(LIMITS_WRITTEN_FILE, "")))
		return -1;
	if (!was_written)
		start_watching();
	return retire_service_limits();
}
