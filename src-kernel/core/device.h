/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The host's one RDMA device, which lives from module load to unload.
 *
 * Lock order, outermost first:
 *
 *   a service's device lock, or a turn on its domain's ordered workqueue   (tb/cable.h)
 *   the controller's device lock, which is only ever tried                 (tb/service.c)
 *   the domain's tb->lock, taken inside the Thunderbolt core
 *   RTNL and the interface's transmit lock
 *   the poll lock                                                          (engine.h)
 *   the engine lock
 *   the engine's lock for finishing passes
 *   the locks of a ring and its controller, taken inside the Thunderbolt core;
 *   a queue's lock for kernel users (verbs/queue.h); that of the address handles
 *
 * The engine never meets the locks in tb/handshake.c, net/history.c and verbs/job.c, which are
 * leaves, and in tb/tbnet.c, under which only the controller's lock is taken. The completion and
 * event handlers of kernel users run under the engine lock, so the verbs that they may call do
 * without.
 */
#ifndef U4R_DEVICE_H
#define U4R_DEVICE_H

#include <linux/hashtable.h>
#include <linux/workqueue.h>
#include <linux/xarray.h>

#include "../compat/compat.h"
#include "../uapi/usb4_rdma-abi.h"
#include "counters.h"
#include "debug.h"
#include "engine.h"
#include "failures.h"
#include "identity.h"
#include "limits.h"
#include "quota.h"

#define U4R_PORT 1

/**
 * struct u4r_device - the RDMA device
 * @ibdev: Must be first.
 * @netdev: Its Ethernet interface.
 * @netdev_notifier: Follows that interface going up and down.
 * @cluster_work: Updates @cluster.
 * @identity: This host.
 * @nonce: Tells this load of the module from any other with the same host id; never zero.
 * @engine: Its lock guards all that follows, up to @group_count, and @failures.
 * @peers: The first is this host. None is freed before the unload, so pointers stay good.
 * @peer_count: Entries in @peers; stored with release ordering for readers without the lock.
 * @cabled_peers: A bit for each of @peers that has rails on a cable. Changes as the rails do.
 * @cluster: The hosts and cables that we know of.
 * @received: Ethernet packets that wait for NAPI.
 * @stats: The counters that belong to no peer.
 * @keys: The buckets of the table of memory keys.
 * @groups: The multicast groups, by address.
 * @group_count: Their number.
 * @qps: By number. Changed under its own lock; the engine reads it.
 * @next_qpn: Where the search for a free number goes on.
 * @doorbells: Those that wait for the engine's next pass.
 * @ahs: By number, under its own lock with interrupts off.
 * @quota: The objects of user space.
 * @failures: The latest first.
 */
struct u4r_device {
	struct ib_device ibdev;
	struct net_device *netdev;
	struct notifier_block netdev_notifier;
	struct delayed_work cluster_work;
	struct u4r_identity identity;
	u64 nonce;

	struct u4r_engine engine;
	struct u4r_peer *peers[U4R_MAX_PEERS];
	unsigned int peer_count;
	u64 cabled_peers;
	struct u4r_cluster *cluster;
	struct sk_buff_head received;
	struct u4r_device_stats stats;
	struct hlist_head *keys;
	DECLARE_HASHTABLE(groups, 8);
	unsigned int group_count;

	struct xarray qps;
	u32 next_qpn;
	struct llist_head doorbells;
	struct xarray ahs;
	struct u4r_quota quota;
	struct u4r_failure failures[U4R_FAILURES];
};

static inline struct u4r_device *to_u4r_device(struct ib_device *ibdev)
{
	return container_of(ibdev, struct u4r_device, ibdev);
}

static inline struct u4r_device *u4r_engine_device(struct u4r_engine *engine)
{
	return container_of(engine, struct u4r_device, engine);
}

#endif
