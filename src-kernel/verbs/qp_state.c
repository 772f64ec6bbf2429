// SPDX-License-Identifier: GPL-2.0-only
/* A QP's attributes and states. */
#include "../core/trace.h"
#include "cq.h"
#include "qp.h"
#include "upcalls.h"

/* Kernel users read the state without the engine lock. */
void u4r_qp_set_state(struct u4r_qp *qp, enum ib_qp_state state)
{
	if (state != qp->attr.qp_state)
		trace_u4r_qp_state(qp->ibqp.qp_num, qp->attr.dest_qp_num, qp->attr.qp_state, state);
	WRITE_ONCE(qp->attr.qp_state, state);
}

void u4r_qp_event(struct u4r_qp *qp, enum ib_event_type type)
{
	struct ib_event event = {
		.device = qp->ibqp.device,
		.element.qp = &qp->ibqp,
		.event = type,
	};

	if (qp->ibqp.event_handler)
		qp->ibqp.event_handler(&event, qp->ibqp.qp_context);
}

/* Drops all requests without completions, and forgets the connection. */
void u4r_qp_reset(struct u4r_qp *qp)
{
	u4r_engine_assert_held(&qp->dev->engine);
	u4r_responder_abandon(qp);
	list_del_init(&qp->ready);
	qp->peer = NULL;
	u4r_qp_set_state(qp, IB_QPS_RESET);
	qp->attr = (struct ib_qp_attr){ .qp_state = IB_QPS_RESET, .cap = qp->attr.cap };
	qp->established = false;
	qp->fatal_pending = false;

	u4r_queue_consume(&qp->sq, u4r_queue_posted(&qp->sq));
	u4r_requester_reset(qp);
	u4r_receives_reset(qp);
	u4r_cq_forget_qp(to_u4r_cq(qp->ibqp.send_cq), &qp->ibqp);
	u4r_cq_forget_qp(to_u4r_cq(qp->ibqp.recv_cq), &qp->ibqp);
}

/* Enters or stays in the error state. What the responder owes its requester still goes out. */
void u4r_qp_flush(struct u4r_qp *qp)
{
	bool entering = qp->attr.qp_state != IB_QPS_ERR;

	u4r_engine_assert_held(&qp->dev->engine);
	if (entering)
		u4r_copies_finish(&qp->dev->engine);
	u4r_qp_set_state(qp, IB_QPS_ERR);
	u4r_requester_flush(qp);
	u4r_receives_flush(qp);
	if (entering && qp->ibqp.srq)
		u4r_qp_event(qp, IB_EVENT_QP_LAST_WQE_REACHED);
}

/* Comes before the QP changes its state. Only the first cause counts; it is a constant text. */
void u4r_qp_note_failure(struct u4r_qp *qp, const char *cause)
{
	__be32 peer = qp->peer ? u4r_peer_address(qp->peer) : 0;
	struct u4r_failure *latest = qp->dev->failures;

	u4r_engine_assert_held(&qp->dev->engine);
	if (qp->has_failed || qp->attr.qp_state == IB_QPS_RESET || qp->attr.qp_state == IB_QPS_ERR)
		return;
	qp->has_failed = true;
	if (qp->job_usage)
		qp->job_usage->failed_qps++;
	if (latest->cause != cause || latest->peer != peer ||
	    memcmp(&latest->owner, &qp->owner, sizeof(qp->owner))) {
		memmove(latest + 1, latest, (U4R_FAILURES - 1) * sizeof(*latest));
		*latest = (struct u4r_failure){ .owner = qp->owner, .peer = peer, .cause = cause };
	}
	latest->count++;
	latest->qpn = qp->ibqp.qp_num;
	latest->failed_at = ktime_get_boottime_seconds();
}

/* Enters the error state, and stops touching memory for the peer's READs. */
void u4r_qp_fail(struct u4r_qp *qp)
{
	u4r_responder_abandon(qp);
	u4r_responder_nak_early(qp);
	u4r_qp_flush(qp);
}

/* For an error that belongs to no request, and so has no completion to tell of it. */
void u4r_qp_fail_fatally(struct u4r_qp *qp)
{
	if (qp->attr.qp_state == IB_QPS_RESET || qp->attr.qp_state == IB_QPS_ERR)
		return;
	u4r_qp_fail(qp);
	u4r_qp_event(qp, IB_EVENT_QP_FATAL);
}

/* Fails the QPs that are connected to @peer, or with NULL all those of user space. */
void u4r_qps_fail(struct u4r_device *dev, struct u4r_peer *peer)
{
	const char *cause = peer ? "its peer has restarted" : "the module unloads";
	struct u4r_qp *qp;
	unsigned long qpn;

	u4r_engine_assert_held(&dev->engine);
	xa_for_each(&dev->qps, qpn, qp) {
		if (peer ? qp->peer != peer : !qp->ibqp.uobject)
			continue;
		u4r_qp_dbg(qp, "%s", cause);
		u4r_qp_note_failure(qp, cause);
		/* One that was in error already may still owe answers. */
		u4r_responder_abandon(qp);
		u4r_qp_fail_fatally(qp);
	}
}

static int check_attr(struct u4r_qp *qp, const struct ib_qp_attr *attr, int mask)
{
	if (mask & (~IB_QP_ATTR_STANDARD_BITS | IB_QP_ALT_PATH))
		return u4r_qp_error(qp, -EOPNOTSUPP, "unsupported attributes in mask %#x", mask);
	if ((mask & IB_QP_PORT && attr->port_num != U4R_PORT) ||
	    (mask & IB_QP_PKEY_INDEX && attr->pkey_index) ||
	    (mask & IB_QP_PATH_MTU && ib_mtu_enum_to_int(attr->path_mtu) < 0) ||
	    (mask & IB_QP_TIMEOUT && attr->timeout > 31) ||
	    (mask & IB_QP_MIN_RNR_TIMER && attr->min_rnr_timer > 31) ||
	    (mask & IB_QP_RETRY_CNT && attr->retry_cnt > 7) ||
	    (mask & IB_QP_RNR_RETRY && attr->rnr_retry > 7) ||
	    (mask & IB_QP_MAX_QP_RD_ATOMIC && attr->max_rd_atomic > U4R_MAX_READS) ||
	    (mask & IB_QP_MAX_DEST_RD_ATOMIC && attr->max_dest_rd_atomic > U4R_MAX_READS))
		return u4r_qp_error(qp, -EINVAL, "an attribute in mask %#x is out of range", mask);
	return 0;
}

/* The path MTU and the PSNs are only kept for queries: the stream has no use for them. */
static void store_attr(struct ib_qp_attr *to, const struct ib_qp_attr *from, int mask)
{
	if (mask & IB_QP_ACCESS_FLAGS)
		to->qp_access_flags = from->qp_access_flags;
	if (mask & IB_QP_QKEY)
		to->qkey = from->qkey;
	if (mask & IB_QP_PORT)
		to->port_num = from->port_num;
	if (mask & IB_QP_AV) {
		to->ah_attr = from->ah_attr;
		/* We hold no reference to it. */
		to->ah_attr.grh.sgid_attr = NULL;
	}
	if (mask & IB_QP_PATH_MTU)
		to->path_mtu = from->path_mtu;
	if (mask & IB_QP_TIMEOUT)
		to->timeout = from->timeout;
	if (mask & IB_QP_RETRY_CNT)
		to->retry_cnt = from->retry_cnt;
	if (mask & IB_QP_RNR_RETRY)
		to->rnr_retry = from->rnr_retry;
	if (mask & IB_QP_MIN_RNR_TIMER)
		to->min_rnr_timer = from->min_rnr_timer;
	if (mask & IB_QP_RQ_PSN)
		to->rq_psn = from->rq_psn;
	if (mask & IB_QP_SQ_PSN)
		to->sq_psn = from->sq_psn;
	if (mask & IB_QP_MAX_QP_RD_ATOMIC)
		to->max_rd_atomic = from->max_rd_atomic;
	if (mask & IB_QP_MAX_DEST_RD_ATOMIC)
		to->max_dest_rd_atomic = from->max_dest_rd_atomic;
	if (mask & IB_QP_DEST_QPN)
		to->dest_qp_num = from->dest_qp_num;
}

static int modify_locked(struct u4r_qp *qp, const struct ib_qp_attr *attr, int mask)
{
	enum ib_qp_state from = qp->attr.qp_state;
	enum ib_qp_state to = mask & IB_QP_STATE ? attr->qp_state : from;

	if ((mask & IB_QP_CUR_STATE && attr->cur_qp_state != from) ||
	    !ib_modify_qp_is_ok(from, to, qp->ibqp.qp_type, mask))
		return u4r_qp_error(qp, -EINVAL, "no transition from state %d to %d with mask %#x",
				    from, to, mask);
	if (from == IB_QPS_SQD && qp->attr.sq_draining && (to == IB_QPS_SQD || to == IB_QPS_RTS))
		return u4r_qp_error(qp, -EBUSY, "the send queue is still draining");
	if (mask & IB_QP_AV) {
		/* The core has resolved the destination GID through our interface. */
		struct u4r_peer *peer = u4r_peer_find(qp->dev, attr->ah_attr.roce.dmac);

		if (!peer)
			return u4r_qp_error(qp, -EHOSTUNREACH, "no peer has the address %pM",
					    attr->ah_attr.roce.dmac);
		if (qp->peer && qp->peer != peer)
			return u4r_qp_error(qp, -EINVAL, "it is connected to another host");
		qp->peer = peer;
	}
	store_attr(&qp->attr, attr, mask);
	qp->has_failed &= to == from;

	if (to == IB_QPS_RESET) {
		u4r_qp_reset(qp);
	} else if (to == IB_QPS_ERR) {
		u4r_qp_fail(qp);
	} else {
		/* What was posted in SQE is flushed, even if its doorbell has yet to ring. */
		if (from == IB_QPS_SQE)
			qp->requester.stale = u4r_queue_posted(&qp->sq);
		u4r_qp_set_state(qp, to);
		qp->attr.sq_draining = from == IB_QPS_RTS && to == IB_QPS_SQD;
		qp->attr.en_sqd_async_notify = mask & IB_QP_EN_SQD_ASYNC_NOTIFY &&
					       attr->en_sqd_async_notify;
		if (to == IB_QPS_RTR && qp->job_usage)
			qp->job_usage->connections++;
		if (to == IB_QPS_RTR && qp->peer)
			u4r_responder_connect(qp);
		u4r_requester_kick(qp);
		u4r_qp_watch_peer(qp);
	}
	return 0;
}

int u4r_qp_modify(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask, struct ib_udata *udata)
{
	struct u4r_qp *qp = to_u4r_qp(ibqp);
	struct u4r_engine *engine = &qp->dev->engine;
	bool may_send;
	int err;

	err = u4r_udata_check(udata) ?: check_attr(qp, attr, mask);
	if (err)
		return err;
	u4r_engine_lock(engine);
	err = modify_locked(qp, attr, mask);
	may_send = !list_empty(&qp->ready) || u4r_qp_is_datagram(qp);
	u4r_engine_unlock(engine);
	if (may_send)
		u4r_engine_run(engine);
	return err;
}

int u4r_qp_query(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask,
		 struct ib_qp_init_attr *init)
{
	struct u4r_qp *qp = to_u4r_qp(ibqp);

	u4r_engine_enter(&qp->dev->engine);
	*attr = qp->attr;
	u4r_engine_leave(&qp->dev->engine);
	attr->cur_qp_state = attr->qp_state;

	*init = (struct ib_qp_init_attr){
		.send_cq = ibqp->send_cq,
		.recv_cq = ibqp->recv_cq,
		.srq = ibqp->srq,
		.cap = attr->cap,
		.sq_sig_type = qp->signal_all ? IB_SIGNAL_ALL_WR : IB_SIGNAL_REQ_WR,
		.qp_type = ibqp->qp_type,
	};
	return 0;
}
