// SPDX-License-Identifier: GPL-2.0-only
/*
 * Serves a toolbox or a distrobox. Both have the host's devices, network and files, so they need
 * only be told where the host's providers are. No copy is made that an upgrade could outdate.
 */
#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "cmd/provider/provider.h"
#include "system/device.h"
#include "system/host.h"
#include "util/process.h"
#include "util/report.h"

#define COMMAND_LINK "/usr/local/bin/usb4-rdma"
/* A distrobox installs packages when it first starts. */
#define START_SECONDS 1800

static const char host_command[] = HOST_ROOT USB4_RDMA_HELPER_DIR "/from-host";

/* The engine's warnings come in the same output, so each answer is a line with a key. */
static const char inspection[] =
	"running={{.State.Running}}\nmanager={{index .Config.Labels \"manager\"}}\n"
	"{{range .Mounts}}mount={{.Destination}}\n{{end}}";

/* The engines' own rule. distrobox hands the name to a shell. */
static bool is_container_name(const char *name)
{
	for (const char *at = name; *at; at++)
		if (!isalnum((unsigned char)*at) && (at == name || !strchr("_.-", *at)))
			return false;
	return true;
}

static const char *last_line(const char *text)
{
	const char *newline = strrchr(text, '\n');

	return newline ? newline + 1 : text;
}

/* Returns the engine that has the container, or reports and returns NULL. */
static const char *inspect(const char *name, struct contents *answers)
{
	static const char *const engines[] = { "podman", "docker" };
	char complaints[PATH_MAX] = "";

	for (size_t i = 0; i < ARRAY_SIZE(engines); i++) {
		const char *const *argv =
			ARGV(engines[i], "container", "inspect", "--format", inspection, name);
		AUTO(process) struct process process = { .argv = argv };

		if (!is_in_path(engines[i]))
			continue;
		if (!process_try(&process)) {
			*answers = process.output;
			process.output.bytes = NULL;
			return engines[i];
		}
		text_append(complaints, sizeof(complaints), "; %s says: %s", engines[i],
			    last_line(process.output.bytes));
	}
	if (*complaints)
		report_failure("found no container called %s%s\n"
			       "Run this as the user who made it: with sudo only if root did.",
			       name, complaints);
	else
		report_failure("neither podman nor docker is installed");
	return NULL;
}

/* Its own tool does that, since only it waits until the container has set itself up. */
static int start(const char *engine, const char *name, bool is_distrobox)
{
	printf("starting %s\n", name);
	fflush(stdout);
	if (!is_distrobox)
		return run_command(ARGV("toolbox", "run", "--container", name, "true"),
				   START_SECONDS);
	setenv("DBX_CONTAINER_MANAGER", engine, 1);
	return run_command(ARGV("distrobox", "enter", "--no-tty", "--name", name, "--", "true"),
			   START_SECONDS);
}

static int follow_host_in(const char *engine, const char *name)
{
	const char *const *argv = ARGV(engine, "exec", "--user", "root", name, host_command,
				       "provider", "follow-host");
	AUTO(process) struct process process = { .argv = argv };
	const int status = process_try(&process);

	text_clean_lines(process.output.bytes);
	if (status)
		return report_failure("%s is not wholly served:\n%s", name, process.output.bytes);
	puts(process.output.bytes);
	return 0;
}

int provider_serve_toolbox(const char *name)
{
	AUTO(contents) struct contents answers = { 0 };
	const char *engine;

	report_step("container");
	if (!is_container_name(name))
		return report_failure("'%s' is not the name of a container", name);
	engine = inspect(name, &answers);
	if (!engine)
		return -1;
	if (!strstr(answers.bytes, "\nmount=" HOST_ROOT))
		return report_failure("%s is neither a toolbox nor a distrobox.\n"
				      "Create it with: --device " CDI_KIND "=" CDI_NAME
				      " --network host",
				      name);
	if (!text_lists(answers.bytes, "\n", "running=true") &&
	    start(engine, name, text_lists(answers.bytes, "\n", "manager=distrobox")))
		return -1;
	return follow_host_in(engine, name);
}

static int link_providers(void)
{
	int error;

	if (!root_exists("", HOST_ROOT PROVIDER_LINK))
		return report_failure(
			HOST_ROOT " has no providers.\n"
				  "Run this in a toolbox or a distrobox whose host has usb4-rdma.");
	/* We would overwrite its configuration file. */
	if (root_exists("", "/usr/share/usb4-rdma/provider") ||
	    root_exists("", "/usr/bin/usb4-rdma"))
		return report_failure("the container has usb4-rdma packages of its own.\n"
				      "Remove them there, so that it can follow the host.");
	error = root_link("", PROVIDER_LINK, HOST_ROOT PROVIDER_LINK);
	return error ? report_failure("cannot make " PROVIDER_LINK ": %s", strerror(error)) : 0;
}

int provider_follow_host(void)
{
	AUTO(libraries) struct library_list libraries = { .root = "" };
	int result = 0, error;

	report_step("container");
	/* The configuration comes first, since libibverbs may be installed only later. */
	if (link_providers() || provider_configure_link("/etc/libibverbs.d"))
		return -1;
	error = root_link("", COMMAND_LINK, host_command);
	if (error)
		printf("left " COMMAND_LINK " alone: %s\n", strerror(error));

	libraries_add_shared(&libraries);
	for (size_t i = 0; i < libraries.count; i++)
		if (libraries.items[i].native)
			result |= provider_install("", &libraries.items[i], false);
	if (!libraries.count)
		puts("the container has no libibverbs yet; it is served once you install one there");
	return result;
}
