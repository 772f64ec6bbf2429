// SPDX-License-Identifier: GPL-2.0-only
/* usb4-rdma run: prepares a command's surroundings, and watches over it. */
#include <err.h>
#include <errno.h>
#include <sys/resource.h>

#include "cmd/run/child.h"
#include "cmd/run/verdict.h"
#include "cmd/verbs.h"
#include "rdma/job.h"
#include "rdma/variables.h"
#include "system/network.h"
#include "util/deadline.h"
#include "util/options.h"

#define WAIT_SECONDS 5
/* The looks at the job's processes start often, for a short one, and then grow rare. */
#define FIRST_LOOK_SECONDS 0.02
#define LAST_LOOK_SECONDS 5.0

static const struct usage usage = {
	"[--] COMMAND [ARGUMENT...]",
	"Runs a command with all that it needs to use RDMA: the variables of 'usb4-rdma env', our "
	"provider, and as much locked memory as it may have. At the end it says on standard error "
	"how much went by RDMA, or why nothing did."
	"\vExits as the command does; with 125 if --require-rdma is not met, 126 if the command "
	"cannot be run, 127 if it is not found, and 2 on wrong usage.",
	.takes_command = true,
};

static void raise_memlock(void)
{
	struct rlimit limit = { RLIM_INFINITY, RLIM_INFINITY };

	if (!setrlimit(RLIMIT_MEMLOCK, &limit) || getrlimit(RLIMIT_MEMLOCK, &limit))
		return;
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_MEMLOCK, &limit);
}

/*
 * Every libibverbs loads these before those of its configuration, and adds its own suffix. It reads
 * IBV_DRIVERS only while RDMAV_DRIVERS is unset.
 */
static void name_provider(const char *root)
{
	static const char ours[] = PROVIDER_LINK "/" PROVIDER_STEM;
	const char *theirs = getenv("RDMAV_DRIVERS") ?: getenv("IBV_DRIVERS") ?: "";
	AUTO(free) char *drivers = text_allocate("%s%s%s", ours, *theirs ? ":" : "", theirs);

	if (root_exists(root, PROVIDER_LINK) && !text_lists(theirs, ":;", ours))
		setenv("RDMAV_DRIVERS", drivers, 1);
}

/* Without an address these would only keep a program from falling back. */
static void set_variables(const struct device_state *device, struct evidence *evidence)
{
	struct variables variables;

	if (!device->gid_index || !*device->interface)
		return;
	variables_make(device, &variables);
	FOR_EACH_VARIABLE(variable, &variables) {
		const char *cause = variable_overruled_by(&variables, variable);

		if (!cause)
			setenv(variable->name, variable->value, 1);
		else if (cause == variable->name)
			ADD_TO_LIST(evidence->overruled, cause);
	}
}

/* Returns the job, or -1 with the @problem. */
static int begin_job(const char *root, const struct device_state *device, char problem[PATH_MAX])
{
	const int job = *device->node ? job_begin(root, device) : -ENODEV;

	if (job == -ENODEV)
		text_append(problem, PATH_MAX, "there is no device. See: usb4-rdma doctor");
	else if (job == -EPROTONOSUPPORT)
		text_append(problem, PATH_MAX,
			    "the loaded driver is too old to count. Run: sudo usb4-rdma setup");
	else if (job < 0)
		text_append(problem, PATH_MAX, "cannot open the device: %s. See: usb4-rdma doctor",
			    strerror(-job));
	return job < 0 ? -1 : job;
}

/* Returns the child's wait status. */
static int watch_over(pid_t child, int job, struct evidence *evidence)
{
	double pause = FIRST_LOOK_SECONDS, next_look = monotonic_seconds() + pause;
	bool is_looking = job >= 0;
	int status;

	while (!child_wait(child, is_looking ? (long)(pause * 1000) : -1, &status)) {
		if (!is_looking || monotonic_seconds() < next_look)
			continue;
		is_looking = job_query(job, &evidence->usage) && !evidence->usage.contexts;
		if (is_looking)
			sightings_look(&evidence->sightings);
		pause = pause * 1.25 < LAST_LOOK_SECONDS ? pause * 1.25 : LAST_LOOK_SECONDS;
		next_look = monotonic_seconds() + pause;
	}
	return status;
}

/* Returns whether the job has used RDMA. */
static bool report_job(const char *root, int job, struct evidence *evidence)
{
	if (!job_query(job, &evidence->usage)) {
		warnx("the use of RDMA is unknown: the driver was unloaded meanwhile");
		return false;
	}
	evidence->had_peer = evidence->had_peer || network_count_reachable(root);
	return verdict_print(evidence);
}

int run_main(int argc, char **argv)
{
	char root[PATH_MAX], problem[PATH_MAX] = "";
	struct evidence evidence = { 0 };
	const char *directory = NULL;
	long seconds = WAIT_SECONDS;
	bool requires_rdma = false, has_used_rdma = false;
	const struct verb_option options[] = {
		{ "require-rdma", NULL, "Fail if the command has not used RDMA",
		  .flag = &requires_rdma },
		{ "wait", "SECONDS", "Wait so long for another host (5), and then go on without",
		  .number = &seconds, .most = INT_MAX },
		{ "root", "DIR", "Read the system in DIR", .text = &directory },
		{ 0 },
	};
	char **command = parse_options(argc, argv, &usage, options);
	struct device_state device;
	AUTO(close) int job = -1;
	int status;

	if (!*command)
		usage_error("the command to run is missing");
	root_choose(root, directory);
	evidence.had_peer = network_wait_for_peers(root, seconds, 1);
	device_read(root, &device);
	job = begin_job(root, &device, problem);
	if (job < 0 && requires_rdma)
		errx(EXIT_OUR_FAILURE, "%s", problem);
	/* A server may run for days before its last line. */
	if (!evidence.had_peer && seconds)
		warnx("no other host can be reached after %ld s; see: usb4-rdma doctor", seconds);
	raise_memlock();
	name_provider(root);
	set_variables(&device, &evidence);

	status = watch_over(child_start(command), job, &evidence);
	if (job < 0)
		warnx("%s: %s",
		      *device.node ? "the use of RDMA is unknown" : "nothing went by RDMA",
		      problem);
	else
		has_used_rdma = report_job(root, job, &evidence);
	return !status && requires_rdma && !has_used_rdma ? EXIT_OUR_FAILURE :
							    child_imitate_end(status);
}
