// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The uverbs ioctl. The library's own ibv_cmd_*() helpers change their signatures between
 * releases with one ABI suffix, whereas the kernel's interface is stable. The older write()
 * interface is no use, as it refuses a process whose credentials have changed since the open.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>

#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/rdma_user_ioctl_cmds.h>

#include "command.h"
#include "usb4_rdma-abi.h"

#define MAX_ATTRS 9

/* From <rdma/ib_user_ioctl_cmds.h> of Linux 5.12, which is later than some targets' headers. */
#define METHOD_REG_DMABUF_MR 4

enum {
	DMABUF_MR_HANDLE,
	DMABUF_PD_HANDLE,
	DMABUF_OFFSET,
	DMABUF_LENGTH,
	DMABUF_IOVA,
	DMABUF_FD,
	DMABUF_ACCESS_FLAGS,
	DMABUF_RESP_LKEY,
	DMABUF_RESP_RKEY,
};

union method {
	struct ib_uverbs_ioctl_hdr header;
	char room[sizeof(struct ib_uverbs_ioctl_hdr) + MAX_ATTRS * sizeof(struct ib_uverbs_attr)];
};

static void method_init(union method *method, uint16_t object_id, uint16_t method_id)
{
	method->header = (struct ib_uverbs_ioctl_hdr){
		.length = sizeof(method->header),
		.object_id = object_id,
		.method_id = method_id,
		.driver_id = USB4_RDMA_DRIVER_ID,
	};
}

static void method_add(union method *method, uint16_t id, uint64_t data, size_t size)
{
	method->header.attrs[method->header.num_attrs++] = (struct ib_uverbs_attr){
		.attr_id = id,
		.len = size,
		.flags = UVERBS_ATTR_F_MANDATORY,
		.data = data,
	};
	method->header.length += sizeof(struct ib_uverbs_attr);
}

static void method_add_input(union method *method, uint16_t id, const void *input, size_t size)
{
	uint64_t data = 0;

	/* An input that fits takes the place of its address. */
	if (size <= sizeof(data))
		memcpy(&data, input, size);
	else
		data = (uintptr_t)input;
	method_add(method, id, data, size);
}

static void method_add_output(union method *method, uint16_t id, void *output, size_t size)
{
	if (!size)
		return;
	memset(output, 0, size);
	method_add(method, id, (uintptr_t)output, size);
}

static int method_call(const struct ibv_context *context, union method *method)
{
	return ioctl(context->cmd_fd, RDMA_VERBS_IOCTL, method) ? errno : 0;
}

int command_run(struct ibv_context *context, const struct command *command)
{
	union method method;

	method_init(&method, UVERBS_OBJECT_DEVICE, UVERBS_METHOD_INVOKE_WRITE);
	method_add(&method, UVERBS_ATTR_WRITE_CMD, command->number, sizeof(uint64_t));
	method_add_input(&method, UVERBS_ATTR_CORE_IN, command->request, command->request_size);
	method_add_output(&method, UVERBS_ATTR_CORE_OUT, command->response, command->response_size);
	method_add_output(&method, UVERBS_ATTR_UHW_OUT, command->driver_response,
			  command->driver_response_size);
	return method_call(context, &method);
}

/*
 * Once the module is unloaded, its objects are gone and every command gives EIO. As with other
 * providers, a program can ask for that to count as destroyed. The response is then zero.
 */
int command_destroy(struct ibv_context *context, const struct command *command)
{
	int err = command_run(context, command);

	return err == EIO && getenv("RDMAV_ALLOW_DISASSOC_DESTROY") ? 0 : err;
}

/* Leaves the file for asynchronous events to the library, which opens it next. */
int command_get_context(struct ibv_context *context)
{
	union method method;

	method_init(&method, UVERBS_OBJECT_DEVICE, UVERBS_METHOD_GET_CONTEXT);
	method_add_output(&method, UVERBS_ATTR_GET_CONTEXT_NUM_COMP_VECTORS,
			  &context->num_comp_vectors, sizeof(context->num_comp_vectors));
	return method_call(context, &method);
}

/* Sets the handle and the keys of @mr. */
int command_register_dmabuf(const struct ibv_pd *pd, const struct dmabuf_range *range, int access,
			    struct ibv_mr *mr)
{
	union method method;
	int err;

	method_init(&method, UVERBS_OBJECT_MR, METHOD_REG_DMABUF_MR);
	method_add(&method, DMABUF_MR_HANDLE, 0, 0);
	method_add(&method, DMABUF_PD_HANDLE, pd->handle, 0);
	method_add_input(&method, DMABUF_OFFSET, &range->offset, sizeof(range->offset));
	method_add_input(&method, DMABUF_LENGTH, &range->length, sizeof(range->length));
	method_add_input(&method, DMABUF_IOVA, &range->iova, sizeof(range->iova));
	method_add_input(&method, DMABUF_FD, &range->fd, sizeof(range->fd));
	method_add_input(&method, DMABUF_ACCESS_FLAGS, &access, sizeof(access));
	method_add_output(&method, DMABUF_RESP_LKEY, &mr->lkey, sizeof(mr->lkey));
	method_add_output(&method, DMABUF_RESP_RKEY, &mr->rkey, sizeof(mr->rkey));
	err = method_call(pd->context, &method);
	mr->handle = method.header.attrs[0].data;
	return err;
}

int command_ring_doorbell(const struct ibv_qp *qp)
{
	union method method;

	method_init(&method, UVERBS_OBJECT_QP, USB4_RDMA_METHOD_QP_DOORBELL);
	method_add(&method, USB4_RDMA_ATTR_QP_DOORBELL_HANDLE, qp->handle, 0);
	return method_call(qp->context, &method);
}

int command_ring_srq_doorbell(const struct ibv_srq *srq)
{
	union method method;

	method_init(&method, UVERBS_OBJECT_SRQ, USB4_RDMA_METHOD_SRQ_DOORBELL);
	method_add(&method, USB4_RDMA_ATTR_SRQ_DOORBELL_HANDLE, srq->handle, 0);
	return method_call(srq->context, &method);
}

int command_help(const struct ibv_cq *cq)
{
	union method method;

	method_init(&method, UVERBS_OBJECT_CQ, USB4_RDMA_METHOD_CQ_HELP);
	method_add(&method, USB4_RDMA_ATTR_CQ_HELP_HANDLE, cq->handle, 0);
	return method_call(cq->context, &method);
}
