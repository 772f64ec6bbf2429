/* SPDX-License-Identifier: GPL-2.0-only */
/* One end of an RC connection, over the shipped provider. Every message is checked. */
#ifndef SIM_ENDPOINT_H
#define SIM_ENDPOINT_H

#include <infiniband/verbs.h>

#include "cases.h"
#include "machine/cpu.h"

/**
 * struct endpoint - a QP with its CQ and buffers
 * @host: Where it is.
 * @far: The other end.
 * @size: Of each message.
 * @memory_kind: Where a message's buffers are when it is sent.
 * @writes: Messages are WRITEs, and not SENDs.
 * @context: What libibverbs would have opened.
 * @cq: For both queues of @qp.
 * @qp: The QP.
 * @mr: Covers @buffers.
 * @buffers: The slots to send from, and then those to receive into.
 * @posted: Messages sent.
 * @completed: Those whose completion was polled.
 * @received: SENDs of @far whose completion was polled.
 * @taken: Messages of @far that the program has dealt with.
 */
struct endpoint {
	struct host *host;
	struct endpoint *far;
	unsigned int size;
	enum memory_kind memory_kind;
	bool writes;
	struct ibv_context context;
	struct ibv_cq *cq;
	struct ibv_qp *qp;
	struct ibv_mr *mr;
	char *buffers;
	unsigned int posted, completed, received, taken;
};

/* Returns the end on @a. For callers outside of any CPU. */
struct endpoint *connection_create(struct host *a, struct host *b, unsigned int size,
				   enum memory_kind memory_kind, bool writes);
void endpoint_close(struct endpoint *end);

/* Waits for a free slot, and puts the next message there. */
void endpoint_prepare(struct endpoint *end);
void endpoint_send(struct endpoint *end);
/* Spins on the CQ until no more than @left messages lack their completion. */
void endpoint_await_sends(struct endpoint *end, unsigned int left);
/* Spins until the next message is there: on the CQ for a SEND, on its last word for a WRITE. */
void endpoint_await_message(struct endpoint *end);
/* Checks that message, and frees its slot. */
void endpoint_take_message(struct endpoint *end);

#endif
