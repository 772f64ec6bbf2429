// SPDX-License-Identifier: GPL-2.0-only
/*
 * Completes a QP's requests: by an ACK, by their answer, by a NAK or by a timeout.
 *
 * The stream loses nothing, so silence never leads to a retransmit, only in the end to an error.
 * The one reason to go back is a NAK, which promises that nothing from there on was executed.
 * The QP then sleeps, and sends nothing until the responder wakes it.
 */
#include "../core/trace.h"
#include "../verbs/cq.h"
#include "requester.h"
#include "traffic.h"

/* Timeouts are chosen for hardware that answers by itself. Here a CPU does, and may be busy. */
#define MIN_TIMEOUT_NS (2ULL * NSEC_PER_SEC)

/* UC has no attribute for how long to wait for an answer, or for the other QP to reach RTR. */
#define UC_TIMEOUT_NS (30ULL * NSEC_PER_SEC)

#define RNR_RETRY_FOREVER 7

/* How long a connected QP waits without progress before it gives up, or zero for ever. */
u64 u4r_requester_timeout(const struct u4r_qp *qp)
{
	if (u4r_qp_is_uc(qp))
		return UC_TIMEOUT_NS;
	if (!qp->attr.timeout)
		return 0;
	return max((4096ULL << qp->attr.timeout) * (qp->attr.retry_cnt + 1), MIN_TIMEOUT_NS);
}

/* Fails the oldest request for a reason that lies with the other end. */
void u4r_requester_give_up(struct u4r_qp *qp, enum ib_wc_status status)
{
	qp->dev->stats.uc_dropped += u4r_qp_is_uc(qp);
	u4r_requester_fail_oldest(qp, status);
}

/* Only while the peer has a path. Path time is no faster than the timer, so that is never late. */
void u4r_requester_check_time(struct u4r_qp *qp)
{
	struct u4r_requester *requester = &qp->requester;
	u64 timeout = u4r_requester_timeout(qp);
	u64 now, deadline;

	if (!u4r_requester_is_busy(qp))
		return;
	if (is_asleep(qp))
		deadline = requester->nak_deadline;
	else
		deadline = timeout ? requester->progress_path_time + timeout : 0;
	if (!deadline)
		return;
	now = u4r_peer_path_time(qp->peer);
	if (now < deadline) {
		u4r_qp_wake_by(qp, qp->dev->engine.now + deadline - now);
		return;
	}
	u4r_qp_dbg(qp, "timeout: QP %u %s", qp->attr.dest_qp_num,
		   is_asleep(qp) ? "is not ready since its NAK" : "does not answer");
	u4r_requester_give_up(qp, is_asleep(qp) ? requester->nak_status : IB_WC_RETRY_EXC_ERR);
}

/* The InfiniBand encoding: from 20 us on, every second step doubles, and zero is the longest. */
static u64 rnr_timer_ns(u32 code)
{
	code = (code & 31) ?: 32;
	if (code == 1)
		return 10 * NSEC_PER_USEC;
	return ((code & 1 ? 15ULL : 10ULL) * NSEC_PER_USEC) << (code / 2);
}

/* Sleeps for up to @limit since the first such NAK for this request, or with zero for ever. */
static void fall_asleep(struct u4r_qp *qp, enum ib_wc_status status, u64 limit)
{
	struct u4r_requester *requester = &qp->requester;

	rewind(qp);
	list_move_tail(&requester->sleeper, &qp->peer->sleepers);
	if (requester->nak_status != status) {
		requester->nak_status = status;
		requester->nak_deadline = limit ? u4r_peer_path_time(qp->peer) + limit : 0;
	}
	u4r_qp_watch_peer(qp);
}

static void retransmit(struct u4r_qp *qp, u32 credits)
{
	trace_u4r_qp_retransmit(qp->ibqp.qp_num, oldest(qp));
	start_epoch(qp);
	qp->requester.credits = credits;
	start_timeout(qp);
}

/* The peer may have dropped the NAK that was to end a sleep. */
void u4r_requesters_wake(struct u4r_peer *peer)
{
	struct u4r_qp *qp;

	while ((qp = list_first_entry_or_null(&peer->sleepers, struct u4r_qp, requester.sleeper))) {
		retransmit(qp, 0);
		u4r_requester_kick(qp);
	}
}

static void take_rnr_nak(struct u4r_qp *qp, u32 rnr_timer)
{
	if (u4r_qp_is_uc(qp) || qp->attr.rnr_retry == RNR_RETRY_FOREVER)
		fall_asleep(qp, IB_WC_RNR_RETRY_EXC_ERR, 0);
	else if (qp->attr.rnr_retry)
		fall_asleep(qp, IB_WC_RNR_RETRY_EXC_ERR,
			    max(qp->attr.rnr_retry * rnr_timer_ns(rnr_timer), MIN_TIMEOUT_NS));
	else
		u4r_requester_give_up(qp, IB_WC_RNR_RETRY_EXC_ERR);
}

/* The one request that completes with success and was not executed, as the specification has it. */
static void drop_uc_write(struct u4r_qp *qp)
{
	u4r_qp_dbg(qp, "the peer has dropped WRITE %u for an access error", oldest(qp));
	qp->dev->stats.uc_dropped++;
	u4r_request_complete_oldest(qp, IB_WC_SUCCESS);
	qp->requester.nak_status = IB_WC_SUCCESS;
	retransmit(qp, 0);
}

/* The NAK is for the oldest request. */
static void take_nak(struct u4r_qp *qp, u8 reason, u32 operand)
{
	const struct u4r_request *request = u4r_request_at(qp, oldest(qp));

	switch (reason) {
	case U4R_WIRE_NAK_RNR:
		take_rnr_nak(qp, operand);
		break;
	case U4R_WIRE_NAK_NO_QP:
		/* On hardware RC meets silence here, and programs count on their timeout. */
		if (u4r_qp_is_uc(qp)) {
			u4r_qp_dbg(qp, "QP %u is gone or not connected to it",
				   qp->attr.dest_qp_num);
			u4r_requester_give_up(qp, IB_WC_RETRY_EXC_ERR);
			break;
		}
		fallthrough;
	case U4R_WIRE_NAK_NOT_READY:
		fall_asleep(qp, IB_WC_RETRY_EXC_ERR, u4r_requester_timeout(qp));
		break;
	case U4R_WIRE_NAK_SEQUENCE:
		retransmit(qp, 0);
		break;
	case U4R_WIRE_NAK_INVALID_REQUEST:
		u4r_requester_give_up(qp, IB_WC_REM_INV_REQ_ERR);
		break;
	case U4R_WIRE_NAK_ACCESS:
		if (u4r_qp_is_uc(qp) && u4r_request_operation(request)->type == U4R_WIRE_WRITE)
			drop_uc_write(qp);
		else
			u4r_requester_give_up(qp, IB_WC_REM_ACCESS_ERR);
		break;
	default:
		u4r_requester_give_up(qp, IB_WC_REM_OP_ERR);
	}
}

static void complete_executed(struct u4r_qp *qp)
{
	const struct u4r_request *request = u4r_request_at(qp, oldest(qp));
	struct u4r_requester *requester = &qp->requester;
	u32 earned = request->risked + (HEADER_SIZE + request->length) / ALLOWANCE_SHARE;

	requester->allowance = min(requester->allowance + earned, MAX_ALLOWANCE);
	if (u4r_request_needs_receive(request)) {
		requester->receives_needed--;
		requester->credits -= !!requester->credits;
	}
	u4r_request_complete_oldest(qp, IB_WC_SUCCESS);
}

/* Completes the requests before @msn. Only its answer can complete a READ or an atomic. */
static bool take_ack(struct u4r_qp *qp, u32 msn)
{
	while (oldest(qp) != msn) {
		if (is_answered(u4r_request_at(qp, oldest(qp))))
			return false;
		complete_executed(qp);
	}
	qp->requester.nak_status = IB_WC_SUCCESS;
	return true;
}

static bool take_read_data(struct u4r_qp *qp, const struct u4r_wire_response *response, u32 payload)
{
	struct u4r_requester *requester = &qp->requester;
	struct u4r_request *request = u4r_request_at(qp, oldest(qp));
	struct u4r_span span = u4r_request_span(qp, request);

	if (oldest(qp) == requester->cursor || !is_answered(request) ||
	    le32_to_cpu(response->operand) != requester->read_offset ||
	    payload > request->length - requester->read_offset)
		return false;
	if (!u4r_span_write(&span, requester->read_offset, response->payload, payload,
			    request->length)) {
		u4r_qp_dbg(qp, "an lkey no longer allows writing the answer");
		u4r_requester_fail_oldest(qp, IB_WC_LOC_PROT_ERR);
		return true;
	}
	u4r_count_received(qp, payload);
	requester->read_offset += payload;
	if (requester->read_offset == request->length) {
		requester->read_offset = 0;
		requester->reads--;
		complete_executed(qp);
	} else {
		u4r_cq_ask_for_help(to_u4r_cq(qp->ibqp.send_cq));
	}
	return true;
}

/* Returns false for a response that fits no request. */
static bool take_response(struct u4r_qp *qp, const struct u4r_wire_response *response, u32 payload)
{
	const struct u4r_wire_record *record = &response->message.record;
	struct u4r_requester *requester = &qp->requester;
	u32 operand = le32_to_cpu(response->operand);
	u32 msn = le32_to_cpu(response->message.msn);

	/* A later NAK may name any of the requests that the first has discarded. */
	if (is_asleep(qp))
		msn = oldest(qp);
	if (msn - oldest(qp) > requester->cursor - oldest(qp))
		return false;
	switch (record->type) {
	case U4R_WIRE_ACK:
		if (is_asleep(qp) || !take_ack(qp, msn))
			return false;
		requester->credits = operand;
		return true;
	case U4R_WIRE_READ_DATA:
		return take_ack(qp, msn) && take_read_data(qp, response, payload);
	case U4R_WIRE_READY:
		if (!is_asleep(qp))
			return false;
		retransmit(qp, operand);
		return true;
	default:
		if (msn == requester->fetched || is_local(qp, u4r_request_at(qp, msn)))
			return false;
		qp->dev->stats.refusals_received++;
		trace_u4r_nak_rx(qp->ibqp.qp_num, msn, u4r_nak_name(record->flags));
		if (msn == oldest(qp)) {
			take_nak(qp, record->flags, operand);
			return true;
		}
		u4r_qp_dbg(qp, "the responder went away with requests unanswered");
		u4r_requester_give_up(qp, IB_WC_RETRY_EXC_ERR);
		return true;
	}
}

static bool concerns(const struct u4r_qp *qp, const struct u4r_wire_message *message)
{
	if (message->record.type == U4R_WIRE_READY &&
	    message->record.flags & U4R_WIRE_READY_CONNECTED)
		return is_asleep(qp);
	return may_send(qp) && le32_to_cpu(message->epoch) == qp->requester.epoch;
}

void u4r_requester_receive(struct u4r_peer *peer, const struct u4r_wire_response *response,
			   u32 payload)
{
	struct u4r_qp *qp = u4r_qp_find(peer, &response->message);

	if (!qp || !concerns(qp, &response->message))
		return;
	note_progress(qp);
	if (take_response(qp, response, payload)) {
		u4r_requester_kick(qp);
		return;
	}
	u4r_qp_dbg(qp, "a response of type %u fits no request", response->message.record.type);
	u4r_qp_note_failure(qp, "a response fits no request");
	if (is_idle(qp))
		u4r_qp_fail_fatally(qp);
	else
		u4r_requester_fail_oldest(qp, IB_WC_BAD_RESP_ERR);
}
