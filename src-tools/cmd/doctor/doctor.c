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

static const char usage[] =
	"Usage: usb4-rdma doctor [-v | --json] [--root DIR | --bundle FILE | --pid PID]\n"
	"       usb4-rdma doctor --fix [--yes]\n"
	"       usb4-rdma doctor --list\n"
	"\n"
	"Checks each link from the kernel to the program, names the first that is broken, and\n"
	"gives the command that fixes it. Without --fix it changes nothing.\n"
	"\n"
	"  -v, --verbose  Show every check, and not only what is wrong\n"
	"  --json         Print JSON\n"
	"  --root DIR     Diagnose the system in DIR, and execute nothing from it\n"
	"  --bundle FILE  Diagnose the machine that 'usb4-rdma bundle' ran on\n"
	"  --pid PID      Diagnose what this process sees\n"
	"  --fix          Show each safe fix, and apply it after asking\n"
	"  -y, --yes      Do not ask\n"
	"  --list         Name the checks\n"
	"  -h, --help     Show this help\n"
	"\n"
	"Exits with 0 if nothing fails, 1 if a check fails, times out or crashes, and 2 on\n"
	"wrong usage.\n";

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

static int check_combination(const struct request *request)
{
	if (!!request->root + !!request->bundle + !!request->pid + request->fix + request->list > 1)
		return usage_error("give only one of", "--root --bundle --pid --fix --list");
	if (request->json && request->fix)
		return usage_error("--fix does not go with", "--json");
	if (request->yes && !request->fix)
		return usage_error("--yes needs", "--fix");
	return 0;
}

/* Returns 0 or the exit status. */
static int parse(struct request *request, int argc, char **argv)
{
	static const struct option options[] = {
		{ "verbose", no_argument, NULL, 'v' },
		{ "json", no_argument, NULL, 'j' },
		{ "root", required_argument, NULL, 'r' },
		{ "bundle", required_argument, NULL, 'b' },
		{ "pid", required_argument, NULL, 'p' },
		{ "fix", no_argument, NULL, 'f' },
		{ "yes", no_argument, NULL, 'y' },
		{ "list", no_argument, NULL, 'l' },
		HELP_OPTION,
		{ 0 },
	};
	int option;

	while ((option = next_option(argc, argv, "vy", options, usage)) != -1) {
		if (option == 'p' && !text_to_number(optarg, 1, INT_MAX, &request->pid))
			return usage_error("not a process id:", optarg);
		if (option == 'r')
			request->root = optarg;
		if (option == 'b')
			request->bundle = optarg;
		request->verbose |= option == 'v';
		request->json |= option == 'j';
		request->fix |= option == 'f';
		request->yes |= option == 'y';
		request->list |= option == 'l';
	}
	if (optind < argc)
		return usage_error("unexpected argument", argv[optind]);
	return check_combination(request);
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
	if (!access(PATH("/proc/%ld/root/", pid), F_OK))
		return;
	if (errno == ENOENT)
		errx(EXIT_FAILURE, "there is no process %ld", pid);
	errx(EXIT_FAILURE, "looking at process %ld needs root", pid);
}

static struct facts *get_facts(const struct request *request)
{
	char root[PATH_MAX] = "";

	if (request->bundle)
		return bundle_load(request->bundle);
	if (request->root)
		root_choose(root, request->root);
	if (request->pid)
		ensure_visible(request->pid);
	return facts_read(root, (pid_t)request->pid);
}

int doctor_main(int argc, char **argv)
{
	struct request request = { 0 };
	struct diagnosis diagnosis;
	struct facts *facts;
	int status;

	status = parse(&request, argc, argv);
	if (status)
		return status;
	if (request.list) {
		list_checks(request.json);
		return EXIT_SUCCESS;
	}

	facts = get_facts(&request);
	if (!facts)
		return EXIT_FAILURE;
	diagnose(facts, &diagnosis);
	facts_free(facts);
	if (request.fix)
		apply_safe_fixes(&diagnosis, request.yes);
	if (request.json)
		diagnosis_print_json(stdout, &diagnosis);
	else
		diagnosis_print(stdout, &diagnosis, request.verbose);
	status = diagnosis_cause(&diagnosis) ? EXIT_FAILURE : EXIT_SUCCESS;
	diagnosis_free(&diagnosis);
	return status;
}
