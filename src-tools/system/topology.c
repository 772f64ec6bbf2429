// SPDX-License-Identifier: GPL-2.0-only
#include "system/topology.h"

/* The search is exponential at worst. It counts steps, since time would differ between hosts. */
#define MAX_STEPS 4096
#define BIT(index) (UINT64_C(1) << (index))

_Static_assert(MAX_HOSTS <= 64, "a set of hosts is a uint64_t");

/**
 * struct walk - a search for an order. Hosts are indices, and sets of them are bits.
 * @count: How many hosts there are.
 * @neighbours: Those of each host.
 * @unvisited: The hosts that are not yet in @order.
 * @length: Entries in @order.
 * @order: The hosts so far.
 * @steps: How many the search has taken from this start.
 */
struct walk {
	size_t count;
	uint64_t neighbours[MAX_HOSTS];
	uint64_t unvisited;
	size_t length;
	size_t order[MAX_HOSTS];
	unsigned int steps;
};

static bool has_cable_to(const struct cluster_host *host, const struct cluster_host *other)
{
	for (size_t i = 0; i < host->cable_count; i++)
		if (!strcmp(host->cables[i].neighbour, other->id))
			return true;
	return false;
}

bool hosts_are_neighbours(const struct cluster_host *one, const struct cluster_host *other)
{
	return one != other && (has_cable_to(one, other) || has_cable_to(other, one));
}

/* Removes from @choices the host with the fewest ways on, which is the easiest to strand. */
static size_t take_next(const struct walk *walk, uint64_t *choices)
{
	int fewest = INT_MAX;
	size_t best = 0;

	for (size_t i = 0; i < walk->count; i++) {
		int ways = __builtin_popcountll(walk->neighbours[i] & walk->unvisited);

		if (*choices & BIT(i) && ways < fewest) {
			fewest = ways;
			best = i;
		}
	}
	*choices &= ~BIT(best);
	return best;
}

static void visit(struct walk *walk, size_t host)
{
	walk->order[walk->length++] = host;
	walk->unvisited &= ~BIT(host);
}

/* Goes on from @host through all unvisited hosts, or leaves the order as it was. */
static bool extend(struct walk *walk, size_t host, bool must_close)
{
	uint64_t choices = walk->neighbours[host] & walk->unvisited;

	visit(walk, host);
	if (!walk->unvisited && (!must_close || walk->neighbours[host] & BIT(walk->order[0])))
		return true;
	while (choices && walk->steps++ < MAX_STEPS)
		if (extend(walk, take_next(walk, &choices), must_close))
			return true;
	walk->length--;
	walk->unvisited |= BIT(host);
	return false;
}

static bool find_path(struct walk *walk, bool must_close)
{
	for (uint64_t starts = walk->unvisited; starts;) {
		walk->steps = 0;
		if (extend(walk, take_next(walk, &starts), must_close))
			return true;
	}
	return false;
}

/* On a tree, a ring collective in this order crosses each cable once each way. */
static void visit_depth_first(struct walk *walk, uint64_t choices)
{
	while (choices &= walk->unvisited) {
		size_t host = take_next(walk, &choices);

		visit(walk, host);
		visit_depth_first(walk, walk->neighbours[host]);
	}
}

static int compare_hosts(const void *left, const void *right)
{
	const struct cluster_host *one = left, *other = right;

	return strcmp(one->guid, other->guid) ?: strcmp(one->id, other->id);
}

void topology_sort(struct cluster_state *cluster)
{
	struct walk walk = { .count = cluster->host_count };
	struct cluster_state unsorted;

	qsort(cluster->hosts, walk.count, sizeof(*cluster->hosts), compare_hosts);
	for (size_t i = 0; i < walk.count; i++) {
		walk.unvisited |= BIT(i);
		for (size_t j = 0; j < walk.count; j++)
			if (hosts_are_neighbours(&cluster->hosts[i], &cluster->hosts[j]))
				walk.neighbours[i] |= BIT(j);
	}
	if (!find_path(&walk, true) && !find_path(&walk, false))
		visit_depth_first(&walk, walk.unvisited);
	unsorted = *cluster;
	for (size_t i = 0; i < walk.count; i++)
		cluster->hosts[i] = unsorted.hosts[walk.order[i]];
}

enum shape topology_shape(const struct cluster_state *cluster)
{
	const struct cluster_host *first = cluster->hosts, *last;

	if (cluster->host_count < 3)
		return SHAPE_OTHER;
	last = first + cluster->host_count - 1;
	FOR_EACH_HOST(host, cluster)
		for (const struct cluster_host *later = host + 1; later <= last; later++)
			if ((host != first || later != last) &&
			    hosts_are_neighbours(host, later) != (later == host + 1))
				return SHAPE_OTHER;
	return hosts_are_neighbours(first, last) ? SHAPE_RING : SHAPE_LINE;
}
