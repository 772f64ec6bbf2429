// SPDX-License-Identifier: GPL-2.0-only
/* Does the part of main.c and of the handshake, which are not simulated. */
#include "cases.h"
#include "cluster.h"
#include "job.h"
#include "net/hosts.h"
#include "tb/rail.h"
#include "tb/watchdog.h"
#include "transport/peer.h"
#include "verbs/key.h"
#include "verbs/qp.h"

#define CABLE_RAILS 2
#define RAIL_TAG 1
#define SETTLING_NS 20e6
/* For the adverts to go round. */
#define SETTLING_NS_PER_HOST 4e6

struct cable {
	struct u4r_device *dev;
	struct u4r_peer *peer;
	struct u4r_rail *rails[CABLE_RAILS];
	struct delayed_work watchdog;
};

struct node nodes[MAX_HOSTS];
unsigned int node_count;

static struct cable cables[MAX_HOSTS][HOST_PORTS];

void cluster_boot(unsigned int count)
{
	for (node_count = 0; node_count < count; node_count++) {
		struct host *host = kernel_boot();

		nodes[node_count].host = host;
	}
	for (unsigned int i = 0; i < count; i++) {
		struct node *a = &nodes[i], *b = &nodes[(i + 1) % count];
		struct tb_xdomain *ends[2];

		tb_plug(a->host, b->host, ends);
		a->ports[0] = ends[0];
		a->far[0] = b;
		b->ports[1] = ends[1];
		b->far[1] = a;
	}
}

struct host *other_end(unsigned int number)
{
	return nodes[(number + options.hops) % node_count].host;
}

static struct u4r_device *create_device(u64 id)
{
	struct u4r_device *dev = kzalloc(sizeof(*dev), GFP_KERNEL);

	u4r_identity_init(&dev->identity, id);
	dev->nonce = id;
	dev->netdev = kzalloc(sizeof(*dev->netdev), GFP_KERNEL);
	__skb_queue_head_init(&dev->received);
	u4r_qps_init(dev);
	u4r_engine_start(&dev->engine, dev->netdev);
	BUG_ON(u4r_keys_init(dev) || u4r_peers_init(dev));
	u4r_hosts_start(dev);
	uverbs_register(&dev->ibdev);
	return dev;
}

static void connect_rails(void *data)
{
	const struct node *node = data;
	struct u4r_device *dev = create_device(host_id(node->host));

	for (int port = 0; port < HOST_PORTS; port++) {
		struct cable *cable = &cables[node->host->number][port];
		u64 far_id = host_id(node->far[port]->host);

		cable->dev = dev;
		cable->peer = u4r_peer_attach(dev, far_id, far_id);
		BUG_ON(IS_ERR(cable->peer));
		for (int i = 0; i < CABLE_RAILS; i++) {
			struct u4r_rail *rail = u4r_rail_open(node->ports[port], &dev->engine);

			/* Both ends get the same HopIDs. */
			BUG_ON(IS_ERR(rail) || u4r_rail_connect(rail, u4r_rail_tx_hopid(rail)));
			cable->rails[i] = rail;
		}
	}
}

static void run_watchdog(struct work_struct *work)
{
	struct cable *cable = container_of(work, struct cable, watchdog.work);

	u4r_engine_lock(&cable->dev->engine);
	for (int i = 0; i < CABLE_RAILS; i++)
		REQUIRE(!u4r_rail_sample(cable->rails[i]).silent, "a rail has stalled");
	u4r_engine_unlock(&cable->dev->engine);
	queue_delayed_work(system_unbound_wq, &cable->watchdog, U4R_WATCHDOG_PERIOD);
}

static void join_rails(void *data)
{
	const struct node *node = data;

	for (int port = 0; port < HOST_PORTS; port++) {
		struct cable *cable = &cables[node->host->number][port];

		u4r_engine_lock(&cable->dev->engine);
		for (int i = 0; i < CABLE_RAILS; i++)
			u4r_rail_join(cable->rails[i], &cable->peer->stream, RAIL_TAG);
		u4r_peer_gain_rail(cable->peer);
		u4r_engine_unlock(&cable->dev->engine);
		u4r_engine_run(&cable->dev->engine);
		INIT_DELAYED_WORK(&cable->watchdog, run_watchdog);
		queue_delayed_work(system_unbound_wq, &cable->watchdog, U4R_WATCHDOG_PERIOD);
	}
}

static void run_everywhere(void (*function)(void *node))
{
	for (unsigned int i = 0; i < node_count; i++)
		job_start(nodes[i].host, function, &nodes[i]);
	jobs_wait();
}

void cluster_load_driver(void)
{
	run_everywhere(connect_rails);
	run_everywhere(join_rails);
	run_for(SETTLING_NS + node_count * SETTLING_NS_PER_HOST);
}
