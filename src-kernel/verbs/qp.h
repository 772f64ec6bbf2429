/* SPDX-License-Identifier: GPL-2.0-only */
/* Queue pairs. All but creation, destruction and the verbs runs under the engine lock. */
#ifndef U4R_QP_H
#define U4R_QP_H

#include "device.h"
#include "qp_context.h"
#include "queue.h"
#include "receive.h"

#define U4R_SEND_FLAGS                                                               \
	(USB4_RDMA_SEND_FENCE | USB4_RDMA_SEND_SIGNALED | USB4_RDMA_SEND_SOLICITED | \
	 USB4_RDMA_SEND_INLINE)

/**
 * struct u4r_qp - a queue pair
 * @ibqp: Must be first.
 * @dev: Its device.
 * @peer: The host of the other end, from RTR until the next reset. A UD QP has none.
 * @job_usage: The counts of its job, or NULL.
 * @ready: In one of the peer's lists while the QP may have something to send.
 * @doorbell: For what is posted without running the engine.
 * @attr: The state, the capacities and all that has been set.
 * @signal_all: Every send request completes visibly.
 * @established: A request has arrived since the last reset.
 * @fatal_pending: A queue has overrun or is corrupt; @timer will fail the QP.
 * @has_failed: The device's failures have it, since its user last changed its state.
 * @requests_first: Whether requests go before the answers to READs in the QP's next turn.
 * @timer: Timeouts and the rest of a long flush. It may fire early.
 * @sq: The send queue.
 * @rq: The receive queue, unless a shared one is used.
 * @receive: The receive in hand.
 * @requester: The state of the side that sends requests.
 * @responder: The state of the side that executes the peer's requests.
 * @owner: Who has created it.
 */
struct u4r_qp {
	struct ib_qp ibqp;
	struct u4r_device *dev;
	struct u4r_peer *peer;
	struct usb4_rdma_job_usage *job_usage;
	struct list_head ready;
	struct u4r_doorbell doorbell;
	struct ib_qp_attr attr;
	bool signal_all;
	bool established;
	bool fatal_pending;
	bool has_failed;
	bool requests_first;
	struct hrtimer timer;
	struct u4r_queue sq;
	struct u4r_queue rq;
	struct u4r_receive receive;
	struct u4r_requester requester;
	struct u4r_responder responder;
	struct u4r_owner owner;
};

/* Logs a cause under the QP's number. The second form yields @result. */
#define u4r_qp_dbg(qp, format, ...) \
	ibdev_dbg((qp)->ibqp.device, "QP %u: " format "\n", (qp)->ibqp.qp_num, ##__VA_ARGS__)
#define u4r_qp_error(qp, result, ...)        \
	({                                   \
		u4r_qp_dbg(qp, __VA_ARGS__); \
		result;                      \
	})

static inline struct u4r_qp *to_u4r_qp(struct ib_qp *ibqp)
{
	return container_of(ibqp, struct u4r_qp, ibqp);
}

static inline bool u4r_qp_is_uc(const struct u4r_qp *qp)
{
	return qp->ibqp.qp_type == IB_QPT_UC;
}

static inline bool u4r_qp_is_datagram(const struct u4r_qp *qp)
{
	return qp->ibqp.qp_type == IB_QPT_UD || qp->ibqp.qp_type == IB_QPT_GSI;
}

/* doorbell.c */
extern const struct uapi_definition u4r_qp_uapi[];

/* qp.c */
void u4r_qps_init(struct u4r_device *dev);
int u4r_qp_create(struct ib_qp *ibqp, struct ib_qp_init_attr *init, struct ib_udata *udata);
int u4r_qp_destroy(struct ib_qp *ibqp, struct ib_udata *udata);
void u4r_qp_wake_by(struct u4r_qp *qp, u64 time);
void u4r_qp_fail_soon(struct u4r_qp *qp, const char *cause);
void u4r_qp_doorbell(struct u4r_qp *qp);
void u4r_qp_note_traffic(struct u4r_qp *qp);
void u4r_qp_complete(struct u4r_qp *qp, struct ib_cq *cq, struct ib_wc *wc, bool solicited);
void u4r_qp_flush_queue(struct u4r_qp *qp, struct u4r_queue *queue, u32 limit);

/* qp_state.c */
int u4r_qp_modify(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask, struct ib_udata *udata);
int u4r_qp_query(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask,
		 struct ib_qp_init_attr *init);
void u4r_qp_set_state(struct u4r_qp *qp, enum ib_qp_state state);
void u4r_qp_event(struct u4r_qp *qp, enum ib_event_type type);
void u4r_qp_reset(struct u4r_qp *qp);
void u4r_qp_flush(struct u4r_qp *qp);
void u4r_qp_note_failure(struct u4r_qp *qp, const char *cause);
void u4r_qp_fail(struct u4r_qp *qp);
void u4r_qp_fail_fatally(struct u4r_qp *qp);
void u4r_qps_fail(struct u4r_device *dev, struct u4r_peer *peer);

/* restrack.c */
int u4r_qp_fill_resource(struct sk_buff *message, struct ib_qp *ibqp);

#endif
