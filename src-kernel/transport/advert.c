// SPDX-License-Identifier: GPL-2.0-only
/*
 * An advert of a host that we can reach is believed only from the neighbours that lie towards it.
 * So while it stays in reach, no host off those paths can change what we know of it, or draw its
 * traffic away. What was turned down for that is asked for again once the paths have changed.
 */
#include <linux/utsname.h>

#include "cluster.h"
#include "peer.h"
#include "upcalls.h"

struct u4r_host *u4r_cluster_find(struct u4r_cluster *cluster, u64 nonce)
{
	unsigned int i;

	for (i = 0; i < cluster->slots; i++)
		if (cluster->nonces[i] == nonce)
			return &cluster->hosts[i];
	return NULL;
}

/* Describes this host as it is now. Returns true if its advert says otherwise. */
bool u4r_advert_describe(struct u4r_device *dev, struct u4r_wire_advert *advert)
{
	const struct u4r_wire_advert *last = &dev->cluster->hosts[0].advert;
	const char *name = init_utsname()->nodename;
	struct u4r_wire_link *link = advert->links;
	unsigned int i, count;

	*advert = (struct u4r_wire_advert){
		.serial = last->serial,
		.nonce = cpu_to_le64(dev->nonce),
		.host_id = cpu_to_le64(dev->identity.host_id),
		.flags = dev->cluster->forwards ? U4R_WIRE_ADVERT_FORWARDS : 0,
	};
	/* A name that is torn by a change is put right a second later. */
	memcpy(advert->name, name, strnlen(name, sizeof(advert->name)));
	for (i = 1; i < dev->peer_count; i++) {
		count = u4r_rails_describe(&dev->peers[i]->stream, link,
					   advert->links + U4R_WIRE_LINKS - link);
		while (count--)
			(link++)->neighbour = cpu_to_le64(dev->peers[i]->nonce);
	}
	return memcmp(advert, last, sizeof(*advert));
}

/* Only adverts of hosts that we can reach go further, so stale ones die out. */
void u4r_adverts_spread(struct u4r_device *dev)
{
	struct u4r_cluster *cluster = dev->cluster;
	struct u4r_host *host;
	u64 news = 0;
	unsigned int i;

	for (host = cluster->hosts; host < cluster->hosts + cluster->slots; host++) {
		bool is_there = host->upstream || host == cluster->hosts;

		if (is_there && host->is_news)
			news |= u4r_host_bit(cluster, host);
		host->is_news = !is_there;
	}
	for (i = 1; i < dev->peer_count; i++) {
		struct u4r_peer *peer = dev->peers[i];

		if (!peer->is_neighbour)
			continue;
		peer->adverts_owed |= news;
		peer->asks_for_adverts |= peer->has_unheeded_adverts;
		peer->has_unheeded_adverts = false;
	}
}

void u4r_adverts_fill(struct u4r_peer *peer, struct u4r_records *records)
{
	struct u4r_cluster *cluster = peer->dev->cluster;

	if (peer->asks_for_adverts && u4r_records_add_bare(records, U4R_WIRE_ASK_ADVERTS))
		peer->asks_for_adverts = false;
	while (peer->adverts_owed && records->room >= sizeof(struct u4r_wire_advert)) {
		unsigned int slot = __ffs64(peer->adverts_owed);

		peer->adverts_owed &= ~BIT_ULL(slot);
		if (slot && !cluster->hosts[slot].upstream)
			continue;
		memcpy(records->next, &cluster->hosts[slot].advert, sizeof(struct u4r_wire_advert));
		u4r_records_add(records, U4R_WIRE_ADVERT, 0, sizeof(struct u4r_wire_advert));
	}
}

static void ask_again(struct u4r_device *dev)
{
	unsigned int i;

	for (i = 1; i < dev->peer_count; i++)
		dev->peers[i]->has_unheeded_adverts = true;
}

/* Returns NULL if every slot has a host that is there. */
static struct u4r_host *take_slot(struct u4r_device *dev, u64 nonce)
{
	struct u4r_cluster *cluster = dev->cluster;
	struct u4r_host *host, *oldest = NULL;

	if (cluster->slots < U4R_HOST_SLOTS) {
		oldest = &cluster->hosts[cluster->slots++];
	} else {
		for (host = cluster->hosts + 1; host < cluster->hosts + U4R_HOST_SLOTS; host++)
			if (!host->upstream && !host->routed_peer &&
			    (!oldest || host->heard_at < oldest->heard_at))
				oldest = host;
		/* We may yet need what is forgotten here. */
		if (oldest)
			ask_again(dev);
	}
	if (oldest) {
		*oldest = (struct u4r_host){};
		cluster->nonces[oldest - cluster->hosts] = nonce;
	}
	return oldest;
}

static bool is_upstream(const struct u4r_cluster *cluster, const struct u4r_host *host,
			const struct u4r_peer *peer)
{
	return le64_to_cpu(host->advert.nonce) == peer->nonce || !host->upstream ||
	       (peer->host && host->upstream & u4r_host_bit(cluster, peer->host));
}

static bool is_later(const struct u4r_wire_advert *advert, const struct u4r_wire_advert *other)
{
	return u4r_seq_before(le32_to_cpu(other->serial), le32_to_cpu(advert->serial));
}

/* Anyone can speak for a host that is out of reach, so its serial must not shut out the truth. */
static bool replaces_advert(const struct u4r_host *host, const struct u4r_wire_advert *advert,
			    bool is_own)
{
	if (!host->upstream)
		return is_own || memcmp(advert, &host->advert, sizeof(*advert));
	return is_own ? advert->serial != host->advert.serial : is_later(advert, &host->advert);
}

void u4r_advert_receive(struct u4r_peer *peer, const struct u4r_wire_advert *advert)
{
	struct u4r_cluster *cluster = peer->dev->cluster;
	u64 nonce = le64_to_cpu(advert->nonce);
	struct u4r_host *host = u4r_cluster_find(cluster, nonce);
	bool is_own = nonce == peer->nonce;

	if (!peer->cables || !nonce || host == cluster->hosts)
		return;
	/* The handshake has checked a neighbour's id, and its own word always holds. */
	if (is_own && le64_to_cpu(advert->host_id) != peer->identity.host_id)
		return;
	if (host && !replaces_advert(host, advert, is_own))
		return;
	if (host && host->upstream && advert->host_id != host->advert.host_id && !is_own)
		return;
	if (!host)
		host = take_slot(peer->dev, nonce);
	if (!host || !is_upstream(cluster, host, peer)) {
		peer->has_unheeded_adverts = true;
		return;
	}
	/* Whoever has sent the later one will not repeat it unasked. */
	if (host->advert.nonce && !is_own && !is_later(advert, &host->advert))
		ask_again(peer->dev);
	host->advert = *advert;
	host->heard_at = peer->dev->engine.now;
	host->is_news = true;
	u4r_cluster_changed(peer->dev);
}
