// SPDX-License-Identifier: GPL-2.0-only
/* A bundle. As its checksum would stop most changes, the input also counts as the facts in one. */
#include "checks/diagnosis.h"
#include "cmd/bundle/format.h"
#include "scratch.h"

static void diagnose_and_free(struct facts *facts)
{
	AUTO(diagnosis) struct diagnosis diagnosis = { 0 };

	diagnose(facts, &diagnosis);
	diagnosis_print(stdout, &diagnosis, false);
	diagnosis_print(stdout, &diagnosis, true);
	diagnosis_print_json(stdout, &diagnosis);
	facts_free(facts);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = strndup((const char *)data, size);
	struct json_object *document = json_tokener_parse(text);
	struct facts *facts;

	free(text);
	if (!document) {
		scratch_write("/bundle", data, size);
		facts = bundle_load("bundle");
	} else {
		facts = facts_new();
		if (!fields_from_json(facts_fields, facts, document)) {
			facts_free(facts);
			facts = NULL;
		}
	}
	json_object_put(document);
	if (facts)
		diagnose_and_free(facts);
	return 0;
}
