// SPDX-License-Identifier: GPL-2.0-only
/* usb4-rdma env: prints the programs' variables, quoted for whatever reads them. */
#include <err.h>

#include "cmd/verbs.h"
#include "rdma/variables.h"
#include "util/options.h"

static const struct usage usage = {
	.about =
		"Prints the variables that lead llama.cpp, NCCL and RCCL, vLLM, Gloo, UCX, Open MPI "
		"and libfabric to the device. It leaves out those that you have set to another "
		"value. In a shell: eval \"$(usb4-rdma env)\""
		"\vExits with 1 if there is no device or no address, and 2 on wrong usage.",
};

static void print_for_shell(const struct variable *variable)
{
	printf("export %s=%s\n", variable->name, QUOTED(variable->value));
}

static void print_for_systemd(const struct variable *variable)
{
	printf("%s=\"%s\"\n", variable->name, ESCAPED(variable->value, "\"\\`$"));
}

/* Podman and Docker would take quotes as part of the value. */
static void print_for_container(const struct variable *variable)
{
	printf("%s=%s\n", variable->name, variable->value);
}

typedef void printer(const struct variable *variable);

static printer *choose_printer(const char *format)
{
	if (!strcmp(format, "shell"))
		return print_for_shell;
	if (!strcmp(format, "systemd"))
		return print_for_systemd;
	if (!strcmp(format, "container"))
		return print_for_container;
	usage_error("--format takes shell, systemd or container, not '%s'", format);
}

int env_main(int argc, char **argv)
{
	const char *format = "shell", *directory = NULL;
	const struct verb_option options[] = {
		{ "format", "FORMAT",
		  "shell (the default); systemd, for a unit's EnvironmentFile; or container, for "
		  "an env-file of Podman or Docker",
		  .text = &format },
		{ "root", "DIR", "Read the system in DIR", .text = &directory },
		{ 0 },
	};
	struct device_state device;
	struct variables variables;
	char root[PATH_MAX];
	printer *print;

	parse_options(argc, argv, &usage, options);
	print = choose_printer(format);
	root_choose(root, directory);
	device_read(root, &device);
	if (!device.gid_index || !*device.interface)
		errx(EXIT_FAILURE, "there is no %s; see: usb4-rdma doctor",
		     *device.name ? "address" : "device");
	variables_make(&device, &variables);
	FOR_EACH_VARIABLE(variable, &variables) {
		const char *cause = variable_overruled_by(&variables, variable);

		if (cause)
			warnx("%s is left out, since you have set %s", variable->name,
			      cause == variable->name ? "it" : cause);
		else
			print(variable);
	}
	return EXIT_SUCCESS;
}
