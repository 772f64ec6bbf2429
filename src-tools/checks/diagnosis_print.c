// SPDX-License-Identifier: GPL-2.0-only
/* Prints a diagnosis, as text or as JSON. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "checks/diagnosis.h"

#define SCHEMA 1
#define STATUS_WIDTH 6
#define ID_WIDTH 24
#define INDENT 2

/* A group shows the status of its findings that ranks highest. */
static const struct {
	const char *name;
	const char *colour;
	int rank;
} statuses[] = {
	[STATUS_SKIP] = { "skip", "\033[2m", 0 },
	[STATUS_OK] = { "ok", "\033[32m", 1 },
	[STATUS_WARN] = { "warn", "\033[1;33m", 2 },
	[STATUS_FAIL] = { "fail", "\033[1;31m", 3 },
};

static bool takes_colour(FILE *stream)
{
	const char *no_color = getenv("NO_COLOR"), *terminal = getenv("TERM");

	return isatty(fileno(stream)) && !(no_color && *no_color) &&
	       !(terminal && !strcmp(terminal, "dumb"));
}

static void print_status(FILE *stream, int indent, enum status status)
{
	bool in_colour = takes_colour(stream);

	fprintf(stream, "%*s%s%-*s%s", indent, "", in_colour ? statuses[status].colour : "",
		STATUS_WIDTH, statuses[status].name, in_colour ? "\033[0m" : "");
}

static void print_remark(FILE *stream, const char *label, const char *text)
{
	if (text)
		fprintf(stream, "%*s%s\n", INDENT + STATUS_WIDTH + ID_WIDTH, label, text);
}

static void print_finding(FILE *stream, const struct finding *finding)
{
	print_status(stream, INDENT, finding->status);
	fprintf(stream, "%-*s%s\n", ID_WIDTH, finding->check->id, finding->summary);
	print_remark(stream, "fix: ", fix_text(finding));
	print_remark(stream, "tip: ", finding->tip);
}

/* Returns the first finding of the next group. */
static const struct finding *print_group(FILE *stream, const struct finding *first,
					 const struct finding *end, bool verbose)
{
	enum status status = STATUS_SKIP;
	const struct finding *next;
	bool has_gap = false;

	for (next = first; next < end && next->group == first->group; next++) {
		if (statuses[next->status].rank > statuses[status].rank)
			status = next->status;
		has_gap |= next->is_unknown || (next->cause && next->status == STATUS_SKIP);
	}
	print_status(stream, 0, status == STATUS_OK && has_gap ? STATUS_SKIP : status);
	fprintf(stream, "%s%s\n", first->group,
		has_gap && status != STATUS_FAIL ? " (not all checked)" : "");
	for (; first < next; first++)
		if (verbose || fix_text(first) || first->tip || first->is_unknown)
			print_finding(stream, first);
	return next;
}

void diagnosis_print(FILE *stream, const struct diagnosis *diagnosis, bool verbose)
{
	const struct finding *cause = diagnosis_cause(diagnosis);
	const struct finding *end = diagnosis->findings + diagnosis->count;
	char unchecked[PATH_MAX] = "";
	unsigned int warnings = 0;

	for (const struct finding *finding = diagnosis->findings; finding < end;)
		finding = print_group(stream, finding, end, verbose);
	for (const struct finding *finding = diagnosis->findings; finding < end; finding++) {
		warnings += finding->status == STATUS_WARN;
		if (finding->is_unknown)
			ADD_TO_LIST(unchecked, finding->check->id);
	}
	fputc('\n', stream);
	if (cause)
		fprintf(stream, "Cause: %s: %s\nFix:   %s\n", cause->check->id, cause->summary,
			fix_text(cause));
	else if (warnings)
		fprintf(stream, "No failure, and %u warning%s.\n", warnings,
			warnings > 1 ? "s" : "");
	else if (!*unchecked)
		fputs("No problem found.\n", stream);
	if (*unchecked)
		fprintf(stream, "Not checked: %s\n", unchecked);
}

void diagnosis_print_json(FILE *stream, const struct diagnosis *diagnosis)
{
	struct json_object *document = json_document(SCHEMA);
	struct json_object *checks = json_add_array(document, "checks");

	for (size_t i = 0; i < diagnosis->count; i++) {
		const struct finding *finding = &diagnosis->findings[i];
		struct json_object *entry = json_add_element(checks);

		json_add_text(entry, "id", finding->check->id);
		json_add_text(entry, "status", statuses[finding->status].name);
		json_add_text(entry, "summary", finding->summary);
		json_add_text(entry, "fix", fix_text(finding) ?: "");
		json_add_text(entry, "tip", finding->tip ?: "");
	}
	json_print(stream, document, false);
}
