// SPDX-License-Identifier: GPL-2.0-only
/* Packing records into a frame and parsing them, at the edges. */
#include "transport/records.h"
#include "unit.h"

#define STALE 0xee
#define WAITS (-1)
#define MALFORMED (-1)

static _Alignas(U4R_WIRE_RECORD_ALIGN) u8 bytes[U4R_WIRE_RECORDS_SIZE];

static struct u4r_records stale_records(u32 room)
{
	memset(bytes, STALE, sizeof(bytes));
	return (struct u4r_records){ bytes, room };
}

static int fit(u32 room, u32 header, u32 remaining)
{
	struct u4r_records records = { bytes, room };
	u32 payload;

	return u4r_records_fit(&records, header, remaining, &payload) ? (int)payload : WAITS;
}

/* The payload of a record with this header, at the start of @room bytes. */
static int parse(u8 type, u16 length, u32 room)
{
	const u8 header[] = { type, 0, length & 0xff, length >> 8 };
	u8 *list = allocate(room);
	struct u4r_records records = { list, room };
	u32 payload = 0, step;
	bool found;

	memcpy(list, header, min(room, sizeof(header)));
	found = u4r_records_next(&records, &payload);
	step = found ? (length + 7) & ~7 : 0;
	assert_ptr_equal(records.next, list + step);
	assert_int_equal(records.room, room - step);
	free(list);
	return found ? (int)payload : MALFORMED;
}

TEST(a_small_message_is_never_split)
{
	assert_int_equal(fit(560, 48, 512), 512);
	assert_int_equal(fit(552, 48, 512), WAITS);
	assert_int_equal(fit(56, 48, 8), 8);
	assert_int_equal(fit(56, 48, 9), WAITS);
}

TEST(an_empty_message_needs_room_for_its_header)
{
	assert_int_equal(fit(48, 48, 0), 0);
	assert_int_equal(fit(40, 48, 0), WAITS);
	assert_int_equal(fit(0, 48, 0), WAITS);
}

TEST(a_large_message_fills_the_frame_but_not_with_a_sliver)
{
	assert_int_equal(fit(4064, 48, 4015), 4015);
	assert_int_equal(fit(4064, 48, 4017), 4016);
	assert_int_equal(fit(4064, 48, U32_MAX), 4016);
	assert_int_equal(fit(560, 48, 513), 512);
	assert_int_equal(fit(552, 48, U4R_MAX_MESSAGE), WAITS);
}

TEST(adding_writes_the_header_and_zeroes_just_the_padding)
{
	for (u32 length = 256; length <= 264; length++) {
		const u8 header[] = { 0x03, 0x18, length - 256, 0x01 };
		struct u4r_records records = stale_records(512);
		u32 end = length == 256 ? 256 : 264;

		u4r_records_add(&records, 0x03, 0x18, length);
		assert_memory_equal(bytes, header, sizeof(header));
		for (u32 i = sizeof(header); i < 512; i++)
			assert_int_equal(bytes[i], i >= length && i < end ? 0 : STALE);
		assert_ptr_equal(records.next, bytes + end);
		assert_int_equal(records.room, 512 - end);
	}
}

TEST(a_response_is_added_whole_or_not_at_all)
{
	struct u4r_wire_response response = {
		.message.record = { U4R_WIRE_NAK, U4R_WIRE_NAK_RNR, 0 },
		.message.msn = cpu_to_le32(7),
		.operand = cpu_to_le32(12),
	};
	struct u4r_records records = stale_records(16);

	assert_false(u4r_records_add_response(&records, &response));
	assert_int_equal(records.room, 16);
	assert_int_equal(bytes[0], STALE);

	records = stale_records(24);
	assert_true(u4r_records_add_response(&records, &response));
	assert_int_equal(records.room, 0);
	response.message.record.length = cpu_to_le16(24);
	assert_memory_equal(bytes, &response, 24);
	assert_int_equal(bytes[24], STALE);
}

TEST(a_record_must_hold_its_types_header)
{
	static const u16 known[] = { 4, 8, 48, 48, 48, 24, 24, 24, 24, 48, 48, 8, 4, 4, 32, 352 };

	for (u32 type = 0; type <= 0xff; type++) {
		u32 header = type < ARRAY_SIZE(known) ? known[type] : 4;

		assert_int_equal(parse(type, 0, 512), MALFORMED);
		assert_int_equal(parse(type, header - 1, 512), MALFORMED);
		assert_int_equal(parse(type, header, 512), 0);
		assert_int_equal(parse(type, header + 1, 512), 1);
	}
}

TEST(a_record_and_its_padding_must_fit)
{
	assert_int_equal(parse(U4R_WIRE_ETHERNET, 16, 16), 8);
	assert_int_equal(parse(U4R_WIRE_ETHERNET, 17, 16), MALFORMED);
	assert_int_equal(parse(U4R_WIRE_ETHERNET, 9, 16), 1);
	assert_int_equal(parse(U4R_WIRE_ETHERNET, 9, 15), MALFORMED);
	assert_int_equal(parse(U4R_WIRE_SEND, 4064, 4064), 4016);
	/* Rounded up in 16 bits, this would be zero. */
	assert_int_equal(parse(U4R_WIRE_SEND, U16_MAX, 4064), MALFORMED);
}

TEST(a_scrap_at_the_end_is_not_a_record)
{
	for (u32 room = 0; room < 8; room++)
		assert_int_equal(parse(0xff, 4, room), MALFORMED);
}

TEST(what_is_packed_is_parsed_again_past_unknown_types)
{
	struct u4r_records out = stale_records(sizeof(bytes)), in = out;
	u32 count, payload = 0;

	for (count = 0; u4r_records_fit(&out, u4r_record_header_size(count), count, &payload);
	     count++)
		u4r_records_add(&out, count, 0, u4r_record_header_size(count) + payload);
	assert_true(count > 50);

	in.room -= out.room;
	for (u32 i = 0; i < count; i++) {
		const u8 *start = in.next;

		assert_ptr_equal(u4r_records_next(&in, &payload), start);
		assert_int_equal(start[0], i);
		assert_int_equal(payload, i);
	}
	assert_null(u4r_records_next(&in, &payload));
	assert_int_equal(in.room, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_small_message_is_never_split),
		cmocka_unit_test(an_empty_message_needs_room_for_its_header),
		cmocka_unit_test(a_large_message_fills_the_frame_but_not_with_a_sliver),
		cmocka_unit_test(adding_writes_the_header_and_zeroes_just_the_padding),
		cmocka_unit_test(a_response_is_added_whole_or_not_at_all),
		cmocka_unit_test(a_record_must_hold_its_types_header),
		cmocka_unit_test(a_record_and_its_padding_must_fit),
		cmocka_unit_test(a_scrap_at_the_end_is_not_a_record),
		cmocka_unit_test(what_is_packed_is_parsed_again_past_unknown_types),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
