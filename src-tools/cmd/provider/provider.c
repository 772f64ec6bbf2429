// SPDX-License-Identifier: GPL-2.0-only
/* usb4-rdma provider: its command line, and which libraries that selects. */
#include <err.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cmd/provider/provider.h"
#include "cmd/verbs.h"
#include "util/macros.h"
#include "util/options.h"
#include "util/text.h"

static const char usage[] =
	"Usage: usb4-rdma provider [list] [--json] [--root DIR] [PATH... | --pid PID]\n"
	"       usb4-rdma provider install [--root DIR] [PATH...]\n"
	"       usb4-rdma provider build --output DIR [--root DIR] [PATH...]\n"
	"       usb4-rdma provider container-flags | refresh | clean\n"
	"\n"
	"  list             Show each libibverbs, and whether the provider serves it\n"
	"  install          Serve them; for an unknown suffix, build and self-test a provider\n"
	"  build            Build and self-test a provider for each, and install nothing\n"
	"  container-flags  Print the flags for 'podman run' and 'docker run'\n"
	"  refresh, clean   For packages: follow an upgrade of rdma-core, and undo that\n"
	"\n"
	"PATH is a libibverbs, or a prefix such as a conda environment. Without one, 'list'\n"
	"searches the usual places, and the others take the distribution's own library.\n"
	"\n"
	"  --root DIR    Work on the system in DIR, such as an image or a chroot\n"
	"  --pid PID     Show the libraries that this process has loaded\n"
	"  --output DIR  Where to write the providers\n"
	"  --json        Print JSON\n"
	"  -h, --help    Show this help\n";

struct request {
	const struct action *action;
	char root[PATH_MAX];
	char output[PATH_MAX];
	long pid;
	bool json;
	char **paths;
};

static int list(const struct request *request, const struct library_list *libraries)
{
	if (request->json)
		provider_print_json(libraries);
	else
		provider_print_table(libraries);
	for (size_t i = 0; i < libraries->count; i++)
		if (libraries->items[i].state != LIBRARY_SERVED)
			return -1;
	return 0;
}

static int container_flags(const struct request *request UNUSED,
			   const struct library_list *libraries UNUSED)
{
	return provider_print_container_flags();
}

static int install(const struct request *request, const struct library *library)
{
	if (provider_install(request->root, library))
		return -1;
	printf("%s%s is served\n", request->root, library->path);
	return 0;
}

static int build(const struct request *request, const struct library *library)
{
	return provider_build_into(request->root, library, request->output);
}

static int refresh(const struct request *request UNUSED, const struct library *library)
{
	if (!provider_refresh(library))
		return 0;
	fprintf(stderr,
		"Programs that use %s will not find the USB4 RDMA device.\n"
		"Once that is fixed, run: sudo usb4-rdma provider refresh\n",
		library->path);
	return -1;
}

static int clean(const struct request *request UNUSED, const struct library *library)
{
	return provider_clean(library);
}

/**
 * struct action - a word after "usb4-rdma provider"
 * @name: The action's name.
 * @options: The letters of the options that it takes. One that takes --root takes paths too.
 * @all: Runs the action on all libraries at once, or is NULL.
 * @each: Runs the action on one library after another, or is NULL.
 */
static const struct action {
	const char *name;
	const char *options;
	int (*all)(const struct request *request, const struct library_list *libraries);
	int (*each)(const struct request *request, const struct library *library);
} actions[] = {
	{ "list", "rpj", .all = list },	    { "install", "r", .each = install },
	{ "build", "ro", .each = build },   { "container-flags", "", .all = container_flags },
	{ "refresh", "", .each = refresh }, { "clean", "", .each = clean },
};

static bool takes(const struct request *request, int option)
{
	return strchr(request->action->options, option);
}

/* Returns 0 or the exit status. */
static int parse(struct request *request, int argc, char **argv)
{
	static const struct option options[] = {
		{ "root", required_argument, NULL, 'r' },
		{ "pid", required_argument, NULL, 'p' },
		{ "output", required_argument, NULL, 'o' },
		{ "json", no_argument, NULL, 'j' },
		HELP_OPTION,
		{ 0 },
	};
	int option;

	while ((option = next_option(argc, argv, "", options, usage)) != -1) {
		const struct option *given = options;

		while (given->val != option)
			given++;
		if (option != 'j' && !*optarg)
			return usage_error("a value is missing after", given->name);
		if (!takes(request, option))
			return usage_error("this action does not take", given->name);
		if (option == 'p' && !text_to_number(optarg, 1, INT_MAX, &request->pid))
			return usage_error("not a process id:", optarg);
		if (option == 'r')
			root_choose(request->root, optarg);
		if (option == 'o')
			path_make_absolute(request->output, optarg);
		request->json |= option == 'j';
	}
	request->paths = argv + optind;

	if (*request->paths && (!takes(request, 'r') || request->pid))
		return usage_error("unexpected argument", *request->paths);
	if (request->pid && *request->root)
		return usage_error("--pid does not go with", "--root");
	if (takes(request, 'o') && !*request->output)
		return usage_error("'build' needs", "--output");
	return 0;
}

static void select_path(struct library_list *libraries, const char *path)
{
	AUTO(libraries) struct library_list alone = { .root = libraries->root };
	char absolute[PATH_MAX];

	if (*libraries->root)
		path_format(absolute, "/%s", path);
	else
		path_make_absolute(absolute, path);
	libraries_add_path(&alone, absolute);
	if (!alone.count)
		errx(EXIT_FAILURE,
		     "no libibverbs is at %s%s%s\n"
		     "Name a library or a prefix, or a whole system with --root.",
		     path, *libraries->root ? " in " : "", libraries->root);
	libraries_add_path(libraries, absolute);
}

static void select_libraries(struct request *request, struct library_list *libraries)
{
	if (request->pid) {
		path_format(request->root, "/proc/%ld/root", request->pid);
		errno = libraries_add_mapped(libraries, request->pid);
		if (errno)
			err(EXIT_FAILURE, "cannot read the libraries of process %ld", request->pid);
		if (!libraries->count)
			errx(EXIT_FAILURE, "process %ld has loaded no libibverbs", request->pid);
	} else if (*request->paths) {
		for (char **path = request->paths; *path; path++)
			select_path(libraries, *path);
	} else if (request->action->all == list) {
		libraries_add_all(libraries);
	} else {
		libraries_add_packaged(libraries);
	}
	if (!libraries->count && takes(request, 'r'))
		errx(EXIT_FAILURE, "no libibverbs is under %s/; install it there first",
		     request->root);
}

int provider_main(int argc, char **argv)
{
	struct request request = { .action = actions, .paths = argv + argc };
	AUTO(libraries) struct library_list libraries = { .root = request.root };
	int result;

	for (size_t i = 0; argc > 1 && i < ARRAY_SIZE(actions); i++) {
		if (!strcmp(argv[1], actions[i].name)) {
			request.action = &actions[i];
			argc--, argv++;
			break;
		}
	}
	result = parse(&request, argc, argv);
	if (result)
		return result;

	/* All users' programs have to get at what we install. */
	umask(022);
	select_libraries(&request, &libraries);
	if (request.action->all)
		result = request.action->all(&request, &libraries);
	for (size_t i = 0; request.action->each && i < libraries.count; i++)
		result |= request.action->each(&request, &libraries.items[i]);
	return result ? EXIT_FAILURE : EXIT_SUCCESS;
}
