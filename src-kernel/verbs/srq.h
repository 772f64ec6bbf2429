/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef U4R_SRQ_H
#define U4R_SRQ_H

#include "../core/engine.h"
#include "queue.h"

struct u4r_qp;

/**
 * struct u4r_srq - a shared receive queue, guarded by the engine lock
 * @ibsrq: Must be first.
 * @queue: Of struct usb4_rdma_recv_wqe.
 * @limit: An event is due when fewer receives than this are left; zero for none.
 * @corrupt: IB_EVENT_SRQ_ERR has been sent.
 * @is_resizing: A resize reads @queue without the lock, so no other may replace it.
 * @qps: How many QPs use it.
 * @waiters: The QPs whose requesters sleep after an RNR NAK, in the order of those NAKs.
 * @promised: Receives for which a requester has been woken, and that nobody has taken yet.
 * @taken: A receive has been taken since @timer was started.
 * @lapses: How often in a row @timer has expired without that.
 * @timer: Passes @promised on to other waiters, since a woken requester may never send.
 * @doorbell: For kernel users.
 */
struct u4r_srq {
	struct ib_srq ibsrq;
	struct u4r_queue queue;
	u32 limit;
	bool corrupt;
	bool is_resizing;
	u32 qps;
	struct list_head waiters;
	u32 promised;
	bool taken;
	u32 lapses;
	struct hrtimer timer;
	struct u4r_doorbell doorbell;
};

static inline struct u4r_srq *to_u4r_srq(struct ib_srq *ibsrq)
{
	return container_of(ibsrq, struct u4r_srq, ibsrq);
}

int u4r_srq_create(struct ib_srq *ibsrq, struct ib_srq_init_attr *init, struct ib_udata *udata);
int u4r_srq_modify(struct ib_srq *ibsrq, struct ib_srq_attr *attr, enum ib_srq_attr_mask mask,
		   struct ib_udata *udata);
int u4r_srq_query(struct ib_srq *ibsrq, struct ib_srq_attr *attr);
int u4r_srq_destroy(struct ib_srq *ibsrq, struct ib_udata *udata);
void u4r_srq_doorbell(struct u4r_srq *srq);

/* These need the engine lock. */
void u4r_srq_check_level(struct u4r_srq *srq);
void u4r_srq_note_taken(struct u4r_srq *srq);
void u4r_srq_add_waiter(struct u4r_srq *srq, struct u4r_qp *qp);
void u4r_srq_remove_waiter(struct u4r_srq *srq, struct u4r_qp *qp);

#endif
