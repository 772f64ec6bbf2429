// SPDX-License-Identifier: GPL-2.0-only
/* What the driver adds to ARP: it answers for peers that are away, and guards their addresses. */
#include <linux/etherdevice.h>
#include <linux/if_vlan.h>
#include <net/arp.h>

#include "arp.h"
#include "../transport/peer.h"
#include "../transport/upcalls.h"

struct u4r_arp {
	struct arphdr header;
	u8 sender_mac[ETH_ALEN];
	__be32 sender_ip;
	u8 target_mac[ETH_ALEN];
	__be32 target_ip;
} __packed;

static bool is_request(const struct arphdr *header)
{
	return header->ar_op == htons(ARPOP_REQUEST) && header->ar_pro == htons(ETH_P_IP) &&
	       header->ar_hln == ETH_ALEN && header->ar_pln == sizeof(__be32);
}

static bool is_expected_back(const struct u4r_peer *peer)
{
	if (u4r_peer_is_unplugged(peer))
		return peer->dev->engine.now - peer->cut_off_at < U4R_OUTAGE_NS;
	return !peer->has_path;
}

static const struct u4r_peer *find_absent_peer(struct u4r_device *dev, __be32 address)
{
	const struct u4r_peer *owner = u4r_peer_with_address(dev, address);
	unsigned int i;

	if (owner)
		return is_expected_back(owner) ? owner : NULL;
	for (i = 1; i < dev->peer_count; i++)
		if (dev->peers[i]->identity.ipv4 == address && is_expected_back(dev->peers[i]))
			return dev->peers[i];
	return NULL;
}

/*
 * Looks at a packet that the interface is about to send. Without an answer, a replug fails a QP's
 * move to RTR and a TCP connect, and packets for a frozen host wait in the neighbour's queue, where
 * they are charged to their socket.
 */
void u4r_arp_answer_for_peer(struct u4r_device *dev, const struct sk_buff *skb)
{
	const struct u4r_peer *peer;
	struct sk_buff *reply;
	struct u4r_arp arp;

	u4r_engine_assert_held(&dev->engine);
	if (skb_eth_hdr(skb)->h_proto != htons(ETH_P_ARP) ||
	    skb_copy_bits(skb, ETH_HLEN, &arp, sizeof(arp)) || !is_request(&arp.header))
		return;
	peer = find_absent_peer(dev, arp.target_ip);
	if (!peer)
		return;
	reply = arp_create(ARPOP_REPLY, ETH_P_ARP, arp.sender_ip, dev->netdev, arp.target_ip,
			   arp.sender_mac, peer->identity.mac, arp.sender_mac);
	if (!reply)
		return;
	reply->protocol = eth_type_trans(reply, dev->netdev);
	netif_rx(reply);
}

/* Whether an Ethernet packet claims the address of another peer that is there. */
bool u4r_arp_is_forged(struct u4r_peer *sender, const struct sk_buff *skb)
{
	__be16 type = skb_eth_hdr(skb)->h_proto;
	const struct u4r_peer *owner;
	int offset = ETH_HLEN;
	struct u4r_arp arp;

	/* The stack takes VLAN 0 for no VLAN. */
	for (; eth_type_vlan(type); offset += VLAN_HLEN)
		if (skb_copy_bits(skb, offset + VLAN_HLEN - sizeof(type), &type, sizeof(type)))
			return false;
	if (type != htons(ETH_P_ARP) || skb_copy_bits(skb, offset, &arp, sizeof(arp)))
		return false;
	owner = u4r_peer_with_address(sender->dev, arp.sender_ip);
	return owner && owner != sender;
}
