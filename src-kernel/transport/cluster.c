// SPDX-License-Identifier: GPL-2.0-only
/*
 * The update, which follows every change of a cable or an advert. Only it changes routes, and it
 * never runs twice at once.
 */
#include "cluster.h"
#include "forward.h"
#include "peer.h"
#include "upcalls.h"

int u4r_cluster_init(struct u4r_device *dev)
{
	struct u4r_cluster *cluster = kvzalloc(sizeof(*cluster), GFP_KERNEL);

	if (!cluster)
		return -ENOMEM;
	cluster->forwards = true;
	cluster->sessions = get_random_u32();
	cluster->slots = 1;
	cluster->nonces[0] = dev->nonce;
	cluster->hosts[0].state = U4R_HOST_LOCAL;
	dev->cluster = cluster;
	return 0;
}

/* After the peers, which hold frames. */
void u4r_cluster_free(struct u4r_device *dev)
{
	u4r_routed_free_spares(dev);
	kvfree(dev->cluster);
}

void u4r_cluster_changed(struct u4r_device *dev)
{
	u4r_engine_assert_held(&dev->engine);
	if (!dev->cluster->is_stopped)
		u4r_hosts_schedule_update(dev);
}

/* For what changes without a word, as the host's name does. */
void u4r_cluster_check(struct u4r_device *dev)
{
	struct u4r_wire_advert advert;

	u4r_engine_enter(&dev->engine);
	if (u4r_advert_describe(dev, &advert))
		u4r_cluster_changed(dev);
	u4r_engine_leave(&dev->engine);
}

void u4r_cluster_set_forwarding(struct u4r_device *dev, bool forwards)
{
	u4r_engine_enter(&dev->engine);
	dev->cluster->forwards = forwards;
	u4r_cluster_changed(dev);
	u4r_engine_leave(&dev->engine);
}

/* No update is scheduled after this. */
void u4r_cluster_stop(struct u4r_device *dev)
{
	u4r_engine_enter(&dev->engine);
	dev->cluster->is_stopped = true;
	u4r_engine_leave(&dev->engine);
}

static void renew_own_advert(struct u4r_device *dev)
{
	struct u4r_host *self = dev->cluster->hosts;
	struct u4r_wire_advert advert;

	if (!u4r_advert_describe(dev, &advert))
		return;
	le32_add_cpu(&advert.serial, 1);
	self->advert = advert;
	self->is_news = true;
}

static void match_neighbours(struct u4r_device *dev)
{
	struct u4r_cluster *cluster = dev->cluster;
	unsigned int i;

	for (i = 0; i < cluster->slots; i++)
		cluster->hosts[i].neighbour = NULL;
	for (i = 1; i < dev->peer_count; i++) {
		struct u4r_peer *peer = dev->peers[i];
		struct u4r_host *host = u4r_cluster_find(cluster, peer->nonce);

		peer->host = host && host->hops == 1 ? host : NULL;
		if (peer->host)
			host->neighbour = peer;
		else
			u4r_forwarding_purge(&peer->forwarding);
	}
}

/* Returns the number of hosts that stay admitted, with this one. */
static unsigned int drop_lost_hosts(struct u4r_cluster *cluster)
{
	unsigned int admitted = 1;
	struct u4r_host *host;

	for (host = cluster->hosts + 1; host < cluster->hosts + cluster->slots; host++) {
		if (host->routed_peer && host->hops < 2) {
			u4r_peer_lose_route(host->routed_peer);
			host->routed_peer = NULL;
		}
		if (!host->hops)
			host->state = host->upstream ? U4R_HOST_NO_ROUTE : U4R_HOST_GONE;
		else if (host->hops == 1)
			host->state = U4R_HOST_ADMITTED;
		admitted += host->state == U4R_HOST_ADMITTED;
	}
	return admitted;
}

/* A host with a route keeps its slot, so the lock can be dropped to allocate its peer. */
static void admit(struct u4r_device *dev, struct u4r_host *host, unsigned int *admitted)
{
	u64 host_id = le64_to_cpu(host->advert.host_id), nonce = le64_to_cpu(host->advert.nonce);
	bool was_admitted = host->state == U4R_HOST_ADMITTED;
	struct u4r_peer *peer;

	if (!was_admitted && *admitted >= U4R_MAX_HOSTS) {
		host->state = U4R_HOST_TOO_MANY;
		return;
	}
	u4r_engine_unlock(&dev->engine);
	peer = u4r_peer_attach_routed(dev, host_id, nonce);
	u4r_engine_lock(&dev->engine);
	if (!IS_ERR(peer)) {
		host->routed_peer = peer;
		host->state = U4R_HOST_ADMITTED;
		*admitted += !was_admitted;
	} else if (peer == ERR_PTR(-ENOMEM)) {
		u4r_cluster_changed(dev);
	} else {
		host->state = peer == ERR_PTR(-EEXIST) ? U4R_HOST_DUPLICATE_ID : U4R_HOST_TOO_MANY;
		*admitted -= was_admitted;
	}
}

/* Those that are admitted stay so, whatever joins. Of the others, the nearest come first. */
static void open_tunnels(struct u4r_device *dev, unsigned int admitted)
{
	struct u4r_cluster *cluster = dev->cluster;
	struct u4r_host *host;
	unsigned int hops;

	for (host = cluster->hosts + 1; host < cluster->hosts + cluster->slots; host++)
		if (host->hops > 1 && host->state == U4R_HOST_ADMITTED && !host->routed_peer)
			admit(dev, host, &admitted);
	for (hops = 2; hops < cluster->slots; hops++)
		for (host = cluster->hosts + 1; host < cluster->hosts + cluster->slots; host++)
			if (host->hops == hops && !host->routed_peer)
				admit(dev, host, &admitted);
	for (host = cluster->hosts + 1; host < cluster->hosts + cluster->slots; host++) {
		struct u4r_peer *peer = host->routed_peer;

		if (!peer)
			continue;
		if (peer->offered_session)
			u4r_peer_accept_session(peer, peer->offered_session);
		peer->offered_session = 0;
		u4r_tunnels_probe_now(peer);
	}
}

void u4r_cluster_update(struct u4r_device *dev)
{
	u4r_engine_lock(&dev->engine);
	renew_own_advert(dev);
	u4r_routes_compute(dev->cluster);
	match_neighbours(dev);
	u4r_adverts_spread(dev);
	open_tunnels(dev, drop_lost_hosts(dev->cluster));
	u4r_engine_unlock(&dev->engine);
	u4r_engine_run(&dev->engine);
}
