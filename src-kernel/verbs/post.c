// SPDX-License-Identifier: GPL-2.0-only
/*
 * Posting for kernel users, who do to a queue what the provider does for a program. They call from
 * any context, their completion handlers included, so nothing here takes the engine lock.
 */
#include "ah.h"
#include "post.h"
#include "qp.h"
#include "srq.h"

/* Flags are copied as they are. */
static_assert((IB_SEND_FENCE | IB_SEND_SIGNALED | IB_SEND_SOLICITED | IB_SEND_INLINE) ==
	      U4R_SEND_FLAGS);

/* The slot that the producer fills next, or NULL. */
static void *free_slot(struct u4r_queue *queue)
{
	/* Pairs with u4r_queue_consume(). */
	u32 consumer = smp_load_acquire(&queue->header->consumer);
	u32 producer = queue->header->producer;

	return producer - consumer < queue->depth ? u4r_queue_slot(queue, producer) : NULL;
}

/* The request may then complete on another CPU, and be freed by its handler. */
static void publish_slot(struct u4r_queue *queue)
{
	/* Pairs with u4r_queue_posted(). */
	smp_store_release(&queue->header->producer, queue->header->producer + 1);
}

static void copy_sges(struct usb4_rdma_sge *to, const struct ib_sge *from, int count)
{
	int i;

	for (i = 0; i < count; i++)
		to[i] = (struct usb4_rdma_sge){ from[i].addr, from[i].length, from[i].lkey };
}

static int set_operands(struct usb4_rdma_send_wqe *wqe, const struct ib_send_wr *wr,
			bool is_datagram)
{
	switch (wr->opcode) {
	case IB_WR_SEND_WITH_IMM:
		wqe->imm_data = wr->ex.imm_data;
		fallthrough;
	case IB_WR_SEND:
		if (!is_datagram)
			return 0;
		if (!ud_wr(wr)->ah)
			return -EINVAL;
		wqe->ud.ah = to_u4r_ah(ud_wr(wr)->ah)->number;
		wqe->ud.qpn = ud_wr(wr)->remote_qpn;
		wqe->ud.qkey = ud_wr(wr)->remote_qkey;
		return 0;
	case IB_WR_SEND_WITH_INV:
	case IB_WR_LOCAL_INV:
		wqe->rkey = wr->ex.invalidate_rkey;
		return 0;
	case IB_WR_RDMA_WRITE_WITH_IMM:
		wqe->imm_data = wr->ex.imm_data;
		fallthrough;
	case IB_WR_RDMA_WRITE:
	case IB_WR_RDMA_READ:
		wqe->remote_addr = rdma_wr(wr)->remote_addr;
		wqe->rkey = rdma_wr(wr)->rkey;
		return 0;
	case IB_WR_ATOMIC_CMP_AND_SWP:
	case IB_WR_ATOMIC_FETCH_AND_ADD:
		wqe->remote_addr = atomic_wr(wr)->remote_addr;
		wqe->rkey = atomic_wr(wr)->rkey;
		wqe->atomic.compare_add = atomic_wr(wr)->compare_add;
		wqe->atomic.swap = atomic_wr(wr)->swap;
		return 0;
	case IB_WR_REG_MR:
		wqe->remote_addr = reg_wr(wr)->mr->iova;
		wqe->rkey = reg_wr(wr)->key;
		wqe->bind.length = reg_wr(wr)->mr->length;
		wqe->bind.access = reg_wr(wr)->access;
		return 0;
	default:
		return -EINVAL;
	}
}

static int set_data(struct usb4_rdma_send_wqe *wqe, const struct ib_send_wr *wr, u32 room)
{
	int i;

	/* Users leave the list unset in requests that have no data. */
	if (wr->opcode == IB_WR_REG_MR || wr->opcode == IB_WR_LOCAL_INV)
		return 0;
	if ((u32)wr->num_sge > room / sizeof(*wqe->sge))
		return -EINVAL;
	if (!(wr->send_flags & IB_SEND_INLINE)) {
		copy_sges(wqe->sge, wr->sg_list, wr->num_sge);
		wqe->count = wr->num_sge;
		return 0;
	}
	for (i = 0; i < wr->num_sge; i++) {
		const struct ib_sge *sge = &wr->sg_list[i];

		if (sge->length > room - wqe->count)
			return -EINVAL;
		memcpy((u8 *)wqe->sge + wqe->count, (void *)(uintptr_t)sge->addr, sge->length);
		wqe->count += sge->length;
	}
	return 0;
}

static int post_one_send(struct u4r_qp *qp, const struct ib_send_wr *wr)
{
	struct usb4_rdma_send_wqe *wqe = free_slot(&qp->sq);
	int err;

	if (READ_ONCE(qp->attr.qp_state) < IB_QPS_RTS)
		return -EINVAL;
	if (!wqe)
		return -ENOMEM;
	*wqe = (struct usb4_rdma_send_wqe){
		.wr_id = wr->wr_id,
		.opcode = wr->opcode,
		.flags = wr->send_flags & U4R_SEND_FLAGS,
	};
	err = set_operands(wqe, wr, u4r_qp_is_datagram(qp)) ?:
		      set_data(wqe, wr, qp->sq.slot_size - sizeof(*wqe));
	if (!err)
		publish_slot(&qp->sq);
	return err;
}

int u4r_post_send(struct ib_qp *ibqp, const struct ib_send_wr *wr, const struct ib_send_wr **bad)
{
	struct u4r_qp *qp = to_u4r_qp(ibqp);
	const struct ib_send_wr *next;
	unsigned long flags;
	int err = 0;

	spin_lock_irqsave(&qp->sq.kernel_lock, flags);
	for (; wr && !err; wr = next) {
		next = wr->next;
		err = post_one_send(qp, wr);
		if (err)
			*bad = u4r_qp_error(qp, wr, "cannot post opcode %d: error %d", wr->opcode,
					    err);
	}
	spin_unlock_irqrestore(&qp->sq.kernel_lock, flags);
	u4r_engine_ring(&qp->dev->engine, &qp->doorbell);
	return err;
}

static int post_one_receive(struct u4r_queue *queue, const struct ib_recv_wr *wr)
{
	struct usb4_rdma_recv_wqe *wqe = free_slot(queue);

	if ((u32)wr->num_sge > u4r_receive_max_sge(queue))
		return -EINVAL;
	if (!wqe)
		return -ENOMEM;
	*wqe = (struct usb4_rdma_recv_wqe){ .wr_id = wr->wr_id, .num_sge = wr->num_sge };
	copy_sges(wqe->sge, wr->sg_list, wr->num_sge);
	publish_slot(queue);
	return 0;
}

static int post_receives(struct u4r_queue *queue, const struct ib_recv_wr *wr,
			 const struct ib_recv_wr **bad)
{
	const struct ib_recv_wr *next;
	unsigned long flags;
	int err = 0;

	spin_lock_irqsave(&queue->kernel_lock, flags);
	for (; wr && !err; wr = next) {
		next = wr->next;
		err = post_one_receive(queue, wr);
		if (err)
			*bad = wr;
	}
	spin_unlock_irqrestore(&queue->kernel_lock, flags);
	return err;
}

static bool asks_for_doorbell(const struct u4r_queue *queue)
{
	/* Pairs with u4r_queue_signal(). */
	smp_mb();
	return READ_ONCE(queue->header->signal);
}

int u4r_post_recv(struct ib_qp *ibqp, const struct ib_recv_wr *wr, const struct ib_recv_wr **bad)
{
	struct u4r_qp *qp = to_u4r_qp(ibqp);
	int err;

	if (ibqp->srq || READ_ONCE(qp->attr.qp_state) == IB_QPS_RESET) {
		*bad = wr;
		return u4r_qp_error(qp, -EINVAL,
				    "it takes no receive: it has an SRQ, or is in RESET");
	}
	err = post_receives(&qp->rq, wr, bad);
	if (err)
		u4r_qp_dbg(qp, "cannot post a receive: error %d", err);
	if (asks_for_doorbell(&qp->rq))
		u4r_engine_ring(&qp->dev->engine, &qp->doorbell);
	return err;
}

int u4r_post_srq_recv(struct ib_srq *ibsrq, const struct ib_recv_wr *wr,
		      const struct ib_recv_wr **bad)
{
	struct u4r_srq *srq = to_u4r_srq(ibsrq);
	int err = post_receives(&srq->queue, wr, bad);

	if (err)
		ibdev_dbg(ibsrq->device, "SRQ: cannot post a receive: error %d\n", err);
	if (asks_for_doorbell(&srq->queue))
		u4r_engine_ring(&to_u4r_device(ibsrq->device)->engine, &srq->doorbell);
	return err;
}
