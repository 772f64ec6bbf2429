// SPDX-License-Identifier: GPL-2.0-only
/*
 * Programs that send both ways, as the provider would. They check every byte, and overwrite memory
 * the moment it is theirs again, so that the sanitizer reports a copy that could come later.
 */
#include <pthread.h>

#include "race_test.h"

#define DEPTH 8
#define LONGEST (256U << 10)
#define PATTERN_STARTS 4096
/* For each request a buffer of its own, and one at the other end. None starts on a page. */
#define BUFFER (LONGEST + 8)
#define REGION (2 * DEPTH * BUFFER)

/* @parts are the completions that it still waits for. */
struct request {
	enum ib_wr_opcode opcode;
	u32 size;
	const u8 *bytes;
	unsigned int parts;
};

struct side {
	struct host *host;
	struct side *far;
	struct u4r_cq cq;
	struct u4r_qp *qp;
	struct ib_mr *mr;
	u8 *memory;
	struct request requests[DEPTH];
};

/* Once it @is_disrupted, requests may fail and bytes may be wrong. */
struct program {
	struct side sides[2];
	unsigned int completions;
	bool is_disrupted, has_failed;
};

static u8 pattern[LONGEST + PATTERN_STARTS];
/* from_program() has one buffer for all responses. */
static pthread_mutex_t creating = PTHREAD_MUTEX_INITIALIZER;

void programs_init(void)
{
	for (size_t i = 0; i < sizeof(pattern); i++)
		pattern[i] = native_below(255) + 1;
}

static u32 own_offset(unsigned int index)
{
	return index * BUFFER;
}

static u32 far_offset(unsigned int index)
{
	return (DEPTH + index) * BUFFER;
}

static void reuse(const struct side *side, u32 offset, u32 size)
{
	if (side->memory)
		memset(side->memory + offset, 0, size);
}

/* Creates what @side lacks. */
static void equip(struct side *side)
{
	struct ib_cq *cq = &side->cq.ibcq;
	struct host *host = side->host;
	struct ib_qp_init_attr init = {
		cq, cq, NULL, { DEPTH, DEPTH, 2, 1, 0 }, .qp_type = IB_QPT_RC
	};

	pthread_mutex_lock(&creating);
	if (!cq->device) {
		*cq = (struct ib_cq){ .device = &host->dev.ibdev, .uobject = side };
		BUG_ON(u4r_cq_create(cq, &(struct ib_cq_init_attr){ 2 * DEPTH, 0 },
				     from_program()));
	}
	if (!side->mr) {
		side->memory = malloc(REGION);
		BUG_ON(!side->memory);
		side->mr = u4r_mr_register(&host->pd, (uintptr_t)side->memory, REGION, 0,
					   ALL_RIGHTS, from_program());
		BUG_ON(IS_ERR(side->mr));
	}
	if (!side->qp) {
		side->qp = kzalloc(sizeof(*side->qp), GFP_KERNEL);
		BUG_ON(!side->qp);
		side->qp->ibqp = (struct ib_qp){ cq->device, &host->pd,		  cq, cq, NULL,
						 side,	     .qp_type = IB_QPT_RC };
		BUG_ON(u4r_qp_create(&side->qp->ibqp, &init, from_program()));
	}
	pthread_mutex_unlock(&creating);
}

/* Overwrites the buffers of all requests that were under way. */
static void reuse_all(const struct side *side)
{
	for (unsigned int i = 0; i < DEPTH; i++) {
		reuse(side, own_offset(i), side->requests[i].size);
		reuse(side, far_offset(i), side->far->requests[i].size);
	}
}

static void deregister(struct side *side)
{
	u4r_mr_deregister(side->mr, NULL);
	reuse_all(side);
	free(side->memory);
	side->memory = NULL;
	side->mr = NULL;
}

static void destroy_qp(struct side *side)
{
	u4r_qp_destroy(&side->qp->ibqp, NULL);
	free(side->qp);
	side->qp = NULL;
}

/* Returns the queue's signal. */
static u32 publish(struct u4r_queue *queue)
{
	queue_publish(queue);
	smp_mb();
	return READ_ONCE(queue->header->signal);
}

static void post_receive(const struct side *side, unsigned int index)
{
	struct usb4_rdma_recv_wqe *wqe = queue_next_slot(&side->qp->rq);

	BUG_ON(!wqe);
	*wqe = (struct usb4_rdma_recv_wqe){ .wr_id = DEPTH + index, .num_sge = 1 };
	wqe->sge[0] = (struct usb4_rdma_sge){ far_offset(index), LONGEST, side->mr->lkey };
	if (publish(&side->qp->rq) & USB4_RDMA_RQ_DOORBELL)
		u4r_qp_doorbell(side->qp);
}

static void ring(struct u4r_qp *qp)
{
	if (!native_one_in(8)) {
		u4r_qp_doorbell(qp);
		return;
	}
	/* As a kernel user may. */
	local_irq_disable();
	u4r_engine_ring(&qp->dev->engine, &qp->doorbell);
	local_irq_enable();
}

static u32 choose_size(void)
{
	const u32 payload = U4R_WIRE_RECORDS_SIZE - sizeof(struct u4r_wire_request);

	switch (native_below(4)) {
	case 0:
		return 1 + native_below(2 * U4R_SMALL_MESSAGE);
	case 1:
		/* The bytes that have to land last may then lie in two frames. */
		return (1 + native_below(32)) * payload + native_below(64);
	default:
		return 1 + native_below(LONGEST);
	}
}

static bool is_atomic(enum ib_wr_opcode opcode)
{
	return opcode == IB_WR_ATOMIC_CMP_AND_SWP || opcode == IB_WR_ATOMIC_FETCH_AND_ADD;
}

static u64 word_at(const u8 *bytes)
{
	u64 word;

	memcpy(&word, bytes, sizeof(word));
	return word;
}

static void post(struct side *side, unsigned int index)
{
	static const enum ib_wr_opcode opcodes[] = {
		IB_WR_SEND,
		IB_WR_SEND,
		IB_WR_RDMA_WRITE,
		IB_WR_RDMA_WRITE,
		IB_WR_RDMA_READ,
		IB_WR_RDMA_READ,
		IB_WR_ATOMIC_CMP_AND_SWP,
		IB_WR_ATOMIC_FETCH_AND_ADD,
	};
	const enum ib_wr_opcode opcode = opcodes[native_below(ARRAY_SIZE(opcodes))];
	const u32 size = is_atomic(opcode) ? sizeof(u64) : choose_size();
	const u32 first = native_one_in(4) ? native_below(size) : size;
	const u8 *bytes = pattern + native_below(PATTERN_STARTS);
	struct usb4_rdma_send_wqe *wqe = queue_next_slot(&side->qp->sq);
	u32 signal;

	BUG_ON(!wqe);
	side->requests[index] = (struct request){ opcode, size, bytes, 1 + (opcode == IB_WR_SEND) };
	if (opcode == IB_WR_SEND || opcode == IB_WR_RDMA_WRITE)
		memcpy(side->memory + own_offset(index), bytes, size);
	else
		memcpy(side->far->memory + far_offset(index), bytes, size);
	if (opcode == IB_WR_SEND)
		post_receive(side->far, index);

	*wqe = (struct usb4_rdma_send_wqe){
		.wr_id = index,
		.opcode = opcode,
		.count = 2,
		.remote_addr = far_offset(index),
		.rkey = side->far->mr->rkey,
	};
	wqe->sge[0] = (struct usb4_rdma_sge){ own_offset(index), first, side->mr->lkey };
	wqe->sge[1] =
		(struct usb4_rdma_sge){ own_offset(index) + first, size - first, side->mr->lkey };
	/* Either doubles the word. */
	if (is_atomic(opcode))
		wqe->atomic.compare_add = word_at(bytes);
	if (opcode == IB_WR_ATOMIC_CMP_AND_SWP)
		wqe->atomic.swap = 2 * word_at(bytes);

	signal = publish(&side->qp->sq);
	if (!signal || signal == smp_processor_id() + 1)
		ring(side->qp);
	else
		native_count(reached[GOAL_NO_DOORBELL]);
}

/* For the request @index of @side, which has just taken effect. */
static void check(const struct side *side, unsigned int index)
{
	const u8 *own = side->memory + own_offset(index);
	const u8 *far = side->far->memory + far_offset(index);
	const struct request *request = &side->requests[index];

	if (request->opcode == IB_WR_SEND || request->opcode == IB_WR_RDMA_WRITE) {
		BUG_ON(memcmp(far, request->bytes, request->size) != 0);
		native_count(reached[request->opcode == IB_WR_SEND ? GOAL_SEND : GOAL_WRITE]);
	} else {
		BUG_ON(memcmp(own, request->bytes, request->size) != 0);
		BUG_ON(is_atomic(request->opcode) && word_at(far) != 2 * word_at(own));
		native_count(reached[is_atomic(request->opcode) ? GOAL_ATOMIC : GOAL_READ]);
	}
	reuse(side->far, far_offset(index), request->size);
}

static void complete(struct program *program, struct side *side, const struct usb4_rdma_cqe *cqe)
{
	const bool is_receive = cqe->wr_id >= DEPTH;
	const unsigned int index = cqe->wr_id % DEPTH;
	struct side *requester = is_receive ? side->far : side;
	struct request *request = &requester->requests[index];

	BUG_ON(!request->parts);
	request->parts--;
	program->completions++;
	program->has_failed |= cqe->status != IB_WC_SUCCESS;
	if (!program->is_disrupted) {
		BUG_ON(cqe->status != IB_WC_SUCCESS || cqe->byte_len != request->size);
		if (is_receive || request->opcode != IB_WR_SEND)
			check(requester, index);
	}
	if (!is_receive || program->is_disrupted)
		reuse(side, is_receive ? far_offset(index) : own_offset(index), request->size);
}

static void poll_side(struct program *program, struct side *side)
{
	struct usb4_rdma_queue_header *header = side->cq.queue.header;
	const u32 producer = smp_load_acquire(&header->producer);

	if (header->consumer == producer && READ_ONCE(header->backlog)) {
		WRITE_ONCE(header->backlog, 0);
		u4r_pollers_help(&side->host->dev.engine);
		native_count(reached[GOAL_HELP]);
	}
	while (header->consumer != producer) {
		complete(program, side, u4r_queue_slot(&side->cq.queue, header->consumer));
		smp_store_release(&header->consumer, header->consumer + 1);
	}
}

/* Returns true while requests are under way. */
static bool step(struct program *program, bool may_post)
{
	bool is_busy = false;

	cpu_relax();
	for (struct side *side = program->sides; side < program->sides + 2; side++) {
		poll_side(program, side);
		for (unsigned int i = 0; i < DEPTH; i++) {
			if (may_post && !side->requests[i].parts)
				post(side, i);
			is_busy |= side->requests[i].parts;
		}
	}
	return is_busy;
}

/* The place of the first frame that host @i has not sent, or with @executed not executed. */
static u32 stream_position(int i, bool executed)
{
	const struct u4r_stream *stream = &peers[i]->stream;
	u32 position;

	u4r_engine_enter(&hosts[i]->dev.engine);
	position = executed ? stream->rx_next - stream->received.count : stream->tx_next;
	u4r_engine_leave(&hosts[i]->dev.engine);
	return position;
}

static void connect_sides(struct program *program)
{
	for (int i = 0; i < 2; i++) {
		struct side *side = &program->sides[i];
		const u32 sent = stream_position(i, false);

		/* QP numbers are used again at once, so the last connection's requests must be gone. */
		while (u4r_seq_before(stream_position(!i, true), sent))
			native_nap();
		side->host = hosts[i];
		side->far = &program->sides[!i];
		memset(side->requests, 0, sizeof(side->requests));
	}
	for (int i = 0; i < 2; i++)
		equip(&program->sides[i]);
	for (int i = 0; i < 2; i++)
		BUG_ON(qp_connect(program->sides[i].qp, peers[i],
				  program->sides[!i].qp->ibqp.qp_num));
	program->completions = 0;
	program->is_disrupted = program->has_failed = false;
}

static void close_sides(struct program *program)
{
	for (struct side *side = program->sides; side < program->sides + 2; side++) {
		destroy_qp(side);
		deregister(side);
		u4r_cq_destroy(&side->cq.ibcq, NULL);
	}
}

/* Whatever the other threads do, each of its requests has to succeed. */
int run_steady_program(void *unused)
{
	struct program program = {};

	connect_sides(&program);
	while (step(&program, !kthread_should_stop()))
		;
	close_sides(&program);
	return 0;
}

static void disrupt(struct program *program, struct side *side, enum goal how)
{
	program->is_disrupted = true;
	if (how == GOAL_DEREGISTER) {
		deregister(side);
		/* Here it is a pass that finds the error, in the middle of a message. */
		while (step(program, false) && !program->has_failed)
			;
	} else {
		if (how == GOAL_DESTROY)
			destroy_qp(side);
		else
			BUG_ON(qp_set_state(side->qp,
					    how == GOAL_FAIL ? IB_QPS_ERR : IB_QPS_RESET));
		reuse_all(side);
	}
	native_count(reached[how]);

	for (side = program->sides; side < program->sides + 2; side++) {
		struct usb4_rdma_queue_header *header = side->cq.queue.header;

		BUG_ON(side->qp && qp_set_state(side->qp, IB_QPS_RESET));
		reuse_all(side);
		smp_store_release(&header->consumer, smp_load_acquire(&header->producer));
	}
}

/* It takes its memory or its QP away in the middle of its traffic, again and again. */
int run_disruptive_program(void *unused)
{
	static const enum goal ways[] = { GOAL_DEREGISTER, GOAL_FAIL,	    GOAL_DEREGISTER,
					  GOAL_RESET,	   GOAL_DEREGISTER, GOAL_DESTROY };
	struct program program = {};

	connect_sides(&program);
	for (u32 turn = native_below(ARRAY_SIZE(ways)); !kthread_should_stop(); turn++) {
		const unsigned int completions = 1 + native_below(DEPTH);

		while (program.completions < completions)
			step(&program, true);
		disrupt(&program, &program.sides[native_below(2)], ways[turn % ARRAY_SIZE(ways)]);
		connect_sides(&program);
	}
	close_sides(&program);
	return 0;
}
