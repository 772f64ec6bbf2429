// SPDX-License-Identifier: GPL-2.0-only
/*
 * Opens and closes a cable's rails, in step with the other end.
 *
 * A controller that sends towards a closed receive path runs out of link credits, and can stay
 * wedged until a reboot. So a rail closes in this order: it leaves the stream, its ring drains, our
 * handshake message withdraws it, the other end does the same and answers, and only then do the
 * paths go down.
 */
#include <linux/thunderbolt.h>
#include <linux/wait_bit.h>

#include "cable.h"
#include "../transport/peer.h"
#include "rail.h"

#define RETRY_RAILS (30 * HZ)
#define RAIL_ATTEMPTS 3

/* A controller that is stuck must not keep the machine from going down. */
#define ALL_CLOSED_TIMEOUT (20 * HZ)

/* Each open rail, and each update that is under way and so may open one. */
static atomic_t ring_users;

void u4r_cables_get_rings(void)
{
	atomic_inc(&ring_users);
	/* Pairs with u4r_cables_wait_for_rails(): it sees this count, or we see the pause. */
	smp_mb__after_atomic();
}

void u4r_cables_put_rings(void)
{
	if (atomic_dec_and_test(&ring_users))
		wake_up_var(&ring_users);
}

void u4r_cable_leave_rail(struct u4r_cable *cable, unsigned int index)
{
	struct u4r_rail *rail = cable->rails[index];

	u4r_engine_lock(&cable->dev->engine);
	if (rail && u4r_rail_leave(rail))
		u4r_peer_lose_rail(cable->peer);
	u4r_engine_unlock(&cable->dev->engine);
}

void u4r_cable_leave_rails(struct u4r_cable *cable)
{
	unsigned int i;

	for (i = 0; i < U4R_CABLE_RAILS; i++)
		u4r_cable_leave_rail(cable, i);
}

/*
 * Puts the rails that both ends have ready on the stream, unless other cables have to leave first.
 */
int u4r_cable_join_rails(struct u4r_cable *cable)
{
	struct u4r_engine *engine = &cable->dev->engine;
	bool accepted, joined = false;
	unsigned int i;

	u4r_engine_lock(engine);
	accepted = u4r_peer_accept_cable(cable->peer, cable->remote.session);
	for (i = 0; accepted && i < U4R_CABLE_RAILS; i++) {
		const struct u4r_wire_handshake_rail *local = &cable->local.rails[i];
		const struct u4r_wire_handshake_rail *remote = &cable->remote.rails[i];

		if (!local->rx_hopid || local->rx_hopid != remote->tx_hopid ||
		    local->tx_hopid != remote->rx_hopid || u4r_rail_has_joined(cable->rails[i]))
			continue;
		u4r_rail_join(cable->rails[i], &cable->peer->stream,
			      local->generation + remote->generation);
		u4r_peer_gain_rail(cable->peer);
		joined = true;
	}
	u4r_engine_unlock(engine);
	if (joined)
		u4r_engine_run(engine);
	return accepted ? 0 : -EAGAIN;
}

/* Returns a bit for each rail that is on the stream. */
unsigned int u4r_cable_joined_rails(struct u4r_cable *cable)
{
	unsigned int i, joined = 0;

	for (i = 0; i < U4R_CABLE_RAILS; i++)
		if (cable->rails[i] && u4r_rail_has_joined(cable->rails[i]))
			joined |= BIT(i);
	return joined;
}

/* Waits for the transmit rings of the rails that have left the stream. */
void u4r_cable_drain_rails(struct u4r_cable *cable)
{
	unsigned int i;

	for (i = 0; i < U4R_CABLE_RAILS; i++)
		if (cable->rails[i])
			u4r_rail_drain(cable->rails[i]);
}

static int open_rail(struct u4r_cable *cable, unsigned int index)
{
	struct u4r_rail *rail = u4r_rail_open(cable->xd, &cable->dev->engine);

	if (IS_ERR(rail))
		return PTR_ERR(rail);
	u4r_cables_get_rings();
	u4r_engine_lock(&cable->dev->engine);
	cable->rails[index] = rail;
	u4r_engine_unlock(&cable->dev->engine);
	return 0;
}

/* The rail has left the stream. */
static void close_rail(struct u4r_cable *cable, unsigned int index)
{
	struct u4r_rail *rail = cable->rails[index];

	u4r_engine_lock(&cable->dev->engine);
	cable->rails[index] = NULL;
	u4r_engine_unlock(&cable->dev->engine);
	cable->closing &= ~BIT(index);
	u4r_rail_close(rail);
	u4r_cables_put_rings();
}

/* Closes the rails at once, for a cable that has left the stream and is stopping. */
void u4r_cable_close_rails(struct u4r_cable *cable)
{
	unsigned int i;

	for (i = 0; i < U4R_CABLE_RAILS; i++)
		if (cable->rails[i])
			close_rail(cable, i);
}

/*
 * The other end sends only while its own handshake message, and the last of ours that it has
 * echoed, both show the rail as ready.
 */
static bool remote_may_send(const struct u4r_cable *cable, unsigned int index)
{
	return u4r_rail_rx_hopid(cable->rails[index]) && cable->remote.rails[index].rx_hopid &&
	       (cable->local.rails[index].rx_hopid || !u4r_cable_is_echoed(cable));
}

/* Closes a rail if that is safe, and otherwise leaves it to a later update. */
void u4r_cable_withdraw_rail(struct u4r_cable *cable, unsigned int index)
{
	if (!cable->rails[index])
		return;
	if (!(cable->closing & BIT(index))) {
		u4r_cable_leave_rail(cable, index);
		cable->closing |= BIT(index);
		cable->close_by[index] = jiffies + U4R_CLOSE_TIMEOUT;
	}
	if (!remote_may_send(cable, index) || time_after(jiffies, cable->close_by[index]))
		close_rail(cable, index);
}

void u4r_cable_withdraw_rails(struct u4r_cable *cable, unsigned int first)
{
	while (first < U4R_CABLE_RAILS)
		u4r_cable_withdraw_rail(cable, first++);
}

/* A failure may be a passing one, but each attempt has the controller set up a path. */
bool u4r_cable_will_retry_rails(const struct u4r_cable *cable)
{
	return !cable->rail_limit ||
	       (cable->rail_limit < U4R_CABLE_RAILS && cable->rail_failures < RAIL_ATTEMPTS);
}

static unsigned int rails_to_offer(struct u4r_cable *cable, int rings_to_leave)
{
	int i, count = u4r_rails_available(cable->xd, rings_to_leave);

	for (i = 0; i < U4R_CABLE_RAILS; i++)
		count += !!cable->rails[i];
	if (u4r_cable_will_retry_rails(cable) && time_after(jiffies, cable->retry_rails_at))
		cable->rail_limit = U4R_CABLE_RAILS;
	return clamp_t(int, count, 0, cable->rail_limit);
}

/* A rail outlasts a restart of the other end if it can: teardowns have hung AMD controllers. */
static int set_up_rail(struct u4r_cable *cable, unsigned int index, int rings_to_leave)
{
	u32 wanted = cable->remote.rails[index].tx_hopid;
	u32 current_hopid = cable->rails[index] ? u4r_rail_rx_hopid(cable->rails[index]) : 0;
	int err = 0;

	if (wanted && current_hopid && wanted != current_hopid)
		u4r_cable_withdraw_rail(cable, index);
	/*
	 * The other end has to see the rail go, or it would not count from zero with the next. And
	 * the offer may count on the rings of a surplus rail that has yet to close.
	 */
	if (!cable->rails[index] && !cable->local.rails[index].tx_hopid &&
	    u4r_rails_available(cable->xd, rings_to_leave) > 0)
		err = open_rail(cable, index);
	if (cable->rails[index] && !(cable->closing & BIT(index)) && wanted &&
	    !u4r_rail_rx_hopid(cable->rails[index]))
		err = u4r_rail_connect(cable->rails[index], wanted);
	return err;
}

/* Closing such a rail would hang its ring for good, also for the driver that gets it next. */
static bool is_stuck(const struct u4r_cable *cable, unsigned int index)
{
	return cable->peer && (cable->local.stuck_rails | cable->remote.stuck_rails) & BIT(index);
}

static enum u4r_rail_shortage shortage(const struct u4r_cable *cable, unsigned int offer)
{
	if (!cable->peer || min(offer, cable->remote.rails_offered) == U4R_CABLE_RAILS)
		return U4R_SHORTAGE_NONE;
	if (offer == U4R_CABLE_RAILS)
		return U4R_SHORTAGE_PEER;
	return offer == cable->rail_limit ? U4R_SHORTAGE_SETUP_FAILED : U4R_SHORTAGE_RINGS;
}

/*
 * Brings the rails into line with the other end's handshake message and our free rings. Returns our
 * offer.
 */
unsigned int u4r_cable_set_up_rails(struct u4r_cable *cable)
{
	int rings_to_leave = u4r_tbnet_begin_ring_change(&cable->tbnet);
	unsigned int offer = rails_to_offer(cable, rings_to_leave);
	unsigned int i, count = cable->peer ? min(offer, cable->remote.rails_offered) : 0;

	for (i = 0; i < U4R_CABLE_RAILS; i++) {
		/* Without a peer, a restart may be under way; that keeps its rails. */
		bool surplus = i >= (cable->peer ? count : offer);

		if (cable->closing & BIT(i) || (surplus && !is_stuck(cable, i)))
			u4r_cable_withdraw_rail(cable, i);
		if (surplus && !cable->rails[i])
			cable->watches[i] = (struct u4r_rail_watch){};
	}
	for (i = 0; i < count; i++) {
		int err = set_up_rail(cable, i, rings_to_leave);

		if (!err)
			continue;
		/* A firmware connection manager, for one, allows a single path. */
		dev_info_ratelimited(&cable->service->dev, "cannot set up rail %u: %pe\n", i,
				     ERR_PTR(err));
		u4r_cable_withdraw_rails(cable, i);
		cable->rail_limit = i;
		cable->rail_failures++;
		cable->retry_rails_at = jiffies + RETRY_RAILS;
		offer = i;
		break;
	}
	u4r_tbnet_end_ring_change(&cable->tbnet);
	WRITE_ONCE(cable->shortage, shortage(cable, offer));
	return offer;
}

/* Waits until every cable has closed its rails. */
void u4r_cables_wait_for_rails(void)
{
	/* Pairs with u4r_cables_get_rings(). */
	smp_mb();
	wait_var_event_timeout(&ring_users, !atomic_read(&ring_users), ALL_CLOSED_TIMEOUT);
}
