// SPDX-License-Identifier: GPL-2.0-only
/* Compiles the provider for one libibverbs from the installed source, and tests it on that. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cmd/provider/provider.h"
#include "system/elf_file.h"
#include "util/macros.h"
#include "util/process.h"
#include "util/report.h"

#define COMPILE_SECONDS 600

/* Another root's library needs that root's libc, and so its loader. */
static int locate_loader(const char *root, char loader[PATH_MAX])
{
	AUTO(contents) struct contents tester = { 0 };
	char resolved[PATH_MAX];
	struct elf_file elf;
	int error = root_read("", USB4_RDMA_PROVIDER_TEST, &tester);

	if (!error)
		error = elf_file_parse(&tester, &elf) ?
				root_resolve(root, elf.interpreter, resolved) :
				ENOEXEC;
	if (!error)
		path_format(loader, "%s%s", root, resolved);
	return error;
}

/* The test inherits the two directories, since its user may be unable to reach them by name. */
static int test_untrusted(const char *root, const char *library, const char *provider)
{
	char loader[PATH_MAX] = "/";
	const int error = *root ? locate_loader(root, loader) : 0;
	AUTO(close) const int loaders = open(PARENT(loader), O_PATH | O_DIRECTORY);
	AUTO(close) const int libraries = open(PATH("%s/", PARENT(library)), O_PATH | O_DIRECTORY);
	const char *const *command =
		ARGV(PATH("/proc/self/fd/%d/%s", loaders, basename(loader)), "--library-path",
		     PATH("/proc/self/fd/%d:/proc/self/fd/%d", libraries, loaders),
		     USB4_RDMA_PROVIDER_TEST,
		     PATH("/proc/self/fd/%d/%s", libraries, basename(library)), provider);
	AUTO(process)
	struct process test = { .argv = *root ? command : command + 3, .is_untrusted = true };

	if (error)
		return report_failure("cannot find the loader of %s: %s", root, strerror(error));
	return process_run(&test);
}

int provider_self_test(const char *root, const struct library *library, const char *provider)
{
	const char *location = PATH("%s%s", root, library->path);
	int result;

	report_step("self-test");
	if (!*root && library_is_packaged(root, library))
		result = run_command(ARGV(USB4_RDMA_PROVIDER_TEST, location, provider), 0);
	else
		result = test_untrusted(root, location, provider);
	if (result)
		fputs("This libibverbs needs a newer usb4-rdma-provider. Upgrade that, or go back to the\n"
		      "earlier rdma-core.\n",
		      stderr);
	return result;
}

static int compile(const char *library, int suffix, const char *provider)
{
	const char *compiler = getenv("CC");
	const char *const start[] = { compiler && *compiler ? compiler : "cc",
				      "-O2",
				      "-shared",
				      "-fPIC",
				      "-fvisibility=hidden",
				      "-pthread",
				      "-Wl,-z,defs,-z,relro,-z,now",
				      "-D_GNU_SOURCE",
				      ("-DUSB4_RDMA_VERSION=\"" USB4_RDMA_VERSION "\""),
				      TEXT("-DIBVERBS_ABI_SUFFIX=%d", suffix),
				      "-I",
				      USB4_RDMA_PROVIDER_SOURCE,
				      "-o",
				      provider };
	AUTO(paths_free) char **sources = root_glob("", USB4_RDMA_PROVIDER_SOURCE, "*.c");
	AUTO(free) const char **command = NULL;
	size_t count = 0;

	if (!*sources)
		return report_failure("the source in " USB4_RDMA_PROVIDER_SOURCE
				      " is missing; install usb4-rdma-provider");
	for (size_t i = 0; i < ARRAY_SIZE(start); i++)
		APPEND(command, count) = start[i];
	for (char **source = sources; *source; source++)
		APPEND(command, count) = *source;
	APPEND(command, count) = library;
	APPEND(command, count) = NULL;
	if (!run_command(command, COMPILE_SECONDS))
		return 0;
	fputs("Building needs gcc and libc's headers (libc6-dev or glibc-devel).\n", stderr);
	return -1;
}

int provider_build(const char *root, const struct library *library, struct contents *provider)
{
	/* /tmp is often mounted without the right to execute, which the self-test needs. */
	const char *parent = geteuid() ? getenv("TMPDIR") : "/var/lib";
	char directory[PATH_MAX], file[PATH_MAX];
	int result;

	report_step("build");
	if (!parent || *parent != '/')
		parent = P_tmpdir;
	path_format(directory, "%s/usb4-rdma-build.XXXXXX", parent);
	if (!mkdtemp(directory))
		return report_failure("cannot make a directory in %s: %s", parent, strerror(errno));
	path_format(file, "%s/" PROVIDER_FILE, directory, library->suffix);

	result = compile(PATH("%s%s", root, library->path), library->suffix, file);
	/* Read before the self-test, which runs code that may change the file. */
	if (!result && root_read("", file, provider))
		result = report_failure("cannot read %s", file);
	/* The test may run as nobody. */
	if (!result && !geteuid() && chmod(directory, 0755))
		result = report_failure("cannot open up %s: %s", directory, strerror(errno));
	if (!result)
		result = provider_self_test(root, library, file);
	unlink(file);
	rmdir(directory);
	return result;
}
