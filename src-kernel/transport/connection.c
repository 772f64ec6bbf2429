// SPDX-License-Identifier: GPL-2.0-only
/* What a QP's requester and responder share: its lookup, its turn at a frame, and an outage. */
#include "connection.h"
#include "peer.h"

/* @code may come from a peer. */
const char *u4r_nak_name(u8 code)
{
	static const char *const names[] = {
		[U4R_WIRE_NAK_NOT_READY] = "NOT_READY",
		[U4R_WIRE_NAK_RNR] = "RNR",
		[U4R_WIRE_NAK_INVALID_REQUEST] = "INVALID_REQUEST",
		[U4R_WIRE_NAK_ACCESS] = "ACCESS",
		[U4R_WIRE_NAK_OPERATION] = "OPERATION",
		[U4R_WIRE_NAK_NO_QP] = "NO_QP",
		[U4R_WIRE_NAK_SEQUENCE] = "SEQUENCE",
	};

	return code && code < ARRAY_SIZE(names) ? names[code] : "UNKNOWN";
}

/* The QP that @message is for, if it is connected to the QP on @peer that sent it. */
struct u4r_qp *u4r_qp_find(struct u4r_peer *peer, const struct u4r_wire_message *message)
{
	struct u4r_qp *qp;

	u4r_engine_assert_held(&peer->dev->engine);
	qp = xa_load(&peer->dev->qps, le32_to_cpu(message->dest_qpn));
	if (!qp || qp->peer != peer || qp->attr.dest_qp_num != le32_to_cpu(message->src_qpn))
		return NULL;
	return qp;
}

/* Gives the QP its turn at a frame. Returns true if it has more than there was room for. */
bool u4r_qp_fill(struct u4r_qp *qp, struct u4r_records *records)
{
	u32 room = records->room;
	bool more;

	if (qp->requests_first && qp->responder.read_count)
		more = u4r_requester_fill(qp, records) || u4r_responder_fill(qp, records);
	else
		more = u4r_responder_fill(qp, records) || u4r_requester_fill(qp, records);
	if (records->room != room)
		qp->requests_first = !qp->requests_first;
	return more;
}

/*
 * Since when the QP has suffered from its peer's outage, or U64_MAX. One with nothing to send may
 * be waiting for a message, so it fails too, but only if no cable is left.
 */
static u64 outage_start(const struct u4r_qp *qp)
{
	u64 start = u4r_peer_is_unplugged(qp->peer) ? qp->peer->cut_off_at : U64_MAX;
	u64 stuck_at = max(qp->peer->outage_at, qp->requester.progress_at);

	return u4r_requester_is_busy(qp) ? min(start, stuck_at) : start;
}

/* The QP's own timeouts stand still meanwhile. */
static void watch_outage(struct u4r_qp *qp)
{
	u64 timeout = u4r_requester_timeout(qp);
	u64 deadline = outage_start(qp);

	if (deadline == U64_MAX || (!timeout && qp->attr.qp_state != IB_QPS_RTR))
		return;
	deadline += max(timeout, U4R_OUTAGE_NS);
	if (qp->dev->engine.now < deadline) {
		u4r_qp_wake_by(qp, deadline);
		return;
	}
	u4r_qp_dbg(qp, "no rail to %pI4 has worked for too long", &qp->peer->identity.ipv4);
	u4r_qp_note_failure(qp, "the link to its peer stayed down");
	if (u4r_requester_is_busy(qp))
		u4r_requester_give_up(qp, IB_WC_RETRY_EXC_ERR);
	u4r_qp_fail(qp);
	u4r_qp_event(qp, IB_EVENT_QP_FATAL);
}

/* Acts on the deadline that applies to a connected QP, or sets the timer for it. */
void u4r_qp_watch_peer(struct u4r_qp *qp)
{
	if (!qp->peer || qp->attr.qp_state == IB_QPS_ERR)
		return;
	if (qp->peer->has_path)
		u4r_requester_check_time(qp);
	else
		watch_outage(qp);
}

void u4r_qps_watch_peer(struct u4r_peer *peer)
{
	struct u4r_qp *qp;
	unsigned long qpn;

	u4r_engine_assert_held(&peer->dev->engine);
	xa_for_each(&peer->dev->qps, qpn, qp)
		if (qp->peer == peer)
			u4r_qp_watch_peer(qp);
}
