// SPDX-License-Identifier: GPL-2.0-only
/* Stores what setup has to remember over a reboot. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "cmd/setup/steps.h"
#include "util/report.h"

int state_load(struct setup_state *state)
{
	AUTO(facts_free) struct facts *facts = facts_new();

	if (!state_read("", state))
		return 0;
	host_read("", &facts->host);
	facts->module.setup_file = state_check("");
	return require_check(facts, "module.setup") ?: report_failure("cannot read " STATE_FILE);
}

int state_save(const struct setup_state *state)
{
	AUTO(json_object_put) struct json_object *document = json_document(STATE_SCHEMA);
	int error;

	fields_to_json(state_fields, state, document);
	error = root_write_text("", STATE_FILE,
				json_object_to_json_string_ext(document, JSON_C_TO_STRING_PRETTY),
				0600);
	return error ? report_failure("cannot write " STATE_FILE ": %s", strerror(error)) : 0;
}

int state_forget(void)
{
	if (unlink(STATE_FILE) && errno != ENOENT)
		return report_failure("cannot remove " STATE_FILE ": %s", strerror(errno));
	return 0;
}
