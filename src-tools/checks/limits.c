// SPDX-License-Identifier: GPL-2.0-only
/* May programs lock as much memory as they register? */
#include <inttypes.h>

#include "checks/check.h"

static void prescribe_line(struct finding *finding, const char *domain, const char *file)
{
	prescribe(finding, AS_USER, "echo %s | %stee -a %s",
		  QUOTED(TEXT("%s - memlock unlimited", domain)), sudo(finding), QUOTED(file));
}

static void prescribe_for_logins(const struct facts *facts, struct finding *finding)
{
	const struct memlock_state *logins = &facts->memlock;

	if (*logins->file || logins->has_our_file) {
		prescribe_line(finding, PEOPLE, *logins->file ? logins->file : LOGIN_LIMITS_FILE);
		return;
	}
	if (logins->our_file_was_deleted)
		prescribe(finding, AS_ROOT, "rm " LIMITS_WRITTEN_FILE);
	prescribe_configuration(finding);
}

static void prescribe_for_process(const struct program_state *program, struct finding *finding)
{
	if (*program->service) {
		prescribe(
			finding, AS_USER,
			"printf '[Service]\\nLimitMEMLOCK=infinity\\n' | %sinstall -Dm644 /dev/stdin %s",
			sudo(finding),
			QUOTED(PATH("/etc/systemd/system/%s.d/memlock.conf", program->service)));
		prescribe(finding, AS_ROOT, "systemctl daemon-reload");
	}
	prescribe(finding, AS_ROOT, "prlimit --memlock=unlimited --pid %s",
		  program->pid ? TEXT("%d", program->pid) : "$$");
}

static bool fail_if_half_raised(const struct memlock_state *logins, struct finding *finding)
{
	if (!*logins->half_raised)
		return false;
	say(finding, STATUS_FAIL,
	    "%s raises only one of the soft and the hard limit for '%s', and the lower one holds",
	    logins->file, logins->half_raised);
	prescribe_line(finding, logins->half_raised, logins->file);
	return true;
}

static void check_process(const struct facts *facts, struct finding *finding)
{
	const struct program_state *program = &facts->program;

	say(finding, STATUS_OK, "this process may lock 1 GiB or more");
	if (program->memlock >= MEMLOCK_ENOUGH)
		return;
	if (!program->is_container && !program->pid &&
	    fail_if_half_raised(&facts->memlock, finding))
		return;
	say(finding, program->hard_memlock >= MEMLOCK_ENOUGH ? STATUS_FAIL : STATUS_WARN,
	    "this process may lock only %" PRIu64 " KiB, for its memory regions and queues "
	    "together%s; a new login or a restart picks up a raised limit",
	    program->memlock / 1024,
	    program->hard_memlock >= MEMLOCK_ENOUGH ? ", since only its hard limit is raised" : "");
	if (program->is_toolbox)
		advise(finding, "The container has the limit of the login that enters it. "
				"On the host, run: usb4-rdma doctor");
	else if (program->is_container)
		advise(finding, "Start the container with --ulimit memlock=-1:-1.");
	else if (!program->pid && facts->memlock.has_pam && facts->memlock.bytes < MEMLOCK_ENOUGH)
		prescribe_for_logins(facts, finding);
	else
		prescribe_for_process(program, finding);
}

/* Checks what a new login would get. Root has no limit, but usually asks on a user's behalf. */
static void check_logins(const struct facts *facts, struct finding *finding)
{
	const struct memlock_state *logins = &facts->memlock;

	if (fail_if_half_raised(logins, finding))
		return;
	if (!logins->has_pam) {
		say(finding, STATUS_SKIP, "/etc/security is absent");
	} else if (logins->bytes >= MEMLOCK_ENOUGH) {
		say(finding, STATUS_OK, "%s lets users lock 1 GiB or more", logins->file);
	} else if (logins->has_exceptions) {
		say_unknown(finding, "it is set by user or group; run the doctor as that user");
	} else {
		if (*logins->file)
			say(finding, STATUS_WARN, "%s lets users lock only %" PRIu64 " KiB",
			    logins->file, logins->bytes / 1024);
		else
			say(finding, STATUS_WARN,
			    "nothing in /etc/security raises the users' limit on locked memory");
		prescribe_for_logins(facts, finding);
	}
}

static void check_memlock(const struct facts *facts, struct finding *finding)
{
	if (facts->program.is_known && !facts->program.ignores_memlock)
		check_process(facts, finding);
	else if (facts->program.pid || (facts->program.is_known && facts->program.is_container))
		say(finding, STATUS_OK, "no limit on locked memory holds for this process");
	else
		check_logins(facts, finding);
}

const struct check limit_checks[] = {
	{ "limits.memlock", "Programs may lock 1 GiB or more", check_memlock,
	  .reads = READS(PROGRAM) | READS(MEMLOCK) },
	{ 0 },
};
