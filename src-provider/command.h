/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Calls into the kernel. Each returns zero or an error number, which is also left in errno. */
#ifndef USB4_RDMA_COMMAND_H
#define USB4_RDMA_COMMAND_H

#include <stddef.h>
#include <stdint.h>

#include <infiniband/verbs.h>
#include <rdma/ib_user_verbs.h>

/* One of the commands in <rdma/ib_user_verbs.h>. Either response may be left out. */
struct command {
	uint32_t number;
	const void *request;
	size_t request_size;
	void *response;
	size_t response_size;
	void *driver_response;
	size_t driver_response_size;
};

#define REQUEST(object) .request = &(object), .request_size = sizeof(object)
#define RESPONSE(object) .response = &(object), .response_size = sizeof(object)
#define DRIVER_RESPONSE(object) .driver_response = &(object), .driver_response_size = sizeof(object)

struct dmabuf_range {
	int fd;
	uint64_t offset;
	uint64_t length;
	uint64_t iova;
};

int command_run(struct ibv_context *context, const struct command *command);
int command_destroy(struct ibv_context *context, const struct command *command);
int command_get_context(struct ibv_context *context);
int command_register_dmabuf(const struct ibv_pd *pd, const struct dmabuf_range *range, int access,
			    struct ibv_mr *mr);
int command_ring_doorbell(const struct ibv_qp *qp);
int command_ring_srq_doorbell(const struct ibv_srq *srq);
int command_help(const struct ibv_cq *cq);

#endif
