/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef U4R_PEER_H
#define U4R_PEER_H

#include "../core/identity.h"
#include "echo.h"
#include "forward.h"
#include "packet.h"
#include "stream.h"
#include "tunnel.h"

struct u4r_host;
struct u4r_qp;

/* An outage has to last this long before it fails a QP, whatever that QP's timeout. */
#define U4R_OUTAGE_NS (30ULL * NSEC_PER_SEC)

/**
 * struct u4r_peer - a host that we talk to; guarded by the engine lock
 * @dev: Our device.
 * @index: In its table.
 * @identity: The host. Changes only when a full table reuses the entry.
 * @nonce: The load of its module that the stream belongs to.
 * @local_session: Names our end of the stream.
 * @remote_session: Names its end, or is zero until that is known.
 * @offered_session: A later one that a tunnel has brought, or zero.
 * @next_guess_at: A cable has named a wrong one, so none is heard before this.
 * @attached_at: When it was first heard of under @nonce.
 * @is_routed: Other hosts lead to it now.
 * @cables: Cables that lead to it now.
 * @silent_cables: Cables that led to it and are still plugged in, though it has stopped answering.
 * @detached_at: When it last lost a cable or its route.
 * @cut_off_at: When it lost its last rail, or was first heard of.
 * @has_path: A rail answers, or the peer is this host. Otherwise there is an outage.
 * @outage_at: When the current or the last outage began.
 * @restored_at: When the last outage ended.
 * @path_time: Runs only while @has_path. The timeouts of QPs are measured in it.
 * @path_time_at: When @path_time was last brought up to date.
 * @nonce_conflicts: How often another load of its module has turned up while it was attached.
 * @next_conflict: The jiffy from which @nonce_conflicts counts again.
 * @is_neighbour: A rail on a cable answers.
 * @host: Its slot in the cluster, if it was a neighbour at the last update.
 * @adverts_owed: The slots that it has to be told of.
 * @has_unheeded_adverts: It has sent one that we could not take then.
 * @asks_for_adverts: A U4R_WIRE_ASK_ADVERTS is owed.
 * @is_due: Without a cable, it is run only with this, and now and then for its timers.
 * @executed: Its frames that the current pass has.
 * @ready: QPs that may have something to send, in the order of their turns.
 * @bulk: QPs that have had a turn and not finished their message.
 * @bulk_qpn: The QP that last went to @bulk.
 * @low_latency_frames: For this many more frames, bulk is held back for short messages.
 * @turn: Counts the frames that were filled.
 * @traffic: For sysfs and the counters.
 * @sleepers: QPs that have had a NAK, and wait for a READY.
 * @request_moved_at: When a request to it last made progress.
 * @keepalive_at: When a frame is due for the sake of QPs that wait, if none has gone out by then.
 * @responses: ACKs and NAKs that wait to be sent, and that no QP owes any more.
 * @response_count: The length of @responses.
 * @response_dropped: There was no memory for a response, so a U4R_WIRE_WAKE_ALL is owed.
 * @last_nak_qpn: Its QP that last got a NAK for a request that no QP was ready for.
 * @last_nak_epoch: The epoch of that NAK. One NAK for an epoch is enough.
 * @packets: Packets to and from it.
 * @forwarding: The frames of tunnels that pass between us and it.
 * @placing: The passes that have executed frames of it, and have yet to do their copies.
 * @is_behind: A budget's worth of its frames wait to be executed. Read under the poll lock.
 * @loopback: Only for this host, which needs no stream: the one frame's worth of records.
 * @stream: Outlives the cables, so that a replug loses nothing.
 * @tunnels: Its rails while @is_routed.
 * @echo: What it is owed for its pings.
 */
struct u4r_peer {
	struct u4r_device *dev;
	unsigned int index;
	struct u4r_identity identity;
	u64 nonce;
	u32 local_session;
	u32 remote_session;
	u32 offered_session;
	u64 next_guess_at;
	u64 attached_at;
	bool is_routed;
	unsigned int cables;
	unsigned int silent_cables;
	u64 detached_at;
	u64 cut_off_at;
	bool has_path;
	u64 outage_at;
	u64 restored_at;
	u64 path_time;
	u64 path_time_at;
	unsigned int nonce_conflicts;
	u64 next_conflict;

	bool is_neighbour;
	struct u4r_host *host;
	u64 adverts_owed;
	bool has_unheeded_adverts;
	bool asks_for_adverts;

	bool is_due;
	unsigned int executed;
	struct list_head ready;
	struct list_head bulk;
	u32 bulk_qpn;
	unsigned int low_latency_frames;
	unsigned int turn;
	struct u4r_traffic traffic;
	struct list_head sleepers;
	u64 request_moved_at;
	u64 keepalive_at;
	struct list_head responses;
	unsigned int response_count;
	bool response_dropped;
	__le32 last_nak_qpn;
	__le32 last_nak_epoch;
	struct u4r_packets packets;
	struct u4r_forwarding forwarding;

	atomic_t placing ____cacheline_aligned_in_smp;
	bool is_behind ____cacheline_aligned_in_smp;
	u8 *loopback;
	struct u4r_stream stream;
	struct u4r_tunnel tunnels[U4R_TUNNELS];
	struct u4r_echo echo;
};

static inline bool u4r_peer_is_cut_off(const struct u4r_peer *peer)
{
	return !peer->stream.rails && !peer->loopback;
}

/* Cut off, and not merely frozen behind a cable that is still there. */
static inline bool u4r_peer_is_unplugged(const struct u4r_peer *peer)
{
	return u4r_peer_is_cut_off(peer) && !peer->silent_cables;
}

/* These take the engine lock where they need it. */
int u4r_peers_init(struct u4r_device *dev);
void u4r_peers_free(struct u4r_device *dev);
struct u4r_peer *u4r_peer_attach(struct u4r_device *dev, u64 host_id, u64 nonce);
struct u4r_peer *u4r_peer_attach_routed(struct u4r_device *dev, u64 host_id, u64 nonce);
void u4r_peer_detach(struct u4r_peer *peer);
void u4r_peer_count_silent_cable(struct u4r_peer *peer, int change);
void u4r_peer_give_up(struct u4r_peer *peer);

/* These need u4r_engine_lock(). */
void u4r_peer_gain_rail(struct u4r_peer *peer);
void u4r_peer_lose_rail(struct u4r_peer *peer);
void u4r_peer_lose_route(struct u4r_peer *peer);
bool u4r_peer_accept_session(struct u4r_peer *peer, u32 session);
bool u4r_peer_accept_cable(struct u4r_peer *peer, u32 session);

/* These need the engine lock held. */
struct u4r_peer *u4r_peer_with_address(struct u4r_device *dev, __be32 address);
bool u4r_peer_has_duplicate_address(const struct u4r_peer *peer);
void u4r_peer_watch_path(struct u4r_peer *peer);
u64 u4r_peer_path_time(struct u4r_peer *peer);

/* scheduler.c; these need the engine lock too. */
void u4r_peer_forget_traffic(struct u4r_peer *peer);
void u4r_peer_fill_records(struct u4r_peer *peer, struct u4r_records *records, u32 load);
bool u4r_peer_has_bulk(const struct u4r_peer *peer);
void u4r_peer_schedule(struct u4r_qp *qp);
void u4r_peer_queue_response(struct u4r_peer *peer, const struct u4r_wire_response *response);

#endif
