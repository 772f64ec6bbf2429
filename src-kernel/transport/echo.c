// SPDX-License-Identifier: GPL-2.0-only
/*
 * The stream delivers each request once and in order, so each can be answered as it comes, for any
 * number of QPs, with no connection. A peer gets no more from it than from any READ: our time, in
 * its share of its own stream.
 */
#include "../core/device.h"
#include "echo.h"
#include "peer.h"

/* Long enough that any record's payload lies in it in one piece. */
static u8 pattern[USB4_RDMA_ECHO_PERIOD + U4R_WIRE_FRAME_SIZE] __ro_after_init;

void __init u4r_echo_init(void)
{
	unsigned int i;

	for (i = 0; i < sizeof(pattern); i++)
		pattern[i] = USB4_RDMA_ECHO_BYTE(i);
}

static const u8 *pattern_at(u32 position, u32 offset)
{
	return &pattern[(position % USB4_RDMA_ECHO_PERIOD + offset % USB4_RDMA_ECHO_PERIOD) %
			USB4_RDMA_ECHO_PERIOD];
}

static struct u4r_echo_answer *answer_at(struct u4r_echo *echo, unsigned int index)
{
	return &echo->answers[(echo->first + index) % U4R_ECHO_ANSWERS];
}

/* Returns false unless the request is for this QP, and there is room for its answer. */
bool u4r_echo_receive(struct u4r_peer *peer, const struct u4r_wire_request *request, u32 payload)
{
	const struct u4r_wire_message *message = &request->message;
	u32 offset = le32_to_cpu(request->offset), total = le32_to_cpu(request->total);
	struct u4r_echo *echo = &peer->echo;
	struct u4r_echo_answer answer = {
		.message = { .dest_qpn = message->src_qpn,
			     .src_qpn = message->dest_qpn,
			     .epoch = message->epoch,
			     .msn = message->msn },
		.position = le64_to_cpu(request->remote_addr),
	};

	if (le32_to_cpu(message->dest_qpn) != USB4_RDMA_ECHO_QPN ||
	    le32_to_cpu(request->rkey) != USB4_RDMA_ECHO_RKEY ||
	    total > USB4_RDMA_ECHO_MAX_MESSAGE ||
	    message->record.flags & (U4R_WIRE_REQUEST_UC | U4R_WIRE_REQUEST_IMM) ||
	    echo->count == U4R_ECHO_ANSWERS)
		return false;
	if (message->record.type == U4R_WIRE_READ) {
		answer.message.record.type = U4R_WIRE_READ_DATA;
		answer.length = total;
	} else if (message->record.type != U4R_WIRE_WRITE) {
		return false;
	} else if (memcmp(request->payload, pattern_at(answer.position, offset), payload)) {
		answer.message.record =
			(struct u4r_wire_record){ U4R_WIRE_NAK, U4R_WIRE_NAK_OPERATION };
	} else if (offset + payload == total) {
		answer.message.record.type = U4R_WIRE_ACK;
		le32_add_cpu(&answer.message.msn, 1);
	} else {
		return true;
	}
	*answer_at(echo, echo->count++) = answer;
	if (answer.message.record.type != U4R_WIRE_NAK)
		u4r_pollers_expect_traffic(&peer->dev->engine, 0);
	return true;
}

void u4r_echo_fill(struct u4r_peer *peer, struct u4r_records *records)
{
	struct u4r_echo *echo = &peer->echo;

	while (echo->count) {
		struct u4r_echo_answer *answer = answer_at(echo, 0);
		struct u4r_wire_response *wire = (void *)records->next;
		u8 flags = answer->message.record.flags;
		u32 payload;

		if (!u4r_records_fit(records, sizeof(*wire), answer->length - answer->sent,
				     &payload))
			return;
		wire->message = answer->message;
		wire->operand = cpu_to_le32(answer->sent);
		memcpy(wire->payload, pattern_at(answer->position, answer->sent), payload);
		answer->sent += payload;
		if (answer->message.record.type == U4R_WIRE_READ_DATA &&
		    answer->sent == answer->length)
			flags = U4R_WIRE_READ_DATA_LAST;
		u4r_records_add(records, answer->message.record.type, flags,
				sizeof(*wire) + payload);
		if (answer->sent < answer->length)
			return;
		echo->first++;
		echo->count--;
	}
}
