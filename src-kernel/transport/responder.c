// SPDX-License-Identifier: GPL-2.0-only
/*
 * The side of a QP that executes the peer's requests.
 *
 * A request is executed or gets a NAK when it arrives, so that one QP never holds up the stream.
 * Nothing is sent from here on arrival: the QP notes what it owes, and sends it in its turn.
 * After an RNR NAK the requester sleeps, so the QP owes it a READY or a final NAK.
 */
#include "../core/pass.h"
#include "../core/trace.h"
#include "../verbs/cq.h"
#include "../verbs/key.h"
#include "connection.h"
#include "peer.h"
#include "traffic.h"

static bool may_receive(const struct u4r_qp *qp)
{
	return qp->attr.qp_state != IB_QPS_ERR;
}

static struct u4r_read *read_at(struct u4r_responder *responder, u32 position)
{
	return &responder->reads[(responder->first_read + position) % U4R_MAX_READS];
}

/* The first request that the requester must not take as done. */
static u32 first_unfinished(struct u4r_responder *responder)
{
	return responder->read_count ? read_at(responder, 0)->msn : responder->msn;
}

static void start_epoch(struct u4r_qp *qp, u32 epoch, u32 msn)
{
	struct u4r_responder *responder = &qp->responder;

	/* The next message may go where one that came to nothing is still being copied. */
	if (responder->offset)
		u4r_copies_finish(&qp->dev->engine);
	u4r_receive_stop_waiting(qp);
	responder->open = true;
	responder->epoch = epoch;
	responder->msn = msn;
	responder->offset = 0;
	responder->discarding = false;
	responder->acked = msn;
	responder->ack_owed = false;
	responder->ready_owed = false;
	responder->nak_owed = 0;
	responder->read_count = 0;
}

static struct u4r_wire_response response_for(const struct u4r_qp *qp, u8 type, u8 flags, u32 msn)
{
	struct u4r_wire_response response = { .message.record = { type, flags } };

	u4r_qp_address(qp, &response.message, qp->responder.epoch, msn);
	if (type == U4R_WIRE_NAK && flags == U4R_WIRE_NAK_RNR)
		response.operand = cpu_to_le32(qp->attr.min_rnr_timer);
	return response;
}

static struct u4r_wire_message nak_for(const struct u4r_wire_message *message,
				       enum u4r_wire_nak_code reason)
{
	return (struct u4r_wire_message){
		.record = { U4R_WIRE_NAK, reason },
		.dest_qpn = message->src_qpn,
		.src_qpn = message->dest_qpn,
		.epoch = message->epoch,
		.msn = message->msn,
	};
}

static void queue_nak(struct u4r_peer *peer, const struct u4r_wire_response *nak)
{
	trace_u4r_nak_tx(le32_to_cpu(nak->message.src_qpn), le32_to_cpu(nak->message.msn),
			 u4r_nak_name(nak->message.record.flags));
	u4r_peer_queue_response(peer, nak);
}

/* Whether the requester will send no more until it hears of a receive. */
static bool waits_for_us(const struct u4r_qp *qp)
{
	const struct u4r_responder *responder = &qp->responder;

	if (responder->discarding)
		return qp->receive.awaited || responder->ready_owed;
	return responder->ack_owed;
}

/* Lets a requester that sleeps go on, now that the QP is connected or has a receive. */
void u4r_responder_wake(struct u4r_qp *qp)
{
	u4r_receive_stop_waiting(qp);
	qp->responder.ready_owed = true;
	u4r_peer_schedule(qp);
}

/* Tells a requester that waits for the QP to reach RTR that this will not happen. */
void u4r_responder_nak_early(struct u4r_qp *qp)
{
	struct u4r_responder *responder = &qp->responder;
	const struct u4r_wire_message request = {
		.dest_qpn = cpu_to_le32(qp->ibqp.qp_num),
		.src_qpn = cpu_to_le32(responder->early_qpn),
		.epoch = cpu_to_le32(responder->early_epoch),
		.msn = cpu_to_le32(responder->early_msn),
	};
	struct u4r_wire_response response = { .message = nak_for(&request, U4R_WIRE_NAK_NO_QP) };

	if (responder->early_peer)
		queue_nak(responder->early_peer, &response);
	responder->early_peer = NULL;
}

/*
 * The QP has entered RTR. Only one early requester is remembered, so the other end is always told.
 */
void u4r_responder_connect(struct u4r_qp *qp)
{
	struct u4r_responder *responder = &qp->responder;

	if (responder->early_peer == qp->peer && responder->early_qpn == qp->attr.dest_qp_num)
		responder->early_peer = NULL;
	u4r_responder_nak_early(qp);
	u4r_responder_wake(qp);
}

/*
 * Ends the epoch. A program may destroy its QP as soon as it has the last message, so the peer
 * takes over the answers that need no QP.
 */
void u4r_responder_abandon(struct u4r_qp *qp)
{
	struct u4r_responder *responder = &qp->responder;
	u32 msn = first_unfinished(responder);
	struct u4r_wire_response response;
	u8 nak = responder->nak_owed;

	/* Requests behind an unanswered READ have been executed, and must not be sent again. */
	if (responder->read_count)
		nak = U4R_WIRE_NAK_OPERATION;
	else if (waits_for_us(qp))
		nak = U4R_WIRE_NAK_NO_QP;
	if (responder->acked != msn) {
		response = response_for(qp, U4R_WIRE_ACK, 0, msn);
		u4r_peer_queue_response(qp->peer, &response);
	}
	if (nak) {
		response = response_for(qp, U4R_WIRE_NAK, nak, msn);
		queue_nak(qp->peer, &response);
	}
	start_epoch(qp, 0, 0);
	responder->open = false;
}

static void owe_nak(struct u4r_qp *qp, enum u4r_wire_nak_code reason)
{
	qp->dev->stats.refusals_sent++;
	qp->responder.discarding = true;
	qp->responder.nak_owed = reason;
	qp->responder.ready_owed = false;
	u4r_receive_stop_waiting(qp);
	u4r_peer_schedule(qp);
}

/* A kernel user takes a flushed invalidation to mean that its pages are its own again. */
static void enter_error(struct u4r_qp *qp)
{
	if (qp->ibqp.uobject)
		u4r_qp_flush(qp);
	else
		u4r_qp_fail(qp);
}

/* For an error that no receive completion tells of. */
static void fail_with_event(struct u4r_qp *qp, enum u4r_wire_nak_code reason)
{
	owe_nak(qp, reason);
	if (qp->attr.qp_state == IB_QPS_ERR)
		return;
	u4r_qp_note_failure(qp, reason == U4R_WIRE_NAK_ACCESS ?
					"the peer's request had no access to the memory" :
					"the peer's request was invalid");
	enter_error(qp);
	u4r_qp_event(qp,
		     reason == U4R_WIRE_NAK_ACCESS ? IB_EVENT_QP_ACCESS_ERR : IB_EVENT_QP_REQ_ERR);
}

/* UC drops a request that it must not execute, and goes on. */
static void reject(struct u4r_qp *qp, enum u4r_wire_nak_code reason, const char *cause)
{
	u4r_qp_dbg(qp, "request %u of QP %u is rejected: %s", qp->responder.msn,
		   qp->attr.dest_qp_num, cause);
	if (u4r_qp_is_uc(qp))
		owe_nak(qp, reason);
	else
		fail_with_event(qp, reason);
}

static void fail_receive(struct u4r_qp *qp, enum ib_wc_status status)
{
	u4r_receive_fail(qp, status);
	owe_nak(qp, status == IB_WC_LOC_LEN_ERR ? U4R_WIRE_NAK_INVALID_REQUEST :
						  U4R_WIRE_NAK_OPERATION);
	enter_error(qp);
}

static bool needs_receive(const struct u4r_wire_request *request)
{
	const struct u4r_wire_record *record = &request->message.record;

	return record->type == U4R_WIRE_SEND ||
	       (record->type == U4R_WIRE_WRITE && record->flags & U4R_WIRE_REQUEST_IMM);
}

static struct usb4_rdma_sge remote_range(const struct u4r_wire_request *request)
{
	return (struct usb4_rdma_sge){ le64_to_cpu(request->remote_addr),
				       le32_to_cpu(request->total), le32_to_cpu(request->rkey) };
}

static struct u4r_span remote_span(const struct u4r_qp *qp, const struct usb4_rdma_sge *range,
				   int access)
{
	return (struct u4r_span){ qp->ibqp.pd, range, 1, access, qp->ibqp.qp_num };
}

/* Returns false if the message gets a NAK. */
static bool begin_message(struct u4r_qp *qp, const struct u4r_wire_request *request)
{
	struct u4r_responder *responder = &qp->responder;
	enum ib_wc_status status;

	responder->type = request->message.record.type;
	responder->total = le32_to_cpu(request->total);
	responder->with_receive = needs_receive(request);
	if (!responder->with_receive)
		return true;
	if (!u4r_receive_take(qp, 0)) {
		owe_nak(qp, U4R_WIRE_NAK_RNR);
		u4r_receive_start_waiting(qp);
		return false;
	}
	status = u4r_receive_check(qp, responder->type == U4R_WIRE_SEND ? responder->total : 0);
	if (status != IB_WC_SUCCESS)
		fail_receive(qp, status);
	return status == IB_WC_SUCCESS;
}

/* Returns false if the message fails after all. */
static bool complete_receive(struct u4r_qp *qp, const struct u4r_wire_request *request)
{
	bool is_send = qp->responder.type == U4R_WIRE_SEND;
	u8 flags = request->message.record.flags;
	struct ib_wc wc = {
		.opcode = is_send ? IB_WC_RECV : IB_WC_RECV_RDMA_WITH_IMM,
		.byte_len = qp->responder.total,
		.src_qp = qp->attr.dest_qp_num,
	};

	if (flags & U4R_WIRE_REQUEST_IMM) {
		wc.wc_flags = IB_WC_WITH_IMM;
		wc.ex.imm_data = request->imm_data;
	} else if (is_send && flags & U4R_WIRE_REQUEST_INVALIDATE) {
		wc.wc_flags = IB_WC_WITH_INVALIDATE;
		wc.ex.invalidate_rkey = le32_to_cpu(request->rkey);
		if (u4r_qp_is_uc(qp) ||
		    !u4r_key_invalidate(&qp->ibqp, wc.ex.invalidate_rkey, true)) {
			u4r_qp_dbg(qp, "the key of a SEND cannot be invalidated");
			fail_receive(qp, IB_WC_LOC_ACCESS_ERR);
			return false;
		}
	}
	u4r_receive_complete(qp, &wc, flags & U4R_WIRE_REQUEST_SOLICITED);
	return true;
}

static void finish_message(struct u4r_qp *qp, const struct u4r_wire_request *request)
{
	struct u4r_responder *responder = &qp->responder;

	if (responder->with_receive && !complete_receive(qp, request))
		return;
	responder->msn++;
	responder->offset = 0;
	responder->ack_owed = false;
	u4r_qp_note_traffic(qp);
	/* A program that has been sending may send again at once, and an ACK would delay it. */
	if (qp->dev->engine.watch.count && !responder->read_count)
		u4r_pass_hold_acks(qp->dev->engine.pass);
	u4r_peer_schedule(qp);
}

static bool execute_send(struct u4r_qp *qp, const struct u4r_wire_request *request, u32 payload)
{
	struct u4r_span span = u4r_receive_span(qp);

	if (u4r_span_write(&span, qp->responder.offset, request->payload, payload,
			   qp->responder.total))
		return true;
	u4r_qp_dbg(qp, "an lkey of a receive does not allow writing its SGE");
	fail_receive(qp, IB_WC_LOC_PROT_ERR);
	return false;
}

/* Every part is checked against the whole range, so a bad WRITE fails before its first byte. */
static bool execute_write(struct u4r_qp *qp, const struct u4r_wire_request *request, u32 payload)
{
	struct usb4_rdma_sge target = remote_range(request);
	struct u4r_span span = remote_span(qp, &target, IB_ACCESS_REMOTE_WRITE);

	if (qp->attr.qp_access_flags & IB_ACCESS_REMOTE_WRITE &&
	    u4r_span_write(&span, qp->responder.offset, request->payload, payload, target.length))
		return true;
	reject(qp, U4R_WIRE_NAK_ACCESS, "the QP or the rkey does not allow this WRITE");
	return false;
}

/* Returns false if the request gets a NAK. */
static bool may_answer(struct u4r_qp *qp, const struct u4r_span *span)
{
	if (u4r_qp_is_uc(qp) || qp->responder.read_count == U4R_MAX_READS)
		reject(qp, U4R_WIRE_NAK_INVALID_REQUEST, "a READ or atomic on UC, or too many");
	else if (!(qp->attr.qp_access_flags & span->access) || !u4r_span_is_accessible(span))
		reject(qp, U4R_WIRE_NAK_ACCESS,
		       "the QP or the rkey does not allow this READ or atomic");
	else
		return true;
	return false;
}

static void owe_answer(struct u4r_qp *qp, const struct u4r_wire_request *request,
		       struct u4r_read answer)
{
	struct u4r_responder *responder = &qp->responder;

	answer.msn = responder->msn;
	*read_at(responder, responder->read_count++) = answer;
	finish_message(qp, request);
}

static void accept_read(struct u4r_qp *qp, const struct u4r_wire_request *request)
{
	struct usb4_rdma_sge source = remote_range(request);
	struct u4r_span span = remote_span(qp, &source, IB_ACCESS_REMOTE_READ);

	if (may_answer(qp, &span))
		owe_answer(qp, request, (struct u4r_read){ .source = source });
}

/* The CPU's own instructions make it atomic against the program's, too. */
static void execute_atomic(struct u4r_qp *qp, const struct u4r_wire_request *request, u32 payload)
{
	const struct u4r_wire_atomic *operands = (const void *)request->payload;
	struct usb4_rdma_sge target = remote_range(request);
	struct u4r_span span = remote_span(qp, &target, IB_ACCESS_REMOTE_ATOMIC);
	struct u4r_read answer = { .is_atomic = true };
	atomic64_t *word;

	target.length = sizeof(*word);
	if (!may_answer(qp, &span))
		return;
	word = u4r_span_word(&span);
	if (!word || payload != sizeof(*operands)) {
		reject(qp, U4R_WIRE_NAK_INVALID_REQUEST, "a misaligned or malformed atomic");
		return;
	}
	if (qp->responder.type == U4R_WIRE_FETCH_ADD)
		answer.original = atomic64_fetch_add(le64_to_cpu(operands->compare_add), word);
	else
		answer.original = atomic64_cmpxchg(word, le64_to_cpu(operands->compare_add),
						   le64_to_cpu(operands->swap));
	owe_answer(qp, request, answer);
}

/* Whether this is the next part of the current message, or the first of a later one. */
static bool is_expected(const struct u4r_responder *responder,
			const struct u4r_wire_request *request, u32 payload)
{
	u32 msn = le32_to_cpu(request->message.msn);
	u32 offset = le32_to_cpu(request->offset);
	u32 total = le32_to_cpu(request->total);

	if (u4r_seq_before(msn, responder->msn) || offset != responder->offset)
		return false;
	if (offset && (msn != responder->msn || request->message.record.type != responder->type ||
		       total != responder->total))
		return false;
	return total <= U4R_MAX_MESSAGE && payload <= total - offset;
}

static void execute(struct u4r_qp *qp, const struct u4r_wire_request *request, u32 payload)
{
	struct u4r_responder *responder = &qp->responder;

	if (!is_expected(responder, request, payload)) {
		reject(qp, U4R_WIRE_NAK_INVALID_REQUEST,
		       "another arrived in its place, or it is too long");
		return;
	}
	responder->msn = le32_to_cpu(request->message.msn);
	if (!responder->offset && !begin_message(qp, request))
		return;
	if (responder->type == U4R_WIRE_READ) {
		accept_read(qp, request);
		return;
	}
	if (responder->type == U4R_WIRE_COMPARE_SWAP || responder->type == U4R_WIRE_FETCH_ADD) {
		execute_atomic(qp, request, payload);
		return;
	}
	if (responder->type == U4R_WIRE_SEND ? !execute_send(qp, request, payload) :
					       !execute_write(qp, request, payload))
		return;
	u4r_count_received(qp, payload);
	responder->offset += payload;
	if (responder->offset == responder->total) {
		finish_message(qp, request);
		return;
	}
	u4r_cq_ask_for_help(to_u4r_cq(qp->ibqp.recv_cq));
	if (request->message.record.flags & U4R_WIRE_REQUEST_ACK) {
		responder->ack_owed = true;
		u4r_peer_schedule(qp);
	}
}

/* There is no QP that could owe this NAK, so the peer does. */
static void nak_without_qp(struct u4r_peer *peer, const struct u4r_wire_message *message,
			   enum u4r_wire_nak_code reason)
{
	struct u4r_wire_response response = { .message = nak_for(message, reason) };

	if (peer->last_nak_qpn == message->src_qpn && peer->last_nak_epoch == message->epoch)
		return;
	peer->last_nak_qpn = message->src_qpn;
	peer->last_nak_epoch = message->epoch;
	peer->dev->stats.refusals_sent++;
	queue_nak(peer, &response);
}

static const char *why_unconnected(const struct u4r_qp *qp, struct u4r_peer *peer,
				   const struct u4r_wire_message *message)
{
	if (!qp)
		return "there is no such QP";
	if (!may_receive(qp))
		return "the QP is in error";
	if (!u4r_qp_find(peer, message))
		return "the QP is not connected to that one";
	return "one is RC and the other UC";
}

/* No QP is connected to the sender and able to receive, but one may be yet. */
static void nak_unconnected(struct u4r_peer *peer, const struct u4r_wire_message *message)
{
	struct u4r_qp *qp = xa_load(&peer->dev->qps, le32_to_cpu(message->dest_qpn));

	if (!qp || qp->attr.qp_state >= IB_QPS_RTR) {
		ibdev_dbg(&peer->dev->ibdev, "QP %u: a request of QP %u is rejected: %s\n",
			  le32_to_cpu(message->dest_qpn), le32_to_cpu(message->src_qpn),
			  why_unconnected(qp, peer, message));
		nak_without_qp(peer, message, U4R_WIRE_NAK_NO_QP);
		return;
	}
	qp->responder.early_peer = peer;
	qp->responder.early_qpn = le32_to_cpu(message->src_qpn);
	qp->responder.early_epoch = le32_to_cpu(message->epoch);
	qp->responder.early_msn = le32_to_cpu(message->msn);
	nak_without_qp(peer, message, U4R_WIRE_NAK_NOT_READY);
}

void u4r_responder_receive(struct u4r_peer *peer, const struct u4r_wire_request *request,
			   u32 payload)
{
	const struct u4r_wire_message *message = &request->message;
	struct u4r_qp *qp = u4r_qp_find(peer, message);
	bool starts = message->record.flags & U4R_WIRE_REQUEST_START;
	bool is_uc = message->record.flags & U4R_WIRE_REQUEST_UC;
	u32 epoch = le32_to_cpu(message->epoch);
	bool continues = qp && qp->responder.open && qp->responder.epoch == epoch;

	if (continues && qp->responder.discarding)
		return;
	if (!qp && u4r_echo_receive(peer, request, payload))
		return;
	if (!qp || !may_receive(qp) || is_uc != u4r_qp_is_uc(qp)) {
		nak_unconnected(peer, message);
		return;
	}
	if (!starts && !continues) {
		nak_without_qp(peer, message, U4R_WIRE_NAK_SEQUENCE);
		return;
	}
	if (starts)
		start_epoch(qp, epoch, le32_to_cpu(message->msn));
	if (!qp->established && qp->attr.qp_state == IB_QPS_RTR)
		u4r_qp_event(qp, IB_EVENT_COMM_EST);
	qp->established = true;
	execute(qp, request, payload);
}

/* Adds the next part of the oldest answer. Returns false if there is no room. */
static bool emit_read_data(struct u4r_qp *qp, struct u4r_records *records)
{
	struct u4r_responder *responder = &qp->responder;
	struct u4r_wire_response *wire = (void *)records->next;
	struct u4r_read *read = read_at(responder, 0);
	struct u4r_span span = remote_span(qp, &read->source, IB_ACCESS_REMOTE_READ);
	u32 length = read->is_atomic ? sizeof(read->original) : read->source.length;
	u32 payload;

	u4r_records_stripe(records, sizeof(*wire), length - read->offset);
	if (!u4r_records_fit(records, sizeof(*wire), length - read->offset, &payload))
		return false;
	if (read->is_atomic) {
		memcpy(wire->payload, &read->original, sizeof(read->original));
	} else if (!u4r_span_read(&span, read->offset, wire->payload, payload)) {
		u4r_qp_dbg(qp, "the rkey of READ %u no longer allows its answer", read->msn);
		responder->msn = read->msn;
		responder->read_count = 0;
		fail_with_event(qp, U4R_WIRE_NAK_ACCESS);
		return true;
	}
	u4r_qp_address(qp, &wire->message, responder->epoch, read->msn);
	wire->operand = cpu_to_le32(read->offset);
	u4r_records_add(records, U4R_WIRE_READ_DATA,
			read->offset + payload == length ? U4R_WIRE_READ_DATA_LAST : 0,
			sizeof(*wire) + payload);

	responder->acked = read->msn;
	u4r_count_sent(qp, payload);
	read->offset += payload;
	if (read->offset == length) {
		responder->acked++;
		responder->first_read++;
		responder->read_count--;
	}
	return true;
}

static bool emit(struct u4r_qp *qp, struct u4r_records *records, u8 type, u8 flags)
{
	struct u4r_wire_response response = response_for(qp, type, flags, qp->responder.msn);

	if (type == U4R_WIRE_ACK)
		response.operand = cpu_to_le32(u4r_receive_credits(qp));
	else if (type == U4R_WIRE_READY && !flags)
		/* The receive that woke the QP counts, also where its share of an SRQ is less. */
		response.operand = cpu_to_le32(u4r_receive_credits(qp) ?: 1);
	if (!u4r_records_add_response(records, &response))
		return false;
	if (type == U4R_WIRE_NAK)
		trace_u4r_nak_tx(qp->ibqp.qp_num, qp->responder.msn, u4r_nak_name(flags));
	return true;
}

/* Sends what the QP owes, in order. Returns true if there is more than there was room for. */
bool u4r_responder_fill(struct u4r_qp *qp, struct u4r_records *records)
{
	struct u4r_responder *responder = &qp->responder;

	while (responder->read_count)
		if (!emit_read_data(qp, records))
			return true;
	if ((responder->acked != responder->msn || responder->ack_owed) &&
	    !emit(qp, records, U4R_WIRE_ACK, 0))
		return true;
	responder->acked = responder->msn;
	responder->ack_owed = false;
	if (responder->nak_owed && !emit(qp, records, U4R_WIRE_NAK, responder->nak_owed))
		return true;
	responder->nak_owed = 0;
	if (responder->ready_owed &&
	    !emit(qp, records, U4R_WIRE_READY, responder->open ? 0 : U4R_WIRE_READY_CONNECTED))
		return true;
	responder->ready_owed = false;
	return false;
}
