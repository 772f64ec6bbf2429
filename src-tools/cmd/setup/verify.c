// SPDX-License-Identifier: GPL-2.0-only
/* Setup acts, and leaves it to doctor's checks to say what is wrong. */
#include "cmd/setup/steps.h"
#include "util/deadline.h"
#include "util/report.h"

#define HANDSHAKE_SECONDS 10

static int fail_with(const struct finding *finding)
{
	return report_failure("%s%s%s", finding->summary, fix_text(finding) ? "\nFix: " : "",
			      fix_text(finding) ?: "");
}

int require_check(const struct facts *facts, const char *id)
{
	struct finding finding = { .facts = facts };
	int result;

	for (size_t i = 0; !finding.check || strcmp(finding.check->id, id) != 0; i++)
		finding.check = check_at(i, &finding.group);
	finding.check->run(facts, &finding);
	result = finding.status == STATUS_FAIL ? fail_with(&finding) : 0;
	finding_free(&finding);
	return result;
}

int fail_with_cause_of(struct setup *setup, const char *id, const char *problem)
{
	const char *cause;

	if (!setup->diagnosis.count)
		diagnose_this_host(&setup->diagnosis);
	cause = diagnosis_find(&setup->diagnosis, id)->cause;
	return cause ? fail_with(diagnosis_find(&setup->diagnosis, cause)) :
		       report_failure("%s", problem);
}

/* Prints the problems that the checks whose ids begin with @prefix have found. */
static void report_problems(const struct setup *setup, const char *prefix)
{
	for (size_t i = 0; i < setup->diagnosis.count; i++) {
		const struct finding *finding = &setup->diagnosis.findings[i];

		if (fix_text(finding) && text_begins_with(finding->check->id, prefix)) {
			report("%s", finding->summary);
			report("fix: %s", fix_text(finding));
		}
	}
}

/* Makes the diagnosis that the later steps report from too, once the cables have settled. */
int device_verify(struct setup *setup)
{
	struct deadline deadline = deadline_in(HANDSHAKE_SECONDS);
	AUTO(facts_free) struct facts *facts = NULL;

	do {
		bus_read("", &setup->bus);
	} while (bus_find(&setup->bus, CABLE_CONNECTING) && deadline_pause(deadline));
	facts = facts_read("", 0);
	diagnose(facts, &setup->diagnosis);
	/* The attempt decides. The checks before it also fail for a provider that is old but works. */
	if (!facts->probe.was_tried || *facts->probe.failure)
		return fail_with_cause_of(setup, "device.open", "no program can open the device");
	report("a program can open and query %s", facts->device.name);
	report_problems(setup, "provider.release");
	report_problems(setup, "net.gid");
	return 0;
}

/* A host is set up without a cable too, so this never fails. */
int cables_describe(struct setup *setup)
{
	for (size_t i = 0; i < setup->bus.cable_count; i++) {
		const struct cable_state *cable = &setup->bus.cables[i];

		report("%s to %s: %s%s", cable->name, cable_peer(cable),
		       cable_status_names[cable->state],
		       cable->state == CABLE_CONNECTED ?
			       TEXT(", peer %s, rails: %u", cable->peer_ipv4,
				    cable_working_rails(cable)) :
			       "");
	}
	report_problems(setup, "link.");
	return 0;
}

/* This only advises, since the rules are the administrator's. */
int firewall_describe(struct setup *setup)
{
	report_problems(setup, "net.firewall");
	return 0;
}
