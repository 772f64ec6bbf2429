// SPDX-License-Identifier: GPL-2.0-only
#include "pair.h"

#define TICK_NS 5000
#define BUDGET 32

static void end_create(struct end *end, u64 id, u64 peer_id, size_t size)
{
	end->host = host_create(id, PAIR_QPS * PAIR_DEPTH);
	end->peer = u4r_peer_attach(&end->host->dev, peer_id, peer_id);
	end->memory = aligned_alloc(PAGE_SIZE, size);
	BUG_ON(!end->memory);
	memset(end->memory, (int)id, size);
	end->key = host_add_mr(end->host, &end->host->pd, end->memory, size, ALL_RIGHTS)->lkey;
	for (int i = 0; i < PAIR_QPS; i++)
		host_add_qp(end->host, IB_QPT_RC, PAIR_DEPTH, NULL);
	for (int i = 0; i < PAIR_RAILS; i++)
		end->rails[i] = rail_to(end->host, end->peer, 1);
}

void pair_create(struct pair *pair, size_t size)
{
	struct end *a = &pair->a, *b = &pair->b;

	end_create(a, 1, 2, size);
	end_create(b, 2, 1, size);
	for (int i = 0; i < PAIR_RAILS; i++)
		rails_cable(a->rails[i], b->rails[i]);
	for (int i = 0; i < PAIR_QPS; i++)
		BUG_ON(qp_connect(&a->host->qps[i], a->peer, b->host->qps[i].ibqp.qp_num) ||
		       qp_connect(&b->host->qps[i], b->peer, a->host->qps[i].ibqp.qp_num));
	/* For the probes that prove the rails. */
	native_wait(NSEC_PER_SEC, U32_MAX);
}

static void end_destroy(const struct end *end)
{
	for (int i = 0; i < PAIR_RAILS; i++)
		rail_remove(end->host, end->rails[i]);
	host_destroy(end->host);
	free(end->memory);
}

void pair_destroy(struct pair *pair)
{
	end_destroy(&pair->a);
	end_destroy(&pair->b);
}

bool pair_post_write(const struct pair *pair, unsigned int qp, u64 offset, u32 size)
{
	struct u4r_queue *queue = &pair->a.host->qps[qp].sq;
	struct usb4_rdma_send_wqe *wqe = queue_next_slot(queue);

	if (!wqe)
		return false;
	*wqe = (struct usb4_rdma_send_wqe){
		.opcode = IB_WR_RDMA_WRITE,
		.flags = USB4_RDMA_SEND_SIGNALED,
		.count = 1,
		.remote_addr = offset,
		.rkey = pair->b.key,
	};
	wqe->sge[0] = (struct usb4_rdma_sge){ offset, size, pair->a.key };
	queue_publish(queue);
	return true;
}

void end_run(const struct end *end)
{
	struct u4r_pass pass = { .budget = BUDGET };

	native_now += TICK_NS;
	u4r_pass_run(&end->host->dev.engine, &pass, true);
}

unsigned int end_complete(const struct end *end)
{
	const struct usb4_rdma_cqe *cqe;
	unsigned int count;

	for (count = 0; (cqe = host_poll(end->host)); count++)
		BUG_ON(cqe->status != IB_WC_SUCCESS);
	return count;
}
