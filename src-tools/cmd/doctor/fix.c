// SPDX-License-Identifier: GPL-2.0-only
/* usb4-rdma doctor --fix: applies the safe fixes. */
#include <err.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cmd/doctor/fix.h"
#include "util/report.h"

/* Each fix is tried once, since one that did not help would not help again. */
static bool is_due(const struct finding *finding, struct json_object *tried)
{
	return finding->fix.is_safe &&
	       !json_object_object_get_ex(tried, finding->fix.command, NULL);
}

static const struct finding *find_due(const struct diagnosis *diagnosis, struct json_object *tried)
{
	for (size_t i = 0; i < diagnosis->count; i++)
		if (is_due(&diagnosis->findings[i], tried))
			return &diagnosis->findings[i];
	return NULL;
}

/* Runs on our terminal, where sudo may ask for a password. */
static void run_in_shell(const char *command)
{
	pid_t child = fork();
	int status;

	if (!child) {
		execl("/bin/sh", "sh", "-c", command, (char *)NULL);
		_exit(EXIT_FAILURE);
	}
	if (child < 0 || waitpid(child, &status, 0) < 0 || status)
		warnx("that has failed");
}

void apply_safe_fixes(struct diagnosis *diagnosis, bool without_asking)
{
	AUTO(json_object_put) struct json_object *tried = json_object_new_object();
	const struct finding *finding;

	/* One at a time, since a fix can resolve later findings too, or uncover new ones. */
	while ((finding = find_due(diagnosis, tried))) {
		json_object_object_add(tried, finding->fix.command, NULL);
		printf("%s: %s\n  %s\n", finding->check->id, finding->summary,
		       finding->fix.command);
		if (!without_asking && !isatty(STDIN_FILENO))
			warnx("not run, since there is no terminal to ask on; pass --yes");
		if (!without_asking && !user_agrees("Run this?"))
			continue;
		run_in_shell(finding->fix.command);
		auto_diagnosis(diagnosis);
		diagnose_this_host(diagnosis);
	}
	puts(json_object_object_length(tried) ? "" : "No safe fix is due.\n");
}
