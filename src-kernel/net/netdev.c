// SPDX-License-Identifier: GPL-2.0-only
/* The Ethernet interface. The RDMA core takes our GIDs from it, and resolves peers through it. */
#include <linux/etherdevice.h>
#include <linux/ethtool.h>
#include <linux/if_tun.h>

#include "../core/device.h"
#include "../core/upcalls.h"
#include "../transport/peer.h"
#include "../verbs/upcalls.h"
#include "arp.h"
#include "gid.h"
#include "netdev.h"

/* Leaves room in a record's 16-bit length for the header and two VLAN tags. */
#define MAX_MTU 65512

struct u4r_netdev_priv {
	struct u4r_device *dev;
	struct u4r_gid_watch gids;
};

static struct u4r_device *u4r_netdev_device(struct net_device *netdev)
{
	struct u4r_netdev_priv *priv = netdev_priv(netdev);

	return priv->dev;
}

/* udev answers with a host route, without which rp_filter would drop the peer's ARP requests. */
void u4r_netdev_announce_address(struct u4r_device *dev, __be32 address)
{
	char variable[sizeof("USB4_RDMA_PEER_IPV4=255.255.255.255")];
	char *environment[2] = { variable, NULL };

	snprintf(variable, sizeof(variable), "USB4_RDMA_PEER_IPV4=%pI4", &address);
	kobject_uevent_env(&dev->netdev->dev.kobj, KOBJ_CHANGE, environment);
}

static void announce_peers(struct u4r_device *dev)
{
	/* Pairs with add_peer() in peer.c. */
	unsigned int i, count = smp_load_acquire(&dev->peer_count);

	for (i = 1; i < count; i++)
		u4r_netdev_announce_address(dev, dev->peers[i]->identity.ipv4);
}

static void send_port_event(struct u4r_device *dev, enum ib_event_type type)
{
	struct ib_event event = {
		.device = &dev->ibdev,
		.element.port_num = U4R_PORT,
		.event = type,
	};

	if (U4R_CORE_SENDS_PORT_EVENTS || !ib_device_try_get(&dev->ibdev))
		return;
	ib_dispatch_event(&event);
	ib_device_put(&dev->ibdev);
}

static int u4r_netdev_event(struct notifier_block *notifier, unsigned long event, void *info)
{
	struct u4r_device *dev = container_of(notifier, struct u4r_device, netdev_notifier);

	if (netdev_notifier_info_to_dev(info) != dev->netdev)
		return NOTIFY_DONE;
	if (event == NETDEV_UP) {
		/* Going down has taken the routes away. */
		announce_peers(dev);
		send_port_event(dev, IB_EVENT_PORT_ACTIVE);
	} else if (event == NETDEV_DOWN) {
		send_port_event(dev, IB_EVENT_PORT_ERR);
	}
	return NOTIFY_OK;
}

/* The carrier stays on without a cable: IPv6 would otherwise leave GID 0 without its address. */
static int u4r_netdev_open(struct net_device *netdev)
{
	netif_carrier_on(netdev);
	return 0;
}

static int u4r_netdev_stop(struct net_device *netdev)
{
	netif_carrier_off(netdev);
	return 0;
}

static netdev_tx_t u4r_netdev_transmit(struct sk_buff *skb, struct net_device *netdev)
{
	struct u4r_device *dev = u4r_netdev_device(netdev);

	if (skb->len > U16_MAX || !pskb_may_pull(skb, ETH_HLEN)) {
		dev_core_stats_tx_dropped_inc(netdev);
		kfree_skb(skb);
		return NETDEV_TX_OK;
	}
	u4r_engine_enter(&dev->engine);
	u4r_arp_answer_for_peer(dev, skb);
	u4r_packet_send_ethernet(dev, skb);
	u4r_engine_run_and_leave(&dev->engine);
	return NETDEV_TX_OK;
}

void u4r_netdev_deliver(struct napi_struct *napi, struct sk_buff_head *packets)
{
	struct sk_buff *skb;

	while ((skb = __skb_dequeue(packets))) {
		if (!netif_running(napi->dev)) {
			kfree_skb(skb);
			continue;
		}
		skb->protocol = eth_type_trans(skb, napi->dev);
		napi_gro_receive(napi, skb);
	}
}

/* The MAC address cannot be set: peers derive it, and GID 0 follows it. */
static const struct net_device_ops u4r_netdev_ops = {
	.ndo_open = u4r_netdev_open,
	.ndo_stop = u4r_netdev_stop,
	.ndo_start_xmit = u4r_netdev_transmit,
};

static void u4r_get_drvinfo(struct net_device *netdev, struct ethtool_drvinfo *info)
{
	strscpy(info->driver, KBUILD_MODNAME, sizeof(info->driver));
}

static int u4r_get_link_ksettings(struct net_device *netdev, struct ethtool_link_ksettings *link)
{
	unsigned int gbps = u4r_peers_best_gbps(u4r_netdev_device(netdev));

	link->base.speed = gbps ? gbps * 1000 : SPEED_UNKNOWN;
	link->base.duplex = DUPLEX_FULL;
	link->base.port = PORT_OTHER;
	return 0;
}

static int u4r_get_sset_count(struct net_device *netdev, int set)
{
	return set == ETH_SS_STATS ? U4R_COUNTERS : -EOPNOTSUPP;
}

static void u4r_get_strings(struct net_device *netdev, u32 set, u8 *names)
{
	unsigned int i;

	for (i = 0; set == ETH_SS_STATS && i < U4R_COUNTERS; i++)
		strscpy((char *)names + i * ETH_GSTRING_LEN, u4r_counter_descs[i].name,
			ETH_GSTRING_LEN);
}

static void u4r_get_ethtool_stats(struct net_device *netdev, struct ethtool_stats *stats,
				  u64 *values)
{
	u4r_counters_read(u4r_netdev_device(netdev), values);
}

static const struct ethtool_ops u4r_ethtool_ops = {
	.get_drvinfo = u4r_get_drvinfo,
	.get_link = ethtool_op_get_link,
	.get_link_ksettings = u4r_get_link_ksettings,
	.get_sset_count = u4r_get_sset_count,
	.get_strings = u4r_get_strings,
	.get_ethtool_stats = u4r_get_ethtool_stats,
};

static ssize_t ipv4_show(struct device *device, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%pI4\n", &u4r_netdev_device(to_net_dev(device))->identity.ipv4);
}
static DEVICE_ATTR_RO(ipv4);

static struct attribute *u4r_netdev_attrs[] = {
	&dev_attr_ipv4.attr,
	NULL,
};

static const struct attribute_group u4r_netdev_group = {
	.name = "usb4_rdma",
	.attrs = u4r_netdev_attrs,
};

/*
 * dhcpcd takes every Ethernet interface, and would route the world through this one for having a
 * link-local address. It reads no udev property and no drop-in file. Unless its configuration
 * names them, it leaves alone only bridges and TAP devices, which it knows by this attribute.
 */
static ssize_t tun_flags_show(struct device *device, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "0x%x\n", IFF_TAP);
}
static DEVICE_ATTR_RO(tun_flags);

static struct attribute *u4r_unmanaged_attrs[] = {
	&dev_attr_tun_flags.attr,
	NULL,
};
ATTRIBUTE_GROUPS(u4r_unmanaged);

/* ConnMan skips a type that it does not know, and our udev and networkd files match on it. */
static const struct device_type u4r_netdev_type = {
	.name = "usb4_rdma",
	.groups = u4r_unmanaged_groups,
};

static void setup_netdev(struct net_device *netdev)
{
	ether_setup(netdev);
	SET_NETDEV_DEVTYPE(netdev, &u4r_netdev_type);
	netdev->netdev_ops = &u4r_netdev_ops;
	netdev->ethtool_ops = &u4r_ethtool_ops;
	netdev->sysfs_groups[0] = &u4r_netdev_group;
	/* There is no segmentation offload, so only long packets make TCP cheap. */
	netdev->mtu = MAX_MTU;
	netdev->max_mtu = MAX_MTU;
	netdev->features = NETIF_F_SG | NETIF_F_HIGHDMA;
	/* Packets are queued per peer, and the engine lock is not safe with interrupts off. */
	netdev->priv_flags |= IFF_NO_QUEUE | IFF_DISABLE_NETPOLL;
	netdev->priv_flags &= ~IFF_TX_SKB_SHARING;
}

static void free_interface(struct u4r_device *dev)
{
	u4r_engine_stop(&dev->engine);
	__skb_queue_purge(&dev->received);
	free_netdev(dev->netdev);
}

/* Starts the engine too, whose NAPI belongs to the interface. */
int u4r_netdev_create(struct u4r_device *dev)
{
	struct u4r_netdev_priv *priv;
	struct net_device *netdev;
	int err;

	netdev = alloc_netdev(sizeof(*priv), "usb4rdma%d", NET_NAME_PREDICTABLE, setup_netdev);
	if (!netdev)
		return -ENOMEM;
	priv = netdev_priv(netdev);
	priv->dev = dev;
	dev->netdev = netdev;
	eth_hw_addr_set(netdev, dev->identity.mac);
	netif_carrier_off(netdev);
	__skb_queue_head_init(&dev->received);
	u4r_engine_start(&dev->engine, netdev);

	dev->netdev_notifier.notifier_call = u4r_netdev_event;
	err = register_netdevice_notifier(&dev->netdev_notifier);
	if (err)
		goto free_interface;
	err = register_netdev(netdev);
	if (err)
		goto unregister_notifier;
	u4r_gid_watch_start(&priv->gids, dev);
	return 0;

unregister_notifier:
	unregister_netdevice_notifier(&dev->netdev_notifier);
free_interface:
	free_interface(dev);
	return err;
}

void u4r_netdev_destroy(struct u4r_device *dev)
{
	struct u4r_netdev_priv *priv = netdev_priv(dev->netdev);

	u4r_gid_watch_stop(&priv->gids);
	unregister_netdev(dev->netdev);
	unregister_netdevice_notifier(&dev->netdev_notifier);
	free_interface(dev);
}
