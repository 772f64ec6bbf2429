/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Everything that crosses a cable; docs/protocol.md tells how it is used.
 *
 * Reserved fields are sent as zero and ignored on arrival, as are unknown flags and records of
 * an unknown type. This file also compiles in user space.
 */
#ifndef U4R_WIRE_H
#define U4R_WIRE_H

#include <linux/build_bug.h>
#include <linux/types.h>

#define U4R_WIRE_VERSION 2

/* The XDomain service that tells the other host that we are here. */
#define U4R_WIRE_SERVICE_KEY "usb4rdma"
#define U4R_WIRE_SERVICE_ID 1
#define U4R_WIRE_SERVICE_UUID \
	UUID_INIT(0x6d1c52a4, 0x83f7, 0x4be0, 0x9a, 0x35, 0x0e, 0x71, 0xc8, 0x2b, 0xd4, 0x96)

/* The protocol of handshake messages on the control channel. */
#define U4R_WIRE_HANDSHAKE_UUID \
	UUID_INIT(0xb94e07d3, 0x2a6c, 0x4f18, 0x8d, 0x52, 0xe3, 0x9f, 0x64, 0x10, 0xa7, 0xcb)

#define U4R_WIRE_HANDSHAKE 1
#define U4R_WIRE_HANDSHAKE_RAILS 4

/* The sender has not yet seen its @serial echoed, and wants a handshake message back. */
#define U4R_WIRE_HANDSHAKE_ASK 0x1

/* Why a host needs thunderbolt-net on the cable. */
enum u4r_wire_network_use {
	U4R_WIRE_NETWORK_UNKNOWN,
	U4R_WIRE_NETWORK_NONE,
	U4R_WIRE_NETWORK_ADDRESS,
	U4R_WIRE_NETWORK_PROFILE,
	U4R_WIRE_NETWORK_CONNECTION,
	U4R_WIRE_NETWORK_SETTING,
	U4R_WIRE_NETWORK_USES,
};

/**
 * struct u4r_wire_handshake_rail - the sender's end of a rail
 * @tx_hopid: The path that it transmits on, or zero.
 * @rx_hopid: The path that it is ready to receive on. Zero also says that its transmit ring has
 *	drained and stays empty, so the receiver may disable its paths.
 * @generation: The serial of the handshake message in which one of the above, or the session, last
 *	changed.
 */
struct u4r_wire_handshake_rail {
	u32 tx_hopid;
	u32 rx_hopid;
	u32 generation;
};

/**
 * struct u4r_wire_handshake - all that one end of a cable has to tell the other
 * @route_hi: In the XDomain header: the upper half of the route.
 * @route_lo: In the XDomain header: the lower half of the route.
 * @length_sn: In the XDomain header: the number of dwords that follow.
 * @protocol: U4R_WIRE_HANDSHAKE_UUID.
 * @type: U4R_WIRE_HANDSHAKE.
 * @from_router: The UUID of the sender's router. Two cables can have the same route.
 * @to_router: The UUID of the receiver's router.
 * @min_version: The oldest protocol that the sender speaks.
 * @max_version: The newest.
 * @flags: U4R_WIRE_HANDSHAKE_*.
 * @echo_serial: The receiver's latest @serial that the sender has acted on.
 * @serial: Changes whenever one of the fields below does.
 * @host_id: The sender's identity, low dword first.
 * @nonce: Drawn when the sender's module was loaded, low dword first.
 * @echo_nonce: The receiver's @nonce once the sender has accepted it as a peer, else zero.
 * @session: Names the sender's end of the stream; valid with @echo_nonce.
 * @rails_offered: How many rails the sender can have on this cable.
 * @network_use: An enum u4r_wire_network_use.
 * @stuck_rails: A bit for each rail whose transmit ring does not drain.
 * @reserved: Zero.
 * @rails: The sender's end of each rail.
 *
 * The size and the fields up to @nonce are those of every version, so any two can tell which of
 * them is the older.
 *
 * The Thunderbolt core swaps each dword to and from big endian, hence the host-order fields.
 */
struct u4r_wire_handshake {
	u32 route_hi;
	u32 route_lo;
	u32 length_sn;
	u32 protocol[4];
	u32 type;
	u32 from_router[4];
	u32 to_router[4];
	u32 min_version;
	u32 max_version;
	u32 flags;
	u32 echo_serial;
	u32 serial;
	u32 host_id[2];
	u32 nonce[2];
	u32 echo_nonce[2];
	u32 session;
	u32 rails_offered;
	u32 network_use;
	u32 stuck_rails;
	u32 reserved[2];
	struct u4r_wire_handshake_rail rails[U4R_WIRE_HANDSHAKE_RAILS];
};

static_assert(sizeof(struct u4r_wire_handshake) == 180);

/* The PDFs that mark the first and the last packet of a frame. */
#define U4R_WIRE_SOF 1
#define U4R_WIRE_EOF 2

#define U4R_WIRE_FRAME_SIZE 4096

/* Frames of the stream that may be unacknowledged, and so that a receiver must be able to hold. */
#define U4R_WIRE_WINDOW 512

/* Counted frames that may be unacknowledged on one rail. */
#define U4R_WIRE_RAIL_CREDITS 128

/* The same at most, for a tunnel. */
#define U4R_WIRE_TUNNEL_CREDITS 256

/* Asks for an immediate ACK on this rail. */
#define U4R_WIRE_FRAME_PROBE 0x1

/**
 * struct u4r_wire_frame - the header of every frame on a rail
 * @tag: The sum of the rail's two generations, which keeps out frames of an earlier agreement.
 * @seq: The frame's place in the stream, if it has records.
 * @ack: The place of the first frame that the sender has not received.
 * @rail_seq: Counted frames, those with records or a probe, sent on this rail before this one.
 * @rail_ack: Counted frames from the receiver that have arrived on this rail or never will.
 * @rail_run: How many of the last of those arrived without a gap; saturates.
 * @length: Bytes of records.
 * @flags: U4R_WIRE_FRAME_*.
 * @reserved: Zero.
 * @records: Each starts on a multiple of U4R_WIRE_RECORD_ALIGN.
 */
struct u4r_wire_frame {
	__le32 tag;
	__le32 seq;
	__le32 ack;
	__le32 rail_seq;
	__le32 rail_ack;
	__le16 rail_run;
	__le16 length;
	__le32 flags;
	__le32 reserved;
	u8 records[];
};

static_assert(sizeof(struct u4r_wire_frame) == 32);

#define U4R_WIRE_RECORDS_SIZE (U4R_WIRE_FRAME_SIZE - sizeof(struct u4r_wire_frame))
#define U4R_WIRE_RECORD_ALIGN 8

enum u4r_wire_record_type {
	/* struct u4r_wire_packet */
	U4R_WIRE_ETHERNET = 1,
	/* struct u4r_wire_request */
	U4R_WIRE_SEND = 2,
	U4R_WIRE_WRITE = 3,
	U4R_WIRE_READ = 4,
	/* struct u4r_wire_response */
	U4R_WIRE_ACK = 5,
	U4R_WIRE_READ_DATA = 6,
	U4R_WIRE_READY = 7,
	U4R_WIRE_NAK = 8,
	/* struct u4r_wire_request, with a struct u4r_wire_atomic as its message */
	U4R_WIRE_COMPARE_SWAP = 9,
	U4R_WIRE_FETCH_ADD = 10,
	/* struct u4r_wire_packet; the packet starts with a struct u4r_wire_datagram */
	U4R_WIRE_DATAGRAM = 11,
	/* struct u4r_wire_record. It has no effect, but its frame has to be acknowledged. */
	U4R_WIRE_KEEPALIVE = 12,
	/*
	 * struct u4r_wire_record. A response was dropped, so requesters that sleep must ask again.
	 */
	U4R_WIRE_WAKE_ALL = 13,
	/* struct u4r_wire_routed */
	U4R_WIRE_ROUTED = 14,
	/* struct u4r_wire_advert */
	U4R_WIRE_ADVERT = 15,
	/* struct u4r_wire_record. The sender wants all adverts again. */
	U4R_WIRE_ASK_ADVERTS = 16,
};

/* @length covers the record's header and payload, but not the padding after them. */
struct u4r_wire_record {
	u8 type;
	u8 flags;
	__le16 length;
};

/* Part of an Ethernet packet or a datagram of @total bytes. Those never interleave. */
struct u4r_wire_packet {
	struct u4r_wire_record record;
	__le16 total;
	__le16 offset;
	u8 payload[];
};

static_assert(sizeof(struct u4r_wire_packet) == 8);

#define U4R_WIRE_MAX_HOPS 63

/* A program at the sender spins for messages, so transit hosts had better poll too. */
#define U4R_WIRE_ROUTE_POLLED 0x1

/**
 * struct u4r_wire_route - where a tunnel's frame goes
 * @to: The nonce of its destination.
 * @from: That of its sender.
 * @session: Names the sender's end of the stream.
 * @tunnel: Which of the two between these hosts.
 * @hops_left: Each transit host takes one off, and none passes it on with zero.
 * @flags: U4R_WIRE_ROUTE_*.
 * @reserved: Zero.
 */
struct u4r_wire_route {
	__le64 to;
	__le64 from;
	__le32 session;
	u8 tunnel;
	u8 hops_left;
	u8 flags;
	u8 reserved;
};

/* Part of a tunnel's frame of @total bytes. Those never interleave. */
struct u4r_wire_routed {
	struct u4r_wire_record record;
	__le16 total;
	__le16 offset;
	struct u4r_wire_route route;
	u8 payload[];
};

static_assert(sizeof(struct u4r_wire_routed) == 32);

/* The most that one record can carry. */
#define U4R_WIRE_TUNNEL_FRAME_SIZE (U4R_WIRE_RECORDS_SIZE - sizeof(struct u4r_wire_routed))

/**
 * struct u4r_wire_link - a cable, as one of its ends sees it
 * @neighbour: The nonce of the other end, or zero for no cable.
 * @lane_gbps: The speed of each lane.
 * @lanes: Each way.
 * @rails: Those that answer. Frames take the cable only if both ends have some.
 * @reserved: Zero.
 */
struct u4r_wire_link {
	__le64 neighbour;
	u8 lane_gbps;
	u8 lanes;
	u8 rails;
	u8 reserved[5];
};

#define U4R_WIRE_LINKS 16
#define U4R_WIRE_ADVERT_FORWARDS 0x1

/**
 * struct u4r_wire_advert - what a host tells all others of itself
 * @record: The header.
 * @serial: Counts its adverts.
 * @nonce: As in its handshake.
 * @host_id: As in its handshake.
 * @flags: U4R_WIRE_ADVERT_*.
 * @reserved: Zero.
 * @name: Its host name, padded with zeroes.
 * @links: Its cables.
 */
struct u4r_wire_advert {
	struct u4r_wire_record record;
	__le32 serial;
	__le64 nonce;
	__le64 host_id;
	u8 flags;
	u8 reserved[7];
	char name[64] __nonstring;
	struct u4r_wire_link links[U4R_WIRE_LINKS];
};

static_assert(sizeof(struct u4r_wire_advert) == 352);

#define U4R_WIRE_MAX_DATAGRAM 4096

/**
 * struct u4r_wire_datagram - what precedes the data of a UD message
 * @dest_qpn: Not looked at if @dgid is a multicast group.
 * @src_qpn: The sender.
 * @qkey: Has to be that of the receiving QP.
 * @imm_data: With U4R_WIRE_REQUEST_IMM.
 * @flow_label: For the GRH that the receiver makes up.
 * @traffic_class: For that GRH, or the TOS of an IPv4 header.
 * @hop_limit: For that GRH, or the TTL of an IPv4 header.
 * @flags: U4R_WIRE_REQUEST_IMM and U4R_WIRE_REQUEST_SOLICITED.
 * @reserved: Zero.
 * @sgid: The source.
 * @dgid: The destination.
 */
struct u4r_wire_datagram {
	__le32 dest_qpn;
	__le32 src_qpn;
	__le32 qkey;
	__be32 imm_data;
	__le32 flow_label;
	u8 traffic_class;
	u8 hop_limit;
	u8 flags;
	u8 reserved;
	u8 sgid[16];
	u8 dgid[16];
};

static_assert(sizeof(struct u4r_wire_datagram) == 56);

/*
 * What requests and responses share. @msn counts the requester's requests, also those that never
 * leave its host. @epoch changes each time the requester starts or rewinds, and responses echo it.
 */
struct u4r_wire_message {
	struct u4r_wire_record record;
	__le32 dest_qpn;
	__le32 src_qpn;
	__le32 epoch;
	__le32 msn;
};

/* The record flags of a request. */
#define U4R_WIRE_REQUEST_START 0x01 /* the first record of its epoch */
#define U4R_WIRE_REQUEST_ACK 0x02 /* wants an ACK now, though the message is not complete */
#define U4R_WIRE_REQUEST_UC 0x04
#define U4R_WIRE_REQUEST_IMM 0x08
#define U4R_WIRE_REQUEST_SOLICITED 0x10
#define U4R_WIRE_REQUEST_INVALIDATE 0x20 /* a SEND that invalidates @rkey */

/* Part of a message of @total bytes. Every part repeats all the operands. */
struct u4r_wire_request {
	struct u4r_wire_message message;
	__le32 total;
	__le32 offset;
	__be32 imm_data;
	__le32 rkey;
	__le32 reserved;
	__le64 remote_addr;
	u8 payload[];
};

static_assert(sizeof(struct u4r_wire_request) == 48);

/* Answered like a READ, with the eight bytes as they were in memory. */
struct u4r_wire_atomic {
	__le64 compare_add;
	__le64 swap;
};

/* The record flags of a NAK. */
enum u4r_wire_nak_code {
	U4R_WIRE_NAK_NOT_READY = 1, /* the QP is in RESET or INIT */
	U4R_WIRE_NAK_RNR = 2, /* no receive is posted */
	U4R_WIRE_NAK_INVALID_REQUEST = 3,
	U4R_WIRE_NAK_ACCESS = 4,
	U4R_WIRE_NAK_OPERATION = 5,
	U4R_WIRE_NAK_NO_QP = 6, /* it is gone, in error, or connected to another */
	U4R_WIRE_NAK_SEQUENCE = 7, /* it is connected, but has not seen this epoch start */
};

/* The record flag of a READY that a QP sends as it enters RTR. It names no epoch and no request. */
#define U4R_WIRE_READY_CONNECTED 0x01

/* The record flag of a READ_DATA that ends its answer. It is only a hint. */
#define U4R_WIRE_READ_DATA_LAST 0x01

/*
 * ACK: every request before @msn is done. @operand gives the credits: how many receives there are
 *	for the requests from @msn on.
 * READ_DATA: every request before @msn is done, and this is its answer from offset @operand on.
 * READY: the request that got the NAK may be sent again, in a new epoch, with @operand credits.
 * NAK: @msn and the rest of the epoch are discarded. With U4R_WIRE_NAK_RNR, @operand is
 *	the responder's min_rnr_timer, and a READY or another NAK follows in this epoch.
 */
struct u4r_wire_response {
	struct u4r_wire_message message;
	__le32 operand;
	u8 payload[];
};

static_assert(sizeof(struct u4r_wire_response) == 24);

/* Sequence numbers wrap. */
static inline bool u4r_seq_before(u32 a, u32 b)
{
	return (s32)(a - b) < 0;
}

#endif
