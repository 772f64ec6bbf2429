/* SPDX-License-Identifier: GPL-2.0-only */
/* All that verbs/ calls in transport/. To verbs/, a peer is only a pointer. */
#ifndef U4R_VERBS_UPCALLS_H
#define U4R_VERBS_UPCALLS_H

#include "qp.h"

/* These do without the engine lock, or take it. */
int u4r_requester_init(struct u4r_qp *qp);
unsigned int u4r_peers_best_gbps(struct u4r_device *dev);

/* These need the engine lock held. */
struct u4r_peer *u4r_peer_find(struct u4r_device *dev, const u8 *mac);
__be32 u4r_peer_address(const struct u4r_peer *peer);
void u4r_qp_watch_peer(struct u4r_qp *qp);

void u4r_requester_reset(struct u4r_qp *qp);
void u4r_requester_flush(struct u4r_qp *qp);
void u4r_requester_kick(struct u4r_qp *qp);

void u4r_responder_connect(struct u4r_qp *qp);
void u4r_responder_wake(struct u4r_qp *qp);
void u4r_responder_abandon(struct u4r_qp *qp);
void u4r_responder_nak_early(struct u4r_qp *qp);

#endif
