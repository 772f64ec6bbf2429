// SPDX-License-Identifier: GPL-2.0-only
#include "datagram.h"
#include "../verbs/mr.h"
#include "../verbs/mw.h"
#include "peer.h"
#include "request.h"

#define RC BIT(IB_QPT_RC)
#define CONNECTED (RC | BIT(IB_QPT_UC))
#define ANY (CONNECTED | BIT(IB_QPT_UD) | BIT(IB_QPT_GSI))

#define OPERANDS(member) sizeof_field(struct usb4_rdma_send_wqe, member)

#define NO_OPCODE IB_WR_LSO

const struct u4r_operation u4r_operations[] = {
	[IB_WR_SEND] = { ANY, U4R_WIRE_SEND, .completion = IB_WC_SEND },
	[IB_WR_SEND_WITH_IMM] = { ANY, U4R_WIRE_SEND, U4R_WIRE_REQUEST_IMM,
				  .completion = IB_WC_SEND },
	[IB_WR_SEND_WITH_INV] = { RC, U4R_WIRE_SEND, U4R_WIRE_REQUEST_INVALIDATE,
				  .completion = IB_WC_SEND },
	[IB_WR_RDMA_WRITE] = { CONNECTED, U4R_WIRE_WRITE, .completion = IB_WC_RDMA_WRITE },
	[IB_WR_RDMA_WRITE_WITH_IMM] = { CONNECTED, U4R_WIRE_WRITE, U4R_WIRE_REQUEST_IMM,
					.completion = IB_WC_RDMA_WRITE },
	[IB_WR_RDMA_READ] = { RC, U4R_WIRE_READ, .answered = true, IB_WC_RDMA_READ },
	[IB_WR_ATOMIC_CMP_AND_SWP] = { RC, U4R_WIRE_COMPARE_SWAP, .operands = OPERANDS(atomic),
				       true, IB_WC_COMP_SWAP },
	[IB_WR_ATOMIC_FETCH_AND_ADD] = { RC, U4R_WIRE_FETCH_ADD, .operands = OPERANDS(atomic), true,
					 IB_WC_FETCH_ADD },
	[IB_WR_LOCAL_INV] = { CONNECTED, .completion = IB_WC_LOCAL_INV },
	[IB_WR_BIND_MW] = { CONNECTED, .operands = OPERANDS(bind), .completion = IB_WC_BIND_MW },
	/* User space has no key in its protection domains that this would act on. */
	[IB_WR_REG_MR] = { CONNECTED, .operands = OPERANDS(bind), .completion = IB_WC_REG_MR },
};

struct u4r_span u4r_request_span(const struct u4r_qp *qp, const struct u4r_request *request)
{
	bool written = u4r_request_operation(request)->answered;

	return (struct u4r_span){ qp->ibqp.pd, request->wqe.sge, request->wqe.count,
				  written ? IB_ACCESS_LOCAL_WRITE : 0 };
}

static bool is_well_formed(const struct u4r_qp *qp, const struct u4r_request *request)
{
	const struct u4r_operation *operation = u4r_request_operation(request);
	u32 used = u4r_qp_is_datagram(qp) ? OPERANDS(ud) : operation->operands;
	const struct usb4_rdma_send_wqe *wqe = &request->wqe;

	return operation->qp_types & BIT(qp->ibqp.qp_type) && !(wqe->flags & ~U4R_SEND_FLAGS) &&
	       !(operation->answered && wqe->flags & USB4_RDMA_SEND_INLINE) && !wqe->reserved &&
	       !memchr_inv(wqe->operands + used, 0, sizeof(wqe->operands) - used);
}

static enum ib_wc_status copy_data(struct u4r_qp *qp, struct u4r_request *request,
				   const struct usb4_rdma_send_wqe *slot)
{
	struct usb4_rdma_send_wqe *wqe = &request->wqe;
	bool is_inline = wqe->flags & USB4_RDMA_SEND_INLINE;
	u32 size = is_inline ? wqe->count : wqe->count * sizeof(*wqe->sge);
	struct u4r_span span = u4r_request_span(qp, request);
	u64 length;

	if (size > qp->sq.slot_size - sizeof(*wqe))
		return u4r_qp_error(qp, IB_WC_LOC_QP_OP_ERR, "too many SGEs or inline bytes");
	memcpy(wqe->sge, slot->sge, size);
	if (is_inline) {
		request->length = size;
		return IB_WC_SUCCESS;
	}
	length = u4r_span_length(&span);
	if (u4r_request_is_atomic(request)) {
		if (length < sizeof(u64))
			return u4r_qp_error(qp, IB_WC_LOC_LEN_ERR, "an atomic needs 8 bytes");
		length = sizeof(u64);
	}
	if (length > (u4r_qp_is_datagram(qp) ? U4R_WIRE_MAX_DATAGRAM : U4R_MAX_MESSAGE))
		return u4r_qp_error(qp, IB_WC_LOC_LEN_ERR, "%llu bytes are too many", length);
	request->length = length;
	if (!u4r_span_is_accessible(&span))
		return u4r_qp_error(qp, IB_WC_LOC_PROT_ERR, "an lkey does not cover its SGE");
	return IB_WC_SUCCESS;
}

void u4r_request_copy(struct u4r_qp *qp, struct u4r_request *request,
		      const struct usb4_rdma_send_wqe *slot)
{
	memcpy(&request->wqe, slot, sizeof(*slot));
	/* Keeps the compiler from going back to the slot for what is checked below. */
	barrier();
	if (request->wqe.opcode >= ARRAY_SIZE(u4r_operations))
		request->wqe.opcode = NO_OPCODE;
	request->length = 0;
	request->risked = 0;
	request->done = false;
	request->has_deferred = false;
	if (!is_well_formed(qp, request))
		request->status = u4r_qp_error(qp, IB_WC_LOC_QP_OP_ERR, "bad opcode or flags");
	else if (u4r_request_operation(request)->type)
		request->status = copy_data(qp, request, slot);
	else
		request->status = IB_WC_SUCCESS;
}

bool u4r_request_read(const struct u4r_qp *qp, const struct u4r_request *request, u32 offset,
		      void *to, u32 length)
{
	struct u4r_span span = u4r_request_span(qp, request);

	if (!(request->wqe.flags & USB4_RDMA_SEND_INLINE))
		return u4r_span_read(&span, offset, to, length);
	memcpy(to, (const u8 *)request->wqe.sge + offset, length);
	return true;
}

/* Executes a request that needs no answer, and sets its status. Returns false if it has to wait. */
bool u4r_request_run_locally(struct u4r_qp *qp, struct u4r_request *request)
{
	const struct usb4_rdma_send_wqe *wqe = &request->wqe;
	bool must_wait = false;

	switch (wqe->opcode) {
	case IB_WR_LOCAL_INV:
		if (!u4r_key_invalidate(&qp->ibqp, wqe->rkey, false))
			request->status = u4r_qp_error(qp, IB_WC_LOC_QP_OP_ERR,
						       "the key cannot be invalidated");
		break;
	case IB_WR_BIND_MW:
		if (!u4r_mw_bind(&qp->ibqp, wqe))
			request->status = u4r_qp_error(qp, IB_WC_MW_BIND_ERR,
						       "the MW or its MR does not allow the bind");
		break;
	case IB_WR_REG_MR:
		if (!u4r_mr_register_fast(&qp->ibqp, wqe))
			request->status = u4r_qp_error(qp, IB_WC_MW_BIND_ERR,
						       "the MR is valid, or its pages do not fit");
		break;
	default:
		request->status = u4r_datagram_send(qp, request, &must_wait);
	}
	request->done = !must_wait && request->status == IB_WC_SUCCESS;
	return !must_wait;
}

void u4r_request_complete_oldest(struct u4r_qp *qp, enum ib_wc_status status)
{
	const struct u4r_request *request = u4r_request_at(qp, qp->sq.index);

	/* An ACK that was guessed must not hand back a buffer that we have yet to read. */
	if (request->has_deferred &&
	    !u4r_stream_has_delivered(&qp->peer->stream, request->frames_end))
		u4r_copies_finish(&qp->dev->engine);
	u4r_queue_consume(&qp->sq, 1);
	if (status != IB_WC_SUCCESS || qp->signal_all ||
	    request->wqe.flags & USB4_RDMA_SEND_SIGNALED) {
		struct ib_wc wc = {
			.wr_id = request->wqe.wr_id,
			.status = status,
			.opcode = u4r_request_operation(request)->completion,
			.byte_len = request->length,
		};

		u4r_qp_complete(qp, qp->ibqp.send_cq, &wc, false);
	}
}
