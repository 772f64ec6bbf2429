// SPDX-License-Identifier: GPL-2.0-only
/* The life of a rail. rings.c moves its frames. */
#include <linux/delay.h>
#include <linux/dma-mapping.h>
#include <linux/interrupt.h>

#include "../compat/thunderbolt.h"
#include "../core/device.h"
#include "../transport/upcalls.h"
#include "rings.h"

/* All of the stream's window can have passed through one rail while its ring is full again. */
#define POOL_FRAMES (U4R_WIRE_WINDOW + U4R_RING_SIZE)

/* thunderbolt-net wants HopID 8, and some of its peers accept no other. */
#define FIRST_HOPID 9

/* A transmit ring that sends nothing for this long is stuck, and will not drain. */
#define DRAIN_TIMEOUT HZ

/* Runs in hard interrupt context, with the ring's and the controller's locks held. */
static void rx_interrupt(void *data)
{
	struct u4r_rail *rail = data;

	WRITE_ONCE(rail->masked, true);
	u4r_engine_schedule(rail->engine);
}

struct ring_census {
	int free_tx;
	int free_rx;
	int foreign_rx;
};

static struct ring_census count_rings(struct tb_nhi *nhi)
{
	struct ring_census rings = {};
	int hop;

	spin_lock_irq(&nhi->lock);
	/* Ring 0 is the control channel. */
	for (hop = 1; hop < nhi->hop_count; hop++) {
		rings.free_tx += !nhi->tx_rings[hop];
		rings.free_rx += !nhi->rx_rings[hop];
		rings.foreign_rx += nhi->rx_rings[hop] &&
				    nhi->rx_rings[hop]->start_poll != rx_interrupt;
	}
	spin_unlock_irq(&nhi->lock);
	return rings;
}

/* The pairs of the controller's rings that other drivers hold. */
int u4r_foreign_rings(struct tb_xdomain *xd)
{
	return count_rings(xd->tb->nhi).foreign_rx;
}

/*
 * How many more rails fit on the controller, if other drivers are to have at least @others pairs of
 * rings; -1 says that we hold one of those. Asking the core for a ring that it lacks logs an error.
 */
int u4r_rails_available(struct tb_xdomain *xd, int others)
{
	struct ring_census rings = count_rings(xd->tb->nhi);

	return min(rings.free_tx, rings.free_rx - max(others - rings.foreign_rx, 0));
}

#ifdef RING_FLAG_NO_INTERRUPT
static struct tb_ring *alloc_tx_ring(struct tb_nhi *nhi)
{
	return tb_ring_alloc_tx(nhi, -1, U4R_RING_SIZE, RING_FLAG_FRAME | RING_FLAG_NO_INTERRUPT);
}
#else
static void tx_interrupt(void *data)
{
}

/* With start_poll set, the core masks the first interrupt and leaves the ring to us. */
static struct tb_ring *alloc_tx_ring(struct tb_nhi *nhi)
{
	struct tb_ring *ring = tb_ring_alloc_tx(nhi, -1, U4R_RING_SIZE, RING_FLAG_FRAME);

	if (ring)
		ring->start_poll = tx_interrupt;
	return ring;
}
#endif

static int alloc_resources(struct u4r_rail *rail)
{
	struct tb_nhi *nhi = rail->xd->tb->nhi;
	struct device *dma_device;
	int hopid;

	hopid = tb_xdomain_alloc_out_hopid(rail->xd, FIRST_HOPID);
	if (hopid < 0)
		return hopid;
	rail->tx_hopid = hopid;

	/* No end-to-end flow control: it wedges AMD and ASMedia controllers. */
	rail->tx_ring = alloc_tx_ring(nhi);
	if (!rail->tx_ring)
		return -EBUSY;
	rail->rx_ring = tb_ring_alloc_rx(nhi, -1, U4R_RING_SIZE, RING_FLAG_FRAME, 0,
					 BIT(U4R_WIRE_SOF), BIT(U4R_WIRE_EOF), rx_interrupt, rail);
	if (!rail->rx_ring)
		return -EBUSY;

	dma_device = tb_ring_dma_device(rail->tx_ring);
	return u4r_pool_fill(&rail->tx_pool, dma_device, DMA_TO_DEVICE, POOL_FRAMES) ?:
		       u4r_pool_fill(&rail->rx_pool, dma_device, DMA_FROM_DEVICE, POOL_FRAMES);
}

struct u4r_rail *u4r_rail_open(struct tb_xdomain *xd, struct u4r_engine *engine)
{
	struct u4r_rail *rail = kzalloc(sizeof(*rail), GFP_KERNEL);
	int err;

	if (!rail)
		return ERR_PTR(-ENOMEM);
	rail->xd = xd;
	rail->engine = engine;
	err = alloc_resources(rail);
	if (err) {
		u4r_rail_close(rail);
		return ERR_PTR(err);
	}
	return rail;
}

/* The core warns if a ring is stopped while masked, and any interrupt would mask it again. */
static void stop_ring(struct tb_ring *ring)
{
	if (ring->irq > 0)
		disable_irq(ring->irq);
	tb_ring_poll_complete(ring);
	tb_ring_stop(ring);
	if (ring->irq > 0)
		enable_irq(ring->irq);
}

/* Enables the paths last: a transmit ring whose path came up first has been seen to stay dead. */
int u4r_rail_connect(struct u4r_rail *rail, u32 rx_hopid)
{
	int hopid, err;

	if (rx_hopid > rail->xd->local_max_hopid)
		return -EINVAL;
	hopid = tb_xdomain_alloc_in_hopid(rail->xd, rx_hopid);
	if (hopid < 0)
		return hopid;
	rail->rx_hopid = hopid;
	/* The core gives out the next free one if that one is taken. */
	if (hopid != rx_hopid)
		return -EBUSY;

	err = tb_ring_start(rail->tx_ring);
	if (err)
		return err;
	err = tb_ring_start(rail->rx_ring);
	if (err) {
		stop_ring(rail->tx_ring);
		return err;
	}
	rail->started = true;
	u4r_rail_fill_receive_ring(rail);
	err = tb_xdomain_enable_paths(rail->xd, rail->tx_hopid, rail->tx_ring->hop, rail->rx_hopid,
				      rail->rx_ring->hop);
	rail->connected = !err;
	return err;
}

/* Waits until a rail that has left its stream has sent all that is on its ring. */
void u4r_rail_drain(struct u4r_rail *rail)
{
	unsigned int left = UINT_MAX, before;
	unsigned long deadline = 0;

	if (rail->stream || !rail->needs_drain)
		return;
	rail->needs_drain = false;
	while (rail->connected && !READ_ONCE(rail->xd->is_unplugged)) {
		before = left;
		u4r_engine_lock(rail->engine);
		left = u4r_rail_reap(rail);
		u4r_engine_unlock(rail->engine);
		if (left < before)
			deadline = jiffies + DRAIN_TIMEOUT;
		if (!left || time_after(jiffies, deadline))
			return;
		fsleep(USEC_PER_MSEC);
	}
}

/* Closing will then not ask the core to disable them. */
void u4r_rail_forget_paths(struct u4r_rail *rail)
{
	rail->connected = false;
}

/*
 * The rail has left its stream, so only the interrupt can still reach it, until its ring is
 * freed. The ring drains before its path goes down, and paths go down before rings: a ring that is
 * used again while its old path holds frames can hang.
 */
void u4r_rail_close(struct u4r_rail *rail)
{
	u4r_rail_drain(rail);
	if (rail->connected)
		tb_xdomain_disable_paths(rail->xd, rail->tx_hopid, rail->tx_ring->hop,
					 rail->rx_hopid, rail->rx_ring->hop);
	if (rail->started) {
		stop_ring(rail->rx_ring);
		stop_ring(rail->tx_ring);
	}
	/* u4r_rails_available() takes a free receive ring to mean that the pair is free. */
	if (rail->tx_ring)
		tb_ring_free(rail->tx_ring);
	if (rail->rx_ring)
		tb_ring_free(rail->rx_ring);
	if (rail->rx_hopid)
		tb_xdomain_release_in_hopid(rail->xd, rail->rx_hopid);
	if (rail->tx_hopid)
		tb_xdomain_release_out_hopid(rail->xd, rail->tx_hopid);

	u4r_pool_unmap(&rail->rx_pool);
	u4r_pool_unmap(&rail->tx_pool);
	u4r_engine_lock(rail->engine);
	u4r_pool_disown_held(&rail->rx_pool);
	u4r_pool_disown_held(&rail->tx_pool);
	u4r_engine_unlock(rail->engine);
	u4r_pool_free(&rail->rx_pool);
	u4r_pool_free(&rail->tx_pool);
	kfree(rail);
}

u32 u4r_rail_tx_hopid(const struct u4r_rail *rail)
{
	return rail->tx_hopid;
}

u32 u4r_rail_rx_hopid(const struct u4r_rail *rail)
{
	return rail->rx_hopid;
}

size_t u4r_rail_buffer_bytes(const struct u4r_rail *rail)
{
	return (rail->tx_pool.count + rail->rx_pool.count) *
	       (U4R_WIRE_FRAME_SIZE + sizeof(struct u4r_buffer));
}

/* Joining and leaving do nothing if the rail has done so already. */
void u4r_rail_join(struct u4r_rail *rail, struct u4r_stream *stream, u32 tag)
{
	u4r_engine_assert_held(rail->engine);
	if (!rail->stream)
		u4r_stream_join(stream, &rail->member, tag);
	rail->stream = stream;
	rail->needs_drain = true;
}

/* Returns true if it had joined. */
bool u4r_rail_leave(struct u4r_rail *rail)
{
	u4r_engine_assert_held(rail->engine);
	if (!rail->stream)
		return false;
	u4r_stream_leave(rail->stream, &rail->member);
	rail->stream = NULL;
	return true;
}

bool u4r_rail_has_joined(const struct u4r_rail *rail)
{
	return rail->stream;
}

bool u4r_rail_is_working(const struct u4r_rail *rail)
{
	return rail->stream && !rail->member.silent;
}

struct u4r_rail_health u4r_rail_sample(struct u4r_rail *rail)
{
	bool holds_frames = u4r_rail_reap(rail);
	struct u4r_rail_health health = {
		.silent = rail->stream && rail->member.silent,
		.tx_blocked = rail->tx_blocked,
		.no_interrupts = rail->missed_interrupts == U4R_MAX_MISSED_INTERRUPTS,
	};

	rail->tx_blocked = holds_frames;
	return health;
}

const struct u4r_rail_stats *u4r_rail_stats(const struct u4r_rail *rail)
{
	return &rail->member.stats;
}

/* An asymmetric link has two lanes each way on average. */
static unsigned int link_lanes(const struct tb_xdomain *xd)
{
	return xd->link_width > 1 ? 2 : 1;
}

unsigned int u4r_link_gbps(const struct tb_xdomain *xd)
{
	return xd->link_speed * link_lanes(xd);
}

/* Controllers cap a ring well below the link, so it takes two working rails to fill one. */
unsigned int u4r_rails_gbps(struct u4r_stream *stream)
{
	struct u4r_stream_rail *member;
	unsigned int sum = 0;

	u4r_for_each_cabled_rail(member, stream)
		if (!member->silent)
			sum += u4r_link_gbps(to_u4r_rail(member)->xd);
	return sum / 2;
}

/* Fills zeroed @links with the stream's cables, but for the neighbour. Returns their number. */
unsigned int u4r_rails_describe(struct u4r_stream *stream, struct u4r_wire_link *links,
				unsigned int room)
{
	const struct tb_xdomain *cables[U4R_WIRE_LINKS];
	struct u4r_stream_rail *member;
	unsigned int i, count = 0;

	u4r_for_each_cabled_rail(member, stream) {
		const struct tb_xdomain *xd = to_u4r_rail(member)->xd;

		for (i = 0; i < count && cables[i] != xd;)
			i++;
		if (i == room)
			continue;
		count = max(count, i + 1);
		cables[i] = xd;
		links[i].lane_gbps = xd->link_speed;
		links[i].lanes = link_lanes(xd);
		links[i].rails += !member->silent;
	}
	return count;
}
