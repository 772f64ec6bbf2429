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

static const struct usage usage = {
	"[list] [PATH... | --pid PID]\ninstall [--copy] [PATH...]\ninstall --container NAME\n"
	"build --output DIR [PATH...]\ncontainer-flags | follow-host | cdi | refresh | clean",
	"Makes each libibverbs find the device.\v"
	"  list             Show each libibverbs, and whether the provider serves it\n"
	"  install          Serve them, with a new build for an unknown suffix\n"
	"  build            Build and self-test a provider for each; install nothing\n"
	"  container-flags  Print the flags for 'podman run' and 'docker run'\n"
	"  follow-host      In a toolbox or distrobox: what 'install --container' runs there\n"
	"  cdi              For udev: describe the device to Podman and Docker\n"
	"  refresh, clean   For packages: follow an upgrade of rdma-core, and undo that\n"
	"\n"
	"PATH is a libibverbs, or a prefix such as a conda environment. Without one, 'list' "
	"searches the usual places, and the others take the distribution's own library.",
	.max_arguments = INT_MAX,
};

struct request {
	const struct action *action;
	char root[PATH_MAX];
	char output[PATH_MAX];
	const char *container;
	long pid;
	bool copy;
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

static int install(const struct request *request, const struct library *library)
{
	return provider_install(request->root, library, request->copy);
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
 * @options: The options that it takes. One that takes --root takes paths too.
 * @alone: Runs an action that takes no libraries, or is NULL.
 * @all: Runs the action on all libraries at once, or is NULL.
 * @each: Runs the action on one library after another, or is NULL.
 */
static const struct action {
	const char *name;
	const char *options;
	int (*alone)(void);
	int (*all)(const struct request *request, const struct library_list *libraries);
	int (*each)(const struct request *request, const struct library *library);
} actions[] = {
	{ "list", "root pid json", .all = list },
	{ "install", "root copy container", .each = install },
	{ "build", "root output", .each = build },
	{ "container-flags", "", .alone = provider_print_container_flags },
	{ "follow-host", "", .alone = provider_follow_host },
	{ "cdi", "", .alone = provider_write_cdi },
	{ "refresh", "", .each = refresh },
	{ "clean", "", .each = clean },
};

static bool takes(const struct request *request, const char *option)
{
	return text_lists(request->action->options, " ", option);
}

static void parse(struct request *request, int argc, char **argv)
{
	const char *root = NULL, *output = NULL;
	bool has_root = false, has_pid = false, has_output = false, has_container = false;
	const struct verb_option options[] = {
		{ "root", "DIR", "Work on the system in DIR, such as an image or a chroot",
		  .flag = &has_root, .text = &root },
		{ "pid", "PID", "Show the libraries that this process has loaded", .flag = &has_pid,
		  .number = &request->pid, .least = 1, .most = INT_MAX },
		{ "container", "NAME", "Serve this toolbox or distrobox, for good",
		  .flag = &has_container, .text = &request->container },
		{ "copy", NULL, "Install copies, which need no package but follow no upgrade",
		  .flag = &request->copy },
		{ "output", "DIR", "Where to write the providers", .flag = &has_output,
		  .text = &output },
		{ "json", NULL, "Print JSON", .flag = &request->json },
		{ 0 },
	};

	request->paths = parse_options(argc, argv, &usage, options);
	for (size_t i = 0; *request->paths && i < ARRAY_SIZE(actions); i++) {
		if (!strcmp(*request->paths, actions[i].name)) {
			request->action = &actions[i];
			request->paths++;
			break;
		}
	}
	for (const struct verb_option *option = options; option->name; option++)
		if (*option->flag && !takes(request, option->name))
			usage_error("this action does not take '--%s'", option->name);
	if (*request->paths && (!takes(request, "root") || has_pid || has_container))
		usage_error("unexpected argument '%s'", *request->paths);
	if (has_pid && has_root)
		usage_error("--pid does not go with '--root'");
	if (has_container && (has_root || request->copy))
		usage_error("--container does not go with '--%s'", has_root ? "root" : "copy");
	if (takes(request, "output") && !output)
		usage_error("'build' needs '--output'");
	root_choose(request->root, root);
	if (output)
		path_make_absolute(request->output, output);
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
	if (!libraries->count && takes(request, "root"))
		errx(EXIT_FAILURE, "no libibverbs is under %s/; install it there first",
		     request->root);
}

static int act_on_libraries(struct request *request)
{
	AUTO(libraries) struct library_list libraries = { .root = request->root };
	int result = 0;

	select_libraries(request, &libraries);
	if (request->action->all)
		return request->action->all(request, &libraries);
	for (size_t i = 0; i < libraries.count; i++)
		result |= request->action->each(request, &libraries.items[i]);
	return result;
}

int provider_main(int argc, char **argv)
{
	struct request request = { .action = actions };
	int result;

	parse(&request, argc, argv);

	/* All users' programs have to get at what we install. */
	umask(022);
	if (request.container)
		result = provider_serve_toolbox(request.container);
	else if (request.action->alone)
		result = request.action->alone();
	else
		result = act_on_libraries(&request);
	return result ? EXIT_FAILURE : EXIT_SUCCESS;
}
