/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Included at the top of stream.c, this makes a driver that sends whatever a test tells it to,
 * through files in /sys/module/thunderbolt_ibverbs/parameters:
 *
 *	records		"COUNT HEX": sends these records, in COUNT frames
 *	garble		changes a byte in one of this many frames; with 1, also their length
 *	read_bytes	counts the data that has come in answer to READs
 *	stale_bytes	counts the padding and the reserved bytes that were not zero
 */
#include <linux/module.h>
#include <linux/random.h>

#include "compat/compat.h"
#include "transport/upcalls.h"

static u8 script[U4R_WIRE_RECORDS_SIZE];
static unsigned int script_size, script_count;
static unsigned int garble, read_bytes, stale_bytes;

static int set_script(const char *text, const struct kernel_param *parameter)
{
	unsigned int count, start;

	if (sscanf(text, "%u %n", &count, &start) != 1 || READ_ONCE(script_count))
		return -EINVAL;
	script_size = strcspn(text + start, "\n") / 2;
	if (script_size > sizeof(script) || hex2bin(script, text + start, script_size))
		return -EINVAL;
	smp_store_release(&script_count, count);
	return 0;
}

static const struct kernel_param_ops script_ops = { .set = set_script, .get = param_get_uint };
module_param_cb(records, &script_ops, &script_count, 0600);
module_param(garble, uint, 0600);
module_param(read_bytes, uint, 0600);
module_param(stale_bytes, uint, 0600);

static u32 load_limit_with_script(struct u4r_stream *stream)
{
	return READ_ONCE(script_count) ? U32_MAX : u4r_peer_load_limit(stream);
}

static u32 fill_from_script(struct u4r_stream *stream, struct u4r_frame *frame, u32 load)
{
	u32 size;

	if (!smp_load_acquire(&script_count))
		return u4r_peer_fill(stream, frame, load);
	size = script_size;
	memcpy(frame->wire->records, script, size);
	smp_store_release(&script_count, script_count - 1);
	return size;
}

static void send_garbled(struct u4r_stream_rail *rail, struct u4r_frame *frame, u32 size)
{
	if (garble && !(get_random_u32() % garble))
		((u8 *)frame->wire)[get_random_u32() % min(size, 96U)] = get_random_u32();
	if (garble == 1 && !(get_random_u32() % 4))
		size = 1 + get_random_u32() % U4R_WIRE_FRAME_SIZE;
	u4r_rail_send(rail, frame, size);
}

static void inspect_and_add(struct u4r_frames *received, struct u4r_frame *frame)
{
	struct u4r_records copy = { frame->wire->records, le16_to_cpu(frame->wire->length) };
	const struct u4r_wire_record *record;
	u32 payload;

	stale_bytes += !!frame->wire->reserved;
	while ((record = u4r_records_next(&copy, &payload))) {
		const u8 *end = (const u8 *)record + le16_to_cpu(record->length);

		stale_bytes += !!memchr_inv(end, 0, copy.next - end);
		if (record->type == U4R_WIRE_READ_DATA)
			read_bytes += payload;
		if (u4r_record_header_size(record->type) == sizeof(struct u4r_wire_request))
			stale_bytes += !!((const struct u4r_wire_request *)record)->reserved;
	}
	u4r_frames_add(received, frame);
}

#define u4r_peer_load_limit load_limit_with_script
#define u4r_peer_fill fill_from_script
#define u4r_rail_send send_garbled
#define u4r_frames_add inspect_and_add
