// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <string.h>

#include "system/setup_state.h"

const struct field state_fields[] = {
	TEXT_FIELD(setup_state, boot_id),     TEXT_FIELD(setup_state, certificate),
	TEXT_FIELD(setup_state, password),    TEXT_FIELD(setup_state, authorization),
	NUMBER_FIELD(setup_state, countdown), { 0 },
};

void read_boot_id(const char *root, char boot_id[WORD_SIZE])
{
	root_read_line(root, "/proc/sys/kernel/random/boot_id", boot_id, WORD_SIZE);
}

bool state_has_rebooted(const char *root, const struct setup_state *state)
{
	char boot_id[WORD_SIZE];

	read_boot_id(root, boot_id);
	return strcmp(boot_id, state->boot_id) != 0;
}

int state_read(const char *root, struct setup_state *state)
{
	AUTO(contents) struct contents contents = { 0 };
	AUTO(json_object_put) struct json_object *document = NULL;
	int error = root_read(root, STATE_FILE, &contents);

	memset(state, 0, sizeof(*state));
	if (error)
		return error == ENOENT ? 0 : error;
	document = json_tokener_parse(contents.bytes);
	if (json_schema(document) != STATE_SCHEMA)
		return json_schema(document) > STATE_SCHEMA ? EPROTONOSUPPORT : EBADMSG;
	return fields_from_json(state_fields, state, document) ? 0 : EBADMSG;
}

enum state_condition state_check(const char *root)
{
	struct setup_state state;

	switch (state_read(root, &state)) {
	case 0:
		return STATE_VALID;
	case EACCES:
		return STATE_NEEDS_ROOT;
	case EPROTONOSUPPORT:
		return STATE_FROM_LATER_RELEASE;
	default:
		return STATE_DAMAGED;
	}
}
