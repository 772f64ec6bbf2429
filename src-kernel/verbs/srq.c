// SPDX-License-Identifier: GPL-2.0-only
#include "device.h"
#include "qp.h"
#include "srq.h"
#include "upcalls.h"

/* How long a receive is kept for the requester that was woken for it: many round trips. */
#define PROMISE_NS (10 * NSEC_PER_MSEC)
#define MAX_LAPSES 14

static struct u4r_engine *engine_of(const struct u4r_srq *srq)
{
	return &to_u4r_device(srq->ibsrq.device)->engine;
}

/*
 * Wakes one waiter for each receive, since more would only earn another RNR NAK. Each lapse doubles
 * that, to get past any number of requesters that have gone away.
 */
static void wake_waiters(struct u4r_srq *srq)
{
	u32 posted = u4r_receives_posted(&srq->queue);
	u32 limit = posted << srq->lapses;
	struct u4r_qp *qp;

	srq->promised = min(srq->promised, limit);
	while (srq->promised < limit &&
	       (qp = list_first_entry_or_null(&srq->waiters, struct u4r_qp, receive.waiter))) {
		srq->promised++;
		u4r_responder_wake(qp);
	}
	if (!posted || list_empty(&srq->waiters) || hrtimer_is_queued(&srq->timer))
		return;
	srq->taken = false;
	hrtimer_start(&srq->timer, ns_to_ktime(engine_of(srq)->now + PROMISE_NS),
		      HRTIMER_MODE_ABS_SOFT);
}

static enum hrtimer_restart u4r_srq_timer(struct hrtimer *timer)
{
	struct u4r_srq *srq = container_of(timer, struct u4r_srq, timer);
	struct u4r_engine *engine = engine_of(srq);

	u4r_engine_enter(engine);
	if (!srq->taken) {
		srq->promised = 0;
		srq->lapses += srq->lapses < MAX_LAPSES;
	}
	wake_waiters(srq);
	u4r_engine_schedule(engine);
	u4r_engine_leave(engine);
	return HRTIMER_NORESTART;
}

void u4r_srq_note_taken(struct u4r_srq *srq)
{
	srq->promised -= !!srq->promised;
	srq->taken = true;
	srq->lapses = 0;
	u4r_srq_check_level(srq);
}

void u4r_srq_add_waiter(struct u4r_srq *srq, struct u4r_qp *qp)
{
	list_add_tail(&qp->receive.waiter, &srq->waiters);
	u4r_queue_signal(&srq->queue, USB4_RDMA_RQ_DOORBELL);
	wake_waiters(srq);
}

void u4r_srq_remove_waiter(struct u4r_srq *srq, struct u4r_qp *qp)
{
	list_del(&qp->receive.waiter);
	if (list_empty(&srq->waiters))
		u4r_queue_signal(&srq->queue, 0);
}

static void answer_doorbell(struct u4r_doorbell *doorbell)
{
	wake_waiters(container_of(doorbell, struct u4r_srq, doorbell));
}

/* The doorbell of a program, which does the work on the spot. */
void u4r_srq_doorbell(struct u4r_srq *srq)
{
	struct u4r_engine *engine = engine_of(srq);

	u4r_engine_enter(engine);
	wake_waiters(srq);
	u4r_engine_run_and_leave(engine);
}

/* Makes @queue, and tells user space of it. */
static int create_queue(struct u4r_queue *queue, u32 slots, u32 slot_size, struct ib_udata *udata)
{
	struct usb4_rdma_create_srq_resp response = {};
	int err;

	if (!slots || slots > U4R_MAX_WR)
		return -EINVAL;
	err = u4r_queue_init(queue, slots, slot_size, udata, &response.srq);
	return err ?: u4r_udata_respond(udata, &response, sizeof(response));
}

int u4r_srq_create(struct ib_srq *ibsrq, struct ib_srq_init_attr *init, struct ib_udata *udata)
{
	struct u4r_srq *srq = to_u4r_srq(ibsrq);
	struct ib_srq_attr *attr = &init->attr;
	int err;

	if (init->srq_type != IB_SRQT_BASIC || u4r_udata_check(udata))
		return u4r_error(ibsrq->device, -EOPNOTSUPP,
				 "new SRQ: unsupported type or driver data");
	if (attr->max_sge > U4R_MAX_SGE)
		return u4r_error(ibsrq->device, -EINVAL, "new SRQ: too many SGEs");
	if (udata && udata->outlen < sizeof(struct usb4_rdma_create_srq_resp)) {
		dev_warn_ratelimited(&ibsrq->device->dev,
				     "upgrade the provider to 0.5.0 or later to use an SRQ\n");
		return -EOPNOTSUPP;
	}
	if (!u4r_pd_charge(ibsrq->pd, U4R_QUOTA_SRQ))
		return u4r_error(ibsrq->device, -ENOMEM, "new SRQ: there are too many");
	INIT_LIST_HEAD(&srq->waiters);
	hrtimer_setup(&srq->timer, u4r_srq_timer, CLOCK_MONOTONIC, HRTIMER_MODE_ABS_SOFT);
	srq->doorbell.answer = answer_doorbell;
	err = create_queue(&srq->queue, attr->max_wr, u4r_receive_slot_size(attr->max_sge), udata);
	if (err) {
		u4r_srq_destroy(ibsrq, udata);
		return u4r_error(ibsrq->device, err, "new SRQ of %u entries: error %d",
				 attr->max_wr, err);
	}
	attr->max_wr = srq->queue.depth;
	attr->max_sge = u4r_receive_max_sge(&srq->queue);
	return 0;
}

/* The core has seen to it that no QP is left. With no waiter, the timer does not start again. */
int u4r_srq_destroy(struct ib_srq *ibsrq, struct ib_udata *udata)
{
	struct u4r_srq *srq = to_u4r_srq(ibsrq);

	u4r_engine_lock(engine_of(srq));
	u4r_engine_drain_doorbells(engine_of(srq));
	u4r_engine_unlock(engine_of(srq));
	hrtimer_cancel(&srq->timer);
	u4r_queue_free(&srq->queue);
	u4r_pd_uncharge(ibsrq->pd, U4R_QUOTA_SRQ);
	return 0;
}

/*
 * Swaps the SRQ's queue with @other, if that can hold what is posted. The copy can be of megabytes,
 * so the engine goes on taking receives meanwhile. The provider posts none.
 */
static int move_to(struct u4r_srq *srq, struct u4r_queue *other)
{
	struct u4r_queue *queue = &srq->queue;
	u32 i, first, posted;
	int err = 0;

	u4r_engine_enter(engine_of(srq));
	first = queue->index;
	posted = u4r_queue_posted(queue);
	if (srq->is_resizing)
		err = -EBUSY;
	else if (posted > min(queue->depth, other->depth))
		err = -EINVAL;
	else
		srq->is_resizing = true;
	u4r_engine_leave(engine_of(srq));
	if (err)
		return err;

	for (i = first; i != first + posted; i++)
		memcpy(u4r_queue_slot(other, i), u4r_queue_slot(queue, i), queue->slot_size);

	u4r_engine_lock(engine_of(srq));
	u4r_queue_take_over(other, queue, first + posted, queue->index);
	srq->is_resizing = false;
	u4r_engine_unlock(engine_of(srq));
	return 0;
}

static int resize_queue(struct u4r_srq *srq, u32 slots, u32 max_sge, struct ib_udata *udata)
{
	struct u4r_queue other = {};
	int err;

	err = create_queue(&other, slots, u4r_receive_slot_size(max_sge), udata);
	if (!err)
		err = move_to(srq, &other);
	u4r_queue_free(&other);
	return err;
}

int u4r_srq_modify(struct ib_srq *ibsrq, struct ib_srq_attr *attr, enum ib_srq_attr_mask mask,
		   struct ib_udata *udata)
{
	struct u4r_engine *engine = &to_u4r_device(ibsrq->device)->engine;
	struct u4r_srq *srq = to_u4r_srq(ibsrq);
	bool resize = mask & IB_SRQ_MAX_WR;
	struct ib_srq_attr old;
	int err;

	/* A kernel user may be posting, and nothing would keep it out of the old queue. */
	if (mask & ~(IB_SRQ_MAX_WR | IB_SRQ_LIMIT) || u4r_udata_check(udata) || (resize && !udata))
		return u4r_error(ibsrq->device, -EOPNOTSUPP, "SRQ: unsupported change %#x", mask);
	u4r_srq_query(ibsrq, &old);
	if (mask & IB_SRQ_LIMIT && attr->srq_limit > (resize ? attr->max_wr : old.max_wr))
		return u4r_error(ibsrq->device, -EINVAL, "SRQ: the limit %u exceeds its size",
				 attr->srq_limit);
	err = resize ? resize_queue(srq, attr->max_wr, old.max_sge, udata) : 0;
	if (err)
		return u4r_error(ibsrq->device, err, "cannot resize an SRQ to %u entries: error %d",
				 attr->max_wr, err);
	if (mask & IB_SRQ_LIMIT) {
		u4r_engine_enter(engine);
		srq->limit = attr->srq_limit;
		u4r_engine_leave(engine);
	}
	return 0;
}

int u4r_srq_query(struct ib_srq *ibsrq, struct ib_srq_attr *attr)
{
	struct u4r_engine *engine = &to_u4r_device(ibsrq->device)->engine;
	struct u4r_srq *srq = to_u4r_srq(ibsrq);

	u4r_engine_lock(engine);
	attr->max_wr = srq->queue.depth;
	attr->max_sge = u4r_receive_max_sge(&srq->queue);
	attr->srq_limit = srq->limit;
	u4r_engine_unlock(engine);
	return 0;
}

static void send_event(struct u4r_srq *srq, enum ib_event_type type)
{
	struct ib_event event = {
		.device = srq->ibsrq.device,
		.element.srq = &srq->ibsrq,
		.event = type,
	};

	if (srq->ibsrq.event_handler)
		srq->ibsrq.event_handler(&event, srq->ibsrq.srq_context);
}

/* Sends the event that the number of posted receives calls for. */
void u4r_srq_check_level(struct u4r_srq *srq)
{
	u32 posted = u4r_queue_posted(&srq->queue);

	if (posted > srq->queue.depth && !srq->corrupt) {
		srq->corrupt = true;
		send_event(srq, IB_EVENT_SRQ_ERR);
	} else if (posted < srq->limit) {
		srq->limit = 0;
		send_event(srq, IB_EVENT_SRQ_LIMIT_REACHED);
	}
}
