// SPDX-License-Identifier: GPL-2.0-only
/* Replaces scheduler.c and progress.c: sends numbered messages, and checks their order. */
#include "sim.h"

#define HEADER sizeof(struct u4r_wire_request)
#define MAX_PAYLOAD (U4R_WIRE_RECORDS_SIZE - HEADER)
#define PATTERN_STARTS 251

static struct sim_host *to_host(struct u4r_stream *stream)
{
	return container_of(stream, struct sim_host, stream);
}

/* Every size of padding, and now and then a full frame. */
static u32 payload_size(u32 msn)
{
	return msn % 16 == 15 ? MAX_PAYLOAD : msn % 101;
}

static const u8 *payload_bytes(u32 msn)
{
	static u8 pattern[MAX_PAYLOAD + PATTERN_STARTS];
	static u64 seed;

	if (!seed)
		random_fill(&seed, pattern, sizeof(pattern));
	return pattern + msn % PATTERN_STARTS;
}

u32 u4r_peer_load_limit(struct u4r_stream *stream)
{
	return to_host(stream)->filled != to_host(stream)->queued ? U32_MAX : 0;
}

void u4r_peer_finish_copies(struct u4r_stream *stream)
{
	fail_msg("no copy was deferred");
}

u32 u4r_peer_fill(struct u4r_stream *stream, struct u4r_frame *frame, u32 load)
{
	struct u4r_records records = { frame->wire->records, U4R_WIRE_RECORDS_SIZE };
	struct u4r_wire_request *request = (void *)records.next;
	struct sim_host *host = to_host(stream);
	u32 msn = host->filled;

	assert_true(load < u4r_peer_load_limit(stream));
	if (host->withholds)
		return 0;
	*request = (struct u4r_wire_request){ .message.msn = cpu_to_le32(msn) };
	memcpy(request->payload, payload_bytes(msn), payload_size(msn));
	u4r_records_add(&records, U4R_WIRE_SEND, 0, HEADER + payload_size(msn));
	host->filled++;
	return U4R_WIRE_RECORDS_SIZE - records.room;
}

u32 sim_read_records(struct u4r_records *records)
{
	static u8 copy[U4R_WIRE_RECORDS_SIZE];
	const u8 *end = records->next + records->room;
	const struct u4r_wire_record *record;
	u32 payload, count = 0;

	while ((record = u4r_records_next(records, &payload))) {
		u32 length = u4r_record_header_size(record->type) + payload;

		assert_in_range(length, sizeof(*record), records->next - (const u8 *)record);
		assert_true(records->next <= end);
		assert_ptr_equal(records->next + records->room, end);
		memcpy(copy, record, length);
		/* Keeps the compiler from dropping the read. */
		__asm__ volatile("" : : "r"(copy) : "memory");
		count++;
	}
	return count;
}

void sim_execute(struct sim_host *host, const struct u4r_frame *frame)
{
	struct u4r_records records = { frame->wire->records, le16_to_cpu(frame->wire->length) };
	const struct u4r_wire_request *request;
	u32 msn = host->executed++, payload = 0;

	if (sim.forged) {
		sim_read_records(&records);
		return;
	}
	request = (const void *)u4r_records_next(&records, &payload);
	if (!request) {
		fail_msg("message %u is malformed", msn);
		return;
	}
	assert_int_equal(le32_to_cpu(request->message.msn), msn);
	assert_int_equal(payload, payload_size(msn));
	assert_int_equal(memcmp(request->payload, payload_bytes(msn), payload), 0);
	assert_int_equal(records.room, 0);
	host->queued += host->echoes;
}
