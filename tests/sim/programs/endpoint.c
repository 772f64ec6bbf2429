// SPDX-License-Identifier: GPL-2.0-only
/* Calls the provider directly, and so fills in what libibverbs would. */
#include <string.h>

#include "cluster.h"
#include "endpoint.h"
#include "job.h"
#include "kernel/system_calls.h"
#include "machine/instrument.h"
#include "machine/memory.h"
#include "parameters.h"
#include "pattern.h"
#include "provider.h"

#define QUEUE_DEPTH 128
#define MAX_INLINE 64
#define POLL_BATCH 16
/* What the program's own loop adds to each poll. */
#define LOOP_BLOCKS 8

#define ACCESS (IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE)

/* The one function of layout.c that the other files call. */
void layout_mark_qp_extended(union verbs_qp *qp)
{
}

static char *send_slot(const struct endpoint *end, unsigned int message)
{
	return end->buffers + (size_t)(message % options.depth) * end->size;
}

static char *receive_slot(const struct endpoint *end, unsigned int message)
{
	return send_slot(end, message) + (size_t)options.depth * end->size;
}

/* Differs between the two directions and between connections. */
static uint64_t message_id(const struct endpoint *sender, unsigned int message)
{
	return sender->mr->handle << 22 ^ message;
}

static void post_receive(struct endpoint *end, unsigned int message)
{
	struct ibv_sge sge = { (uintptr_t)receive_slot(end, message), end->size, end->mr->lkey };
	struct ibv_recv_wr *bad, wr = { .sg_list = &sge, .num_sge = 1 };

	REQUIRE(!qp_post_recv(end->qp, &wr, &bad), "cannot post a receive");
}

static void open_end(void *data)
{
	struct endpoint *end = data;
	size_t bytes = (size_t)2 * options.depth * end->size;
	struct ibv_pd *pd = pd_alloc(&end->context);
	struct ibv_qp_init_attr init = {
		.cap = { QUEUE_DEPTH, QUEUE_DEPTH, 1, 1, MAX_INLINE },
		.qp_type = IBV_QPT_RC,
	};

	REQUIRE(pd, "cannot allocate a PD");
	pd->context = &end->context;
	end->buffers = end->memory_kind == MEMORY_WRITE_COMBINED ? sys_map_write_combined(bytes) :
								   memory_alloc(bytes);
	end->mr = mr_register(pd, end->buffers, bytes, (uintptr_t)end->buffers, ACCESS);
	end->cq = init.send_cq = init.recv_cq = cq_create(&end->context, 2 * QUEUE_DEPTH, NULL, 0);
	end->qp = qp_create(pd, &init);
	REQUIRE(end->mr && end->qp, "cannot create an MR or a QP");
}

static void move_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, enum ibv_qp_state state, int mask)
{
	attr->qp_state = state;
	REQUIRE(!qp_modify(qp, attr, IBV_QP_STATE | mask), "cannot move a QP to state %d", state);
	qp->state = state;
}

static void connect_end(void *data)
{
	struct endpoint *end = data;
	uint64_t far_id = host_id(end->far->host);
	struct ibv_qp_attr attr = {
		.qp_access_flags = ACCESS,
		.dest_qp_num = end->far->qp->qp_num,
		.timeout = 14,
		.retry_cnt = 7,
		.rnr_retry = 7,
	};

	memcpy(attr.ah_attr.grh.dgid.raw, &far_id, sizeof(far_id));
	move_qp(end->qp, &attr, IBV_QPS_INIT, IBV_QP_ACCESS_FLAGS);
	for (unsigned int i = 0; i < options.depth && !end->writes; i++)
		post_receive(end, i);
	move_qp(end->qp, &attr, IBV_QPS_RTR, IBV_QP_AV | IBV_QP_DEST_QPN);
	move_qp(end->qp, &attr, IBV_QPS_RTS, IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY);
}

static void run_on_both(struct endpoint *end, void (*function)(void *end))
{
	job_start(end->host, function, end);
	jobs_wait();
	job_start(end->far->host, function, end->far);
	jobs_wait();
}

struct endpoint *connection_create(struct host *a, struct host *b, unsigned int size,
				   enum memory_kind memory_kind, bool writes)
{
	struct endpoint *ends[] = { memory_alloc(sizeof(**ends)), memory_alloc(sizeof(**ends)) };

	for (int i = 0; i < 2; i++)
		*ends[i] = (struct endpoint){ .host = i ? b : a,
					      .far = ends[!i],
					      .size = size,
					      .memory_kind = memory_kind,
					      .writes = writes };
	run_on_both(ends[0], open_end);
	run_on_both(ends[0], connect_end);
	return ends[0];
}

void endpoint_close(struct endpoint *end)
{
	REQUIRE(!qp_destroy(end->qp) && !cq_destroy(end->cq), "cannot destroy a QP or a CQ");
}

static void take_completion(struct endpoint *end, const struct ibv_wc *wc)
{
	REQUIRE(wc->status == IBV_WC_SUCCESS, "a request has failed with status %d", wc->status);
	if (wc->opcode == IBV_WC_RECV) {
		REQUIRE(wc->byte_len == end->size, "a message has %u bytes", wc->byte_len);
		end->received++;
		return;
	}
	REQUIRE(wc->wr_id == end->completed, "completions are out of order");
	/* Success means delivered. Nothing overwrites the slot until we post again. */
	if (end->writes)
		pattern_check(receive_slot(end->far, end->completed), end->size,
			      message_id(end, end->completed));
	end->completed++;
}

/* An empty poll that has changed nothing stands for all that would follow it until memory does. */
static void spin_on_cq(struct endpoint *end)
{
	struct ibv_wc wc[POLL_BATCH];
	int count;

	cpu_spend(LOOP_BLOCKS * model.block, COST_PROGRAM);
	cpu_watch();
	effects_begin();
	count = cq_poll(end->cq, POLL_BATCH, wc);
	if (!effects_end() && !count)
		cpu_await_change(INFINITY, COST_PROGRAM);
	REQUIRE(count >= 0, "cannot poll a CQ");
	for (int i = 0; i < count; i++)
		take_completion(end, &wc[i]);
}

void endpoint_await_sends(struct endpoint *end, unsigned int left)
{
	while (end->posted - end->completed > left)
		spin_on_cq(end);
}

void endpoint_prepare(struct endpoint *end)
{
	char *slot = send_slot(end, end->posted);

	endpoint_await_sends(end, options.depth - 1);
	pattern_fill(slot, end->size, message_id(end, end->posted));
	if (end->memory_kind == MEMORY_COLD) {
		memory_evict(end->host, slot, end->size);
		memory_evict(end->far->host, receive_slot(end->far, end->posted), end->size);
	}
}

void endpoint_send(struct endpoint *end)
{
	struct ibv_sge sge = { (uintptr_t)send_slot(end, end->posted), end->size, end->mr->lkey };
	struct ibv_send_wr *bad, wr = {
		.wr_id = end->posted,
		.sg_list = &sge,
		.num_sge = 1,
		.opcode = end->writes ? IBV_WR_RDMA_WRITE : IBV_WR_SEND,
		.send_flags = IBV_SEND_SIGNALED | (end->size <= MAX_INLINE ? IBV_SEND_INLINE : 0),
		.wr.rdma = { (uintptr_t)receive_slot(end->far, end->posted), end->far->mr->rkey },
	};

	end->posted++;
	REQUIRE(!qp_post_send(end->qp, &wr, &bad), "cannot post a send");
}

static void spin_on_memory(const struct endpoint *end)
{
	size_t last = end->size / sizeof(uint64_t) - 1;
	const uint64_t *word = (uint64_t *)receive_slot(end, end->taken) + last;

	for (;;) {
		cpu_spend(LOOP_BLOCKS * model.block, COST_PROGRAM);
		cpu_watch();
		memory_load(word, sizeof(*word));
		if (*word == pattern_word(message_id(end->far, end->taken), last))
			return;
		/* No cache holds write-combined memory, so nothing would tell of a change. */
		if (end->memory_kind != MEMORY_WRITE_COMBINED)
			cpu_await_change(INFINITY, COST_PROGRAM);
	}
}

void endpoint_await_message(struct endpoint *end)
{
	if (end->writes) {
		spin_on_memory(end);
		return;
	}
	while (end->received == end->taken)
		spin_on_cq(end);
}

void endpoint_take_message(struct endpoint *end)
{
	pattern_check(receive_slot(end, end->taken), end->size, message_id(end->far, end->taken));
	if (!end->writes)
		post_receive(end, end->taken);
	end->taken++;
}
