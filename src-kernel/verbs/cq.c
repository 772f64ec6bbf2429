// SPDX-License-Identifier: GPL-2.0-only
#include "cq.h"
#include "device.h"

static struct u4r_engine *engine_of(const struct u4r_cq *cq)
{
	return &to_u4r_device(cq->ibcq.device)->engine;
}

/* Makes @queue, and tells user space of it. */
static int create_queue(struct u4r_queue *queue, u32 slots, struct ib_udata *udata)
{
	u32 slot_size = udata ? sizeof(struct usb4_rdma_cqe) : sizeof(struct ib_wc);
	struct usb4_rdma_create_cq_resp response;
	int err;

	if (u4r_udata_check(udata))
		return -EOPNOTSUPP;
	if (!slots || slots > U4R_MAX_CQE)
		return -EINVAL;
	err = u4r_queue_init(queue, slots, slot_size, udata, &response.cq);
	return err ?: u4r_udata_respond(udata, &response, sizeof(response));
}

int u4r_cq_create(struct ib_cq *ibcq, const struct ib_cq_init_attr *attr,
		  struct u4r_cq_attrs *attrs)
{
	struct ib_udata *udata = u4r_cq_udata(attrs);
	struct u4r_cq *cq = to_u4r_cq(ibcq);
	int err;

	if (attr->flags)
		return u4r_error(ibcq->device, -EOPNOTSUPP, "new CQ: unsupported flags %#x",
				 attr->flags);
	if (ibcq->uobject && !u4r_quota_take(&to_u4r_device(ibcq->device)->quota, U4R_QUOTA_CQ))
		return u4r_error(ibcq->device, -ENOMEM, "new CQ: there are too many");
	err = create_queue(&cq->queue, attr->cqe, udata);
	if (err) {
		u4r_cq_destroy(ibcq, udata);
		return u4r_error(ibcq->device, err, "new CQ of %u entries: error %d", attr->cqe,
				 err);
	}
	ibcq->cqe = cq->queue.depth;
	return 0;
}

/* The engine reaches a CQ only through a QP, and the core has seen to it that none is left. */
int u4r_cq_destroy(struct ib_cq *ibcq, struct ib_udata *udata)
{
	u4r_queue_free(&to_u4r_cq(ibcq)->queue);
	if (ibcq->uobject)
		u4r_quota_return(&to_u4r_device(ibcq->device)->quota, U4R_QUOTA_CQ);
	return 0;
}

/* The provider moves the completions, which could keep the engine for long. */
int u4r_cq_resize(struct ib_cq *ibcq, U4R_CQ_SIZE size, struct ib_udata *udata)
{
	struct u4r_engine *engine = &to_u4r_device(ibcq->device)->engine;
	struct u4r_cq *cq = to_u4r_cq(ibcq);
	struct u4r_queue other = {};
	int err;

	err = udata ? create_queue(&other, size, udata) : -EOPNOTSUPP;
	u4r_engine_lock(engine);
	if (!err) {
		cq->consumer = READ_ONCE(cq->queue.header->consumer);
		err = cq->queue.index - cq->consumer > (u32)size ? -EINVAL : 0;
	}
	if (!err) {
		u4r_queue_take_over(&other, &cq->queue, cq->queue.index, cq->consumer);
		ibcq->cqe = cq->queue.depth;
	}
	u4r_engine_unlock(engine);
	u4r_queue_free(&other);
	if (err)
		return u4r_error(ibcq->device, err, "cannot resize a CQ to %u entries: error %d",
				 (u32)size, err);
	return 0;
}

static bool has_room(struct u4r_cq *cq)
{
	struct u4r_queue *queue = &cq->queue;

	if (queue->index - cq->consumer < queue->depth)
		return true;
	/* Pairs with the provider's release, which follows its reads of the slot. */
	cq->consumer = smp_load_acquire(&queue->header->consumer);
	return queue->index - cq->consumer < queue->depth;
}

static void report_overrun(struct u4r_cq *cq)
{
	struct ib_event event = {
		.device = cq->ibcq.device,
		.element.cq = &cq->ibcq,
		.event = IB_EVENT_CQ_ERR,
	};

	if (!cq->overrun && cq->ibcq.event_handler)
		cq->ibcq.event_handler(&event, cq->ibcq.cq_context);
	cq->overrun = true;
}

static void notify_if_armed(struct u4r_cq *cq, bool solicited)
{
	u32 wanted = USB4_RDMA_CQ_ARM_NEXT | (solicited ? USB4_RDMA_CQ_ARM_SOLICITED : 0);
	u32 *signal = &cq->queue.header->signal;

	/* Pairs with the barrier after arming: we see the bit, or the next poll sees the entry. */
	smp_mb();
	if (!(READ_ONCE(*signal) & wanted))
		return;
	xchg(signal, 0);
	cq->notified_at = engine_of(cq)->now;
	if (cq->ibcq.comp_handler)
		cq->ibcq.comp_handler(&cq->ibcq, cq->ibcq.cq_context);
}

static void write_for_user(struct usb4_rdma_cqe *cqe, const struct ib_wc *wc)
{
	*cqe = (struct usb4_rdma_cqe){
		.wr_id = wc->wr_id,
		.status = wc->status,
		.opcode = wc->opcode,
		.byte_len = wc->byte_len,
		.imm_data = wc->ex.imm_data,
		.qp_num = wc->qp->qp_num,
		.src_qp = wc->src_qp,
		.wc_flags = (wc->wc_flags & IB_WC_GRH ? USB4_RDMA_WC_GRH : 0) |
			    (wc->wc_flags & IB_WC_WITH_IMM ? USB4_RDMA_WC_WITH_IMM : 0) |
			    (wc->wc_flags & IB_WC_WITH_INVALIDATE ? USB4_RDMA_WC_WITH_INV : 0),
	};
	if (wc->wc_flags & IB_WC_GRH)
		cqe->sl = wc->network_hdr_type == RDMA_NETWORK_IPV4 ? USB4_RDMA_SL_IPV4 :
								      USB4_RDMA_SL_IPV6;
}

/* Returns false if the completion is lost. After one, all are, so that none follows a gap. */
bool u4r_cq_push(struct u4r_cq *cq, const struct ib_wc *wc, bool solicited)
{
	struct u4r_queue *queue = &cq->queue;
	void *slot;

	u4r_engine_assert_held(engine_of(cq));
	if (cq->overrun || !has_room(cq)) {
		report_overrun(cq);
		return false;
	}
	slot = u4r_queue_slot(queue, queue->index++);
	if (queue->mapping)
		write_for_user(slot, wc);
	else
		memcpy(slot, wc, sizeof(*wc));
	/* The entry, and the data that it announces, come before the index. */
	smp_store_release(&queue->header->producer, queue->index);
	/* In user space, only a CQ with a completion channel has a context. */
	if (cq->ibcq.cq_context || !queue->mapping)
		notify_if_armed(cq, solicited || wc->status != IB_WC_SUCCESS);
	return true;
}

/* When its program last slept on it, as far as we can tell. */
u64 u4r_cq_slept_at(const struct u4r_cq *cq)
{
	if (cq->ibcq.cq_context && READ_ONCE(cq->queue.header->signal))
		return engine_of(cq)->now;
	return cq->notified_at;
}

/* In the middle of a long message. A program that spins on the CQ has a CPU with nothing to do. */
void u4r_cq_ask_for_help(struct u4r_cq *cq)
{
	u32 *backlog = &cq->queue.header->backlog;

	if (u4r_engine_has_backlog(engine_of(cq)) && !READ_ONCE(*backlog))
		WRITE_ONCE(*backlog, 1);
}

/*
 * How many flushed requests it can take now. Kernel users size their CQs for the signalled ones, and
 * share them between QPs, so half is kept for those that still work.
 */
u32 u4r_cq_room_for_flush(const struct u4r_cq *cq)
{
	const struct u4r_queue *queue = &cq->queue;
	u32 limit = queue->depth - queue->depth / 2;

	if (queue->mapping || cq->overrun)
		return U32_MAX;
	return limit - min(limit, queue->index - READ_ONCE(queue->header->consumer));
}

/* Takes back a kernel user's completions that point at @qp. The provider does so for a program. */
void u4r_cq_forget_qp(struct u4r_cq *cq, const struct ib_qp *qp)
{
	struct u4r_queue *queue = &cq->queue;
	unsigned long flags;
	u32 index;

	if (queue->mapping)
		return;
	spin_lock_irqsave(&queue->kernel_lock, flags);
	for (index = queue->header->consumer; index != queue->index; index++) {
		struct ib_wc *wc = u4r_queue_slot(queue, index);

		if (wc->qp == qp)
			wc->qp = NULL;
	}
	spin_unlock_irqrestore(&queue->kernel_lock, flags);
}

int u4r_cq_poll(struct ib_cq *ibcq, int count, struct ib_wc *wc)
{
	struct u4r_queue *queue = &to_u4r_cq(ibcq)->queue;
	u32 index, producer;
	unsigned long flags;
	int polled = 0;

	spin_lock_irqsave(&queue->kernel_lock, flags);
	/* Pairs with u4r_cq_push(). */
	producer = smp_load_acquire(&queue->header->producer);
	for (index = queue->header->consumer; index != producer && polled < count; index++) {
		const struct ib_wc *slot = u4r_queue_slot(queue, index);

		if (slot->qp)
			wc[polled++] = *slot;
	}
	/* Pairs with has_room(). */
	smp_store_release(&queue->header->consumer, index);
	spin_unlock_irqrestore(&queue->kernel_lock, flags);
	return polled;
}

int u4r_cq_arm(struct ib_cq *ibcq, enum ib_cq_notify_flags flags)
{
	struct usb4_rdma_queue_header *header = to_u4r_cq(ibcq)->queue.header;
	bool solicited_only = (flags & IB_CQ_SOLICITED_MASK) == IB_CQ_SOLICITED;

	if (solicited_only)
		cmpxchg(&header->signal, 0, USB4_RDMA_CQ_ARM_SOLICITED);
	else
		WRITE_ONCE(header->signal, USB4_RDMA_CQ_ARM_NEXT);
	/* Pairs with notify_if_armed(). */
	smp_mb();
	return flags & IB_CQ_REPORT_MISSED_EVENTS &&
	       READ_ONCE(header->producer) != READ_ONCE(header->consumer);
}
