/* SPDX-License-Identifier: GPL-2.0-only */
/* The driver in user space: a host with the objects of one program, and rails in memory. */
#ifndef NATIVE_HOST_H
#define NATIVE_HOST_H

#include "verbs/cq.h"
#include "verbs/mr.h"
#include "transport/peer.h"
#include "transport/connection.h"
#include "transport/upcalls.h"

#define ALL_RIGHTS (IB_ACCESS_LOCAL_WRITE | IB_ACCESS_MW_BIND | U4R_REMOTE_ACCESS)
#define HOST_QKEY 7
#define HOST_OBJECTS 16

/* A host's own address is its id. */
struct host {
	struct u4r_device dev;
	struct net_device netdev;
	struct ib_pd pd, other_pd;
	struct u4r_cq cq;
	unsigned int qp_count, mr_count;
	struct u4r_qp qps[HOST_OBJECTS];
	struct ib_mr *mrs[HOST_OBJECTS];
};

/* What a verb takes to mean that a program has called it. */
struct ib_udata *from_program(void);

struct host *host_load(u64 id, u64 nonce, u32 cq_depth);
/* The same with its id for a nonce. */
struct host *host_create(u64 id, u32 cq_depth);
void host_destroy(struct host *host);
struct ib_mr *host_add_mr(struct host *host, struct ib_pd *pd, void *memory, size_t size,
			  int access);
struct u4r_qp *host_add_qp(struct host *host, enum ib_qp_type type, u32 depth, struct ib_srq *srq);
/* Returns the error of the first step that fails on the way from RESET to RTS. */
int qp_connect(struct u4r_qp *qp, const struct u4r_peer *peer, u32 dest_qpn);
int qp_set_state(struct u4r_qp *qp, enum ib_qp_state state);

/* The program's side of its queues. These return NULL if the queue is full, or empty. */
void *queue_next_slot(struct u4r_queue *queue);
void queue_publish(struct u4r_queue *queue);
const struct usb4_rdma_cqe *host_poll(struct host *host);

/* rails.c. What is sent on a rail arrives at its far end, or without one is lost. */
struct u4r_rail *rail_to(struct host *host, struct u4r_peer *peer, u32 tag);
void rails_cable(struct u4r_rail *a, struct u4r_rail *b);
void rail_inject(struct u4r_rail *rail, const void *frame, u32 size);
/* As if another pass were posting on it. */
void rail_set_taken(struct u4r_rail *rail, bool is_taken);
/* The same once it has sent this many more frames. */
void rail_set_quota(struct u4r_rail *rail, u32 frames);
/* Of the frames that arrive at this end. */
void rail_set_loss(struct u4r_rail *rail, u32 percent);
bool rail_has_frames(const struct u4r_rail *rail);
const struct u4r_stream_rail *rail_member(const struct u4r_rail *rail);
void rail_remove(struct host *host, struct u4r_rail *rail);

/* For the handshake: the pairs of rings that are left, and whether paths can be enabled. */
extern int free_rings;
extern bool paths_fail;

#endif
