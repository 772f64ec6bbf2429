// SPDX-License-Identifier: GPL-2.0-only
/*
 * The calibration client: the least that a driver can do with the Thunderbolt core's rings. It
 * copies a message into full frames, deals them out to its rings, and copies them back out.
 */
#include <kernel/verbs.h>

#include "cases.h"
#include "cluster.h"
#include "job.h"
#include "pattern.h"
#include "report.h"

#define CABLE_RINGS (CONTROLLER_RINGS - 1)
#define RING_SIZE 256
#define RING_FRAMES (RING_SIZE - 1)
#define FIRST_HOPID 9
#define WARM_UP_ROUNDS 10
#define WARM_UP_NS 1e6

/* A pair of rings. @offset is where the next frame that it receives belongs in the message. */
struct lane {
	struct client *client;
	struct tb_ring *tx, *rx;
	struct ring_frame tx_frames[RING_FRAMES], rx_frames[RING_FRAMES];
	unsigned int sent, reaped, received;
	size_t offset;
	struct napi_struct napi;
};

/* @arrived counts the bytes in @incoming. */
struct client {
	const struct node *node;
	struct lane *lanes[HOST_PORTS * CABLE_RINGS];
	char *outgoing, *incoming;
	size_t arrived;
	struct pm_qos_request latency_limit;
};

static struct client *clients[2];
static double posting_time;
static unsigned long posts;

static void post(struct tb_ring *ring, struct ring_frame *frame)
{
	double start = now;

	__tb_ring_enqueue(ring, frame);
	posting_time += now - start;
	posts++;
}

static void send_frame(struct lane *lane, const void *bytes, size_t size)
{
	struct ring_frame *frame = &lane->tx_frames[lane->sent % RING_FRAMES];

	while (lane->sent - lane->reaped == RING_FRAMES)
		lane->reaped += !!tb_ring_poll(lane->tx);
	memory_copy((void *)frame->buffer_phy, bytes, size);
	frame->size = size % MAX_FRAME_SIZE;
	post(lane->tx, frame);
	lane->sent++;
}

static void receive_frame(struct lane *lane, struct ring_frame *frame)
{
	struct client *client = lane->client;
	size_t size = frame->size ?: MAX_FRAME_SIZE;
	size_t stride = (size_t)options.rings * MAX_FRAME_SIZE;

	memory_copy(client->incoming + lane->offset, (void *)frame->buffer_phy, size);
	lane->offset += stride;
	if (lane->offset >= options.size)
		lane->offset %= stride;
	memory_atomic(&client->arrived);
	client->arrived += size;
	post(lane->rx, frame);
}

static int poll_lane(struct lane *lane, int budget)
{
	struct ring_frame *frame;
	int done = 0;

	for (; done < budget && (frame = tb_ring_poll(lane->rx)); done++)
		receive_frame(lane, frame);
	return done;
}

static int poll_napi(struct napi_struct *napi, int budget)
{
	struct lane *lane = container_of(napi, struct lane, napi);
	int done = poll_lane(lane, budget);

	if (done < budget && napi_complete_done(napi, done))
		tb_ring_poll_complete(lane->rx);
	return done;
}

static void start_napi(void *lane)
{
	napi_schedule(&((struct lane *)lane)->napi);
}

static void stay_masked(void *lane)
{
}

static void receive_by_callback(struct tb_ring *ring, struct ring_frame *frame, bool canceled)
{
	receive_frame(ring->poll_data, frame);
}

static struct lane *open_lane(struct client *client, unsigned int index)
{
	static void (*const handlers[])(void *lane) = {
		[RECEIVE_POLL] = stay_masked,
		[RECEIVE_NAPI] = start_napi,
		[RECEIVE_CALLBACK] = NULL,
	};
	/* A cable joins port 0 of one host to port 1 of the other. */
	struct tb_xdomain *xd = client->node->ports[index / CABLE_RINGS ^ (client != clients[0])];
	struct lane *lane = kzalloc(sizeof(*lane), GFP_KERNEL);
	int hopid = FIRST_HOPID + (int)index;

	lane->client = client;
	lane->offset = (size_t)index * MAX_FRAME_SIZE;
	netif_napi_add(NULL, &lane->napi, poll_napi);
	napi_enable(&lane->napi);
	lane->tx = tb_ring_alloc_tx(xd->tb->nhi, -1, RING_SIZE, RING_FLAG_FRAME);
	lane->tx->start_poll = stay_masked;
	lane->rx = tb_ring_alloc_rx(xd->tb->nhi, -1, RING_SIZE, RING_FLAG_FRAME, 0, 0, 0,
				    handlers[options.receive], lane);
	tb_ring_start(lane->tx);
	tb_ring_start(lane->rx);
	for (int i = 0; i < RING_FRAMES; i++) {
		lane->tx_frames[i].buffer_phy = (dma_addr_t)kzalloc(MAX_FRAME_SIZE, GFP_KERNEL);
		lane->rx_frames[i].buffer_phy = (dma_addr_t)kzalloc(MAX_FRAME_SIZE, GFP_KERNEL);
		lane->rx_frames[i].callback = receive_by_callback;
		tb_ring_rx(lane->rx, &lane->rx_frames[i]);
	}
	tb_xdomain_enable_paths(xd, hopid, lane->tx->hop, hopid, lane->rx->hop);
	return lane;
}

static void open_client(void *data)
{
	struct client *client = data;

	/* The published latencies have no room for a wake-up from a deeper state. */
	cpu_latency_qos_add_request(&client->latency_limit, 0);
	for (unsigned int i = 0; i < options.rings; i++)
		client->lanes[i] = open_lane(client, i);
}

static void open_clients(void)
{
	REQUIRE(node_count == 2 && options.rings <= HOST_PORTS * CABLE_RINGS,
		"the raw client takes two hosts, and up to four rings");
	for (int i = 0; i < 2; i++) {
		clients[i] = kzalloc(sizeof(*clients[i]), GFP_KERNEL);
		clients[i]->node = &nodes[i];
		clients[i]->outgoing = kzalloc(options.size, GFP_KERNEL);
		clients[i]->incoming = kzalloc(options.size, GFP_KERNEL);
		job_start(nodes[i].host, open_client, clients[i]);
	}
	jobs_wait();
	posting_time = 0;
	posts = 0;
}

static void send_message(struct client *client, unsigned int round)
{
	pattern_fill(client->outgoing, options.size, round);
	for (size_t offset = 0; offset < options.size; offset += MAX_FRAME_SIZE)
		send_frame(client->lanes[offset / MAX_FRAME_SIZE % options.rings],
			   client->outgoing + offset,
			   min(options.size - offset, (size_t)MAX_FRAME_SIZE));
	for (unsigned int i = 0; i < options.rings; i++)
		while (tb_ring_poll(client->lanes[i]->tx))
			client->lanes[i]->reaped++;
}

static void await_message(struct client *client, unsigned int round)
{
	for (;;) {
		cpu_watch();
		memory_load(&client->arrived, sizeof(client->arrived));
		if (client->arrived == options.size)
			break;
		if (options.receive != RECEIVE_POLL)
			cpu_await_change(INFINITY, COST_PROGRAM);
		for (unsigned int i = 0; i < options.rings && options.receive == RECEIVE_POLL; i++)
			poll_lane(client->lanes[i], 1);
	}
	client->arrived = 0;
	pattern_check(client->incoming, options.size, round);
}

static void ping(void *client)
{
	for (unsigned int round = 0; round < WARM_UP_ROUNDS + options.count; round++) {
		double start = now;

		if (round == WARM_UP_ROUNDS)
			report_begin();
		send_message(client, round);
		await_message(client, round);
		report_sample((now - start) / 2);
	}
}

static void pong(void *client)
{
	for (unsigned int round = 0;; round++) {
		await_message(client, round);
		send_message(client, round);
	}
}

void run_raw_latency(void)
{
	open_clients();
	job_start(nodes[0].host, ping, clients[0]);
	job_start_background(nodes[1].host, pong, clients[1]);
	jobs_wait();
	report("posting_us", posting_time / (double)posts / 1000);
	report_end();
}

static void stream_out(void *data)
{
	struct lane *lane = data;
	char *bytes = kzalloc(MAX_FRAME_SIZE, GFP_KERNEL);

	for (;;) {
		pattern_fill(bytes, MAX_FRAME_SIZE, lane->sent);
		send_frame(lane, bytes, MAX_FRAME_SIZE);
	}
}

static void stream_in(void *data)
{
	struct lane *lane = data;
	char *bytes = kzalloc(MAX_FRAME_SIZE, GFP_KERNEL);

	for (;;) {
		struct ring_frame *frame = tb_ring_poll(lane->rx);

		if (!frame)
			continue;
		memory_copy(bytes, (void *)frame->buffer_phy, MAX_FRAME_SIZE);
		pattern_check(bytes, MAX_FRAME_SIZE, lane->received++);
		post(lane->rx, frame);
	}
}

static double bytes_received(void)
{
	double frames = 0;

	for (unsigned int i = 0; i < options.rings; i++)
		frames += clients[1]->lanes[i]->received;
	return frames * MAX_FRAME_SIZE;
}

/* Each ring has a thread at either end, so that the CPU is no limit. */
void run_raw_stream(void)
{
	double duration = options.duration_ms * 1e6, before;

	REQUIRE(options.receive == RECEIVE_POLL, "the raw stream only polls");
	open_clients();
	for (unsigned int i = 0; i < options.rings; i++) {
		job_start_background(nodes[1].host, stream_in, clients[1]->lanes[i]);
		job_start_background(nodes[0].host, stream_out, clients[0]->lanes[i]);
	}
	run_for(WARM_UP_NS);
	before = bytes_received();
	report_begin();
	run_for(duration);
	report("gbps", 8 * (bytes_received() - before) / duration);
	report_end();
}
