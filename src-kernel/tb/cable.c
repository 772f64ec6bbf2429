// SPDX-License-Identifier: GPL-2.0-only
/*
 * The handshake has no steps. Each update brings our rails into line with the other end's last
 * message, and tells it the result, until it echoes that. So the order in which the hosts appear
 * does not matter, and neither does a lost or repeated message.
 */
#include <linux/thunderbolt.h>

#include "../net/history.h"
#include "../transport/cluster.h"
#include "../transport/peer.h"
#include "../transport/upcalls.h"
#include "cable.h"
#include "rail.h"

#define RETRY_FIRST_MS 50U
#define RETRY_LAST_MS 2000U
/* Ends before the other cable's retries reach RETRY_LAST_MS, and it reports a clone. */
#define ANSWER_MS 1500U

/* See u4r_cables_pause(). */
static bool paused;

static u64 get_u64(const u32 dwords[2])
{
	return (u64)dwords[1] << 32 | dwords[0];
}

static void put_u64(u32 dwords[2], u64 value)
{
	dwords[0] = lower_32_bits(value);
	dwords[1] = upper_32_bits(value);
}

static void detach_peer(struct u4r_cable *cable)
{
	u4r_cable_leave_rails(cable);
	u4r_watchdog_reset(cable);
	if (cable->peer)
		u4r_peer_detach(cable->peer);
	WRITE_ONCE(cable->peer, NULL);
	cable->in_doubt = false;
}

static void forget_silent_peer(struct u4r_cable *cable)
{
	if (cable->silent_peer)
		u4r_peer_count_silent_cable(cable->silent_peer, -1);
	cable->silent_peer = NULL;
}

/* Returns U4R_CABLE_CONNECTING both if the cable now has a peer and if it may get one yet. */
static enum u4r_cable_state attach_peer(struct u4r_cable *cable)
{
	const struct u4r_wire_handshake *remote = &cable->remote;
	u64 nonce = get_u64(remote->nonce);
	struct u4r_peer *peer;

	if (cable->peer && cable->peer->nonce == nonce)
		return U4R_CABLE_CONNECTING;
	detach_peer(cable);
	if (!remote->max_version)
		return U4R_CABLE_CONNECTING;
	if (remote->min_version > U4R_WIRE_VERSION || u4r_cable_peer_is_outdated(cable))
		return U4R_CABLE_INCOMPATIBLE;
	if (nonce == cable->dev->nonce)
		return U4R_CABLE_LOOPED;

	peer = u4r_peer_attach(cable->dev, get_u64(remote->host_id), nonce);
	if (IS_ERR(peer)) {
		/* After a reload over there, our other cables need a moment to hear of it. */
		if (peer == ERR_PTR(-EEXIST) && cable->retry_ms == RETRY_LAST_MS)
			return U4R_CABLE_DUPLICATE_ID;
		return U4R_CABLE_CONNECTING;
	}
	/* The rails stay, and their pools have buffers for one stream. */
	if (cable->last_peer && cable->last_peer != peer)
		u4r_peer_give_up(cable->last_peer);
	cable->last_peer = peer;
	cable->nonce_conflicts = READ_ONCE(peer->nonce_conflicts);
	WRITE_ONCE(cable->peer, peer);
	return U4R_CABLE_CONNECTING;
}

static struct u4r_wire_handshake_rail describe_rail(const struct u4r_cable *cable,
						    unsigned int index)
{
	struct u4r_wire_handshake_rail end = { .generation = cable->local.rails[index].generation };
	const struct u4r_rail *rail = cable->rails[index];

	if (rail && cable->peer && !(cable->closing & BIT(index))) {
		end.tx_hopid = u4r_rail_tx_hopid(rail);
		end.rx_hopid = u4r_rail_rx_hopid(rail);
	}
	return end;
}

/* Whether a rail has to leave the stream, and count from zero, between two messages of one end. */
static bool rail_has_changed(const struct u4r_wire_handshake *before,
			     const struct u4r_wire_handshake *now, unsigned int index)
{
	return get_u64(before->echo_nonce) != get_u64(now->echo_nonce) ||
	       before->session != now->session ||
	       memcmp(&before->rails[index], &now->rails[index], sizeof(now->rails[index]));
}

/* Rewrites our message. Returns true if it has changed. */
static bool describe(struct u4r_cable *cable, unsigned int offer)
{
	struct u4r_wire_handshake handshake = cable->local;
	unsigned int i;

	put_u64(handshake.echo_nonce, cable->peer ? cable->peer->nonce : 0);
	handshake.session = cable->peer ? cable->peer->local_session : 0;
	handshake.rails_offered = offer;
	handshake.network_use = u4r_tbnet_use(&cable->tbnet);
	handshake.stuck_rails = u4r_watchdog_rails(cable, BIT(U4R_FAULT_STUCK));
	for (i = 0; i < U4R_CABLE_RAILS; i++) {
		handshake.rails[i] = describe_rail(cable, i);
		if (!rail_has_changed(&cable->local, &handshake, i))
			continue;
		u4r_cable_leave_rail(cable, i);
		handshake.rails[i].generation = handshake.serial + 1;
	}
	if (!memcmp(&handshake, &cable->local, sizeof(handshake)))
		return false;
	handshake.serial++;
	cable->local = handshake;
	cable->retry_ms = RETRY_FIRST_MS;
	return true;
}

/* The other end may answer a message by disabling the paths of a rail that has left the stream. */
static void send_handshake(struct u4r_cable *cable, u32 flags)
{
	struct u4r_wire_handshake handshake = cable->local;

	u4r_cable_drain_rails(cable);
	handshake.flags = flags;
	handshake.echo_serial = cable->remote.serial;
	u4r_handshake_send(cable->xd, &handshake);
}

/* The other end can bring about any number of changes, so the log takes only some. */
static void set_state(struct u4r_cable *cable, enum u4r_cable_state state)
{
	struct device *device = &cable->service->dev;

	if (state == cable->state)
		return;
	if (cable->state == U4R_CABLE_CONNECTED)
		u4r_history_cable_down(dev_name(&cable->xd->dev), false);
	WRITE_ONCE(cable->state, state);
	switch (state) {
	case U4R_CABLE_CONNECTING:
	case U4R_CABLE_STALLED: /* the watchdog has named the rails */
		break;
	case U4R_CABLE_CONNECTED:
		u4r_history_cable_up(dev_name(&cable->xd->dev), &cable->peer->identity,
				     u4r_link_gbps(cable->xd));
		break;
	case U4R_CABLE_NO_RINGS:
		dev_warn_ratelimited(device, "%s host has no free ring\n",
				     cable->local.rails_offered ? "the other" : "this");
		break;
	case U4R_CABLE_LOOPED:
		dev_warn_ratelimited(device, "the cable leads back to this host\n");
		break;
	case U4R_CABLE_DUPLICATE_ID:
		dev_warn_ratelimited(
			device, "two hosts have the same /etc/machine-id; give one a new one\n");
		break;
	case U4R_CABLE_INCOMPATIBLE:
		dev_warn_ratelimited(
			device, "the other host speaks protocol %u, not %u; upgrade %s\n",
			cable->remote.max_version, U4R_WIRE_VERSION,
			u4r_cable_peer_is_outdated(cable) ? "the other host" : "this host");
		break;
	}
}

/* Returns true if the other end wants an answer. */
static bool take_handshake(struct u4r_cable *cable)
{
	struct u4r_wire_handshake handshake;
	unsigned int i;

	if (!u4r_mailbox_take(&cable->mailbox, &handshake))
		return false;
	cable->in_doubt = false;
	forget_silent_peer(cable);
	if (handshake.serial != cable->remote.serial) {
		for (i = 0; i < U4R_CABLE_RAILS; i++)
			if (rail_has_changed(&cable->remote, &handshake, i))
				u4r_cable_leave_rail(cable, i);
		cable->retry_ms = RETRY_FIRST_MS;
	} else if (cable->remote.max_version) {
		/* The rest cannot have changed, and the joined rails rely on that. */
		cable->remote.echo_serial = handshake.echo_serial;
		return handshake.flags & U4R_WIRE_HANDSHAKE_ASK;
	}
	cable->remote = handshake;
	return handshake.flags & U4R_WIRE_HANDSHAKE_ASK;
}

/* Asks for a message, without which the other end counts as gone. */
static void doubt_peer(struct u4r_cable *cable)
{
	cable->in_doubt = true;
	cable->answer_due = jiffies + msecs_to_jiffies(ANSWER_MS);
	cable->retry_ms = RETRY_FIRST_MS;
}

/*
 * A cable can stay up while its far end is dead, as behind an unbound controller. It never hears of
 * a reload over there, and would keep the other cables from the new load for good. Its probes might
 * also go into closed paths, and use up their link credits.
 */
static void drop_silent_peer(struct u4r_cable *cable)
{
	unsigned int nonce_conflicts;

	if (!cable->peer)
		return;
	nonce_conflicts = READ_ONCE(cable->peer->nonce_conflicts);
	if (cable->in_doubt && time_after(jiffies, cable->answer_due)) {
		dev_info_ratelimited(&cable->service->dev, "the other host does not answer\n");
		cable->silent_peer = cable->peer;
		u4r_peer_count_silent_cable(cable->peer, 1);
		detach_peer(cable);
		memset(&cable->remote, 0, sizeof(cable->remote));
	} else if (!cable->in_doubt && nonce_conflicts != cable->nonce_conflicts) {
		cable->nonce_conflicts = nonce_conflicts;
		doubt_peer(cable);
	}
}

/* Returns true if all that is left is to wait for the other end to speak. */
static bool exchange_handshakes(struct u4r_cable *cable, unsigned int offer, bool asked)
{
	bool changed = describe(cable, offer);
	bool asking = !u4r_cable_is_echoed(cable) || cable->in_doubt;

	if (changed || asked || asking)
		send_handshake(cable, asking ? U4R_WIRE_HANDSHAKE_ASK : 0);
	return !asking && !cable->closing;
}

/* Returns true if the cable has settled, and needs no retry. */
static bool negotiate(struct u4r_cable *cable)
{
	const unsigned int dead = BIT(U4R_FAULT_STALLED) | BIT(U4R_FAULT_STUCK);
	bool settled, asked = take_handshake(cable);
	enum u4r_cable_state state;
	unsigned int offer, joined;

	drop_silent_peer(cable);
	state = attach_peer(cable);
	if (cable->peer && !cable->in_doubt && u4r_watchdog_run(cable))
		doubt_peer(cable);
	offer = u4r_cable_set_up_rails(cable);
	settled = exchange_handshakes(cable, offer, asked);
	if (cable->peer && u4r_cable_is_echoed(cable) &&
	    get_u64(cable->remote.echo_nonce) == cable->dev->nonce && u4r_cable_join_rails(cable))
		settled = false;
	if (cable->peer)
		u4r_tbnet_update(&cable->tbnet, cable->remote.network_use,
				 cable->shortage == U4R_SHORTAGE_RINGS);

	joined = u4r_cable_joined_rails(cable);
	if (joined & ~u4r_watchdog_rails(cable, dead))
		state = U4R_CABLE_CONNECTED;
	else if (joined)
		state = U4R_CABLE_STALLED;
	else if (cable->peer && !(offer && cable->remote.rails_offered))
		state = U4R_CABLE_NO_RINGS;
	set_state(cable, state);
	u4r_cluster_check(cable->dev);
	if (state == U4R_CABLE_LOOPED || state == U4R_CABLE_INCOMPATIBLE)
		return settled;
	return settled && cable->peer && offer && !u4r_cable_will_retry_rails(cable);
}

/* Closes the rails in step with the other end. Returns true once they are closed. */
static bool wind_down(struct u4r_cable *cable)
{
	bool asked = take_handshake(cable);

	detach_peer(cable);
	u4r_cable_withdraw_rails(cable, 0);
	exchange_handshakes(cable, cable->local.rails_offered, asked);
	set_state(cable, U4R_CABLE_CONNECTING);
	return !cable->closing;
}

static void u4r_cable_update(struct work_struct *work)
{
	struct u4r_cable *cable = container_of(work, struct u4r_cable, mailbox.work.work);
	struct tb *tb = cable->xd->tb;
	bool settled = false;

	/*
	 * Outside this workqueue, the core removes us under the domain's lock only when the
	 * controller is unbound or resumed. Both hold the controller's device lock. After a resume,
	 * a firmware connection manager has every XDomain marked as unplugged for a while.
	 */
	if (!cable->xd->is_unplugged && device_trylock(tb->dev.parent)) {
		u4r_cables_get_rings();
		settled = READ_ONCE(paused) ? wind_down(cable) : negotiate(cable);
		u4r_cables_put_rings();
		device_unlock(tb->dev.parent);
	}
	if (!settled) {
		queue_delayed_work(tb->wq, &cable->mailbox.work, msecs_to_jiffies(cable->retry_ms));
		cable->retry_ms = min(2 * cable->retry_ms, RETRY_LAST_MS);
	} else if (cable->peer) {
		queue_delayed_work(tb->wq, &cable->mailbox.work, U4R_WATCHDOG_PERIOD);
	}
}

/* @cable starts zeroed. */
void u4r_cable_init(struct u4r_cable *cable, struct u4r_device *dev, struct tb_service *service)
{
	cable->dev = dev;
	cable->service = service;
	cable->xd = tb_service_parent(service);
	u4r_mailbox_init(&cable->mailbox, cable->xd, u4r_cable_update);
	cable->local.min_version = U4R_WIRE_VERSION;
	cable->local.max_version = U4R_WIRE_VERSION;
	cable->local.serial = get_random_u32();
	put_u64(cable->local.host_id, dev->identity.host_id);
	put_u64(cable->local.nonce, dev->nonce);
}

/* Returns false for a cable that is gone, whose domain and workqueue may have been freed. */
bool u4r_cable_start(struct u4r_cable *cable)
{
	device_lock_assert(&cable->service->dev);
	if (cable->xd->is_unplugged || !device_is_registered(cable->xd->dev.parent))
		return false;
	memset(&cable->remote, 0, sizeof(cable->remote));
	cable->rail_limit = U4R_CABLE_RAILS;
	cable->rail_failures = 0;
	cable->retry_ms = RETRY_FIRST_MS;
	cable->running = true;
	u4r_tbnet_start(&cable->tbnet, cable->service);
	u4r_mailbox_open(&cable->mailbox);
	return true;
}

/*
 * The peer keeps the stream, so its QPs go on when a cable to it starts again. Rails are still open
 * here only if the other end or the link has gone, so this does not wait for an answer.
 */
void u4r_cable_stop(struct u4r_cable *cable)
{
	device_lock_assert(&cable->service->dev);
	if (!cable->running)
		return;
	cable->running = false;
	u4r_mailbox_close(&cable->mailbox);
	forget_silent_peer(cable);
	detach_peer(cable);
	if (describe(cable, cable->local.rails_offered) && !cable->xd->is_unplugged)
		send_handshake(cable, 0);
	u4r_cable_close_rails(cable);
	u4r_tbnet_stop(&cable->tbnet);
	set_state(cable, U4R_CABLE_CONNECTING);
	u4r_history_cable_down(dev_name(&cable->xd->dev), cable->xd->is_unplugged);
}

/* Stops a cable without a word to its domain, which is being torn down, paths and all. */
void u4r_cable_abandon(struct u4r_cable *cable)
{
	unsigned int i;

	device_lock_assert(&cable->service->dev);
	cable->running = false;
	u4r_mailbox_close(&cable->mailbox);
	forget_silent_peer(cable);
	detach_peer(cable);
	for (i = 0; i < U4R_CABLE_RAILS; i++)
		if (cable->rails[i])
			u4r_rail_forget_paths(cable->rails[i]);
	u4r_cable_close_rails(cable);
	u4r_tbnet_stop(&cable->tbnet);
	set_state(cable, U4R_CABLE_CONNECTING);
}

/*
 * A cable is stopped under its service's device lock, and closing a rail takes the domain's. An
 * unplug at that moment takes the two the other way round. So before an unload, a suspend or a
 * reboot, the cables close their rails from their own workqueues, where they can also wait for the
 * other end.
 */
void u4r_cables_pause(void)
{
	WRITE_ONCE(paused, true);
	u4r_mailboxes_wake();
	u4r_cables_wait_for_rails();
}

void u4r_cables_unpause(void)
{
	WRITE_ONCE(paused, false);
	u4r_mailboxes_wake();
}
