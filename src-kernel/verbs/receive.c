// SPDX-License-Identifier: GPL-2.0-only
#include "../core/trace.h"
#include "qp.h"
#include "srq.h"
#include "upcalls.h"

static struct u4r_queue *queue_of(struct u4r_qp *qp)
{
	return qp->ibqp.srq ? &to_u4r_srq(qp->ibqp.srq)->queue : &qp->rq;
}

/* The receives that the requester may count on. Of an SRQ's, each QP is told of an equal share. */
u32 u4r_receive_credits(struct u4r_qp *qp)
{
	u32 posted = u4r_receives_posted(queue_of(qp));

	if (qp->ibqp.srq)
		posted /= to_u4r_srq(qp->ibqp.srq)->qps;
	return posted + qp->receive.held;
}

/* Calls u4r_responder_wake() once there is a receive. Until then, a post rings the doorbell. */
void u4r_receive_start_waiting(struct u4r_qp *qp)
{
	qp->receive.awaited = true;
	if (qp->ibqp.srq) {
		u4r_srq_add_waiter(to_u4r_srq(qp->ibqp.srq), qp);
		return;
	}
	u4r_queue_signal(&qp->rq, USB4_RDMA_RQ_DOORBELL);
	u4r_receive_check_posted(qp);
}

void u4r_receive_stop_waiting(struct u4r_qp *qp)
{
	if (!qp->receive.awaited)
		return;
	qp->receive.awaited = false;
	if (qp->ibqp.srq)
		u4r_srq_remove_waiter(to_u4r_srq(qp->ibqp.srq), qp);
	else
		u4r_queue_signal(&qp->rq, 0);
}

void u4r_receive_check_posted(struct u4r_qp *qp)
{
	if (qp->receive.awaited && !qp->ibqp.srq && u4r_queue_posted(&qp->rq))
		u4r_responder_wake(qp);
}

static bool is_posted(struct u4r_qp *qp)
{
	struct u4r_queue *queue = queue_of(qp);
	u32 posted = u4r_queue_posted(queue);

	if (posted <= queue->depth)
		return posted;
	if (qp->ibqp.srq)
		u4r_srq_check_level(to_u4r_srq(qp->ibqp.srq));
	u4r_qp_fail_soon(qp, "its receive queue is corrupt");
	return false;
}

/* Returns true if the QP holds a receive now. One below @min_length stays in its queue. */
bool u4r_receive_take(struct u4r_qp *qp, u32 min_length)
{
	struct u4r_receive *receive = &qp->receive;
	struct u4r_queue *queue = queue_of(qp);
	const struct usb4_rdma_recv_wqe *slot;
	u32 num_sge;

	if (receive->held || !is_posted(qp))
		return receive->held;
	slot = u4r_queue_slot(queue, queue->index);
	num_sge = READ_ONCE(slot->num_sge);
	receive->malformed = num_sge > u4r_receive_max_sge(queue) || READ_ONCE(slot->reserved);
	receive->wr_id = READ_ONCE(slot->wr_id);
	receive->num_sge = receive->malformed ? 0 : num_sge;
	memcpy(receive->sge, slot->sge, receive->num_sge * sizeof(*slot->sge));
	if (min_length && u4r_receive_check(qp, min_length) == IB_WC_LOC_LEN_ERR)
		return false;
	trace_u4r_post_recv(qp->ibqp.qp_num, receive->wr_id);
	receive->held = true;
	u4r_queue_consume(queue, 1);
	if (qp->ibqp.srq)
		u4r_srq_note_taken(to_u4r_srq(qp->ibqp.srq));
	return true;
}

struct u4r_span u4r_receive_span(const struct u4r_qp *qp)
{
	return (struct u4r_span){ qp->ibqp.srq ? qp->ibqp.srq->pd : qp->ibqp.pd, qp->receive.sge,
				  qp->receive.num_sge, IB_ACCESS_LOCAL_WRITE };
}

/* Whether the held receive can take @length bytes. */
enum ib_wc_status u4r_receive_check(const struct u4r_qp *qp, u32 length)
{
	struct u4r_span span = u4r_receive_span(qp);

	if (qp->receive.malformed)
		return IB_WC_LOC_QP_OP_ERR;
	if (u4r_span_length(&span) < length)
		return u4r_qp_error(qp, IB_WC_LOC_LEN_ERR,
				    "a receive of %llu bytes is too short for %u",
				    u4r_span_length(&span), length);
	return IB_WC_SUCCESS;
}

void u4r_receive_complete(struct u4r_qp *qp, struct ib_wc *wc, bool solicited)
{
	wc->wr_id = qp->receive.wr_id;
	qp->receive.held = false;
	u4r_qp_complete(qp, qp->ibqp.recv_cq, wc, solicited);
}

void u4r_receive_fail(struct u4r_qp *qp, enum ib_wc_status status)
{
	struct ib_wc wc = { .status = status, .opcode = IB_WC_RECV };

	u4r_qp_dbg(qp, "a receive fails: %s", ib_wc_status_msg(status));
	u4r_qp_note_failure(qp, ib_wc_status_msg(status));
	u4r_receive_complete(qp, &wc, false);
}

/* A shared queue goes on serving its other QPs. */
void u4r_receives_flush(struct u4r_qp *qp)
{
	if (qp->receive.held)
		u4r_receive_fail(qp, IB_WC_WR_FLUSH_ERR);
	if (qp->ibqp.srq)
		return;
	u4r_queue_signal(&qp->rq, USB4_RDMA_RQ_DOORBELL);
	u4r_qp_flush_queue(qp, &qp->rq, U32_MAX);
}

void u4r_receives_reset(struct u4r_qp *qp)
{
	qp->receive.held = false;
	if (qp->ibqp.srq)
		return;
	u4r_queue_consume(&qp->rq, u4r_queue_posted(&qp->rq));
	u4r_queue_signal(&qp->rq, 0);
}
