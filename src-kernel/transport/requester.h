/* SPDX-License-Identifier: GPL-2.0-only */
/* What requester.c and completer.c share, and no other file: the state of a QP's sending side. */
#ifndef U4R_REQUESTER_H
#define U4R_REQUESTER_H

#include "peer.h"
#include "request.h"

/*
 * Credits are a round trip old, so a request without one is sent all the same, out of an allowance
 * of bytes. It pays that back when it completes, with a share of its length on top, and an RNR NAK
 * forfeits it. So NAKs waste at most that share of what is delivered, and a QP that meets none can
 * keep the link busy for a round trip.
 */
#define FIRST_ALLOWANCE (64U * 1024)
#define MAX_ALLOWANCE (256U * 1024)
#define ALLOWANCE_SHARE 8
#define HEADER_SIZE ((u32)sizeof(struct u4r_wire_request))

static inline u32 oldest(const struct u4r_qp *qp)
{
	return qp->sq.index;
}

static inline bool is_idle(const struct u4r_qp *qp)
{
	return oldest(qp) == qp->requester.fetched;
}

static inline bool is_answered(const struct u4r_request *request)
{
	return u4r_request_operation(request)->answered;
}

static inline bool is_local(const struct u4r_qp *qp, const struct u4r_request *request)
{
	return u4r_qp_is_datagram(qp) || !u4r_request_operation(request)->type;
}

static inline bool may_send(const struct u4r_qp *qp)
{
	return qp->attr.qp_state == IB_QPS_RTS || qp->attr.qp_state == IB_QPS_SQD;
}

static inline bool is_asleep(const struct u4r_qp *qp)
{
	return !list_empty(&qp->requester.sleeper);
}

static inline void note_progress(struct u4r_qp *qp)
{
	qp->requester.progress_at = qp->dev->engine.now;
	qp->peer->request_moved_at = qp->dev->engine.now;
	qp->requester.progress_path_time = u4r_peer_path_time(qp->peer);
}

static inline void start_timeout(struct u4r_qp *qp)
{
	note_progress(qp);
	if (u4r_requester_timeout(qp))
		u4r_qp_wake_by(qp, qp->dev->engine.now + u4r_requester_timeout(qp));
}

static inline void rewind(struct u4r_qp *qp)
{
	struct u4r_requester *requester = &qp->requester;

	/* The next answer may be whole while a part of this one is still being copied. */
	if (requester->read_offset)
		u4r_copies_finish(&qp->dev->engine);
	requester->cursor = oldest(qp);
	requester->offset = 0;
	requester->reads = 0;
	requester->read_offset = 0;
	requester->credits = 0;
	requester->receives_needed = 0;
	requester->ack_requested = false;
}

/* Starts a new epoch at the oldest request. Whatever the old one still brings is ignored. */
static inline void start_epoch(struct u4r_qp *qp)
{
	rewind(qp);
	list_del_init(&qp->requester.sleeper);
	qp->requester.epoch++;
	qp->requester.starting = true;
}

void u4r_requester_fail_oldest(struct u4r_qp *qp, enum ib_wc_status status);

#endif
