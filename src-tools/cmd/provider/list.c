// SPDX-License-Identifier: GPL-2.0-only
/* Prints which copies of libibverbs we serve. */
#include <stdio.h>

#include "cmd/provider/provider.h"
#include "util/fields.h"
#include "util/text.h"

void provider_print_table(const struct library_list *list)
{
	bool is_fixable = false;

	printf("%-9s%-8s%-18s%s\n", "RELEASE", "SUFFIX", "STATE", "LIBRARY");
	for (size_t i = 0; i < list->count; i++) {
		const struct library *library = &list->items[i];

		/* The texts are cleaned, since a container chooses its own file names. */
		printf("%-8s %-8s%-18s%s\n", *library->release ? TEXT("%s", library->release) : "-",
		       library->suffix ? TEXT("%d", library->suffix) : "-",
		       library_state_names[library->state], TEXT("%s", library->path));
		if (library->state != LIBRARY_SERVED)
			printf("%17s%s\n", "", library_explain(library->state));
		is_fixable |= library->state != LIBRARY_SERVED && library->state < LIBRARY_TOO_OLD;
	}
	if (!is_fixable)
		return;
	fputs("\nTo serve a library: usb4-rdma provider install ", stdout);
	if (*list->root)
		printf("--root %s ", QUOTED(list->root));
	puts("LIBRARY");
}

static void add_text(struct json_object *object, const char *key, const char *text)
{
	json_object_object_add(object, key,
			       *text ? json_object_new_string(TEXT("%s", text)) : NULL);
}

void provider_print_json(const struct library_list *list)
{
	struct json_object *report = json_document(1);
	struct json_object *libraries = json_add_array(report, "libraries");

	for (size_t i = 0; i < list->count; i++) {
		const struct library *library = &list->items[i];
		struct json_object *entry = json_add_element(libraries);

		add_text(entry, "path", library->path);
		add_text(entry, "release", library->release);
		json_object_object_add(entry, "suffix",
				       library->suffix ? json_object_new_int(library->suffix) :
							 NULL);
		add_text(entry, "state", library_state_names[library->state]);
		add_text(entry, "provider", library->provider);
		add_text(entry, "provider_dir", library->provider_dir);
		add_text(entry, "config_dir", library->config_dir);
	}
	json_print(stdout, report, false);
}
