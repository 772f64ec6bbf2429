// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Consuming completion queues. */
#include "command.h"
#include "provider.h"

_Static_assert(USB4_RDMA_WC_GRH == IBV_WC_GRH && USB4_RDMA_WC_WITH_IMM == IBV_WC_WITH_IMM &&
		       USB4_RDMA_WC_WITH_INV == IBV_WC_WITH_INV,
	       "flags are copied as they are");

/*
 * Ends a poll that has found nothing. While the driver is behind with bulk data, the time that the
 * caller would spin goes to that. This is the only system call of polling, and it may fail.
 */
static void unlock_and_help(struct usb4_rdma_cq *cq)
{
	uint32_t *backlog = &cq->queue.header->backlog;
	bool is_asked = __atomic_load_n(backlog, __ATOMIC_RELAXED);

	if (is_asked)
		__atomic_store_n(backlog, 0, __ATOMIC_RELAXED);
	spin_unlock(&cq->queue.lock);
	if (is_asked)
		command_help(&cq->ibv);
}

int cq_poll(struct ibv_cq *ibv_cq, int count, struct ibv_wc *wc)
{
	struct queue *queue = &to_cq(ibv_cq)->queue;
	uint32_t filled;

	if (count < 0)
		return -EINVAL;

	spin_lock(&queue->lock);
	filled = queue_count_filled(queue, count);
	if (!filled) {
		unlock_and_help(to_cq(ibv_cq));
		return 0;
	}
	if (filled < (uint32_t)count)
		count = (int)filled;

	for (int i = 0; i < count; i++) {
		const struct usb4_rdma_cqe *cqe = queue_slot(queue, queue->index++);

		wc[i] = (struct ibv_wc){
			.wr_id = cqe->wr_id,
			.status = cqe->status,
			.opcode = cqe->opcode,
			.byte_len = cqe->byte_len,
			.imm_data = cqe->imm_data,
			.qp_num = cqe->qp_num,
			.src_qp = cqe->src_qp,
			.wc_flags = cqe->wc_flags,
			.sl = cqe->sl,
		};
	}
	if (count)
		queue_give_back(queue);
	spin_unlock(&queue->lock);
	return count;
}

int cq_arm(struct ibv_cq *ibv_cq, int solicited_only)
{
	struct usb4_rdma_cq *cq = to_cq(ibv_cq);

	spin_lock(&cq->arm_lock);
	__atomic_fetch_or(&cq->queue.header->signal,
			  solicited_only ? USB4_RDMA_CQ_ARM_SOLICITED : USB4_RDMA_CQ_ARM_NEXT,
			  __ATOMIC_RELAXED);
	spin_unlock(&cq->arm_lock);
	/* Either the caller's next poll sees a new completion, or the kernel sees the CQ armed. */
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
	return 0;
}

/*
 * Removes the completions of a QP that was reset or destroyed, whose wr_ids may by now point at
 * freed memory. The filled slots are ours, so the others can close up towards the producer.
 */
void cq_purge(struct ibv_cq *ibv_cq, uint32_t qp_num)
{
	struct queue *queue = &to_cq(ibv_cq)->queue;
	uint32_t from, to;

	spin_lock(&queue->lock);
	from = queue->index + queue_count_filled(queue, queue->depth);
	to = from;
	while (from != queue->index) {
		const struct usb4_rdma_cqe *cqe = queue_slot(queue, --from);

		if (cqe->qp_num != qp_num && --to != from)
			*(struct usb4_rdma_cqe *)queue_slot(queue, to) = *cqe;
	}
	queue->index = to;
	queue_give_back(queue);
	spin_unlock(&queue->lock);
}

/* ibv_start_poll() and its family, which hold the lock until ibv_end_poll(). */

static struct usb4_rdma_cq *ex_to_cq(struct ibv_cq_ex *ex)
{
	return to_cq(ibv_cq_ex_to_cq(ex));
}

static int next_poll(struct ibv_cq_ex *ex)
{
	struct usb4_rdma_cq *cq = ex_to_cq(ex);
	struct queue *queue = &cq->queue;

	if (!queue_count_filled(queue, 1))
		return ENOENT;

	/* A copy, since the caller may post a request that needs the slot before it polls again. */
	cq->current = *(const struct usb4_rdma_cqe *)queue_slot(queue, queue->index++);
	queue_give_back(queue);
	ex->wr_id = cq->current.wr_id;
	ex->status = cq->current.status;
	return 0;
}

static void end_poll(struct ibv_cq_ex *ex)
{
	spin_unlock(&ex_to_cq(ex)->queue.lock);
}

static int start_poll(struct ibv_cq_ex *ex, struct ibv_poll_cq_attr *attr)
{
	int err;

	if (attr && attr->comp_mask)
		return EINVAL;

	spin_lock(&ex_to_cq(ex)->queue.lock);
	err = next_poll(ex);
	if (err)
		unlock_and_help(ex_to_cq(ex));
	return err;
}

static enum ibv_wc_opcode read_opcode(struct ibv_cq_ex *ex)
{
	return ex_to_cq(ex)->current.opcode;
}

static uint32_t read_byte_len(struct ibv_cq_ex *ex)
{
	return ex_to_cq(ex)->current.byte_len;
}

static __be32 read_imm_data(struct ibv_cq_ex *ex)
{
	return ex_to_cq(ex)->current.imm_data;
}

static uint32_t read_qp_num(struct ibv_cq_ex *ex)
{
	return ex_to_cq(ex)->current.qp_num;
}

static uint32_t read_src_qp(struct ibv_cq_ex *ex)
{
	return ex_to_cq(ex)->current.src_qp;
}

static unsigned int read_wc_flags(struct ibv_cq_ex *ex)
{
	return ex_to_cq(ex)->current.wc_flags;
}

static uint8_t read_sl(struct ibv_cq_ex *ex)
{
	return ex_to_cq(ex)->current.sl;
}

/* Reads the fields that are always zero here: vendor errors and InfiniBand's link addresses. */
static uint32_t read_zero32(struct ibv_cq_ex *ex __attribute__((unused)))
{
	return 0;
}

static uint8_t read_zero8(struct ibv_cq_ex *ex __attribute__((unused)))
{
	return 0;
}

void cq_set_poll_ops(struct ibv_cq_ex *ex)
{
	ex->start_poll = start_poll;
	ex->next_poll = next_poll;
	ex->end_poll = end_poll;
	ex->read_opcode = read_opcode;
	ex->read_byte_len = read_byte_len;
	ex->read_imm_data = read_imm_data;
	ex->read_qp_num = read_qp_num;
	ex->read_src_qp = read_src_qp;
	ex->read_wc_flags = read_wc_flags;
	ex->read_vendor_err = read_zero32;
	ex->read_slid = read_zero32;
	ex->read_sl = read_sl;
	ex->read_dlid_path_bits = read_zero8;
}
