/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * One cable to a host that runs this driver.
 *
 * A cable has no lock. It changes only in its update, which runs on the domain's ordered
 * workqueue, and in u4r_cable_stop(), which first shuts that out.
 *
 * That workqueue is also where the core handles an unplug. Before Linux 7 it then removes us
 * with the domain's lock held, which enabling a path takes too: from any other workqueue, the
 * removal and the update could wait for each other.
 */
#ifndef U4R_CABLE_H
#define U4R_CABLE_H

#include "../core/device.h"
#include "handshake.h"
#include "tbnet.h"
#include "watchdog.h"

/*
 * AMD controllers have no more. Intel's share their rings and interrupt vectors between ports,
 * and each further path would take link buffers from the others.
 */
#define U4R_CABLE_RAILS 2

/* How long a rail that is closing waits for the other end to stop sending. */
#define U4R_CLOSE_TIMEOUT (5 * HZ)

struct tb_service;

enum u4r_cable_state {
	U4R_CABLE_CONNECTING,
	U4R_CABLE_CONNECTED,
	U4R_CABLE_NO_RINGS,
	U4R_CABLE_LOOPED,
	U4R_CABLE_DUPLICATE_ID,
	U4R_CABLE_INCOMPATIBLE,
	U4R_CABLE_STALLED,
};

/* Why a cable has fewer than U4R_CABLE_RAILS. */
enum u4r_rail_shortage {
	U4R_SHORTAGE_NONE,
	U4R_SHORTAGE_RINGS,
	U4R_SHORTAGE_SETUP_FAILED,
	U4R_SHORTAGE_PEER,
};

/**
 * struct u4r_cable - a cable and its handshake
 * @dev: Our device.
 * @service: What we are bound to.
 * @xd: Its parent.
 * @mailbox: Brings handshake messages, and runs the update.
 * @running: Between start and stop; guarded by @service's device lock.
 * @state: For sysfs and the log.
 * @shortage: For sysfs.
 * @local: What we last told the other end.
 * @remote: What it last told us; zeroed until then.
 * @peer: The host at the other end, once it is accepted.
 * @silent_peer: The host that was dropped for not answering, until the other end speaks again.
 * @last_peer: The one before, or the same. Its stream may hold buffers of @rails.
 * @nonce_conflicts: Those of @peer that this cable has acted on.
 * @in_doubt: The other end has to speak by @answer_due, or it counts as gone.
 * @answer_due: In jiffies.
 * @rails: Set and cleared under the engine lock, for sysfs.
 * @closing: A bit for each of @rails that is withdrawn, and waits for the other end to stop
 *	sending.
 * @close_by: The jiffy at which each stops waiting.
 * @rail_limit: Lowered when a rail could not be set up.
 * @rail_failures: How often that happened.
 * @retry_rails_at: When the limit may be lifted again.
 * @retry_ms: The next pause before an unfinished handshake is repeated.
 * @watches: What the watchdog knows of each rail.
 * @next_watch: The jiffy at which it looks again.
 * @tbnet: What thunderbolt-net needs of the cable.
 */
struct u4r_cable {
	struct u4r_device *dev;
	struct tb_service *service;
	struct tb_xdomain *xd;
	struct u4r_mailbox mailbox;
	bool running;
	enum u4r_cable_state state;
	enum u4r_rail_shortage shortage;
	struct u4r_wire_handshake local;
	struct u4r_wire_handshake remote;
	struct u4r_peer *peer;
	struct u4r_peer *silent_peer;
	struct u4r_peer *last_peer;
	unsigned int nonce_conflicts;
	bool in_doubt;
	unsigned long answer_due;
	struct u4r_rail *rails[U4R_CABLE_RAILS];
	unsigned int closing;
	unsigned long close_by[U4R_CABLE_RAILS];
	unsigned int rail_limit;
	unsigned int rail_failures;
	unsigned long retry_rails_at;
	unsigned int retry_ms;
	struct u4r_rail_watch watches[U4R_CABLE_RAILS];
	unsigned long next_watch;
	struct u4r_tbnet tbnet;
};

/* Whether the other end has acted on our last handshake message. */
static inline bool u4r_cable_is_echoed(const struct u4r_cable *cable)
{
	return cable->remote.max_version && cable->remote.echo_serial == cable->local.serial;
}

static inline bool u4r_cable_peer_is_outdated(const struct u4r_cable *cable)
{
	u32 version = READ_ONCE(cable->remote.max_version);

	return version && version < U4R_WIRE_VERSION;
}

/* cable.c */
void u4r_cable_init(struct u4r_cable *cable, struct u4r_device *dev, struct tb_service *service);
bool u4r_cable_start(struct u4r_cable *cable);
void u4r_cable_stop(struct u4r_cable *cable);
void u4r_cable_abandon(struct u4r_cable *cable);
void u4r_cables_pause(void);
void u4r_cables_unpause(void);

/* cable_rails.c */
void u4r_cable_leave_rail(struct u4r_cable *cable, unsigned int index);
void u4r_cable_leave_rails(struct u4r_cable *cable);
int u4r_cable_join_rails(struct u4r_cable *cable);
unsigned int u4r_cable_joined_rails(struct u4r_cable *cable);
void u4r_cable_drain_rails(struct u4r_cable *cable);
void u4r_cable_withdraw_rail(struct u4r_cable *cable, unsigned int index);
void u4r_cable_withdraw_rails(struct u4r_cable *cable, unsigned int first);
void u4r_cable_close_rails(struct u4r_cable *cable);
unsigned int u4r_cable_set_up_rails(struct u4r_cable *cable);
bool u4r_cable_will_retry_rails(const struct u4r_cable *cable);
void u4r_cables_get_rings(void);
void u4r_cables_put_rings(void);
void u4r_cables_wait_for_rails(void);

#endif
