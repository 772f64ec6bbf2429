// SPDX-License-Identifier: GPL-2.0-only
/*
 * Shortest paths, by the number of cables. Each host picks only the next hop. While their views
 * differ a frame can go astray. A host that does not expect it from that side drops it, and so
 * does the one where it runs out of hops.
 */
#include <linux/bitops.h>

#include "cluster.h"
#include "peer.h"

/* The slots of the hosts to which @host claims a cable that works. */
static u64 claimed_links(struct u4r_cluster *cluster, const struct u4r_host *host)
{
	const struct u4r_wire_link *link = host->advert.links;
	u64 links = 0;

	for (; link < host->advert.links + U4R_WIRE_LINKS; link++) {
		const struct u4r_host *other;

		other = link->rails ? u4r_cluster_find(cluster, le64_to_cpu(link->neighbour)) :
				      NULL;
		if (other)
			links |= u4r_host_bit(cluster, other);
	}
	return links;
}

/*
 * A search by breadth, which goes on only from the hosts in @transit. Each host inherits the first
 * hops of all that reach it in the same step. A link counts only if both of its ends claim it.
 */
static void search(struct u4r_cluster *cluster, const u64 *links, u64 transit, bool is_for_frames)
{
	u64 seen = BIT_ULL(0), frontier = BIT_ULL(0);
	unsigned int from, to;
	u8 hops;

	for (hops = 1; frontier; hops++) {
		u64 reached = 0;

		for (; frontier; frontier &= frontier - 1) {
			u64 claimed;

			from = __ffs64(frontier);
			for (claimed = links[from] & ~seen; claimed; claimed &= claimed - 1) {
				struct u4r_host *host, *before = &cluster->hosts[from];

				to = __ffs64(claimed);
				if (!(links[to] & BIT_ULL(from)))
					continue;
				host = &cluster->hosts[to];
				reached |= BIT_ULL(to);
				if (is_for_frames) {
					host->next_hops |= from ? before->next_hops : BIT_ULL(to);
					host->hops = hops;
				} else {
					host->upstream |= from ? before->upstream : BIT_ULL(to);
				}
			}
		}
		seen |= reached;
		frontier = reached & transit;
	}
}

void u4r_routes_compute(struct u4r_cluster *cluster)
{
	u64 links[U4R_HOST_SLOTS], forwarding = 0;
	unsigned int i;

	for (i = 0; i < cluster->slots; i++) {
		struct u4r_host *host = &cluster->hosts[i];

		links[i] = claimed_links(cluster, host);
		if (host->advert.flags & U4R_WIRE_ADVERT_FORWARDS)
			forwarding |= BIT_ULL(i);
		host->upstream = 0;
		host->next_hops = 0;
		host->hops = 0;
	}
	search(cluster, links, U64_MAX, false);
	search(cluster, links, forwarding, true);
}

/* Whether @neighbour is on a shortest path between @host and us. */
bool u4r_host_lies_behind(const struct u4r_cluster *cluster, const struct u4r_host *host,
			  const struct u4r_peer *neighbour)
{
	return neighbour->host && host->next_hops & u4r_host_bit(cluster, neighbour->host);
}

/* Returns NULL if there is none. A tunnel keeps to one path, so that its frames stay in order. */
struct u4r_peer *u4r_cluster_next_hop(struct u4r_cluster *cluster,
				      const struct u4r_wire_route *route)
{
	const struct u4r_host *host = u4r_cluster_find(cluster, le64_to_cpu(route->to));
	u64 choices = host ? host->next_hops : 0;
	struct u4r_peer *next;
	u32 skipped;

	if (!choices)
		return NULL;
	/* Without the nonces, the two tunnels of every pair would crowd the first two paths. */
	skipped = ((le64_to_cpu(route->to ^ route->from) >> 40) + route->tunnel);
	for (skipped %= hweight64(choices); skipped; skipped--)
		choices &= choices - 1;
	next = cluster->hosts[__ffs64(choices)].neighbour;
	return next && next->is_neighbour ? next : NULL;
}
