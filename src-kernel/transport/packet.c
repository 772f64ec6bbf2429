// SPDX-License-Identifier: GPL-2.0-only
/* The interface's statistics are guarded by the engine lock. */
#include <linux/etherdevice.h>

#include "datagram.h"
#include "peer.h"
#include "upcalls.h"

/* Stopping the interface's queue for one peer would hold up the others, so the excess is lost. */
#define MAX_OUTGOING 1024

/* One frame can hold over a hundred, and a pass can execute a whole window of frames. */
#define MAX_UNDELIVERED 4096

/* A UD QP can wait instead, as long as the peer is taking packets at all. */
#define BACKED_UP 128
#define STUCK_NS NSEC_PER_SEC

/* Of a longer Ethernet packet only this much is linear, which avoids large atomic allocations. */
#define LINEAR_BYTES 256U

/* A packet's record type is kept in its control block. */
static u8 *type_of(struct sk_buff *skb)
{
	return (u8 *)skb->cb;
}

void u4r_packets_init(struct u4r_packets *packets)
{
	__skb_queue_head_init(&packets->outgoing);
}

void u4r_packets_purge(struct u4r_packets *packets)
{
	__skb_queue_purge(&packets->outgoing);
	packets->sent = 0;
	kfree_skb(packets->incoming);
	packets->incoming = NULL;
}

/* As tun does for a reader that may never come. Frags that cannot be copied stay the sender's. */
static void orphan(struct sk_buff *skb)
{
	skb_orphan_frags_rx(skb, GFP_ATOMIC | __GFP_NOWARN);
	skb_orphan(skb);
	nf_reset_ct(skb);
}

static bool is_stuck(const struct u4r_peer *peer)
{
	return !skb_queue_empty(&peer->packets.outgoing) &&
	       peer->dev->engine.now - peer->packets.moved_at >= STUCK_NS;
}

/*
 * A queued packet is charged to its socket, which paces the sender. Once the peer takes no more,
 * that would only block what the socket has for other hosts.
 */
void u4r_packets_watch(struct u4r_peer *peer)
{
	struct u4r_packets *packets = &peer->packets;
	bool stopped = !peer->has_path || is_stuck(peer);
	struct sk_buff *skb;

	if (stopped && !packets->orphaned)
		skb_queue_walk(&packets->outgoing, skb)
			orphan(skb);
	packets->orphaned = stopped;
}

static bool is_reachable(const struct u4r_peer *peer, u8 type)
{
	return peer->stream.rails || (peer->loopback && type == U4R_WIRE_DATAGRAM);
}

static void count_unsent(struct u4r_device *dev, u8 type)
{
	if (type == U4R_WIRE_DATAGRAM)
		dev->stats.datagrams_dropped++;
	else
		dev->netdev->stats.tx_dropped++;
}

/* A missing @peer or @skb counts as a loss. */
static void enqueue(struct u4r_device *dev, struct u4r_peer *peer, struct sk_buff *skb, u8 type)
{
	if (!peer || !skb || !is_reachable(peer, type) ||
	    skb_queue_len(&peer->packets.outgoing) >= MAX_OUTGOING) {
		count_unsent(dev, type);
		kfree_skb(skb);
		return;
	}
	if (skb_queue_empty(&peer->packets.outgoing))
		peer->packets.moved_at = dev->engine.now;
	if (peer->packets.orphaned)
		orphan(skb);
	peer->is_due = true;
	*type_of(skb) = type;
	__skb_queue_tail(&peer->packets.outgoing, skb);
}

static void flood(struct u4r_device *dev, struct sk_buff *skb, u8 type)
{
	unsigned int i;

	for (i = 0; i < dev->peer_count; i++)
		if (is_reachable(dev->peers[i], type))
			enqueue(dev, dev->peers[i], skb_clone(skb, GFP_ATOMIC), type);
	consume_skb(skb);
}

/* A @dmac of NULL asks about every peer. */
bool u4r_packets_are_backed_up(struct u4r_device *dev, const u8 *dmac)
{
	unsigned int i;

	for (i = 0; i < dev->peer_count; i++) {
		const struct u4r_peer *peer = dev->peers[i];

		if (skb_queue_len(&peer->packets.outgoing) >= BACKED_UP && !is_stuck(peer) &&
		    (!dmac || ether_addr_equal_unaligned(dmac, peer->identity.mac)))
			return true;
	}
	return false;
}

/* A @dmac of NULL sends to every peer. */
void u4r_packet_send_datagram(struct u4r_device *dev, const u8 *dmac, struct sk_buff *skb)
{
	if (dmac)
		enqueue(dev, u4r_peer_find(dev, dmac), skb, U4R_WIRE_DATAGRAM);
	else
		flood(dev, skb, U4R_WIRE_DATAGRAM);
}

void u4r_packet_send_ethernet(struct u4r_device *dev, struct sk_buff *skb)
{
	struct u4r_peer *peer = u4r_peer_find(dev, ((struct ethhdr *)skb->data)->h_dest);

	if (peer)
		enqueue(dev, peer, skb, U4R_WIRE_ETHERNET);
	else
		flood(dev, skb, U4R_WIRE_ETHERNET);
}

static void count_sent(struct u4r_peer *peer, struct sk_buff *skb)
{
	if (*type_of(skb) == U4R_WIRE_DATAGRAM) {
		peer->traffic.datagram_tx_bytes += skb->len - sizeof(struct u4r_wire_datagram);
		return;
	}
	peer->traffic.ip_tx_bytes += skb->len;
	peer->dev->netdev->stats.tx_packets++;
	peer->dev->netdev->stats.tx_bytes += skb->len;
}

void u4r_packets_fill(struct u4r_peer *peer, struct u4r_records *records)
{
	struct u4r_packets *packets = &peer->packets;
	struct sk_buff *skb;

	while ((skb = skb_peek(&packets->outgoing))) {
		struct u4r_wire_packet *wire = (void *)records->next;
		u32 payload;

		if (!u4r_records_fit(records, sizeof(*wire), skb->len - packets->sent, &payload))
			return;
		if (skb_copy_bits(skb, packets->sent, wire->payload, payload)) {
			peer->dev->netdev->stats.tx_errors++;
		} else {
			wire->total = cpu_to_le16(skb->len);
			wire->offset = cpu_to_le16(packets->sent);
			u4r_records_add(records, *type_of(skb), 0, sizeof(*wire) + payload);
			packets->sent += payload;
			if (packets->sent < skb->len)
				return;
			count_sent(peer, skb);
		}
		packets->sent = 0;
		packets->moved_at = peer->dev->engine.now;
		consume_skb(__skb_dequeue(&packets->outgoing));
	}
}

static struct sk_buff *alloc_incoming(struct u4r_device *dev, u8 type, u32 length)
{
	const u32 header = sizeof(struct u4r_wire_datagram);
	u32 headroom = 0, linear = length;
	struct sk_buff *skb;
	int err;

	if (type == U4R_WIRE_DATAGRAM) {
		if (length < header || length > header + U4R_WIRE_MAX_DATAGRAM)
			return NULL;
	} else {
		if (length < ETH_HLEN || !netif_running(dev->netdev) ||
		    skb_queue_len(&dev->received) >= MAX_UNDELIVERED)
			return NULL;
		headroom = NET_SKB_PAD + NET_IP_ALIGN;
		if (length > ETH_FRAME_LEN)
			linear = LINEAR_BYTES;
	}
	skb = alloc_skb_with_frags(headroom + linear, length - linear, 0, &err,
				   GFP_ATOMIC | __GFP_NOWARN);
	if (!skb)
		return NULL;
	skb_reserve(skb, headroom);
	skb_put(skb, linear);
	skb->data_len = length - linear;
	skb->len = length;
	*type_of(skb) = type;
	return skb;
}

static void pass_on(struct u4r_peer *peer, struct sk_buff *skb)
{
	struct u4r_device *dev = peer->dev;

	if (*type_of(skb) == U4R_WIRE_DATAGRAM) {
		peer->traffic.datagram_rx_bytes += skb->len - sizeof(struct u4r_wire_datagram);
		u4r_datagram_receive(dev, skb);
		return;
	}
	if (u4r_arp_is_forged(peer, skb)) {
		dev->netdev->stats.rx_dropped++;
		kfree_skb(skb);
		return;
	}
	*type_of(skb) = 0;
	peer->traffic.ip_rx_bytes += skb->len;
	dev->netdev->stats.rx_packets++;
	dev->netdev->stats.rx_bytes += skb->len;
	__skb_queue_tail(&dev->received, skb);
}

void u4r_packet_receive(struct u4r_peer *peer, const struct u4r_wire_packet *wire, u32 payload)
{
	struct u4r_packets *packets = &peer->packets;
	u32 offset = le16_to_cpu(wire->offset);
	u32 total = le16_to_cpu(wire->total);
	struct u4r_device *dev = peer->dev;
	u8 type = wire->record.type;
	struct sk_buff *skb;

	if (!offset) {
		/* A sender that loses its last rail drops the rest of its packet. */
		kfree_skb(packets->incoming);
		/* No sender starts with less, and each start costs us the packet's memory. */
		packets->incoming = payload >= min(total, U4R_SMALL_MESSAGE) ?
					    alloc_incoming(dev, type, total) :
					    NULL;
		packets->arrived = 0;
		if (!packets->incoming && type == U4R_WIRE_DATAGRAM)
			dev->stats.datagrams_dropped++;
		else if (!packets->incoming)
			dev->netdev->stats.rx_dropped++;
	}
	skb = packets->incoming;
	if (!skb)
		return;
	if (offset != packets->arrived || skb_store_bits(skb, offset, wire->payload, payload)) {
		dev->netdev->stats.rx_length_errors++;
		kfree_skb(skb);
		packets->incoming = NULL;
		return;
	}
	packets->arrived += payload;
	if (packets->arrived < skb->len)
		return;
	packets->incoming = NULL;
	pass_on(peer, skb);
}
