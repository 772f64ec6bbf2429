// SPDX-License-Identifier: GPL-2.0-only
/* Version 1 of the protocol, in literals. A change that fails here breaks released peers. */
#include "sim.h"

struct uuid {
	u32 a;
	u16 b, c;
	u8 d[8];
};

#define UUID_INIT(a, b, c, ...) ((struct uuid){ a, b, c, { __VA_ARGS__ } })

#define assert_field(type, field, offset, size)                            \
	do {                                                               \
		assert_int_equal(offsetof(struct type, field), offset);    \
		assert_int_equal(sizeof(((struct type *)0)->field), size); \
	} while (0)

TEST(handshake_layout)
{
	assert_field(u4r_wire_handshake, route_hi, 0, 4);
	assert_field(u4r_wire_handshake, route_lo, 4, 4);
	assert_field(u4r_wire_handshake, length_sn, 8, 4);
	assert_field(u4r_wire_handshake, protocol, 12, 16);
	assert_field(u4r_wire_handshake, type, 28, 4);
	assert_field(u4r_wire_handshake, from_router, 32, 16);
	assert_field(u4r_wire_handshake, to_router, 48, 16);
	assert_field(u4r_wire_handshake, min_version, 64, 4);
	assert_field(u4r_wire_handshake, max_version, 68, 4);
	assert_field(u4r_wire_handshake, flags, 72, 4);
	assert_field(u4r_wire_handshake, echo_serial, 76, 4);
	assert_field(u4r_wire_handshake, serial, 80, 4);
	assert_field(u4r_wire_handshake, host_id, 84, 8);
	assert_field(u4r_wire_handshake, nonce, 92, 8);
	assert_field(u4r_wire_handshake, echo_nonce, 100, 8);
	assert_field(u4r_wire_handshake, session, 108, 4);
	assert_field(u4r_wire_handshake, rails_offered, 112, 4);
	assert_field(u4r_wire_handshake, network_use, 116, 4);
	assert_field(u4r_wire_handshake, stuck_rails, 120, 4);
	assert_field(u4r_wire_handshake, rails[0].tx_hopid, 132, 4);
	assert_field(u4r_wire_handshake, rails[0].rx_hopid, 136, 4);
	assert_field(u4r_wire_handshake, rails[0].generation, 140, 4);
	assert_field(u4r_wire_handshake, rails[3].generation, 176, 4);
	assert_int_equal(sizeof(struct u4r_wire_handshake), 180);
}

TEST(frame_layout)
{
	assert_field(u4r_wire_frame, tag, 0, 4);
	assert_field(u4r_wire_frame, seq, 4, 4);
	assert_field(u4r_wire_frame, ack, 8, 4);
	assert_field(u4r_wire_frame, rail_seq, 12, 4);
	assert_field(u4r_wire_frame, rail_ack, 16, 4);
	assert_field(u4r_wire_frame, rail_run, 20, 2);
	assert_field(u4r_wire_frame, length, 22, 2);
	assert_field(u4r_wire_frame, flags, 24, 4);
	assert_field(u4r_wire_frame, reserved, 28, 4);
	assert_field(u4r_wire_frame, records[0], 32, 1);
}

TEST(record_layout)
{
	assert_field(u4r_wire_record, type, 0, 1);
	assert_field(u4r_wire_record, flags, 1, 1);
	assert_field(u4r_wire_record, length, 2, 2);
}

TEST(packet_layout)
{
	assert_field(u4r_wire_packet, record, 0, 4);
	assert_field(u4r_wire_packet, total, 4, 2);
	assert_field(u4r_wire_packet, offset, 6, 2);
	assert_field(u4r_wire_packet, payload[0], 8, 1);
}

TEST(datagram_layout)
{
	assert_field(u4r_wire_datagram, dest_qpn, 0, 4);
	assert_field(u4r_wire_datagram, src_qpn, 4, 4);
	assert_field(u4r_wire_datagram, qkey, 8, 4);
	assert_field(u4r_wire_datagram, imm_data, 12, 4);
	assert_field(u4r_wire_datagram, flow_label, 16, 4);
	assert_field(u4r_wire_datagram, traffic_class, 20, 1);
	assert_field(u4r_wire_datagram, hop_limit, 21, 1);
	assert_field(u4r_wire_datagram, flags, 22, 1);
	assert_field(u4r_wire_datagram, sgid, 24, 16);
	assert_field(u4r_wire_datagram, dgid, 40, 16);
}

TEST(atomic_layout)
{
	assert_field(u4r_wire_atomic, compare_add, 0, 8);
	assert_field(u4r_wire_atomic, swap, 8, 8);
}

TEST(message_layout)
{
	assert_field(u4r_wire_message, record, 0, 4);
	assert_field(u4r_wire_message, dest_qpn, 4, 4);
	assert_field(u4r_wire_message, src_qpn, 8, 4);
	assert_field(u4r_wire_message, epoch, 12, 4);
	assert_field(u4r_wire_message, msn, 16, 4);
}

TEST(request_layout)
{
	assert_field(u4r_wire_request, message, 0, 20);
	assert_field(u4r_wire_request, total, 20, 4);
	assert_field(u4r_wire_request, offset, 24, 4);
	assert_field(u4r_wire_request, imm_data, 28, 4);
	assert_field(u4r_wire_request, rkey, 32, 4);
	assert_field(u4r_wire_request, reserved, 36, 4);
	assert_field(u4r_wire_request, remote_addr, 40, 8);
	assert_field(u4r_wire_request, payload[0], 48, 1);
}

TEST(response_layout)
{
	assert_field(u4r_wire_response, message, 0, 20);
	assert_field(u4r_wire_response, operand, 20, 4);
	assert_field(u4r_wire_response, payload[0], 24, 1);
}

TEST(routed_layout)
{
	assert_field(u4r_wire_routed, total, 4, 2);
	assert_field(u4r_wire_routed, offset, 6, 2);
	assert_field(u4r_wire_routed, route.to, 8, 8);
	assert_field(u4r_wire_routed, route.from, 16, 8);
	assert_field(u4r_wire_routed, route.session, 24, 4);
	assert_field(u4r_wire_routed, route.tunnel, 28, 1);
	assert_field(u4r_wire_routed, route.hops_left, 29, 1);
	assert_field(u4r_wire_routed, route.flags, 30, 1);
	assert_field(u4r_wire_routed, payload[0], 32, 1);
	assert_int_equal(U4R_WIRE_ROUTE_POLLED, 1);
	assert_int_equal(U4R_WIRE_TUNNEL_CREDITS, 256);
}

TEST(advert_layout)
{
	assert_field(u4r_wire_advert, serial, 4, 4);
	assert_field(u4r_wire_advert, nonce, 8, 8);
	assert_field(u4r_wire_advert, host_id, 16, 8);
	assert_field(u4r_wire_advert, flags, 24, 1);
	assert_field(u4r_wire_advert, name, 32, 64);
	assert_field(u4r_wire_advert, links, 96, 256);
	assert_field(u4r_wire_link, neighbour, 0, 8);
	assert_field(u4r_wire_link, lane_gbps, 8, 1);
	assert_field(u4r_wire_link, lanes, 9, 1);
	assert_field(u4r_wire_link, rails, 10, 1);
	assert_int_equal(U4R_WIRE_ADVERT_FORWARDS, 1);
}

TEST(discovery_constants)
{
	const struct uuid service = {
		0x6d1c52a4, 0x83f7, 0x4be0, { 0x9a, 0x35, 0x0e, 0x71, 0xc8, 0x2b, 0xd4, 0x96 }
	};
	const struct uuid handshake = {
		0xb94e07d3, 0x2a6c, 0x4f18, { 0x8d, 0x52, 0xe3, 0x9f, 0x64, 0x10, 0xa7, 0xcb }
	};

	assert_memory_equal(&U4R_WIRE_SERVICE_UUID, &service, 16);
	assert_memory_equal(&U4R_WIRE_HANDSHAKE_UUID, &handshake, 16);
	assert_string_equal(U4R_WIRE_SERVICE_KEY, "usb4rdma");
	assert_int_equal(U4R_WIRE_SERVICE_ID, 1);
	assert_int_equal(U4R_WIRE_VERSION, 2);
	assert_int_equal(U4R_WIRE_HANDSHAKE, 1);
	assert_int_equal(U4R_WIRE_HANDSHAKE_ASK, 1);
}

TEST(frame_constants)
{
	assert_int_equal(U4R_WIRE_SOF, 1);
	assert_int_equal(U4R_WIRE_EOF, 2);
	assert_int_equal(U4R_WIRE_FRAME_SIZE, 4096);
	assert_int_equal(U4R_WIRE_WINDOW, 512);
	assert_int_equal(U4R_WIRE_RAIL_CREDITS, 128);
	assert_int_equal(U4R_WIRE_FRAME_PROBE, 1);
	assert_int_equal(U4R_WIRE_RECORDS_SIZE, 4064);
	assert_int_equal(U4R_WIRE_RECORD_ALIGN, 8);
}

TEST(record_constants)
{
	assert_int_equal(U4R_WIRE_ETHERNET, 1);
	assert_int_equal(U4R_WIRE_SEND, 2);
	assert_int_equal(U4R_WIRE_WRITE, 3);
	assert_int_equal(U4R_WIRE_READ, 4);
	assert_int_equal(U4R_WIRE_ACK, 5);
	assert_int_equal(U4R_WIRE_READ_DATA, 6);
	assert_int_equal(U4R_WIRE_READY, 7);
	assert_int_equal(U4R_WIRE_NAK, 8);
	assert_int_equal(U4R_WIRE_COMPARE_SWAP, 9);
	assert_int_equal(U4R_WIRE_FETCH_ADD, 10);
	assert_int_equal(U4R_WIRE_DATAGRAM, 11);
	assert_int_equal(U4R_WIRE_KEEPALIVE, 12);
	assert_int_equal(U4R_WIRE_WAKE_ALL, 13);
	assert_int_equal(U4R_WIRE_ROUTED, 14);
	assert_int_equal(U4R_WIRE_ADVERT, 15);
	assert_int_equal(U4R_WIRE_ASK_ADVERTS, 16);

	assert_int_equal(U4R_WIRE_REQUEST_START, 0x01);
	assert_int_equal(U4R_WIRE_REQUEST_ACK, 0x02);
	assert_int_equal(U4R_WIRE_REQUEST_UC, 0x04);
	assert_int_equal(U4R_WIRE_REQUEST_IMM, 0x08);
	assert_int_equal(U4R_WIRE_REQUEST_SOLICITED, 0x10);
	assert_int_equal(U4R_WIRE_REQUEST_INVALIDATE, 0x20);
	assert_int_equal(U4R_WIRE_MAX_DATAGRAM, 4096);
	assert_int_equal(U4R_MAX_MESSAGE, 0x40000000);
	assert_int_equal(U4R_MAX_READS, 32);

	assert_int_equal(U4R_WIRE_NAK_NOT_READY, 1);
	assert_int_equal(U4R_WIRE_NAK_RNR, 2);
	assert_int_equal(U4R_WIRE_NAK_INVALID_REQUEST, 3);
	assert_int_equal(U4R_WIRE_NAK_ACCESS, 4);
	assert_int_equal(U4R_WIRE_NAK_OPERATION, 5);
	assert_int_equal(U4R_WIRE_NAK_NO_QP, 6);
	assert_int_equal(U4R_WIRE_NAK_SEQUENCE, 7);
	assert_int_equal(U4R_WIRE_READY_CONNECTED, 0x01);
}

TEST(sequence_numbers_compare_across_the_wrap)
{
	assert_false(u4r_seq_before(5, 5));
	assert_true(u4r_seq_before(U32_MAX, 0));
	assert_false(u4r_seq_before(0, U32_MAX));
	assert_true(u4r_seq_before(0x7fffffff, 0x80000000));
	assert_true(u4r_seq_before(0, 0x7fffffff));
	assert_false(u4r_seq_before(0, 0x80000001));
}

static u8 captured[sizeof(struct u4r_wire_frame)];

static bool capture(struct sim_rail *from, struct u4r_wire_frame *wire)
{
	if (from->host == &sim.a)
		memcpy(captured, wire, sizeof(captured));
	return true;
}

TEST(the_first_frame_on_a_rail_is_this_probe)
{
	static const u8 expected[32] = { 0x04, 0x03, 0x02, 0x01, [24] = 0x01 };

	sim.lose = capture;
	sim_join_end(&sim.a.rails[0], 0x01020304);
	sim_run(SIM_TICK);
	assert_memory_equal(captured, expected, sizeof(expected));
}

TEST(a_frame_of_records_has_this_header)
{
	static const u8 expected[32] = {
		0x04, 0x03, 0x02, 0x01, /* tag */
		0x14, 0x13, 0x12, 0x11, /* seq */
		0x24, 0x23, 0x22, 0x21, /* ack */
		0x34, 0x33, 0x32, 0x31, /* rail_seq */
		0x44, 0x43, 0x42, 0x41, /* rail_ack */
		0x52, 0x51, 0x30, 0x00, /* rail_run, length */
	};

	sim.tag = 0x01020303;
	sim_connect(1);
	sim_set_stream_seq(0x11121314);
	sim.a.stream.rx_next = 0x21222324;
	sim_set_rail_seq(0, 0x31323334);
	sim.a.rails[0].member.rx_next = 0x41424344;
	sim.a.rails[0].member.rx_run = 0x5152;
	sim.lose = capture;
	sim.a.queued = 1;
	sim_run(SIM_TICK);
	assert_memory_equal(captured, expected, sizeof(expected));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SIM_TEST(handshake_layout),
		SIM_TEST(frame_layout),
		SIM_TEST(record_layout),
		SIM_TEST(packet_layout),
		SIM_TEST(datagram_layout),
		SIM_TEST(atomic_layout),
		SIM_TEST(message_layout),
		SIM_TEST(request_layout),
		SIM_TEST(response_layout),
		SIM_TEST(routed_layout),
		SIM_TEST(advert_layout),
		SIM_TEST(discovery_constants),
		SIM_TEST(frame_constants),
		SIM_TEST(record_constants),
		SIM_TEST(sequence_numbers_compare_across_the_wrap),
		SIM_TEST(the_first_frame_on_a_rail_is_this_probe),
		SIM_TEST(a_frame_of_records_has_this_header),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
