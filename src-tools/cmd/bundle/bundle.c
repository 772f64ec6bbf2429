// SPDX-License-Identifier: GPL-2.0-only
/* usb4-rdma bundle: collects, filters and packs what a bug report needs. */
#include <err.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "checks/diagnosis.h"
#include "cmd/bundle/filter.h"
#include "cmd/bundle/format.h"
#include "cmd/bundle/items.h"
#include "cmd/bundle/output.h"
#include "cmd/verbs.h"
#include "util/macros.h"
#include "util/options.h"

#define ITEM_SECONDS 20
#define ITEM_SIZE (512 << 10)
#define MAX_FILES 64

static const struct usage usage = {
	.about =
		"Writes one .tar.gz for a bug report, with the doctor's findings, versions, logs and "
		"the state of the cables and the device. It takes only known lines and words; names and "
		"addresses become pseudonyms. Nothing is uploaded. As root it can read more.",
};

struct bundle {
	char root[PATH_MAX];
	struct facts *facts;
	struct filter filter;
	size_t count;
	struct bundle_file files[MAX_FILES];
};

struct task {
	const struct bundle *bundle;
	const struct item *item;
};

static bool run_task(const void *context)
{
	const struct task *task = context;

	return task->item->collect(task->bundle->root, task->bundle->facts, task->item->words);
}

static void explain_failure(const struct job *job, struct bundle_file *file)
{
	char *text = file->contents.bytes;
	const char *last;

	if (file->contents.size)
		text[file->contents.size - 1] = '\0';
	last = strrchr(text, '\n');
	if (job->end == JOB_HUNG)
		SET_TEXT(file->problem, "not collected within %d s", ITEM_SECONDS);
	else if (job->end == JOB_CRASHED || !*text)
		SET_TEXT(file->problem, "collecting it crashed, or gave too much");
	else
		SET_TEXT(file->problem, "%s", last ? last + 1 : text);
}

static void collect_items(struct bundle *bundle)
{
	struct task tasks[MAX_FILES];
	struct job jobs[MAX_FILES];
	size_t count = 0;

	for (; items[count].name; count++) {
		tasks[count] = (struct task){ bundle, &items[count] };
		jobs[count] = (struct job){ .run = run_task, .context = &tasks[count] };
	}
	jobs_run(jobs, count, ITEM_SECONDS, ITEM_SIZE);
	for (size_t i = 0; i < count; i++) {
		struct bundle_file *file = &bundle->files[bundle->count++];

		*file = (struct bundle_file){ items[i].name, jobs[i].output, jobs[i].is_cut, "" };
		filter_text(&bundle->filter, &file->contents);
		if (jobs[i].end != JOB_DONE)
			explain_failure(&jobs[i], file);
	}
}

static void filter_fact(char *text, size_t size, void *context)
{
	AUTO(contents) struct contents copy = { allocated(strdup(text)), strlen(text) };

	filter_text(context, &copy);
	snprintf(text, size, "%s", copy.bytes);
}

static void clean_fact(char *text, size_t size UNUSED, void *context UNUSED)
{
	text_clean(text);
}

static void mark_fact(char text[TEXT_SIZE], char mark)
{
	char marked[TEXT_SIZE];

	snprintf(marked, sizeof(marked), "%c%.*s%c", mark, TEXT_SIZE - 3, text, MARK_END);
	memcpy(text, marked, sizeof(marked));
}

static void allow_source_hash(struct module_build *build)
{
	static struct pattern source_hash = PATTERN(SOURCE_HASH);

	if (pattern_length(&source_hash, build->source_hash))
		mark_fact(build->source_hash, MARK_ALLOWED);
}

static void mark_history(struct history_state *history)
{
	for (size_t i = 0; i < history->host_count; i++)
		mark_fact(history->hosts[i].name, MARK_HOST);
	for (size_t i = 0; i < history->cable_count; i++)
		mark_fact(history->cables[i].name, MARK_HOST);
}

static void filter_facts(struct filter *filter, struct facts *facts)
{
	fields_each_text(facts_fields, facts, clean_fact, NULL);
	allow_source_hash(&facts->module.build);
	allow_source_hash(&facts->module.file.build);
	for (size_t i = 0; i < facts->bus.cable_count; i++)
		mark_fact(facts->bus.cables[i].peer_name, MARK_HOST);
	for (size_t i = 0; i < facts->network.cluster.host_count; i++) {
		mark_fact(facts->network.cluster.hosts[i].name, MARK_HOST);
		mark_fact(facts->network.cluster.hosts[i].label, MARK_HOST);
	}
	mark_history(&facts->network.history);
	fields_each_text(facts_fields, facts, filter_fact, filter);
}

static FILE *begin_file(struct bundle *bundle, const char *name)
{
	struct bundle_file *file = &bundle->files[bundle->count++];

	file->name = name;
	return contents_open(&file->contents);
}

/* Diagnoses the filtered facts, so that the report is what "doctor --bundle" will print. */
static void add_diagnosis(struct bundle *bundle)
{
	struct json_object *document = json_document(BUNDLE_SCHEMA);
	FILE *facts = begin_file(bundle, FACTS_NAME);
	FILE *text = begin_file(bundle, "doctor.txt");
	FILE *json = begin_file(bundle, "doctor.json");
	AUTO(diagnosis) struct diagnosis diagnosis = { 0 };

	filter_facts(&bundle->filter, bundle->facts);
	fields_to_json(facts_fields, bundle->facts, document);
	json_print(facts, document, false);
	diagnose(bundle->facts, &diagnosis);
	diagnosis_print(text, &diagnosis, true);
	diagnosis_print_json(json, &diagnosis);
	contents_close(facts);
	contents_close(text);
	contents_close(json);
}

static int make_bundle(struct bundle *bundle, const char *path)
{
	FILE *messages = strcmp(path, STANDARD_OUTPUT) ? stdout : stderr;
	bool written;

	bundle->facts = facts_read(bundle->root, 0);
	filter_init(&bundle->filter);
	collect_items(bundle);
	add_diagnosis(bundle);
	written = bundle_write(path, bundle->files, bundle->count);

	for (size_t i = 0; i < bundle->count; i++) {
		if (written && *bundle->files[i].problem)
			fprintf(messages, "without %s: %s\n", bundle->files[i].name,
				bundle->files[i].problem);
		free(bundle->files[i].contents.bytes);
	}
	if (written && messages == stdout)
		printf("Wrote %s\nTo look it over before you share it: tar -xzOf %s | less\n", path,
		       QUOTED(path));
	filter_free(&bundle->filter);
	facts_free(bundle->facts);
	return written ? EXIT_SUCCESS : EXIT_FAILURE;
}

int bundle_main(int argc, char **argv)
{
	struct bundle bundle = { 0 };
	char default_path[TEXT_SIZE];
	const char *path = default_path, *root = NULL;
	time_t now = time(NULL);
	const struct verb_option options[] = {
		{ "output", "FILE",
		  "The file to write, which must not exist, or - for standard output", 'o',
		  .text = &path },
		{ "root", "DIR", "Collect from the system in DIR, and execute nothing",
		  .text = &root },
		{ 0 },
	};

	strftime(default_path, sizeof(default_path), "usb4-rdma-bundle-%Y%m%d-%H%M%S.tar.gz",
		 localtime(&now));
	parse_options(argc, argv, &usage, options);
	root_choose(bundle.root, root);
	if (!strcmp(path, STANDARD_OUTPUT) && isatty(STDOUT_FILENO))
		errx(EXIT_FAILURE, "a bundle is not for a terminal; send it to a file or a pipe");
	if (strcmp(path, STANDARD_OUTPUT) != 0 && !access(path, F_OK))
		errx(EXIT_FAILURE, "%s exists, and is left as it is; name another file with -o",
		     path);
	return make_bundle(&bundle, path);
}
