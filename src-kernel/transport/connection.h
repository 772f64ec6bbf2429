/* SPDX-License-Identifier: GPL-2.0-only */
/* A connected QP as the transport sees it. All of this needs the engine lock. */
#ifndef U4R_CONNECTION_H
#define U4R_CONNECTION_H

#include "../verbs/upcalls.h"
#include "records.h"

static inline void u4r_qp_address(const struct u4r_qp *qp, struct u4r_wire_message *message,
				  u32 epoch, u32 msn)
{
	message->dest_qpn = cpu_to_le32(qp->attr.dest_qp_num);
	message->src_qpn = cpu_to_le32(qp->ibqp.qp_num);
	message->epoch = cpu_to_le32(epoch);
	message->msn = cpu_to_le32(msn);
}

/* connection.c */
const char *u4r_nak_name(u8 code);
struct u4r_qp *u4r_qp_find(struct u4r_peer *peer, const struct u4r_wire_message *message);
bool u4r_qp_fill(struct u4r_qp *qp, struct u4r_records *records);
void u4r_qps_watch_peer(struct u4r_peer *peer);

/* requester.c */
bool u4r_requester_is_busy(const struct u4r_qp *qp);
bool u4r_requester_fill(struct u4r_qp *qp, struct u4r_records *records);

/* completer.c */
u64 u4r_requester_timeout(const struct u4r_qp *qp);
void u4r_requester_check_time(struct u4r_qp *qp);
void u4r_requester_give_up(struct u4r_qp *qp, enum ib_wc_status status);
void u4r_requesters_wake(struct u4r_peer *peer);
void u4r_requester_receive(struct u4r_peer *peer, const struct u4r_wire_response *response,
			   u32 payload);

/* responder.c */
bool u4r_responder_fill(struct u4r_qp *qp, struct u4r_records *records);
void u4r_responder_receive(struct u4r_peer *peer, const struct u4r_wire_request *request,
			   u32 payload);

#endif
