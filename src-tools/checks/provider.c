// SPDX-License-Identifier: GPL-2.0-only
/* Does libibverbs find a provider for the device? */
#include "checks/check.h"

static const struct library_use *find_main(const struct facts *facts, enum library_state state)
{
	for (size_t i = 0; i < facts->provider.library_count; i++) {
		const struct library_use *use = &facts->provider.libraries[i];

		if (use->is_main && use->library.state == state)
			return use;
	}
	return NULL;
}

static const char *release(const struct library *library)
{
	return *library->release ? library->release : "of an unknown release";
}

/* A toolbox follows the host, unless it has a package of its own. Environments come after that. */
static bool is_for_the_host(const struct facts *facts, const struct library_use *use)
{
	return facts->program.is_toolbox && (facts->program.pid || !facts->provider.has_package) &&
	       (use->is_packaged || !facts->provider.follows_host);
}

static void prescribe_install(const struct facts *facts, struct finding *finding,
			      const struct library_use *use)
{
	const char *toolbox = facts->program.toolbox_name;

	if (facts->program.is_disposable && facts->program.is_known)
		advise(finding, CONTAINER_FLAGS);
	else if (is_for_the_host(facts, use))
		advise(finding,
		       "On the host, as the container's owner, run: "
		       "usb4-rdma provider install --container %s",
		       *toolbox ? QUOTED(toolbox) : "NAME");
	else if (facts->program.pid && facts->program.is_container)
		prescribe(finding, AS_ROOT, "usb4-rdma provider install --root /proc/%d/root %s",
			  facts->program.pid, QUOTED(use->library.path));
	else if (!facts->provider.has_package && !facts->provider.follows_host)
		prescribe_package(finding, PROVIDER_PACKAGE);
	else if (use->is_packaged)
		prescribe(finding, AS_ROOT | SAFE, "usb4-rdma provider install");
	else
		prescribe(finding, use->is_users ? AS_USER : AS_ROOT,
			  "usb4-rdma provider install %s", QUOTED(use->library.path));
}

static void check_library(const struct facts *facts, struct finding *finding)
{
	const struct library *first = &facts->provider.libraries[0].library;
	const struct library_use *use = NULL;

	for (enum library_state state = LIBRARY_TOO_OLD; !use && library_state_names[state];
	     state++)
		use = find_main(facts, state);
	if (facts->provider.is_unloaded) {
		say(finding, STATUS_FAIL,
		    "process %d has not loaded libibverbs, so it uses no RDMA", facts->program.pid);
		advise(finding,
		       "Use a build of the program that has RDMA, and turn that on. If the program "
		       "starts others, or loads the library late, ask about those, or later.");
	} else if (!facts->provider.library_count) {
		say(finding, STATUS_FAIL, "no libibverbs is installed");
		if (facts->program.is_toolbox)
			advise(finding, "In the container, install its distribution's libibverbs.");
		else
			prescribe_package(finding, PROVIDER_PACKAGE);
	} else if (use) {
		say(finding, STATUS_FAIL, "%s cannot be served: %s", use->library.path,
		    library_explain(use->library.state));
		advise(finding,
		       "Install rdma-core 33 or later, and start the program again with that.");
	} else {
		say(finding, STATUS_OK, "libibverbs is %s", first->path);
	}
}

static void say_suffix_is_missing(struct finding *finding, enum status status,
				  const struct library_use *use)
{
	const struct library *library = &use->library;

	say(finding, status,
	    "%s (rdma-core %s) wants suffix %d, as " PROVIDER_FILE ", but has %s%s", library->path,
	    release(library), library->suffix, library->suffix, *use->suffixes ? "only " : "none",
	    use->suffixes);
}

static void check_abi(const struct facts *facts, struct finding *finding)
{
	const struct library_use *use = find_main(facts, LIBRARY_NO_PROVIDER);
	const struct library *first = &facts->provider.libraries[0].library;

	say(finding, STATUS_OK, "rdma-core %s wants suffix %d, and finds %s", release(first),
	    first->suffix, first->provider);
	if (!use)
		return;
	say_suffix_is_missing(finding, STATUS_FAIL, use);
	prescribe_install(facts, finding, use);
}

/* Our provider measures the library that loads it, so it suits every release of its suffix. */
static void check_release(const struct facts *facts, struct finding *finding)
{
	const struct library_use *use = NULL;

	for (enum library_state state = LIBRARY_FOREIGN_PROVIDER;
	     !use && state <= LIBRARY_STALE_PROVIDER; state++)
		use = find_main(facts, state);
	say(finding, STATUS_OK, "the provider is ours, and suits every release of its suffix");
	if (!use)
		return;
	if (use->library.state == LIBRARY_FOREIGN_PROVIDER)
		say(finding, STATUS_FAIL,
		    "%s has the suffix that rdma-core %s wants, but is damaged, or was built for "
		    "another release or driver",
		    use->library.provider, release(&use->library));
	else
		say(finding, STATUS_FAIL, "%s is %s", use->library.provider,
		    use->library.state == LIBRARY_STALE_PROVIDER ?
			    "from an earlier release of usb4-rdma" :
			    "cut off or damaged");

	if (!use->is_packaged || !facts->provider.has_package || facts->program.is_container) {
		prescribe_install(facts, finding, use);
	} else if (use->library.state == LIBRARY_FOREIGN_PROVIDER) {
		prescribe_configuration(finding);
	} else if (use->library.state == LIBRARY_STALE_PROVIDER) {
		prescribe_package(finding, PROVIDER_PACKAGE);
		prescribe(finding, AS_ROOT, "usb4-rdma provider refresh");
	} else {
		prescribe_reinstall(finding, PROVIDER_PACKAGE);
	}
}

static void check_driver(const struct facts *facts, struct finding *finding)
{
	const struct library_use *use = find_main(facts, LIBRARY_NOT_CONFIGURED);

	say(finding, STATUS_OK, "libibverbs is told to load it");
	if (!use)
		return;
	say(finding, STATUS_FAIL,
	    "no file in %s, such as " DRIVER_FILE ", has the line 'driver " DRIVER_NAME
	    "' with a Unix line end",
	    use->library.config_dir);
	prescribe_install(facts, finding, use);
}

static void check_copies(const struct facts *facts, struct finding *finding)
{
	say(finding, STATUS_OK, "no other libibverbs is left without a provider");
	for (size_t i = 0; i < facts->provider.library_count && finding->status != STATUS_FAIL;
	     i++) {
		const struct library_use *use = &facts->provider.libraries[i];
		const struct library *library = &use->library;

		if (use->is_main || library->state == LIBRARY_SERVED ||
		    (finding->status == STATUS_WARN && !library_has_bad_provider(library)))
			continue;
		if (library->state == LIBRARY_NO_PROVIDER)
			say_suffix_is_missing(finding, STATUS_WARN, use);
		else
			say(finding, library_has_bad_provider(library) ? STATUS_FAIL : STATUS_WARN,
			    "programs that load %s cannot rely on the device: %s", library->path,
			    library_explain(library->state));
		if (library->state < LIBRARY_TOO_OLD)
			prescribe_install(facts, finding, use);
		else
			advise(finding, "Replace it with a link to the system's libibverbs.so.1.");
	}
}

const struct check provider_checks[] = {
	{ "provider.library", "libibverbs is rdma-core 33 or later", check_library,
	  .reads = READS(PROVIDER) },
	{ "provider.abi", "A provider has the suffix that it wants", check_abi,
	  .reads = READS(PROVIDER), .needs = "provider.library" },
	{ "provider.release", "That provider is ours, whole and current", check_release,
	  .reads = READS(PROVIDER), .needs = "provider.abi" },
	{ "provider.driver", "Its .driver file is there", check_driver, .reads = READS(PROVIDER),
	  .needs = "provider.release" },
	{ "provider.copies", "Every other libibverbs has a provider too", check_copies,
	  .reads = READS(PROVIDER) },
	{ 0 },
};
