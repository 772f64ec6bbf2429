// SPDX-License-Identifier: GPL-2.0-only
/* Runs the checks in order, and skips those that depend on a failed one. */
#include <stdlib.h>
#include <string.h>

#include "checks/diagnosis.h"
#include "util/macros.h"

static const struct {
	const char *title;
	const struct check *checks;
} groups[] = {
	{ "Kernel and DKMS", kernel_checks }, { "Secure Boot", secure_boot_checks },
	{ "Module", module_checks },	      { "Cables", link_checks },
	{ "Provider", provider_checks },      { "Device", device_checks },
	{ "Network", network_checks },	      { "Cluster", cluster_checks },
	{ "Locked memory", limit_checks },    { "History", history_checks },
};

const struct check *check_at(size_t index, const char **group)
{
	for (size_t i = 0; i < ARRAY_SIZE(groups); i++) {
		*group = groups[i].title;
		for (const struct check *check = groups[i].checks; check->id; check++)
			if (!index--)
				return check;
	}
	return NULL;
}

static const char *find_cause(const struct diagnosis *diagnosis, const struct check *check)
{
	for (size_t i = 0; check->needs && i < diagnosis->count; i++) {
		const struct finding *earlier = &diagnosis->findings[i];

		if (earlier->cause && text_lists(check->needs, " ", earlier->check->id))
			return earlier->cause;
	}
	return NULL;
}

const struct finding *diagnosis_find(const struct diagnosis *diagnosis, const char *id)
{
	const struct finding *finding = diagnosis->findings;

	while (strcmp(finding->check->id, id) != 0)
		finding++;
	return finding;
}

/* Each section that is missing is reported once, by the first check that reads it. */
static bool has_its_facts(const struct facts *facts, struct finding *finding,
			  unsigned int *reported)
{
	for (enum section i = 0; i < SECTION_COUNT; i++) {
		const char *name = facts_fields[i].name;

		if (!((finding->check->reads | READS(HOST)) & 1U << i) ||
		    facts->ends[i] == JOB_DONE)
			continue;
		finding->is_unknown = true;
		if (facts->ends[i] == JOB_NOT_RUN || *reported & 1U << i) {
			say(finding, STATUS_SKIP, "not checked: the %s facts are missing", name);
			return false;
		}
		say(finding, STATUS_FAIL, "not checked: reading the %s facts %s", name,
		    facts->ends[i] == JOB_HUNG ? "did not end in time" : "crashed");
		advise(finding,
		       "Run the doctor again on a quieter machine. If it recurs, report it, with the file of: sudo usb4-rdma bundle");
		*reported |= 1U << i;
		return false;
	}
	return true;
}

static const char *why_out_of_scope(const struct facts *facts, unsigned int scope)
{
	if (scope & ON_HOST && facts->host.is_container)
		return "in a container, that is the host's matter";
	if (scope & ON_HOST && !*facts->kernel.running.release && !*facts->module.kernel)
		return "no kernel is installed";
	if (scope & (WHILE_RUNNING | WITH_MODULE | WITH_CABLE) && !facts->host.is_running)
		return "the system is not running";
	if (scope & IF_ENFORCED && !facts->secure_boot.is_enforced)
		return "signatures are not enforced";
	if (scope & WITH_FILE && !*facts->module.file.path)
		return "the module's file is absent";
	if (scope & WITH_MODULE && !facts->module.is_loaded)
		return "the module is not loaded";
	if (scope & WITH_CABLE && !facts->bus.cable_count)
		return "there is no cable";
	return NULL;
}

static void run(const struct facts *facts, struct finding *finding, unsigned int *reported)
{
	const char *reason = why_out_of_scope(facts, finding->check->scope);

	if (!has_its_facts(facts, finding, reported))
		return;
	if (reason)
		say(finding, STATUS_SKIP, "%s", reason);
	else
		finding->check->run(facts, finding);
}

void diagnose(const struct facts *facts, struct diagnosis *diagnosis)
{
	unsigned int reported = 0;
	const struct check *check;
	const char *group;

	*diagnosis = (struct diagnosis){ 0 };
	while ((check = check_at(diagnosis->count, &group))) {
		struct finding finding = { .check = check, .group = group, .facts = facts };
		const char *cause = find_cause(diagnosis, check);

		if (!cause || check->can_pass_alone)
			run(facts, &finding, &reported);
		if (cause && !(check->can_pass_alone && finding.status == STATUS_OK)) {
			say(&finding, STATUS_SKIP, "not checked: it depends on %s", cause);
			finding.cause = cause;
			finding.is_unknown = diagnosis_find(diagnosis, cause)->is_unknown;
		}
		if (finding.status == STATUS_FAIL)
			finding.cause = check->id;
		APPEND(diagnosis->findings, diagnosis->count) = finding;
	}
}

void diagnose_this_host(struct diagnosis *diagnosis)
{
	AUTO(facts_free) struct facts *facts = facts_read("", 0);

	diagnose(facts, diagnosis);
}

void auto_diagnosis(const struct diagnosis *diagnosis)
{
	for (size_t i = 0; i < diagnosis->count; i++)
		finding_free(&diagnosis->findings[i]);
	free(diagnosis->findings);
}

const struct finding *diagnosis_cause(const struct diagnosis *diagnosis)
{
	for (size_t i = 0; i < diagnosis->count; i++)
		if (diagnosis->findings[i].status == STATUS_FAIL)
			return &diagnosis->findings[i];
	return NULL;
}
