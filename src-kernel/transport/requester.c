// SPDX-License-Identifier: GPL-2.0-only
/* Takes a QP's requests from its send queue, and puts them into frames. */
#include "../core/pass.h"
#include "../core/trace.h"
#include "../verbs/cq.h"
#include "requester.h"
#include "traffic.h"

/* Requests of one QP that can be under way. */
#define MAX_WINDOW 256U

/* A program with this many of them is streaming, and not waiting for one. */
#define STREAMING_REQUESTS 8

/* For a send queue that waits for nothing that would wake it. */
#define LOCAL_PAUSE_NS (20 * NSEC_PER_USEC)

bool u4r_requester_is_busy(const struct u4r_qp *qp)
{
	return may_send(qp) && !is_idle(qp);
}

/* What the signal is while the engine has no other reason to come back. */
static u32 resting_signal(const struct u4r_qp *qp)
{
	return qp->doorbell.is_watched ? USB4_RDMA_SQ_WATCHED : 0;
}

static void set_signal(struct u4r_qp *qp, u32 signal)
{
	if (qp->requester.signal == signal)
		return;
	qp->requester.signal = signal;
	u4r_queue_signal(&qp->sq, signal);
}

int u4r_requester_init(struct u4r_qp *qp)
{
	struct u4r_requester *requester = &qp->requester;

	requester->window = min(qp->sq.depth, MAX_WINDOW);
	if (u4r_queue_charge(&qp->sq, requester->window * u4r_request_size(qp)))
		return -ENOMEM;
	requester->requests = kvcalloc(requester->window, u4r_request_size(qp), GFP_KERNEL_ACCOUNT);
	if (!requester->requests)
		return -ENOMEM;
	requester->epoch = get_random_u32();
	INIT_LIST_HEAD(&requester->sleeper);
	u4r_requester_reset(qp);
	return 0;
}

void u4r_requester_reset(struct u4r_qp *qp)
{
	qp->requester.stale = 0;
	qp->requester.fetched = oldest(qp);
	qp->requester.allowance = FIRST_ALLOWANCE;
	qp->requester.nak_status = IB_WC_SUCCESS;
	set_signal(qp, 0);
	start_epoch(qp);
}

void u4r_requester_flush(struct u4r_qp *qp)
{
	set_signal(qp, 0);
	/* A kernel user's slots can be trusted, and its CQ may need them to come slowly. */
	while (qp->sq.mapping && !is_idle(qp))
		u4r_request_complete_oldest(qp, IB_WC_WR_FLUSH_ERR);
	u4r_qp_flush_queue(qp, &qp->sq, U32_MAX);
	u4r_requester_reset(qp);
	qp->attr.sq_draining = false;
}

static void flush_stale(struct u4r_qp *qp)
{
	u32 end = oldest(qp) + min(qp->requester.stale, u4r_queue_posted(&qp->sq));

	u4r_qp_flush_queue(qp, &qp->sq, qp->requester.stale);
	u4r_requester_reset(qp);
	qp->requester.stale = end - oldest(qp);
}

/* Except on RC, an error on the send queue leaves the receive queue working. */
void u4r_requester_fail_oldest(struct u4r_qp *qp, enum ib_wc_status status)
{
	u4r_qp_dbg(qp, "request %u fails: %s", oldest(qp), ib_wc_status_msg(status));
	u4r_qp_note_failure(qp, ib_wc_status_msg(status));
	u4r_request_complete_oldest(qp, status);
	if (qp->ibqp.qp_type != IB_QPT_RC) {
		u4r_qp_set_state(qp, IB_QPS_SQE);
		u4r_requester_flush(qp);
	} else {
		u4r_qp_fail(qp);
	}
}

/* Takes one more request from the send queue, if there is one and room for it. */
static bool fetch(struct u4r_qp *qp)
{
	struct u4r_requester *requester = &qp->requester;
	u32 held = requester->fetched - oldest(qp);
	struct u4r_request *request;
	u32 posted;

	if (qp->attr.qp_state != IB_QPS_RTS || held == requester->window)
		return false;
	posted = u4r_queue_posted(&qp->sq);
	if (posted == held && requester->signal != resting_signal(qp)) {
		set_signal(qp, resting_signal(qp));
		posted = u4r_queue_posted(&qp->sq);
	}
	if (posted == held)
		return false;
	if (posted < held || posted > qp->sq.depth) {
		u4r_qp_fail_soon(qp, "its send queue is corrupt");
		return false;
	}
	if (requester->stale)
		return false;

	request = u4r_request_at(qp, requester->fetched);
	u4r_request_copy(qp, request, u4r_queue_slot(&qp->sq, requester->fetched));
	trace_u4r_post_send(qp->ibqp.qp_num, requester->fetched, request->wqe.wr_id,
			    request->wqe.opcode, request->length);
	requester->fetched++;
	/* The next one was last used a whole window ago. */
	request = u4r_request_at(qp, requester->fetched);
	u4r_prefetch_between(request, request->wqe.sge + 1);
	if (!held && qp->peer)
		start_timeout(qp);
	return true;
}

static u32 message_length(const struct u4r_request *request)
{
	return u4r_request_is_atomic(request) ? sizeof(struct u4r_wire_atomic) : request->length;
}

/* The bytes that the request at the cursor has yet to send. */
static u32 unsent(const struct u4r_qp *qp, const struct u4r_request *request)
{
	if (u4r_request_operation(request)->type == U4R_WIRE_READ)
		return 0;
	return message_length(request) - qp->requester.offset;
}

/* Whether the request at the cursor may meet an RNR NAK, its own or that of one before it. */
static bool is_at_risk(const struct u4r_qp *qp, const struct u4r_request *request)
{
	return qp->requester.receives_needed + u4r_request_needs_receive(request) >
	       qp->requester.credits;
}

static bool exceeds_allowance(const struct u4r_qp *qp, const struct u4r_request *request)
{
	return is_at_risk(qp, request) &&
	       HEADER_SIZE + unsent(qp, request) > qp->requester.allowance;
}

/* The part of a message that the allowance covers. A small message is never split. */
static u32 allowed_part(const struct u4r_qp *qp)
{
	u32 allowance = max(qp->requester.allowance, HEADER_SIZE);

	return round_down(allowance - HEADER_SIZE, U4R_SMALL_MESSAGE);
}

/* With the allowance used up, a request waits only if an ACK or a NAK is sure to come. */
static bool waits_for_credit(const struct u4r_qp *qp, const struct u4r_request *request)
{
	const struct u4r_requester *requester = &qp->requester;

	return exceeds_allowance(qp, request) && !allowed_part(qp) &&
	       (requester->ack_requested || requester->receives_needed > requester->credits);
}

/* The request at the cursor, if its turn has come. */
static struct u4r_request *request_in_turn(struct u4r_qp *qp)
{
	struct u4r_requester *requester = &qp->requester;
	struct u4r_request *request;

	if (!may_send(qp) || is_asleep(qp))
		return NULL;
	if (requester->cursor == requester->fetched && !fetch(qp))
		return NULL;
	request = u4r_request_at(qp, requester->cursor);
	if (request->status != IB_WC_SUCCESS) {
		if (requester->cursor == oldest(qp))
			u4r_requester_fail_oldest(qp, request->status);
		return NULL;
	}
	if (requester->reads &&
	    (request->wqe.flags & USB4_RDMA_SEND_FENCE ||
	     (is_answered(request) && requester->reads >= qp->attr.max_rd_atomic)))
		return NULL;
	/* Those before it may yet need the key, for an answer or a second attempt. */
	if (request->wqe.opcode == IB_WR_LOCAL_INV && requester->cursor != oldest(qp))
		return NULL;
	if (!is_local(qp, request) && waits_for_credit(qp, request))
		return NULL;
	return request;
}

static void complete_local_requests(struct u4r_qp *qp)
{
	while (oldest(qp) != qp->requester.cursor && u4r_request_at(qp, oldest(qp))->done)
		u4r_request_complete_oldest(qp, IB_WC_SUCCESS);
}

/*
 * The next request to go out. Those on the way that stay on this host are executed; as they use up
 * no frame, their number needs a limit of its own.
 */
static struct u4r_request *next_request(struct u4r_qp *qp)
{
	struct u4r_request *request;
	u32 budget = MAX_WINDOW;

	while ((request = request_in_turn(qp)) && is_local(qp, request)) {
		if (!budget-- || (!request->done && !u4r_request_run_locally(qp, request))) {
			u4r_qp_wake_by(qp, qp->dev->engine.now + LOCAL_PAUSE_NS);
			return NULL;
		}
		if (request->done)
			qp->requester.cursor++;
		complete_local_requests(qp);
	}
	return request;
}

/* Called after anything that may have let the send queue move. */
void u4r_requester_kick(struct u4r_qp *qp)
{
	u4r_engine_assert_held(&qp->dev->engine);
	if (qp->requester.stale)
		flush_stale(qp);
	complete_local_requests(qp);
	if (next_request(qp))
		u4r_peer_schedule(qp);
	if (qp->attr.sq_draining && is_idle(qp)) {
		qp->attr.sq_draining = false;
		if (qp->attr.en_sqd_async_notify)
			u4r_qp_event(qp, IB_EVENT_SQ_DRAINED);
	}
}

static u8 request_flags(const struct u4r_qp *qp, const struct u4r_request *request)
{
	u8 flags = u4r_request_wire_flags(request);

	if (qp->requester.starting)
		flags |= U4R_WIRE_REQUEST_START;
	if (u4r_qp_is_uc(qp))
		flags |= U4R_WIRE_REQUEST_UC;
	return flags;
}

static bool copy_payload(struct u4r_qp *qp, const struct u4r_request *request, void *to, u32 length)
{
	if (length && u4r_request_is_atomic(request)) {
		*(struct u4r_wire_atomic *)to = (struct u4r_wire_atomic){
			cpu_to_le64(request->wqe.atomic.compare_add),
			cpu_to_le64(request->wqe.atomic.swap),
		};
		return true;
	}
	u4r_count_sent(qp, length);
	return u4r_request_read(qp, request, qp->requester.offset, to, length);
}

/* Accounts for a record with @payload bytes of @request. */
static void draw_allowance(struct u4r_qp *qp, struct u4r_request *request, u32 payload)
{
	struct u4r_requester *requester = &qp->requester;
	u32 cost = HEADER_SIZE + payload;

	/* What an earlier epoch drew is forfeit. */
	if (!requester->offset)
		request->risked = 0;
	/* A header that only asks for an ACK is free. */
	if (!is_at_risk(qp, request) || (!payload && exceeds_allowance(qp, request)))
		return;
	requester->allowance -= cost;
	request->risked += cost;
}

/* Adds the next part of @request to the frame. Returns false if there is no room. */
static bool emit(struct u4r_qp *qp, struct u4r_request *request, struct u4r_records *records)
{
	struct u4r_requester *requester = &qp->requester;
	struct u4r_wire_request *wire = (void *)records->next;
	bool limited = exceeds_allowance(qp, request);
	u8 flags = request_flags(qp, request);
	u32 remaining = unsent(qp, request);
	u32 payload;

	u4r_records_stripe(records, sizeof(*wire), remaining);
	if (!u4r_records_fit(records, sizeof(*wire), limited ? allowed_part(qp) : remaining,
			     &payload))
		return false;
	if (!copy_payload(qp, request, wire->payload, payload)) {
		request->status =
			u4r_qp_error(qp, IB_WC_LOC_PROT_ERR, "the MR of a request is gone");
		return true;
	}
	if (payload > U4R_SMALL_MESSAGE && u4r_copies_were_deferred(&qp->dev->engine)) {
		request->has_deferred = true;
		request->frames_end = qp->peer->stream.tx_next + 1;
	}
	draw_allowance(qp, request, payload);
	if (limited && !requester->ack_requested) {
		requester->ack_requested = true;
		flags |= U4R_WIRE_REQUEST_ACK;
	}
	u4r_qp_address(qp, &wire->message, requester->epoch, requester->cursor);
	wire->total = cpu_to_le32(message_length(request));
	wire->offset = cpu_to_le32(requester->offset);
	wire->imm_data = request->wqe.imm_data;
	wire->rkey = cpu_to_le32(request->wqe.rkey);
	wire->reserved = 0;
	wire->remote_addr = cpu_to_le64(request->wqe.remote_addr);
	u4r_records_add(records, u4r_request_operation(request)->type, flags,
			sizeof(*wire) + payload);

	requester->starting = false;
	if (requester->cursor == oldest(qp))
		note_progress(qp);
	if (payload < remaining) {
		requester->offset += payload;
	} else {
		requester->reads += is_answered(request);
		requester->receives_needed += u4r_request_needs_receive(request);
		requester->cursor++;
		requester->offset = 0;
		requester->ack_requested = false;
	}
	return true;
}

/* Returns true if there is more to send than there was room for. */
bool u4r_requester_fill(struct u4r_qp *qp, struct u4r_records *records)
{
	u32 first = qp->requester.cursor;
	struct u4r_request *request;

	while ((request = next_request(qp))) {
		if (!emit(qp, request, records)) {
			/* We will be back, and fetch() asks for doorbells before it gives up. */
			set_signal(qp, resting_signal(qp) ?: qp->dev->engine.pass->sq_signal);
			u4r_cq_ask_for_help(to_u4r_cq(qp->ibqp.send_cq));
			return true;
		}
	}
	/*
	 * A tick follows every frame. What is posted until then shares one, and needs no doorbell.
	 */
	if (may_send(qp) && qp->requester.cursor != first && !qp->doorbell.is_watched &&
	    qp->requester.cursor - oldest(qp) >= STREAMING_REQUESTS) {
		set_signal(qp, USB4_RDMA_SQ_WATCHED);
		u4r_engine_enlist(&qp->dev->engine, &qp->doorbell);
	}
	return false;
}
