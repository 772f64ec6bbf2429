/* SPDX-License-Identifier: GPL-2.0-only */
/* Packing records into a frame and finding them again. This file also compiles in user space. */
#ifndef U4R_RECORDS_H
#define U4R_RECORDS_H

#include <linux/kernel.h>
#include <linux/string.h>

#include "../core/limits.h"
#include "wire.h"

/* Beyond this many frames, a message takes about as long however it is cut. */
#define U4R_STRIPED_FRAMES 8

/**
 * struct u4r_records - the part of a frame's records that is not yet filled, or not yet read
 * @next: Its start.
 * @room: Its size.
 * @is_striped: The frame goes on an idle rail, so a message's other parts will travel beside it.
 */
struct u4r_records {
	u8 *next;
	u32 room;
	bool is_striped;
};

/*
 * A message arrives with its longest part. So where its parts travel side by side, this ends the
 * frame after an equal share of the @remaining bytes. It never takes more frames for that.
 */
static inline void u4r_records_stripe(struct u4r_records *records, u32 header, u32 remaining)
{
	u32 parts = DIV_ROUND_UP(remaining, U4R_WIRE_RECORDS_SIZE - header);

	if (records->is_striped && parts > 1 && parts <= U4R_STRIPED_FRAMES)
		records->room = min(records->room, header + ALIGN(DIV_ROUND_UP(remaining, parts),
								  U4R_WIRE_RECORD_ALIGN));
}

/*
 * Works out how many of a message's @remaining bytes fit behind a header of @header bytes.
 * Returns false if the record should wait for the next frame.
 */
static inline bool u4r_records_fit(const struct u4r_records *records, u32 header, u32 remaining,
				   u32 *payload)
{
	if (records->room < header + min(remaining, U4R_SMALL_MESSAGE))
		return false;
	*payload = min(remaining, records->room - header);
	return true;
}

static inline void u4r_records_skip(struct u4r_records *records, u32 length)
{
	length = ALIGN(length, U4R_WIRE_RECORD_ALIGN);
	records->next += length;
	records->room -= length;
}

/* Completes the record that the caller has written at @records->next. */
static inline void u4r_records_add(struct u4r_records *records, u8 type, u8 flags, u32 length)
{
	struct u4r_wire_record *record = (void *)records->next;

	record->type = type;
	record->flags = flags;
	record->length = cpu_to_le16(length);
	/* Frames are reused between peers, so the padding could hold another host's data. */
	memset(records->next + length, 0, ALIGN(length, U4R_WIRE_RECORD_ALIGN) - length);
	u4r_records_skip(records, length);
}

/* Adds a response that has no payload. Returns false if there is no room. */
static inline bool u4r_records_add_response(struct u4r_records *records,
					    const struct u4r_wire_response *response)
{
	if (records->room < sizeof(*response))
		return false;
	memcpy(records->next, response, sizeof(*response));
	u4r_records_add(records, response->message.record.type, response->message.record.flags,
			sizeof(*response));
	return true;
}

/* Adds a record that is only its type. Returns false if there is no room. */
static inline bool u4r_records_add_bare(struct u4r_records *records, u8 type)
{
	if (records->room < U4R_WIRE_RECORD_ALIGN)
		return false;
	u4r_records_add(records, type, 0, sizeof(struct u4r_wire_record));
	return true;
}

static inline u32 u4r_record_header_size(u8 type)
{
	switch (type) {
	case U4R_WIRE_ETHERNET:
	case U4R_WIRE_DATAGRAM:
		return sizeof(struct u4r_wire_packet);
	case U4R_WIRE_SEND:
	case U4R_WIRE_WRITE:
	case U4R_WIRE_READ:
	case U4R_WIRE_COMPARE_SWAP:
	case U4R_WIRE_FETCH_ADD:
		return sizeof(struct u4r_wire_request);
	case U4R_WIRE_ACK:
	case U4R_WIRE_READ_DATA:
	case U4R_WIRE_READY:
	case U4R_WIRE_NAK:
		return sizeof(struct u4r_wire_response);
	case U4R_WIRE_ROUTED:
		return sizeof(struct u4r_wire_routed);
	case U4R_WIRE_ADVERT:
		return sizeof(struct u4r_wire_advert);
	default:
		return sizeof(struct u4r_wire_record);
	}
}

/*
 * Returns the next record, which holds its type's header and @payload bytes more. After the last
 * one it returns NULL; so it does at a malformed one, which leaves @records->room above zero.
 */
static inline const struct u4r_wire_record *u4r_records_next(struct u4r_records *records,
							     u32 *payload)
{
	const struct u4r_wire_record *record = (void *)records->next;
	u32 header, length;

	if (records->room < sizeof(*record))
		return NULL;
	header = u4r_record_header_size(record->type);
	length = le16_to_cpu(record->length);
	if (length < header || ALIGN(length, U4R_WIRE_RECORD_ALIGN) > records->room)
		return NULL;
	*payload = length - header;
	u4r_records_skip(records, length);
	return record;
}

#endif
