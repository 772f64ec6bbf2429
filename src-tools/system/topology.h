/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

/* The cluster as a graph. Two hosts are neighbours if either has a cable to the other. */

#include "system/cluster.h"

enum shape {
	SHAPE_OTHER,
	/* Both have at least three hosts. Doubled cables do not matter. */
	SHAPE_LINE,
	SHAPE_RING,
};

/*
 * Sorts the hosts along a ring through all of them, or else along a path, or else depth first. The
 * order follows from the cables and the GUIDs alone, so every host finds the same.
 */
void topology_sort(struct cluster_state *cluster);

/* For a sorted cluster. A line's ends are its first and its last host. */
enum shape topology_shape(const struct cluster_state *cluster);

bool hosts_are_neighbours(const struct cluster_host *one, const struct cluster_host *other);
