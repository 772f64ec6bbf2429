// SPDX-License-Identifier: GPL-2.0-only
#include "network.h"

#define DEPTH 8
#define STEP_NS (200 * NSEC_PER_USEC)

/* What one flow has of each host's memory: a slot for each request, at either end. */
struct flow_memory {
	u8 sent[DEPTH][MAX_MESSAGE];
	u8 received[DEPTH][MAX_MESSAGE];
	u64 counter;
};

struct network network;

static u64 last_nonce;
static u32 last_tag;

struct u4r_device *node_device(unsigned int node)
{
	return &network.nodes[node].host->dev;
}

struct u4r_host *node_view(unsigned int node, unsigned int other)
{
	return u4r_cluster_find(node_device(node)->cluster, node_device(other)->nonce);
}

struct u4r_peer *node_peer(unsigned int node, unsigned int other)
{
	struct u4r_device *dev = node_device(node);
	struct u4r_peer *peer;

	u4r_engine_lock(&dev->engine);
	peer = u4r_peer_find(dev, node_device(other)->identity.mac);
	u4r_engine_unlock(&dev->engine);
	return peer;
}

void node_power_on(unsigned int node, u64 host_id)
{
	/* Nonces differ in all their bits, as real ones do. */
	last_nonce += 0x9e3779b97f4a7c15;
	network.nodes[node].host = host_load(host_id, last_nonce, FLOW_NODES * DEPTH);
}

void node_power_off(unsigned int node)
{
	for (struct cable *cable = network.cables; cable < network.cables + network.cable_count;
	     cable++)
		if (cable->ends[0] == node || cable->ends[1] == node)
			cable_unplug(cable);
	host_destroy(network.nodes[node].host);
	free(network.nodes[node].memory);
	network.nodes[node] = (struct node){ 0 };
}

struct cable *cable_add(unsigned int a, unsigned int b)
{
	struct cable *cable = &network.cables[network.cable_count++];

	assert_in_range(network.cable_count, 1, MAX_CABLES);
	*cable = (struct cable){ .ends = { a, b } };
	cable_plug(cable);
	return cable;
}

static bool agree_on_sessions(struct u4r_peer *peers[2])
{
	bool agreed = true;

	for (int i = 0; i < 2; i++) {
		u4r_engine_lock(&peers[i]->dev->engine);
		agreed &= u4r_peer_accept_cable(peers[i], peers[!i]->local_session);
		u4r_engine_unlock(&peers[i]->dev->engine);
	}
	return agreed;
}

void cable_plug(struct cable *cable)
{
	struct host *hosts[] = { network.nodes[cable->ends[0]].host,
				 network.nodes[cable->ends[1]].host };
	struct u4r_peer **peers = cable->peers;

	if (cable->rails[0] || !hosts[0] || !hosts[1])
		return;
	for (int i = 0; i < 2; i++)
		peers[i] = u4r_peer_attach(&hosts[i]->dev, hosts[!i]->dev.identity.host_id,
					   hosts[!i]->dev.nonce);
	if (IS_ERR(peers[0]) || IS_ERR(peers[1]) || !agree_on_sessions(peers)) {
		for (int i = 0; i < 2; i++)
			if (!IS_ERR(peers[i]))
				u4r_peer_detach(peers[i]);
		return;
	}
	last_tag++;
	for (int i = 0; i < 2; i++)
		cable->rails[i] = rail_to(hosts[i], peers[i], last_tag);
	rails_cable(cable->rails[0], cable->rails[1]);
}

void cable_unplug(struct cable *cable)
{
	for (int i = 0; i < 2 && cable->rails[i]; i++) {
		rail_remove(network.nodes[cable->ends[i]].host, cable->rails[i]);
		u4r_peer_detach(cable->peers[i]);
		cable->rails[i] = NULL;
	}
}

void network_create(unsigned int nodes, u64 seed)
{
	network = (struct network){ .node_count = nodes, .seed = seed };
	native_now = max(native_now, NSEC_PER_SEC);
	for (unsigned int i = 0; i < nodes; i++)
		node_power_on(i, i + 1);
}

void network_create_chain(unsigned int nodes, bool is_closed, u64 seed)
{
	network_create(nodes, seed);
	for (unsigned int i = !is_closed; i < nodes; i++)
		cable_add((i + nodes - 1) % nodes, i);
	network_run(NSEC_PER_SEC);
}

void network_destroy(void)
{
	for (unsigned int i = 0; i < network.node_count; i++)
		if (network.nodes[i].host)
			node_power_off(i);
}

static struct flow_memory *memory_of(unsigned int node, unsigned int other)
{
	return (struct flow_memory *)network.nodes[node].memory + other;
}

static struct u4r_qp *add_qp(struct node *node)
{
	const size_t size = FLOW_NODES * sizeof(struct flow_memory);

	if (!node->memory) {
		node->memory = calloc(1, size);
		assert_non_null(node->memory);
		node->key = host_add_mr(node->host, &node->host->pd, node->memory, size, ALL_RIGHTS)
				    ->lkey;
	}
	return host_add_qp(node->host, IB_QPT_RC, DEPTH, NULL);
}

void flows_connect(unsigned int a, unsigned int b)
{
	struct u4r_qp *qps[] = { add_qp(&network.nodes[a]), add_qp(&network.nodes[b]) };

	network.nodes[a].flows[b] = (struct flow){ .qp = qps[0] };
	network.nodes[b].flows[a] = (struct flow){ .qp = qps[1] };
	assert_int_equal(qp_connect(qps[0], node_peer(a, b), qps[1]->ibqp.qp_num), 0);
	assert_int_equal(qp_connect(qps[1], node_peer(b, a), qps[0]->ibqp.qp_num), 0);
}

static bool is_atomic(u32 request)
{
	return request % 4 == 3;
}

static u32 size_of(u32 request)
{
	return request % 4 ? MAX_MESSAGE - request * 4099 % 8192 : 1 + request * 37 % 600;
}

static void post(unsigned int from, unsigned int to, struct usb4_rdma_send_wqe *wqe, u32 request)
{
	const struct node *sender = &network.nodes[from], *receiver = &network.nodes[to];
	u8 *source = memory_of(from, to)->sent[request % DEPTH];
	u64 target = from * sizeof(struct flow_memory);

	*wqe = (struct usb4_rdma_send_wqe){
		.wr_id = to,
		.flags = USB4_RDMA_SEND_SIGNALED,
		.count = 1,
		.rkey = receiver->key,
	};
	wqe->sge[0] = (struct usb4_rdma_sge){ source - sender->memory, sizeof(u64), sender->key };
	if (is_atomic(request)) {
		wqe->opcode = IB_WR_ATOMIC_FETCH_AND_ADD;
		wqe->remote_addr = target + offsetof(struct flow_memory, counter);
		wqe->atomic.compare_add = 1;
		return;
	}
	wqe->opcode = IB_WR_RDMA_WRITE;
	wqe->remote_addr = target + offsetof(struct flow_memory, received) +
			   (u64)(request % DEPTH) * MAX_MESSAGE;
	wqe->sge[0].length = size_of(request);
	/* No two frames of any flows look alike. */
	for (u32 at = 0; at < size_of(request); at += 512)
		random_fill(&network.seed, source + at, sizeof(u64));
}

static void check_completion(unsigned int from, const struct usb4_rdma_cqe *cqe)
{
	const unsigned int to = cqe->wr_id;
	struct flow *flow = &network.nodes[from].flows[to];
	const u8 *source = memory_of(from, to)->sent[flow->completed % DEPTH];

	flow->has_failed |= cqe->status != IB_WC_SUCCESS;
	if (flow->has_failed)
		return;
	if (is_atomic(flow->completed))
		assert_int_equal(*(const u64 *)source, flow->completed / 4);
	else if (network.nodes[to].memory)
		assert_int_equal(memcmp(source,
					memory_of(to, from)->received[flow->completed % DEPTH],
					size_of(flow->completed)),
				 0);
	flow->completed++;
}

/* Returns true if a flow has yet to end. */
static bool run_program(unsigned int from)
{
	struct node *node = &network.nodes[from];
	const struct usb4_rdma_cqe *cqe;
	bool is_busy = false;

	while ((cqe = host_poll(node->host)))
		check_completion(from, cqe);
	for (unsigned int to = 0; to < FLOW_NODES; to++) {
		struct flow *flow = &node->flows[to];
		u32 before = flow->posted;

		if (flow->has_failed || flow->completed == flow->wanted)
			continue;
		is_busy = true;
		while (flow->posted < min(flow->wanted, flow->completed + DEPTH)) {
			post(from, to, queue_next_slot(&flow->qp->sq), flow->posted++);
			queue_publish(&flow->qp->sq);
		}
		if (flow->posted != before)
			u4r_qp_doorbell(flow->qp);
	}
	return is_busy;
}

/* Frames interrupt, and now and then a host's pass is one that shares the work. */
static bool step(void)
{
	bool is_busy = false, has_frames = false;

	for (unsigned int i = 0; i < network.node_count; i++)
		if (network.nodes[i].host)
			is_busy |= run_program(i);
	for (struct cable *cable = network.cables; cable < network.cables + network.cable_count;
	     cable++) {
		for (int i = 0; i < 2 && cable->rails[i]; i++) {
			struct u4r_engine *engine = &node_device(cable->ends[i])->engine;

			if (!rail_has_frames(cable->rails[i]))
				continue;
			has_frames = true;
			if (random_below(&network.seed, 2))
				u4r_pollers_help(engine);
			u4r_engine_schedule(engine);
		}
	}
	native_wait(has_frames ? STEP_NS / 10 : 5 * STEP_NS, U32_MAX);
	return is_busy;
}

void network_run(u64 ns)
{
	for (const u64 end = native_now + ns; native_now < end;)
		step();
}

void network_finish(void)
{
	for (const u64 end = native_now + 60 * NSEC_PER_SEC; step();)
		assert_true(native_now < end);
}

u64 network_frames_sent(void)
{
	u64 sum = 0;

	for (unsigned int i = 0; i < network.node_count; i++)
		for (unsigned int peer = 0;
		     network.nodes[i].host && peer < node_device(i)->peer_count; peer++)
			sum += node_device(i)->peers[peer]->stream.stats.tx_frames;
	return sum;
}
