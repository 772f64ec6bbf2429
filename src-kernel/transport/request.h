/* SPDX-License-Identifier: GPL-2.0-only */
/* The requests of a send queue, from their fetch to their completion. */
#ifndef U4R_REQUEST_H
#define U4R_REQUEST_H

#include "connection.h"

/* A private copy of a slot. One with a bad @status is not sent, and fails when it is the oldest. */
struct u4r_request {
	u32 length;
	/* What it has taken from the requester's allowance. */
	u32 risked;
	u8 status;
	/* It needs no answer, and has had its effect. */
	bool done;
	/* Frames before the stream's place @frames_end were to be filled from its buffers. */
	bool has_deferred;
	u32 frames_end;
	struct usb4_rdma_send_wqe wqe;
};

/**
 * struct u4r_operation - what an opcode stands for
 * @qp_types: A bit for each enum ib_qp_type that has it.
 * @type: Its record on a connected QP, or zero if it never leaves this host.
 * @flags: The flags of that record.
 * @operands: How many bytes of the slot's operands it uses on a connected QP.
 * @answered: It completes by an answer, which goes into its buffers.
 * @completion: The opcode of its completion.
 */
struct u4r_operation {
	u8 qp_types;
	u8 type;
	u8 flags;
	u8 operands;
	bool answered;
	enum ib_wc_opcode completion;
};

extern const struct u4r_operation u4r_operations[IB_WR_REG_MR + 1];

/* A request with an opcode past the table has had it replaced by one that no QP has. */
static inline const struct u4r_operation *u4r_request_operation(const struct u4r_request *request)
{
	return &u4r_operations[request->wqe.opcode];
}

static inline bool u4r_request_is_atomic(const struct u4r_request *request)
{
	return request->wqe.opcode == IB_WR_ATOMIC_CMP_AND_SWP ||
	       request->wqe.opcode == IB_WR_ATOMIC_FETCH_AND_ADD;
}

static inline bool u4r_request_needs_receive(const struct u4r_request *request)
{
	const struct u4r_operation *operation = u4r_request_operation(request);

	return operation->type == U4R_WIRE_SEND || operation->flags & U4R_WIRE_REQUEST_IMM;
}

static inline u8 u4r_request_wire_flags(const struct u4r_request *request)
{
	bool solicited = request->wqe.flags & USB4_RDMA_SEND_SOLICITED;

	return u4r_request_operation(request)->flags | (solicited ? U4R_WIRE_REQUEST_SOLICITED : 0);
}

static inline size_t u4r_request_size(const struct u4r_qp *qp)
{
	return offsetof(struct u4r_request, wqe) + qp->sq.slot_size;
}

static inline struct u4r_request *u4r_request_at(const struct u4r_qp *qp, u32 msn)
{
	return qp->requester.requests + (msn & (qp->requester.window - 1)) * u4r_request_size(qp);
}

struct u4r_span u4r_request_span(const struct u4r_qp *qp, const struct u4r_request *request);
void u4r_request_copy(struct u4r_qp *qp, struct u4r_request *request,
		      const struct usb4_rdma_send_wqe *slot);
bool u4r_request_read(const struct u4r_qp *qp, const struct u4r_request *request, u32 offset,
		      void *to, u32 length);
bool u4r_request_run_locally(struct u4r_qp *qp, struct u4r_request *request);
void u4r_request_complete_oldest(struct u4r_qp *qp, enum ib_wc_status status);

#endif
