/* SPDX-License-Identifier: GPL-2.0-only */
/* The transport's state for one QP. verbs/ only holds it, and transport/ works on it. */
#ifndef U4R_QP_CONTEXT_H
#define U4R_QP_CONTEXT_H

#include "../core/device.h"

/**
 * struct u4r_requester - the side of a QP that works off the send queue
 * @requests: Private copies of the requests from the queue's index up to @fetched.
 * @window: How many of those there can be; a power of two.
 * @stale: Requests that were posted before the QP left SQE, and have yet to be flushed.
 * @fetched: The index of the first request not yet copied. Indices serve as MSNs.
 * @cursor: The request that goes out next.
 * @offset: How much of it has gone out.
 * @tx_bytes: All data that the QP has sent, in answers too. Here it costs no further cache line.
 * @reads: READs and atomics that are sent and not fully answered.
 * @read_offset: How much of the oldest one's answer has arrived.
 * @epoch: Changes with every rewind.
 * @starting: Nothing of this epoch has been sent.
 * @signal: What the queue's signal word was last set to.
 * @credits: Receives that the responder has advertised for the requests from the oldest on.
 * @receives_needed: Requests before @cursor that consume one.
 * @allowance: Bytes that may still go out without credit, at the risk of an RNR NAK.
 * @ack_requested: The request at @cursor has asked for an ACK, to learn of its receive.
 * @sleeper: In the peer's list from a NAK until the responder says READY.
 * @nak_status: What the oldest request fails with at @nak_deadline; success if it has had no NAK.
 * @nak_deadline: In the peer's path time, or zero for never.
 * @progress_at: When the oldest request last moved, or the responder last spoke.
 * @progress_path_time: The peer's path time then.
 */
struct u4r_requester {
	void *requests;
	u32 window;
	u32 stale;
	u32 fetched;
	u32 cursor;
	u32 offset;
	u64 tx_bytes;
	u32 reads;
	u32 read_offset;
	u32 epoch;
	bool starting;
	u32 signal;
	u32 credits;
	u32 receives_needed;
	u32 allowance;
	bool ack_requested;
	struct list_head sleeper;
	enum ib_wc_status nak_status;
	u64 nak_deadline;
	u64 progress_at;
	u64 progress_path_time;
};

/* A READ that has been accepted, of which @offset bytes have been answered, or an atomic. */
struct u4r_read {
	union {
		struct usb4_rdma_sge source;
		u64 original;
	};
	u32 msn;
	u32 offset : 31;
	u32 is_atomic : 1;
};

/**
 * struct u4r_responder - the side of a QP that executes the peer's requests
 * @open: An epoch has started.
 * @epoch: That epoch.
 * @msn: The request that comes next.
 * @offset: How much of it has arrived.
 * @rx_bytes: All data that the QP has received, in answers too.
 * @type: Its record type, once it has begun.
 * @total: Its length, once it has begun.
 * @with_receive: The request that has begun consumes a receive.
 * @discarding: A NAK has discarded the rest of the epoch.
 * @acked: @msn as last told to the requester.
 * @ack_owed: The requester has asked for an ACK, even if @acked is up to date.
 * @nak_owed: An enum u4r_wire_nak_code that follows the answers and the ACK, or zero.
 * @ready_owed: A READY follows that: the QP has entered RTR, or has a receive after an RNR NAK.
 * @early_peer: The host that last sent to the QP before it was connected, or NULL.
 * @early_qpn: The QP there that did.
 * @early_epoch: Its epoch, for the NAK that it gets if the QP never connects to it.
 * @early_msn: The request that this NAK names.
 * @first_read: The oldest entry of @reads.
 * @read_count: Entries in use.
 * @reads: READs to answer.
 */
struct u4r_responder {
	bool open;
	u32 epoch;
	u32 msn;
	u32 offset;
	u64 rx_bytes;
	u8 type;
	u32 total;
	bool with_receive;
	bool discarding;

	u32 acked;
	bool ack_owed;
	u8 nak_owed;
	bool ready_owed;
	struct u4r_peer *early_peer;
	u32 early_qpn;
	u32 early_epoch;
	u32 early_msn;
	u32 first_read;
	u32 read_count;
	struct u4r_read reads[U4R_MAX_READS];
};

#endif
