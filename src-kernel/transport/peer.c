// SPDX-License-Identifier: GPL-2.0-only
/* The table of peers, and the life of each. */
#include <linux/etherdevice.h>

#include "../core/upcalls.h"
#include "cluster.h"
#include "connection.h"
#include "peer.h"
#include "upcalls.h"

#define CONFLICT_INTERVAL (10 * HZ)

#define GUESS_INTERVAL_NS NSEC_PER_SEC

/* A path that fails again this soon has not ended its outage. */
#define HOLD_DOWN_NS NSEC_PER_SEC

/* While there are rails, the engine looks more often than this, unless this host itself stalls. */
#define MAX_PATH_STEP_NS (500 * NSEC_PER_MSEC)

static struct u4r_peer *alloc_peer(struct u4r_device *dev, u64 host_id)
{
	struct u4r_peer *peer = kvzalloc(sizeof(*peer), GFP_KERNEL);

	if (!peer)
		return NULL;
	peer->dev = dev;
	u4r_identity_init(&peer->identity, host_id);
	INIT_LIST_HEAD(&peer->ready);
	INIT_LIST_HEAD(&peer->bulk);
	INIT_LIST_HEAD(&peer->sleepers);
	INIT_LIST_HEAD(&peer->responses);
	u4r_packets_init(&peer->packets);
	return peer;
}

static void add_peer(struct u4r_device *dev, struct u4r_peer *peer)
{
	peer->index = dev->peer_count;
	dev->peers[dev->peer_count] = peer;
	/* Pairs with announce_peers() in netdev.c, which sleeps and so cannot hold the lock. */
	smp_store_release(&dev->peer_count, dev->peer_count + 1);
}

int u4r_peers_init(struct u4r_device *dev)
{
	struct u4r_peer *self = alloc_peer(dev, dev->identity.host_id);

	if (!self)
		return -ENOMEM;
	self->loopback = kmalloc(U4R_WIRE_RECORDS_SIZE, GFP_KERNEL);
	if (!self->loopback || u4r_cluster_init(dev)) {
		kfree(self->loopback);
		kvfree(self);
		return -ENOMEM;
	}
	self->has_path = true;
	add_peer(dev, self);
	return 0;
}

void u4r_peers_free(struct u4r_device *dev)
{
	unsigned int i;

	/* All first, since one peer's queue can hold the frames of another's tunnels. */
	for (i = 0; i < dev->peer_count; i++) {
		u4r_tunnels_close(dev->peers[i]);
		u4r_peer_forget_traffic(dev->peers[i]);
	}
	for (i = 0; i < dev->peer_count; i++) {
		kfree(dev->peers[i]->loopback);
		kvfree(dev->peers[i]);
	}
	u4r_cluster_free(dev);
}

const struct u4r_stream_stats *u4r_peer_stats(const struct u4r_peer *peer)
{
	return &peer->stream.stats;
}

const struct u4r_traffic *u4r_peer_traffic(const struct u4r_peer *peer)
{
	return &peer->traffic;
}

unsigned int u4r_peers_best_gbps(struct u4r_device *dev)
{
	unsigned int i, best = 0;

	u4r_engine_enter(&dev->engine);
	for (i = 0; i < dev->peer_count; i++)
		best = max(best, u4r_rails_gbps(&dev->peers[i]->stream));
	u4r_engine_leave(&dev->engine);
	return best;
}

struct u4r_peer *u4r_peer_find(struct u4r_device *dev, const u8 *mac)
{
	unsigned int i;

	u4r_engine_assert_held(&dev->engine);
	for (i = 0; i < dev->peer_count; i++)
		if (ether_addr_equal_unaligned(dev->peers[i]->identity.mac, mac))
			return dev->peers[i];
	return NULL;
}

__be32 u4r_peer_address(const struct u4r_peer *peer)
{
	return peer->identity.ipv4;
}

static bool is_attached(const struct u4r_peer *peer)
{
	return peer->cables || peer->is_routed;
}

/* Of the hosts that are there and have @address, the one that came first. It may be this one. */
struct u4r_peer *u4r_peer_with_address(struct u4r_device *dev, __be32 address)
{
	struct u4r_peer *first = NULL;
	unsigned int i;

	u4r_engine_assert_held(&dev->engine);
	for (i = 0; i < dev->peer_count; i++) {
		struct u4r_peer *peer = dev->peers[i];

		if (peer->identity.ipv4 == address && (peer->loopback || is_attached(peer)) &&
		    (!first || peer->attached_at < first->attached_at))
			first = peer;
	}
	return first;
}

/* Whether another host came first with it. A peer that has just left holds no address. */
bool u4r_peer_has_duplicate_address(const struct u4r_peer *peer)
{
	const struct u4r_peer *owner = u4r_peer_with_address(peer->dev, peer->identity.ipv4);

	return owner && owner != peer;
}

/* The host has lost its end of the stream, and what was under way will never be answered. */
static void restart(struct u4r_peer *peer)
{
	u4r_qps_fail(peer->dev, peer);
	u4r_peer_forget_traffic(peer);
}

/* Gives @identity the entry of the host that has been away longest, or returns NULL. */
static struct u4r_peer *reuse_entry(struct u4r_device *dev, const struct u4r_identity *identity)
{
	struct u4r_peer *oldest = NULL;
	unsigned int i;

	for (i = 1; i < dev->peer_count; i++) {
		struct u4r_peer *peer = dev->peers[i];

		if (!is_attached(peer) && (!oldest || peer->detached_at < oldest->detached_at))
			oldest = peer;
	}
	if (oldest) {
		restart(oldest);
		oldest->identity = *identity;
		oldest->nonce = 0;
		dev->stats.rdma_tx_bytes += oldest->traffic.qp_tx_bytes;
		dev->stats.rdma_rx_bytes += oldest->traffic.qp_rx_bytes;
		oldest->traffic = (struct u4r_traffic){};
	}
	return oldest;
}

/* Returns true if the peer's cables are to check that their load of its module is still there. */
static bool note_nonce_conflict(struct u4r_peer *peer)
{
	u64 now = get_jiffies_64();

	if (now < peer->next_conflict)
		return false;
	peer->next_conflict = now + CONFLICT_INTERVAL;
	WRITE_ONCE(peer->nonce_conflicts, peer->nonce_conflicts + 1);
	return true;
}

static void start_stream(struct u4r_peer *peer, u64 nonce)
{
	struct u4r_device *dev = peer->dev;

	restart(peer);
	peer->attached_at = dev->engine.now;
	peer->cut_off_at = dev->engine.now;
	peer->outage_at = dev->engine.now;
	peer->nonce = nonce;
	peer->local_session = dev->cluster->sessions++ << 16 | get_random_u32() >> 16 | 1;
	peer->remote_session = 0;
	peer->offered_session = 0;
	u4r_tunnels_reset(peer);
}

static bool is_known(struct u4r_device *dev, const u8 *mac)
{
	bool found;

	u4r_engine_enter(&dev->engine);
	found = u4r_peer_find(dev, mac);
	u4r_engine_leave(&dev->engine);
	return found;
}

static bool is_nonce_taken(const struct u4r_peer *claimant, u64 nonce)
{
	const struct u4r_device *dev = claimant->dev;
	unsigned int i;

	for (i = 1; i < dev->peer_count; i++)
		if (dev->peers[i] != claimant && dev->peers[i]->nonce == nonce &&
		    is_attached(dev->peers[i]))
			return true;
	return false;
}

/*
 * Fails with -EEXIST while a cable or a route leads to a different load of the module under
 * @host_id, which is either a clone or about to be noticed gone. A known host takes no memory,
 * since reclaim may be waiting to write to it.
 */
static struct u4r_peer *attach(struct u4r_device *dev, u64 host_id, u64 nonce, bool is_routed)
{
	struct u4r_peer *peer, *spare = NULL;
	struct u4r_identity identity;
	bool conflict = false;

	u4r_identity_init(&identity, host_id);
	if (!is_known(dev, identity.mac)) {
		spare = alloc_peer(dev, host_id);
		if (!spare)
			return ERR_PTR(-ENOMEM);
	}
	u4r_engine_lock(&dev->engine);
	/* Only a full table forgets a host. */
	peer = u4r_peer_find(dev, identity.mac);
	if (!peer && dev->peer_count < U4R_MAX_PEERS) {
		swap(peer, spare);
		add_peer(dev, peer);
	} else if (!peer) {
		peer = reuse_entry(dev, &identity);
	}

	if (!peer) {
		peer = ERR_PTR(-ENOSPC);
	} else if (peer->loopback || peer->identity.host_id != host_id ||
		   is_nonce_taken(peer, nonce)) {
		peer = ERR_PTR(-EEXIST);
	} else if (is_attached(peer) && peer->nonce != nonce) {
		conflict = note_nonce_conflict(peer);
		peer = ERR_PTR(-EEXIST);
	} else {
		if (peer->nonce != nonce)
			start_stream(peer, nonce);
		peer->cables += !is_routed;
		peer->is_routed |= is_routed;
		if (is_routed)
			u4r_tunnels_open(peer);
	}
	u4r_engine_unlock(&dev->engine);
	kvfree(spare);
	if (conflict)
		u4r_mailboxes_wake();
	return peer;
}

/* Counts a cable towards the host. */
struct u4r_peer *u4r_peer_attach(struct u4r_device *dev, u64 host_id, u64 nonce)
{
	return attach(dev, host_id, nonce, false);
}

/* Opens tunnels to the host, until u4r_peer_lose_route(). */
struct u4r_peer *u4r_peer_attach_routed(struct u4r_device *dev, u64 host_id, u64 nonce)
{
	return attach(dev, host_id, nonce, true);
}

/* The cable's rails have left the stream. */
void u4r_peer_detach(struct u4r_peer *peer)
{
	u4r_engine_lock(&peer->dev->engine);
	peer->cables--;
	peer->detached_at = peer->dev->engine.now;
	/* A host with the same id or address may have been waiting for this. */
	u4r_cluster_changed(peer->dev);
	u4r_engine_unlock(&peer->dev->engine);
}

/* Adds @change to the cables behind which the host is silent. */
void u4r_peer_count_silent_cable(struct u4r_peer *peer, int change)
{
	u4r_engine_lock(&peer->dev->engine);
	peer->silent_cables += change;
	if (u4r_peer_is_unplugged(peer))
		u4r_peer_lose_rail(peer);
	u4r_engine_unlock(&peer->dev->engine);
}

/* Forgets the stream, unless something still leads to the host. On its return it gets another. */
void u4r_peer_give_up(struct u4r_peer *peer)
{
	u4r_engine_lock(&peer->dev->engine);
	if (!is_attached(peer)) {
		restart(peer);
		peer->nonce = 0;
	}
	u4r_engine_unlock(&peer->dev->engine);
}

u64 u4r_peer_path_time(struct u4r_peer *peer)
{
	u64 now = peer->dev->engine.now;

	if (peer->loopback)
		return now;
	if (peer->has_path)
		peer->path_time += min_t(u64, now - peer->path_time_at, MAX_PATH_STEP_NS);
	peer->path_time_at = now;
	return peer->path_time;
}

/* Returns true if an outage has begun or ended. */
static bool update_path(struct u4r_peer *peer)
{
	u64 now = peer->dev->engine.now;

	u4r_peer_path_time(peer);
	if (peer->has_path == u4r_stream_is_working(&peer->stream))
		return false;
	peer->has_path = !peer->has_path;
	if (peer->has_path)
		peer->restored_at = now;
	else if (now - peer->restored_at >= HOLD_DOWN_NS)
		peer->outage_at = now;
	return true;
}

static void update_neighbour(struct u4r_peer *peer)
{
	const struct u4r_stream_rail *rail;
	bool is_neighbour = false;

	u4r_for_each_cabled_rail(rail, &peer->stream) {
		is_neighbour = !rail->silent;
		if (is_neighbour)
			break;
	}
	if (peer->is_neighbour == is_neighbour)
		return;
	peer->is_neighbour = is_neighbour;
	peer->adverts_owed = is_neighbour ? U64_MAX : 0;
	peer->asks_for_adverts = is_neighbour;
	if (!is_neighbour)
		u4r_forwarding_purge(&peer->forwarding);
	u4r_cluster_changed(peer->dev);
}

/* For each pass of the engine, as long as the peer has rails. */
void u4r_peer_watch_path(struct u4r_peer *peer)
{
	update_neighbour(peer);
	if (update_path(peer))
		u4r_qps_watch_peer(peer);
	u4r_packets_watch(peer);
}

static_assert(U4R_MAX_PEERS <= 64);

/* A cable's rail has joined its stream. */
void u4r_peer_gain_rail(struct u4r_peer *peer)
{
	peer->dev->cabled_peers |= BIT_ULL(peer->index);
}

/* A rail has left its stream. */
void u4r_peer_lose_rail(struct u4r_peer *peer)
{
	if (!u4r_stream_is_cabled(&peer->stream))
		peer->dev->cabled_peers &= ~BIT_ULL(peer->index);
	peer->is_due = true;
	update_neighbour(peer);
	if (!u4r_peer_is_cut_off(peer))
		return;
	peer->cut_off_at = peer->dev->engine.now;
	update_path(peer);
	/* The host may be away for long, and then has no use for these. */
	u4r_packets_purge(&peer->packets);
	u4r_qps_watch_peer(peer);
}

void u4r_peer_lose_route(struct u4r_peer *peer)
{
	peer->is_routed = false;
	peer->detached_at = peer->dev->engine.now;
	u4r_tunnels_close(peer);
	u4r_peer_lose_rail(peer);
}

/*
 * A host changes its session under the same nonce if it has talked to a clone of ours in between,
 * or given our entry away.
 */
bool u4r_peer_accept_session(struct u4r_peer *peer, u32 session)
{
	u4r_engine_assert_held(&peer->dev->engine);
	if (peer->remote_session == session)
		return true;
	if (u4r_stream_is_cabled(&peer->stream))
		return false;
	u4r_tunnels_close(peer);
	if (peer->remote_session)
		restart(peer);
	peer->remote_session = session;
	u4r_tunnels_reset(peer);
	if (peer->is_routed)
		u4r_tunnels_open(peer);
	return true;
}

/*
 * A cable's rails may join only once this has returned true. Every host knows a peer's id and
 * nonce, but only those on the path to it know the session under which its tunnels answer.
 */
bool u4r_peer_accept_cable(struct u4r_peer *peer, u32 session)
{
	u64 now = peer->dev->engine.now;

	if (u4r_stream_is_cabled(&peer->stream) || !peer->has_path)
		return u4r_peer_accept_session(peer, session);
	if (now < peer->next_guess_at)
		return false;
	if (session == peer->remote_session)
		return true;
	peer->next_guess_at = now + GUESS_INTERVAL_NS;
	/* If the peer itself has changed its session, the tunnels fall silent. */
	u4r_stream_probe_idle_rails(&peer->stream, now);
	return false;
}
