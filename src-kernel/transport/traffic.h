/* SPDX-License-Identifier: GPL-2.0-only */
/* Counts the data of verbs. The device adds up its peers only when it is asked. */
#ifndef U4R_TRAFFIC_H
#define U4R_TRAFFIC_H

#include "../verbs/qp.h"
#include "peer.h"

static inline void u4r_count_sent(struct u4r_qp *qp, u32 bytes)
{
	qp->requester.tx_bytes += bytes;
	if (qp->peer)
		qp->peer->traffic.qp_tx_bytes += bytes;
	else
		qp->dev->stats.rdma_tx_bytes += bytes;
	if (qp->job_usage)
		qp->job_usage->tx_bytes += bytes;
}

static inline void u4r_count_received(struct u4r_qp *qp, u32 bytes)
{
	qp->responder.rx_bytes += bytes;
	if (qp->peer)
		qp->peer->traffic.qp_rx_bytes += bytes;
	else
		qp->dev->stats.rdma_rx_bytes += bytes;
	if (qp->job_usage)
		qp->job_usage->rx_bytes += bytes;
}

#endif
