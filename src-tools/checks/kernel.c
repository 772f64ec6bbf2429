// SPDX-License-Identifier: GPL-2.0-only
/* Can the module be built for this kernel, and has it been? */
#include <string.h>

#include "checks/check.h"
#include "system/kernel_packages.h"
#include "system/predecessor.h"

static void prescribe_package_and_build(struct finding *finding, const char *package,
					const struct kernel *kernel)
{
	prescribe_package(finding, package);
	/* pacman may upgrade the kernel too, and its hook builds for whichever is there then. */
	if (*finding->facts->kernel.source_version && finding->facts->host.family != FAMILY_ARCH)
		prescribe_build(finding, kernel->release);
}

static void prescribe_package_and_setup(struct finding *finding, const char *package)
{
	prescribe_package(finding, package);
	prescribe_setup(finding, 0);
}

static void check_version(const struct facts *facts, struct finding *finding)
{
	const struct kernel_state *state = &facts->kernel;

	say(finding, STATUS_OK, "Linux %s is 6.1 or later", state->running.release);
	if (!state->is_too_old)
		return;
	say(finding, STATUS_FAIL, "Linux %s is older than 6.1; a newer one has to be booted",
	    state->running.release);
	if (facts->host.family == FAMILY_UBUNTU)
		prescribe_package(finding, "linux-generic-hwe-22.04");
	else if (facts->host.family == FAMILY_ARCH)
		prescribe_package(finding, "linux");
	else
		advise(finding,
		       "Upgrade to Debian 12, Fedora 37, RHEL 10 or a later release, and reboot.");
}

static void check_installed(const struct facts *facts, struct finding *finding)
{
	const struct kernel *running = &facts->kernel.running;

	say(finding, STATUS_OK, "the running kernel's modules are on the disk");
	if (running->is_installed)
		return;
	say(finding, facts->module.is_loaded ? STATUS_WARN : STATUS_FAIL,
	    "/lib/modules/%s is gone, as after an upgrade, so this kernel can load nothing more",
	    running->release);
	advise(finding, "Reboot into a kernel that is installed.");
}

static void check_modules(const struct facts *facts, struct finding *finding)
{
	const struct kernel_state *state = &facts->kernel;
	char package[SENTENCE_SIZE];

	say(finding, STATUS_OK, "the kernel has USB4 and RDMA");
	if (!*state->missing)
		return;
	say(finding, STATUS_FAIL, "Linux %s lacks %s", state->running.release, state->missing);
	kernel_package_name(facts->host.family, state->running.release, PACKAGE_MODULES, package);
	if (*package && facts->host.family > FAMILY_DEBIAN)
		prescribe_package_and_setup(finding, package);
	else
		advise(finding,
		       "Boot a kernel with CONFIG_USB4 and CONFIG_INFINIBAND_USER_ACCESS.");
}

static void check_replaced(const struct facts *facts, struct finding *finding)
{
	const struct kernel_state *state = &facts->kernel;
	bool is_cause = !facts->module.is_loaded && *facts->log.symbol_error;

	say(finding, STATUS_OK, "the Thunderbolt and RDMA cores are the kernel's own");
	if (!*state->replaced)
		return;
	say(finding, is_cause ? STATUS_FAIL : STATUS_WARN,
	    "the kernel's own cores, which our module is built for, are replaced by %s%s%s",
	    state->replaced, is_cause ? ": " : "", is_cause ? facts->log.symbol_error : "");
	/* DKMS may have archived the originals, so merely deleting the files could leave none. */
	advise(finding,
	       "Remove the package that has installed that, which 'dkms status' may list, and "
	       "reboot.");
}

static void check_headers(const struct facts *facts, struct finding *finding)
{
	const struct kernel *running = &facts->kernel.running;

	if (!running->is_installed) {
		say(finding, STATUS_SKIP, "the running kernel is not installed");
	} else if (facts->host.has_snap_kernel) {
		say(finding, STATUS_FAIL,
		    "the kernel is a snap, as with TPM-backed encryption, so DKMS cannot add to it");
		advise(finding, "Install Ubuntu with passphrase-based encryption.");
	} else if (running->has_headers) {
		say(finding, STATUS_OK, "the headers of Linux %s are installed", running->release);
	} else if (running->has_module) {
		say(finding, STATUS_WARN,
		    "Linux %s has no headers, so the module cannot be built again",
		    running->release);
		prescribe_package(finding, running->headers_package);
	} else {
		say(finding, STATUS_FAIL, "Linux %s has no headers, so the module cannot be built",
		    running->release);
		prescribe_package_and_build(finding, running->headers_package, running);
	}
	/* Fedora keeps only the newest kernel's headers. Asking for others would fail. */
	if (fix_text(finding) && facts->host.family == FAMILY_FEDORA)
		advise(finding,
		       "Run usb4-rdma-install. If %s is no longer on offer, it installs the "
		       "newest kernel.",
		       running->headers_package);
}

static void check_source(const struct facts *facts, struct finding *finding)
{
	const struct kernel_state *state = &facts->kernel;

	if (*state->source_version) {
		say(finding, STATUS_OK, "DKMS has the source of version %s", state->source_version);
	} else if (state->running.has_module) {
		say(finding, STATUS_SKIP, "the module was installed without DKMS");
	} else {
		say(finding, STATUS_FAIL, "/usr/src has no source of " DKMS_NAME);
		prescribe_package_and_setup(finding, DKMS_NAME "-dkms");
	}
}

/* A kernel of Debian or Ubuntu asks for the compiler that built it, such as gcc-12. */
static bool find_missing_tool(const struct facts *facts, char package[TEXT_SIZE])
{
	static const struct {
		const char *word;
		const char *package;
	} tools[] = { { "clang", "clang" }, { "ld.lld", "lld" }, { "llvm-", "llvm" },
		      { "gcc", "gcc" },	    { "make", "make" },	 { NULL, NULL } };
	const char *error = facts->kernel.first_error, *version;
	bool has_versions = facts->host.family == FAMILY_DEBIAN ||
			    facts->host.family == FAMILY_UBUNTU;
	size_t i = 0, digits;

	while (tools[i].word && !strstr(error, tools[i].word))
		i++;
	if (!tools[i].word || !strstr(error, "not found"))
		return false;
	version = strstr(error, tools[i].word) + strlen(tools[i].word);
	digits = has_versions && *version == '-' ? strspn(version + 1, "0123456789") : 0;
	text_append(package, TEXT_SIZE, "%s%.*s", tools[i].package, digits ? (int)digits + 1 : 0,
		    version);
	return true;
}

static void check_build(const struct facts *facts, struct finding *finding)
{
	const struct kernel_state *state = &facts->kernel;
	bool is_running = !strcmp(state->failed_kernel, state->running.release);
	const struct kernel *kernel = is_running ? &state->running : &state->next;
	char package[TEXT_SIZE] = "";

	say(finding, STATUS_OK, "no build that is needed has failed");
	if (!*state->failed_kernel || strcmp(state->failed_kernel, kernel->release) != 0 ||
	    kernel->has_module)
		return;
	say(finding, is_running ? STATUS_FAIL : STATUS_WARN,
	    "the build for Linux %s has failed; the first error in " DKMS_BUILD_LOG " is: %s",
	    kernel->release, state->source_version, state->first_error);
	if (find_missing_tool(facts, package))
		prescribe_package_and_build(finding, package, kernel);
	else
		prescribe_build(finding, kernel->release);
}

static void check_running(const struct facts *facts, struct finding *finding)
{
	const struct module_file *file = &facts->module.file;
	const struct kernel *running = &facts->kernel.running;

	if (!running->is_installed) {
		say(finding, STATUS_SKIP, "the running kernel is not installed");
	} else if (*file->build.version && file->flaw == MODULE_INTACT &&
		   strverscmp(file->build.version, facts->kernel.source_version) < 0) {
		say(finding, STATUS_WARN, "the module is still version %s, since %s did not build",
		    file->build.version, facts->kernel.source_version);
		prescribe_build(finding, running->release);
	} else if (*file->path && file->flaw != MODULE_DAMAGED) {
		say(finding, STATUS_OK, "the module is %s", file->path);
	} else {
		if (*file->path)
			say(finding, STATUS_FAIL, "%s is cut off or damaged", file->path);
		else
			say(finding, STATUS_FAIL,
			    "the module is not built for the running kernel, %s", running->release);
		if (*facts->kernel.source_version)
			prescribe_build(finding, running->release);
		else
			prescribe_package_and_setup(finding, DKMS_NAME "-dkms");
	}
}

static void check_next(const struct facts *facts, struct finding *finding)
{
	const struct kernel *next = &facts->kernel.next;

	if (!*next->release) {
		say(finding, STATUS_OK, "no newer kernel is installed");
	} else if (next->has_module) {
		say(finding, STATUS_OK, "the module is built for Linux %s too", next->release);
	} else {
		say(finding, STATUS_WARN,
		    "Linux %s, which the next boot is likely to start, lacks the module%s",
		    next->release, next->has_headers ? "" : " and its headers");
		if (next->has_headers)
			prescribe_build(finding, next->release);
		else
			prescribe_package_and_build(finding, next->headers_package, next);
	}
}

static void check_current(const struct facts *facts, struct finding *finding)
{
	const struct module_state *module = &facts->module;

	if (!module->is_loaded || predecessor_is_loaded(module) || !*module->file.build.version) {
		say(finding, STATUS_SKIP, "there are no two builds to compare");
	} else if (module_is_current(module)) {
		say(finding, STATUS_OK, "the loaded build is the installed one");
	} else {
		say(finding, STATUS_WARN, "build %s (%s) is loaded, but %s (%s) is installed",
		    module->build.version, module->build.source_hash, module->file.build.version,
		    module->file.build.source_hash);
		prescribe_setup(finding, SAFE);
	}
}

#define KERNEL_AND_MODULE (READS(KERNEL) | READS(MODULE))

const struct check kernel_checks[] = {
	{ "kernel.version", "Linux is 6.1 or later", check_version, .reads = READS(KERNEL),
	  .scope = ON_HOST },
	{ "kernel.installed", "The running kernel is still installed", check_installed,
	  .reads = KERNEL_AND_MODULE, .scope = ON_HOST, .needs = "kernel.version" },
	{ "kernel.modules", "It has thunderbolt, ib_core and ib_uverbs", check_modules,
	  .reads = READS(KERNEL), .scope = ON_HOST, .needs = "kernel.installed" },
	{ "kernel.replaced", "Those are its own", check_replaced, .reads = KERNEL_AND_MODULE,
	  .scope = ON_HOST, .needs = "kernel.modules" },
	{ "kernel.headers", "Its headers are installed", check_headers, .reads = READS(KERNEL),
	  .scope = ON_HOST, .needs = "kernel.modules" },
	{ "dkms.source", "DKMS has the module's source", check_source, .reads = READS(KERNEL),
	  .scope = ON_HOST, .needs = "kernel.headers" },
	{ "dkms.build", "No build has failed", check_build, .reads = READS(KERNEL),
	  .scope = ON_HOST, .needs = "dkms.source" },
	{ "dkms.running", "The module is built for the running kernel", check_running,
	  .reads = KERNEL_AND_MODULE, .scope = ON_HOST, .needs = "dkms.build" },
	{ "dkms.next", "It is built for the next kernel", check_next, .reads = READS(KERNEL),
	  .scope = ON_HOST, .needs = "dkms.build" },
	{ "dkms.current", "The loaded build is the installed one", check_current,
	  .reads = READS(MODULE), .scope = ON_HOST | WHILE_RUNNING, .needs = "dkms.running" },
	{ 0 },
};
