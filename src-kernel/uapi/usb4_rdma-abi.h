/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The interface between the kernel driver and the libibverbs provider.
 *
 * Structures only grow at their end. Reserved fields are written as zero, and the kernel
 * rejects a request in which one is not.
 */
#ifndef USB4_RDMA_ABI_H
#define USB4_RDMA_ABI_H

#include <linux/types.h>

#define USB4_RDMA_ABI_VERSION 1

/* "USB4", far from enum rdma_driver_id so that no upstream driver will be given it. */
#define USB4_RDMA_DRIVER_ID 0x55534234

/* The value of the device's hca_type attribute, by which the provider knows it. */
#define USB4_RDMA_HCA_TYPE "usb4_rdma"

/*
 * Every host answers RC READs and WRITEs to this QP with this key, whoever sends them, with no
 * program and no connection. No memory lies behind it. A READ that starts below 4 GiB gets the
 * byte below for each address, and a WRITE of any other fails with a remote operation error. A host
 * has room for 64 requests of each peer.
 */
#define USB4_RDMA_ECHO_QPN 0xfffffe
#define USB4_RDMA_ECHO_RKEY 0x4543484f
#define USB4_RDMA_ECHO_MAX_MESSAGE (1U << 20)
#define USB4_RDMA_ECHO_PERIOD 4093U
#define USB4_RDMA_ECHO_BYTE(address) \
	((__u8)((__u32)((address) % USB4_RDMA_ECHO_PERIOD) * 2654435761U >> 24))

/*
 * The doorbell, a driver method of UVERBS_OBJECT_QP with the QP's handle as its one attribute.
 * It makes the kernel look at both of the QP's queues.
 */
enum {
	USB4_RDMA_METHOD_QP_DOORBELL = 0x1000,
};

enum {
	USB4_RDMA_ATTR_QP_DOORBELL_HANDLE = 0x1000,
};

/* The same for UVERBS_OBJECT_SRQ. */
enum {
	USB4_RDMA_METHOD_SRQ_DOORBELL = 0x1000,
};

enum {
	USB4_RDMA_ATTR_SRQ_DOORBELL_HANDLE = 0x1000,
};

/* A method of UVERBS_OBJECT_CQ, which lends the calling thread to the driver for one batch. */
enum {
	USB4_RDMA_METHOD_CQ_HELP = 0x1000,
};

enum {
	USB4_RDMA_ATTR_CQ_HELP_HANDLE = 0x1000,
};

/*
 * Two methods of UVERBS_OBJECT_DEVICE. The first makes the calling process and its descendants a
 * job, until the context is closed. A process and a context can each begin one. The second reads
 * what the job has done so far.
 */
enum {
	USB4_RDMA_METHOD_JOB_BEGIN = 0x1000,
	USB4_RDMA_METHOD_JOB_QUERY,
};

enum {
	USB4_RDMA_ATTR_JOB_QUERY_USAGE = 0x1000,
};

/**
 * struct usb4_rdma_job_usage - a job's counts, and those that jobs within it had at their end
 * @tx_bytes: Its share of the device's rdma_tx_bytes.
 * @rx_bytes: Its share of rdma_rx_bytes.
 * @contexts: How often it has opened the device.
 * @connections: How often a QP of it has entered RTR.
 * @failed_qps: How often one has failed.
 * @memlock_refusals: Regions and queues that did not fit in RLIMIT_MEMLOCK.
 */
struct usb4_rdma_job_usage {
	__aligned_u64 tx_bytes;
	__aligned_u64 rx_bytes;
	__aligned_u64 contexts;
	__aligned_u64 connections;
	__aligned_u64 failed_qps;
	__aligned_u64 memlock_refusals;
};

/* The keys of a QP's driver attributes in RDMA netlink. */
#define USB4_RDMA_QP_PROCESS "process"
#define USB4_RDMA_QP_TX_BYTES "tx_bytes"
#define USB4_RDMA_QP_RX_BYTES "rx_bytes"

/**
 * struct usb4_rdma_queue_header - the start of every shared queue
 * @producer: Slots filled so far. Stored with release ordering once the slot is written.
 * @backlog: Of a completion queue. The kernel sets it while it is behind with a long message of one
 *	of its QPs. A poll that finds no completion may then clear it, and call the help method.
 * @consumer: Slots given back so far. Stored with release ordering once the slot is read.
 * @signal: Tells one side whether the other must be woken; see below.
 * @reserved0: Keeps @producer on a cache line of its own.
 * @reserved1: Keeps @consumer on a cache line of its own.
 * @reserved2: Keeps @signal on a cache line of its own.
 *
 * Both indices run freely; index i names slot (i & (depth - 1)), and the slots follow this
 * header. A queue is full when @producer - @consumer equals its depth. The indices survive a
 * QP reset, at which the kernel moves @consumer up to @producer.
 *
 * User space produces into send and receive queues, and consumes completion queues. The kernel
 * gives a request's slot back before it shows the request's completion.
 *
 * Whoever stores @producer executes a full barrier, and then reads @signal:
 *
 * Send queue: the kernel writes it. Zero asks for the doorbell. Otherwise it is one more than
 * the number of the CPU that is polling the queue, and a thread on any other CPU may leave the
 * doorbell out. USB4_RDMA_SQ_WATCHED names no CPU: the kernel will look by itself.
 *
 * Receive queue, shared or not: the kernel writes it. USB4_RDMA_RQ_DOORBELL asks for the doorbell,
 * because a sender waits for a receive, or because the QP has failed and receives are flushed.
 *
 * Completion queue: user space arms the queue by setting USB4_RDMA_CQ_ARM_* bits atomically,
 * followed by a full barrier. The kernel clears the word when it sends the event.
 */
struct usb4_rdma_queue_header {
	__u32 producer;
	__u32 backlog;
	__u32 reserved0[30];
	__u32 consumer;
	__u32 reserved1[31];
	__u32 signal;
	__u32 reserved2[31];
};

#define USB4_RDMA_SQ_WATCHED 0xffffffffU

#define USB4_RDMA_RQ_DOORBELL 0x1

#define USB4_RDMA_CQ_ARM_SOLICITED 0x1
#define USB4_RDMA_CQ_ARM_NEXT 0x2

/* Where to mmap() a queue from the command file, with MAP_SHARED. @depth is a power of two. */
struct usb4_rdma_queue_info {
	__aligned_u64 mmap_offset;
	__u32 mmap_size;
	__u32 depth;
	__u32 slot_size;
	__u32 reserved;
};

/*
 * Answers a resize too. The new queue goes on with the old one's indices and signal.
 * Whoever consumes a queue also moves its filled slots: for a CQ, that is user space.
 */
struct usb4_rdma_create_cq_resp {
	struct usb4_rdma_queue_info cq;
};

/* A provider with no room for @reserved is too old to ring an SRQ's doorbell, and gets no SRQ. */
struct usb4_rdma_create_srq_resp {
	struct usb4_rdma_queue_info srq;
	__aligned_u64 reserved;
};

/* @number names the address handle in send requests. */
struct usb4_rdma_create_ah_resp {
	__u32 number;
	__u32 reserved;
};

/* With a shared receive queue, @rq is zero. */
struct usb4_rdma_create_qp_resp {
	struct usb4_rdma_queue_info sq;
	struct usb4_rdma_queue_info rq;
};

/* The layout of struct ibv_sge. */
struct usb4_rdma_sge {
	__aligned_u64 addr;
	__u32 length;
	__u32 lkey;
};

/* The values of enum ibv_send_flags. */
#define USB4_RDMA_SEND_FENCE 0x1
#define USB4_RDMA_SEND_SIGNALED 0x2
#define USB4_RDMA_SEND_SOLICITED 0x4
#define USB4_RDMA_SEND_INLINE 0x8

/**
 * struct usb4_rdma_send_wqe - a slot of a send queue
 * @wr_id: Returned in the completion.
 * @opcode: An enum ib_uverbs_wr_opcode, whose values enum ibv_wr_opcode shares.
 * @flags: USB4_RDMA_SEND_*.
 * @count: The number of entries in @sge or, with USB4_RDMA_SEND_INLINE, of bytes in their place.
 * @imm_data: For the opcodes with immediate data.
 * @remote_addr: For WRITE, READ and atomics; for a bind, the window's start in its region.
 * @rkey: For WRITE, READ and atomics; the key to invalidate; for a bind, the window's new key.
 * @reserved: Zero.
 * @operands: All of the following. What the opcode does not use is zero.
 * @atomic: For atomics.
 * @atomic.compare_add: What to compare with, or to add.
 * @atomic.swap: What to store.
 * @ud: For a UD QP.
 * @ud.ah: The number of the address handle.
 * @ud.qpn: The destination.
 * @ud.qkey: With the top bit set, the QP's own Q_Key is used.
 * @bind: For a bind.
 * @bind.length: Of the window.
 * @bind.lkey: The region.
 * @bind.access: An enum ib_uverbs_access_flags.
 * @sge: The local buffers, or the inline data.
 */
struct usb4_rdma_send_wqe {
	__aligned_u64 wr_id;
	__u8 opcode;
	__u8 flags;
	__u16 count;
	__be32 imm_data;
	__aligned_u64 remote_addr;
	__u32 rkey;
	__u32 reserved;
	union {
		__u8 operands[32];
		struct {
			__aligned_u64 compare_add;
			__aligned_u64 swap;
		} atomic;
		struct {
			__u32 ah;
			__u32 qpn;
			__u32 qkey;
		} ud;
		struct {
			__aligned_u64 length;
			__u32 lkey;
			__u32 access;
		} bind;
	};
	struct usb4_rdma_sge sge[];
};

/* A slot of a receive queue. */
struct usb4_rdma_recv_wqe {
	__aligned_u64 wr_id;
	__u32 num_sge;
	__u32 reserved;
	struct usb4_rdma_sge sge[];
};

/* The values of enum ibv_wc_flags. */
#define USB4_RDMA_WC_GRH 0x1
#define USB4_RDMA_WC_WITH_IMM 0x2
#define USB4_RDMA_WC_WITH_INV 0x8

/* As on RoCE cards, a datagram's service level tells its kind of header. UCX relies on that. */
#define USB4_RDMA_SL_IPV6 1
#define USB4_RDMA_SL_IPV4 2

/*
 * A slot of a completion queue. @status and @opcode are as in struct ibv_wc. With
 * USB4_RDMA_WC_WITH_INV, @imm_data holds the invalidated key, in the host's order.
 */
struct usb4_rdma_cqe {
	__aligned_u64 wr_id;
	__u32 status;
	__u32 opcode;
	__u32 byte_len;
	__be32 imm_data;
	__u32 qp_num;
	__u32 src_qp;
	__u32 wc_flags;
	__u32 sl;
	__u32 reserved[6];
};

#endif
