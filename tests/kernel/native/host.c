// SPDX-License-Identifier: GPL-2.0-only
#include "host.h"
#include "net/hosts.h"
#include "transport/cluster.h"

struct ib_udata *from_program(void)
{
	static struct usb4_rdma_create_qp_resp longest;
	static struct uverbs_attr_bundle attrs = { { &longest, 0, sizeof(longest) }, NULL };

	return &attrs.driver_udata;
}

struct host *host_create(u64 id, u32 cq_depth)
{
	return host_load(id, id, cq_depth);
}

struct host *host_load(u64 id, u64 nonce, u32 cq_depth)
{
	struct host *host = kzalloc(sizeof(*host), GFP_KERNEL);
	struct u4r_device *dev = &host->dev;

	BUG_ON(!host);
	u4r_identity_init(&dev->identity, id);
	dev->nonce = nonce;
	dev->netdev = &host->netdev;
	__skb_queue_head_init(&dev->received);
	u4r_qps_init(dev);
	u4r_engine_start(&dev->engine, dev->netdev);
	BUG_ON(u4r_keys_init(dev) || u4r_peers_init(dev));
	u4r_hosts_start(dev);

	host->pd = host->other_pd = (struct ib_pd){ &dev->ibdev, host };
	host->cq.ibcq = (struct ib_cq){ .device = &dev->ibdev, .uobject = host };
	BUG_ON(u4r_cq_create(&host->cq.ibcq, &(struct ib_cq_init_attr){ cq_depth, 0 },
			     from_program()));
	return host;
}

void host_destroy(struct host *host)
{
	while (host->qp_count)
		u4r_qp_destroy(&host->qps[--host->qp_count].ibqp, NULL);
	while (host->mr_count)
		u4r_mr_deregister(host->mrs[--host->mr_count], NULL);
	u4r_cq_destroy(&host->cq.ibcq, NULL);
	BUG_ON(memchr_inv(&host->dev.quota, 0, sizeof(host->dev.quota)));
	u4r_cluster_stop(&host->dev);
	cancel_delayed_work_sync(&host->dev.cluster_work);
	u4r_engine_stop(&host->dev.engine);
	__skb_queue_purge(&host->dev.received);
	u4r_peers_free(&host->dev);
	u4r_keys_free(&host->dev);
	free(host);
}

struct ib_mr *host_add_mr(struct host *host, struct ib_pd *pd, void *memory, size_t size,
			  int access)
{
	/* Its addresses start at zero, and so are the same in every run. */
	struct ib_mr *mr = u4r_mr_register(pd, (uintptr_t)memory, size, 0, access, from_program());

	BUG_ON(IS_ERR(mr) || host->mr_count == HOST_OBJECTS);
	host->mrs[host->mr_count++] = mr;
	return mr;
}

struct u4r_qp *host_add_qp(struct host *host, enum ib_qp_type type, u32 depth, struct ib_srq *srq)
{
	struct ib_cq *cq = &host->cq.ibcq;
	struct ib_qp_init_attr init = {
		cq, cq, srq, { depth, depth, 2, 2, 0 }, IB_SIGNAL_REQ_WR, .qp_type = type
	};
	struct u4r_qp *qp = &host->qps[host->qp_count++];

	BUG_ON(host->qp_count > HOST_OBJECTS);
	qp->ibqp =
		(struct ib_qp){ &host->dev.ibdev, &host->pd, cq, cq, srq, host, .qp_type = type };
	BUG_ON(u4r_qp_create(&qp->ibqp, &init, from_program()));
	return qp;
}

int qp_set_state(struct u4r_qp *qp, enum ib_qp_state state)
{
	return u4r_qp_modify(&qp->ibqp, &(struct ib_qp_attr){ .qp_state = state }, IB_QP_STATE,
			     NULL);
}

int qp_connect(struct u4r_qp *qp, const struct u4r_peer *peer, u32 dest_qpn)
{
	struct ib_qp_attr attr = {
		.qp_state = IB_QPS_RTR,
		.qp_access_flags = ALL_RIGHTS,
		.qkey = HOST_QKEY,
		.dest_qp_num = dest_qpn,
		.max_rd_atomic = 4,
		.timeout = 14,
		.rnr_retry = 6 + qp->ibqp.qp_num % 2,
		.min_rnr_timer = 1,
	};
	int mask = IB_QP_STATE | IB_QP_ACCESS_FLAGS | IB_QP_QKEY | IB_QP_DEST_QPN |
		   IB_QP_MAX_QP_RD_ATOMIC | IB_QP_TIMEOUT | IB_QP_RNR_RETRY | IB_QP_MIN_RNR_TIMER |
		   (u4r_qp_is_datagram(qp) ? 0 : IB_QP_AV);

	memcpy(attr.ah_attr.roce.dmac, peer->identity.mac, ETH_ALEN);
	return qp_set_state(qp, IB_QPS_INIT)			   ?:
		       u4r_qp_modify(&qp->ibqp, &attr, mask, NULL) ?:
								     qp_set_state(qp, IB_QPS_RTS);
}

void *queue_next_slot(struct u4r_queue *queue)
{
	const struct usb4_rdma_queue_header *header = queue->header;

	if (header->producer - smp_load_acquire(&header->consumer) >= queue->depth)
		return NULL;
	return u4r_queue_slot(queue, header->producer);
}

void queue_publish(struct u4r_queue *queue)
{
	smp_store_release(&queue->header->producer, queue->header->producer + 1);
}

const struct usb4_rdma_cqe *host_poll(struct host *host)
{
	struct u4r_queue *queue = &host->cq.queue;

	if (smp_load_acquire(&queue->header->producer) == queue->header->consumer)
		return NULL;
	return u4r_queue_slot(queue, queue->header->consumer++);
}
