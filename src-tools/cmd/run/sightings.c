// SPDX-License-Identifier: GPL-2.0-only
#include "cmd/run/sightings.h"
#include "system/mappings.h"
#include "system/providers.h"

struct pids {
	size_t count;
	pid_t *items;
};

static void add_children(struct pids *pids, pid_t parent)
{
	FOR_EACH_PATH(path, "", PATH("/proc/%d/task", parent), "*/children") {
		AUTO(fclose) FILE *file = root_fopen("", path);

		for (pid_t child; file && fscanf(file, "%9d", &child) == 1;)
			APPEND(pids->items, pids->count) = child;
	}
}

static void look_at(pid_t pid, struct sightings *sightings)
{
	AUTO(free) struct provider_state *state = allocated(malloc(sizeof(*state)));

	sightings->has_llama |= process_is_llama(pid);
	providers_read(PATH("/proc/%d/root", pid), pid, state);
	for (size_t i = 0; i < state->library_count; i++) {
		sightings->has_library = true;
		/* A process that has ended meanwhile has taken its root along. */
		if (state->libraries[i].library.state == LIBRARY_SERVED ||
		    !root_exists("", PATH("/proc/%d/root/.", pid)))
			continue;
		sightings->has_unserved = true;
		sightings->unserved = state->libraries[i].library;
	}
}

void sightings_look(struct sightings *sightings)
{
	struct pids pids = { 0 };

	add_children(&pids, getpid());
	for (size_t i = 0; i < pids.count; i++) {
		add_children(&pids, pids.items[i]);
		look_at(pids.items[i], sightings);
	}
	free(pids.items);
}
