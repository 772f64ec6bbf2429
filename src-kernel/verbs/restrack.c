// SPDX-License-Identifier: GPL-2.0-only
/* What "rdma -dd resource show qp" adds to a QP's line. */
#include <linux/sched/signal.h>
#include <net/netlink.h>

#include "qp.h"

/* The core names the thread that has created the QP, and nobody once that has ended. */
static int put_process(struct sk_buff *message, struct rdma_restrack_entry *resource)
{
	pid_t process = rdma_is_kernel_res(resource) ? 0 : task_tgid_vnr(resource->task);

	return process ? rdma_nl_put_driver_u32(message, USB4_RDMA_QP_PROCESS, process) : 0;
}

int u4r_qp_fill_resource(struct sk_buff *message, struct ib_qp *ibqp)
{
	struct nlattr *table = nla_nest_start(message, RDMA_NLDEV_ATTR_DRIVER);
	struct u4r_qp *qp = to_u4r_qp(ibqp);
	u64 tx_bytes, rx_bytes;

	if (!table)
		return -EMSGSIZE;
	u4r_engine_enter(&qp->dev->engine);
	tx_bytes = qp->requester.tx_bytes;
	rx_bytes = qp->responder.rx_bytes;
	u4r_engine_leave(&qp->dev->engine);
	if (put_process(message, &ibqp->res) ||
	    rdma_nl_put_driver_u64(message, USB4_RDMA_QP_TX_BYTES, tx_bytes) ||
	    rdma_nl_put_driver_u64(message, USB4_RDMA_QP_RX_BYTES, rx_bytes)) {
		nla_nest_cancel(message, table);
		return -EMSGSIZE;
	}
	nla_nest_end(message, table);
	return 0;
}
