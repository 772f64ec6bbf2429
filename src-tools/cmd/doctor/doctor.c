// SPDX-License-Identifier: GPL-2.0-only
/* usb4-rdma doctor: its command line. */
#include <err.h>
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "cmd/bundle/format.h"
#include "cmd/doctor/fix.h"
#include "cmd/verbs.h"
#include "util/options.h"

static const struct usage usage = {
	.forms = "[--root DIR | --bundle FILE | --pid PID]\n--fix [--yes]\n--list",
	.about =
		"Checks each link from the kernel to the program, names the first that is broken, and "
		"gives the command that fixes it. Without --fix it changes nothing."
		"\vExits with 0 if nothing fails, 1 if a check fails, times out or crashes, and 2 on "
		"wrong usage.",
};

struct request {
	const char *root;
	const char *bundle;
	long pid;
	bool verbose;
	bool json;
	bool fix;
	bool yes;
	bool list;
};

static void parse(struct request *request, int argc, char **argv)
{
	const struct verb_option options[] = {
		{ "verbose", NULL, "Show every check, and not only what is wrong", 'v',
		  .flag = &request->verbose },
		{ "json", NULL, "Print JSON", .flag = &request->json },
		{ "root", "DIR", "Diagnose the system in DIR, and execute nothing from it",
		  .text = &request->root },
		{ "bundle", "FILE", "Diagnose the machine that 'usb4-rdma bundle' ran on",
		  .text = &request->bundle },
		{ "pid", "PID", "Diagnose what this process sees", .number = &request->pid,
		  .least = 1, .most = INT_MAX },
		{ "fix", NULL, "Show each safe fix, and apply it after asking",
		  .flag = &request->fix },
		{ "yes", NULL, "Do not ask", 'y', .flag = &request->yes },
		{ "list", NULL, "Name the checks", .flag = &request->list },
		{ 0 },
	};

	parse_options(argc, argv, &usage, options);
	if (!!request->root + !!request->bundle + !!request->pid + request->fix + request->list > 1)
		usage_error("give only one of --root, --bundle, --pid, --fix and --list");
	if (request->json && request->fix)
		usage_error("--fix does not go with '--json'");
	if (request->yes && !request->fix)
		usage_error("--yes needs '--fix'");
}

static void list_checks(bool as_json)
{
	struct json_object *document = json_document(1);
	struct json_object *checks = json_add_array(document, "checks");
	const struct check *check;
	const char *group;

	for (size_t i = 0; (check = check_at(i, &group)); i++) {
		struct json_object *entry = json_add_element(checks);

		json_add_text(entry, "id", check->id);
		json_add_text(entry, "summary", check->about);
		if (!as_json)
			printf("%-24s%s\n", check->id, check->about);
	}
	if (as_json)
		json_print(stdout, document, false);
	else
		json_object_put(document);
}

static void ensure_visible(long pid)
{
	const char *root = PATH("/proc/%ld/root/", pid);

	if (access(root, F_OK))
		errx(EXIT_FAILURE,
		     errno == ENOENT ? "there is no process %ld" :
				       "looking at process %ld needs root",
		     pid);
	root_choose((char[PATH_MAX]){ 0 }, root);
}

static struct facts *get_facts(const struct request *request)
{
	char root[PATH_MAX];

	if (request->bundle)
		return bundle_load(request->bundle);
	root_choose(root, request->root);
	if (request->pid)
		ensure_visible(request->pid);
	return facts_read(root, (pid_t)request->pid);
}

int doctor_main(int argc, char **argv)
{
	struct request request = { 0 };
	AUTO(diagnosis) struct diagnosis diagnosis = { 0 };
	AUTO(facts_free) struct facts *facts = NULL;

	parse(&request, argc, argv);
	if (request.list) {
		list_checks(request.json);
		return EXIT_SUCCESS;
	}

	facts = get_facts(&request);
	if (!facts)
		return EXIT_FAILURE;
	diagnose(facts, &diagnosis);
	if (request.fix)
		apply_safe_fixes(&diagnosis, request.yes);
	if (request.json)
		diagnosis_print_json(stdout, &diagnosis);
	else
		diagnosis_print(stdout, &diagnosis, request.verbose);
	return diagnosis_cause(&diagnosis) ? EXIT_FAILURE : EXIT_SUCCESS;
}
