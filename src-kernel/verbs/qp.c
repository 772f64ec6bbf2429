// SPDX-License-Identifier: GPL-2.0-only
/* The life of a QP, its doorbell and timer, and what its two sides share. */
#include "../core/trace.h"
#include "cq.h"
#include "job.h"
#include "qp.h"
#include "srq.h"
#include "upcalls.h"

/* 0 and 1 are the special QPs, and the highest two mean the echo QP and multicast. */
#define GSI_QPN 1
#define FIRST_QPN 2
#define LAST_QPN (USB4_RDMA_ECHO_QPN - 1)

/* Requests of one queue that are flushed at a time, since many QPs can fail at once. */
#define FLUSH_BUDGET 512U
#define FLUSH_PAUSE_NS (100 * NSEC_PER_USEC)

static_assert(U4R_MAX_SGE * sizeof(struct usb4_rdma_sge) == U4R_MAX_INLINE);
static_assert(offsetof(struct usb4_rdma_send_wqe, wr_id) == 0);
static_assert(offsetof(struct usb4_rdma_recv_wqe, wr_id) == 0);

/* A late message must not meet a new QP under an old number, not even after a reload. */
void u4r_qps_init(struct u4r_device *dev)
{
	xa_init_flags(&dev->qps, XA_FLAGS_ALLOC);
	init_llist_head(&dev->doorbells);
	dev->next_qpn = get_random_u32() % LAST_QPN;
}

void u4r_qp_wake_by(struct u4r_qp *qp, u64 time)
{
	if (!hrtimer_is_queued(&qp->timer) || hrtimer_get_expires(&qp->timer) > ns_to_ktime(time))
		hrtimer_start(&qp->timer, ns_to_ktime(time), HRTIMER_MODE_ABS_SOFT);
}

/* Fails the QP shortly, for callers that are in the middle of its queues. */
void u4r_qp_fail_soon(struct u4r_qp *qp, const char *cause)
{
	u4r_qp_dbg(qp, "%s", cause);
	u4r_qp_note_failure(qp, cause);
	qp->fatal_pending = true;
	u4r_qp_wake_by(qp, qp->dev->engine.now);
}

static void look_at_queues(struct u4r_qp *qp)
{
	u4r_receive_check_posted(qp);
	if (qp->attr.qp_state == IB_QPS_ERR)
		u4r_qp_flush(qp);
	else if (qp->attr.qp_state == IB_QPS_SQE)
		u4r_requester_flush(qp);
	else
		u4r_requester_kick(qp);
}

static enum hrtimer_restart u4r_qp_timer(struct hrtimer *timer)
{
	struct u4r_qp *qp = container_of(timer, struct u4r_qp, timer);
	struct u4r_engine *engine = &qp->dev->engine;

	u4r_engine_enter(engine);
	if (qp->fatal_pending)
		u4r_qp_fail_fatally(qp);
	u4r_qp_watch_peer(qp);
	look_at_queues(qp);
	if (!list_empty(&qp->ready) || u4r_qp_is_datagram(qp))
		u4r_engine_schedule(engine);
	u4r_engine_leave(engine);
	return HRTIMER_NORESTART;
}

void u4r_qp_complete(struct u4r_qp *qp, struct ib_cq *cq, struct ib_wc *wc, bool solicited)
{
	/* A request that fails may be anywhere in its message. */
	if (wc->status != IB_WC_SUCCESS)
		u4r_copies_finish(&qp->dev->engine);
	wc->qp = &qp->ibqp;
	wc->port_num = U4R_PORT;
	trace_u4r_completion(wc);
	if (!u4r_cq_push(to_u4r_cq(cq), wc, solicited))
		u4r_qp_fail_soon(qp, "its CQ has overrun");
}

/*
 * Completes up to @limit of what is posted to @queue as flushed, and leaves what is too much at
 * once to the timer. A corrupt queue holds nothing to report.
 */
void u4r_qp_flush_queue(struct u4r_qp *qp, struct u4r_queue *queue, u32 limit)
{
	bool is_sq = queue == &qp->sq;
	struct ib_cq *cq = is_sq ? qp->ibqp.send_cq : qp->ibqp.recv_cq;
	u32 budget = min(FLUSH_BUDGET, u4r_cq_room_for_flush(to_u4r_cq(cq)));
	u32 posted = u4r_queue_posted(queue);

	if (posted > queue->depth)
		return;
	posted = min(posted, limit);
	if (posted > budget) {
		posted = budget;
		u4r_qp_wake_by(qp, qp->dev->engine.now + FLUSH_PAUSE_NS);
	}
	while (posted--) {
		struct ib_wc wc = {
			.wr_id = READ_ONCE(*(u64 *)u4r_queue_slot(queue, queue->index)),
			.status = IB_WC_WR_FLUSH_ERR,
			.opcode = is_sq ? IB_WC_SEND : IB_WC_RECV,
		};

		u4r_queue_consume(queue, 1);
		u4r_qp_complete(qp, cq, &wc, false);
	}
}

/* A program that does not sleep on its CQ may be spinning for the next message. */
void u4r_qp_note_traffic(struct u4r_qp *qp)
{
	if (qp->ibqp.uobject)
		u4r_pollers_expect_traffic(&qp->dev->engine,
					   u4r_cq_slept_at(to_u4r_cq(qp->ibqp.recv_cq)));
}

static void answer_doorbell(struct u4r_doorbell *doorbell)
{
	struct u4r_qp *qp = container_of(doorbell, struct u4r_qp, doorbell);

	if (doorbell->is_watched)
		u4r_qp_note_traffic(qp);
	look_at_queues(qp);
}

/* The doorbell of a program, which does the work on the spot. */
void u4r_qp_doorbell(struct u4r_qp *qp)
{
	struct u4r_engine *engine = &qp->dev->engine;

	u4r_engine_enter(engine);
	u4r_qp_note_traffic(qp);
	if (qp->attr.qp_state == IB_QPS_RTS)
		u4r_watch_add(engine, &qp->doorbell, &qp->sq.header->producer);
	look_at_queues(qp);
	u4r_engine_run_and_leave(engine);
}

static int check_init_attr(struct ib_device *ibdev, const struct ib_qp_init_attr *init)
{
	const struct ib_qp_cap *cap = &init->cap;
	enum ib_qp_type type = init->qp_type;

	if ((type != IB_QPT_RC && type != IB_QPT_UC && type != IB_QPT_UD && type != IB_QPT_GSI) ||
	    init->create_flags || init->rwq_ind_tbl)
		return u4r_error(ibdev, -EOPNOTSUPP, "new QP: unsupported type %d or flags %#x",
				 type, init->create_flags);
	if (!init->send_cq || !init->recv_cq)
		return u4r_error(ibdev, -EINVAL, "new QP: it has no CQ");
	if (cap->max_send_wr > U4R_MAX_WR || cap->max_send_sge > U4R_MAX_SGE ||
	    cap->max_inline_data > U4R_MAX_INLINE)
		return u4r_error(ibdev, -EINVAL, "new QP: the send queue is too large");
	if (!init->srq && (cap->max_recv_wr > U4R_MAX_WR || cap->max_recv_sge > U4R_MAX_SGE))
		return u4r_error(ibdev, -EINVAL, "new QP: the receive queue is too large");
	return 0;
}

/* Raises @cap to what the queues really hold. */
static int create_queues(struct u4r_qp *qp, struct ib_qp_cap *cap, struct ib_udata *udata)
{
	const u32 sge_size = sizeof(struct usb4_rdma_sge);
	u32 send_data = ALIGN(max3(cap->max_send_sge * sge_size, cap->max_inline_data, sge_size),
			      U4R_SLOT_ALIGN);
	struct usb4_rdma_create_qp_resp response = {};
	int err;

	err = u4r_queue_init(&qp->sq, cap->max_send_wr,
			     sizeof(struct usb4_rdma_send_wqe) + send_data, udata, &response.sq);
	if (!err && !qp->ibqp.srq)
		err = u4r_queue_init(&qp->rq, cap->max_recv_wr,
				     u4r_receive_slot_size(cap->max_recv_sge), udata, &response.rq);
	if (err)
		return err;

	cap->max_send_wr = qp->sq.depth;
	cap->max_recv_wr = qp->rq.depth;
	cap->max_send_sge = send_data / sge_size;
	cap->max_inline_data = send_data;
	cap->max_recv_sge = qp->ibqp.srq ? 0 : u4r_receive_max_sge(&qp->rq);
	qp->attr.cap = *cap;
	return u4r_udata_respond(udata, &response, sizeof(response));
}

static void free_qp(struct u4r_qp *qp)
{
	kvfree(qp->requester.requests);
	u4r_queue_free(&qp->rq);
	u4r_queue_free(&qp->sq);
	u4r_job_release_qp(qp);
	u4r_pd_uncharge(qp->ibqp.pd, U4R_QUOTA_QP);
}

static int assign_number(struct u4r_qp *qp)
{
	struct u4r_device *dev = qp->dev;
	int err;

	if (qp->ibqp.qp_type == IB_QPT_GSI) {
		qp->ibqp.qp_num = GSI_QPN;
		return xa_insert(&dev->qps, GSI_QPN, qp, GFP_KERNEL);
	}
	err = xa_alloc_cyclic(&dev->qps, &qp->ibqp.qp_num, qp, XA_LIMIT(FIRST_QPN, LAST_QPN),
			      &dev->next_qpn, GFP_KERNEL);
	return min(err, 0);
}

int u4r_qp_create(struct ib_qp *ibqp, struct ib_qp_init_attr *init, struct ib_udata *udata)
{
	struct u4r_qp *qp = to_u4r_qp(ibqp);
	int err;

	err = u4r_udata_check(udata) ?: check_init_attr(ibqp->device, init);
	if (err)
		return err;
	if (!u4r_pd_charge(ibqp->pd, U4R_QUOTA_QP))
		return -ENOMEM;

	qp->dev = to_u4r_device(ibqp->device);
	u4r_job_adopt_qp(qp);
	qp->signal_all = init->sq_sig_type == IB_SIGNAL_ALL_WR;
	INIT_LIST_HEAD(&qp->ready);
	qp->doorbell.answer = answer_doorbell;
	hrtimer_setup(&qp->timer, u4r_qp_timer, CLOCK_MONOTONIC, HRTIMER_MODE_ABS_SOFT);
	err = create_queues(qp, &init->cap, udata) ?: u4r_requester_init(qp) ?: assign_number(qp);
	if (err) {
		free_qp(qp);
		return u4r_error(ibqp->device, err, "new QP: cannot make its queues: error %d",
				 err);
	}
	if (ibqp->srq) {
		u4r_engine_lock(&qp->dev->engine);
		to_u4r_srq(ibqp->srq)->qps++;
		u4r_engine_unlock(&qp->dev->engine);
	}
	return 0;
}

/*
 * Once the QP is out of the table and reset under the lock, the engine neither holds it nor can
 * find it, and its timer finds no reason to start again.
 */
int u4r_qp_destroy(struct ib_qp *ibqp, struct ib_udata *udata)
{
	struct u4r_qp *qp = to_u4r_qp(ibqp);
	struct u4r_engine *engine = &qp->dev->engine;

	/* First, or the NAK for a QP that is gone could overtake the ACK that it still owes. */
	u4r_engine_lock(engine);
	u4r_qp_reset(qp);
	u4r_engine_unlock(engine);
	xa_erase(&qp->dev->qps, ibqp->qp_num);

	u4r_engine_lock(engine);
	u4r_responder_nak_early(qp);
	u4r_watch_remove(engine, &qp->doorbell);
	u4r_engine_drain_doorbells(engine);
	if (ibqp->srq)
		to_u4r_srq(ibqp->srq)->qps--;
	u4r_engine_unlock(engine);
	hrtimer_cancel(&qp->timer);
	free_qp(qp);
	return 0;
}
