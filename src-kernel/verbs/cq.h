/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef U4R_CQ_H
#define U4R_CQ_H

#include "../compat/compat.h"
#include "queue.h"

/**
 * struct u4r_cq - a completion queue, guarded by the engine lock
 * @ibcq: Must be first.
 * @queue: Of struct usb4_rdma_cqe, or for a kernel user of struct ib_wc.
 * @consumer: User space's index as last read, which spares its cache line until the queue seems
 *	full.
 * @overrun: IB_EVENT_CQ_ERR has been sent.
 * @notified_at: When it last sent a completion event, or zero.
 */
struct u4r_cq {
	struct ib_cq ibcq;
	struct u4r_queue queue;
	u32 consumer;
	bool overrun;
	u64 notified_at;
};

static inline struct u4r_cq *to_u4r_cq(struct ib_cq *ibcq)
{
	return container_of(ibcq, struct u4r_cq, ibcq);
}

int u4r_cq_create(struct ib_cq *ibcq, const struct ib_cq_init_attr *attr,
		  struct u4r_cq_attrs *attrs);
int u4r_cq_destroy(struct ib_cq *ibcq, struct ib_udata *udata);
int u4r_cq_resize(struct ib_cq *ibcq, U4R_CQ_SIZE size, struct ib_udata *udata);
int u4r_cq_poll(struct ib_cq *ibcq, int count, struct ib_wc *wc);
int u4r_cq_arm(struct ib_cq *ibcq, enum ib_cq_notify_flags flags);
bool u4r_cq_push(struct u4r_cq *cq, const struct ib_wc *wc, bool solicited);
u64 u4r_cq_slept_at(const struct u4r_cq *cq);
void u4r_cq_ask_for_help(struct u4r_cq *cq);
u32 u4r_cq_room_for_flush(const struct u4r_cq *cq);
void u4r_cq_forget_qp(struct u4r_cq *cq, const struct ib_qp *qp);

#endif
