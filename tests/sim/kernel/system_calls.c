// SPDX-License-Identifier: GPL-2.0-only
/* Stands in for the RDMA core between the provider's ioctls and the driver's verbs. */
#include <rdma/ib_user_verbs.h>
#include <rdma/rdma_user_ioctl_cmds.h>

#include "machine/instrument.h"
#include "parameters.h"
#include "system_calls.h"
#include "verbs/cq.h"
#include "verbs/mr.h"
#include "verbs/qp.h"

#define MAX_OBJECTS 1024

struct call {
	struct uverbs_attr_bundle bundle;
	const struct ib_uverbs_ioctl_hdr *header;
};

static struct ib_device *devices[MAX_HOSTS];
/* A handle is an index. */
static void *objects[MAX_OBJECTS];
static u32 object_count;

void uverbs_register(struct ib_device *device)
{
	devices[this_cpu->host->number] = device;
}

static struct ib_device *own_device(void)
{
	return devices[this_cpu->host->number];
}

static u32 add_object(void *object)
{
	BUG_ON(object_count == MAX_OBJECTS);
	objects[object_count] = object;
	return object_count++;
}

static const struct ib_uverbs_attr *find_attr(const struct ib_uverbs_ioctl_hdr *header, u16 id)
{
	static const struct ib_uverbs_attr none;

	for (int i = 0; i < header->num_attrs; i++)
		if (header->attrs[i].attr_id == id)
			return &header->attrs[i];
	return &none;
}

void *uverbs_attr_get_obj(const struct uverbs_attr_bundle *attrs, u16 id)
{
	return objects[find_attr(container_of(attrs, struct call, bundle)->header, id)->data];
}

static int alloc_pd(struct ib_uverbs_alloc_pd_resp *response)
{
	struct ib_pd *pd = kzalloc(sizeof(*pd), GFP_KERNEL);

	*pd = (struct ib_pd){ .device = own_device(), .uobject = pd };
	response->pd_handle = add_object(pd);
	return 0;
}

static int reg_mr(const struct ib_uverbs_reg_mr *request, struct ib_uverbs_reg_mr_resp *response,
		  struct ib_udata *udata)
{
	struct ib_mr *mr = u4r_mr_register(objects[request->pd_handle], request->start,
					   request->length, request->hca_va,
					   (int)request->access_flags, udata);

	if (IS_ERR(mr))
		return PTR_ERR(mr);
	*response = (struct ib_uverbs_reg_mr_resp){ add_object(mr), mr->lkey, mr->rkey };
	return 0;
}

static int create_cq(const struct ib_uverbs_create_cq *request,
		     struct ib_uverbs_create_cq_resp *response, struct ib_udata *udata)
{
	struct u4r_cq *cq = kzalloc(sizeof(*cq), GFP_KERNEL);
	int err;

	cq->ibcq = (struct ib_cq){ .device = own_device(), .uobject = cq };
	err = u4r_cq_create(&cq->ibcq, &(struct ib_cq_init_attr){ .cqe = request->cqe }, udata);
	response->cq_handle = add_object(&cq->ibcq);
	response->cqe = cq->ibcq.cqe;
	return err;
}

static int create_qp(const struct ib_uverbs_create_qp *request,
		     struct ib_uverbs_create_qp_resp *response, struct ib_udata *udata)
{
	struct u4r_qp *qp = kzalloc(sizeof(*qp), GFP_KERNEL);
	struct ib_qp_init_attr init = {
		.send_cq = objects[request->send_cq_handle],
		.recv_cq = objects[request->recv_cq_handle],
		.cap = { request->max_send_wr, request->max_recv_wr, request->max_send_sge,
			 request->max_recv_sge, request->max_inline_data },
		.sq_sig_type = request->sq_sig_all ? IB_SIGNAL_ALL_WR : IB_SIGNAL_REQ_WR,
		.qp_type = request->qp_type,
	};
	int err;

	qp->ibqp = (struct ib_qp){ .device = own_device(),
				   .pd = objects[request->pd_handle],
				   .send_cq = init.send_cq,
				   .recv_cq = init.recv_cq,
				   .uobject = qp,
				   .qp_type = init.qp_type };
	err = u4r_qp_create(&qp->ibqp, &init, udata);
	*response = (struct ib_uverbs_create_qp_resp){
		.qp_handle = add_object(&qp->ibqp),
		.qpn = qp->ibqp.qp_num,
		.max_send_wr = init.cap.max_send_wr,
		.max_recv_wr = init.cap.max_recv_wr,
		.max_send_sge = init.cap.max_send_sge,
		.max_recv_sge = init.cap.max_recv_sge,
		.max_inline_data = init.cap.max_inline_data,
	};
	return err;
}

/* A GID starts with its host's MAC address, so there is nothing to resolve. */
static int modify_qp(const struct ib_uverbs_modify_qp *request, struct ib_udata *udata)
{
	struct ib_qp_attr attr = {
		.qp_state = request->qp_state,
		.qp_access_flags = (int)request->qp_access_flags,
		.dest_qp_num = request->dest_qp_num,
		.timeout = request->timeout,
		.retry_cnt = request->retry_cnt,
		.rnr_retry = request->rnr_retry,
	};

	memcpy(attr.ah_attr.roce.dmac, request->dest.dgid, ETH_ALEN);
	return u4r_qp_modify(objects[request->qp_handle], &attr, (int)request->attr_mask, udata);
}

static int run_command(struct call *call)
{
	const struct ib_uverbs_attr *in = find_attr(call->header, UVERBS_ATTR_CORE_IN);
	const struct ib_uverbs_attr *driver_out = find_attr(call->header, UVERBS_ATTR_UHW_OUT);
	const void *request = in->len > sizeof(in->data) ? (void *)in->data : &in->data;
	void *response = (void *)find_attr(call->header, UVERBS_ATTR_CORE_OUT)->data;
	struct ib_udata *udata = &call->bundle.driver_udata;
	const struct ib_uverbs_destroy_qp *qp = request;
	const struct ib_uverbs_destroy_cq *cq = request;

	*udata = (struct ib_udata){ .outbuf = (void *)driver_out->data, .outlen = driver_out->len };
	switch (find_attr(call->header, UVERBS_ATTR_WRITE_CMD)->data) {
	case IB_USER_VERBS_CMD_ALLOC_PD:
		return alloc_pd(response);
	case IB_USER_VERBS_CMD_REG_MR:
		return reg_mr(request, response, udata);
	case IB_USER_VERBS_CMD_CREATE_CQ:
		return create_cq(request, response, udata);
	case IB_USER_VERBS_CMD_DESTROY_CQ:
		return u4r_cq_destroy(objects[cq->cq_handle], udata);
	case IB_USER_VERBS_CMD_CREATE_QP:
		return create_qp(request, response, udata);
	case IB_USER_VERBS_CMD_MODIFY_QP:
		return modify_qp(request, udata);
	case IB_USER_VERBS_CMD_DESTROY_QP:
		return u4r_qp_destroy(objects[qp->qp_handle], udata);
	default:
		return -EOPNOTSUPP;
	}
}

static int run_method(struct call *call)
{
	const struct ib_uverbs_ioctl_hdr *header = call->header;

	if (header->object_id == UVERBS_OBJECT_DEVICE &&
	    header->method_id == UVERBS_METHOD_INVOKE_WRITE)
		return run_command(call);
	for (const struct uapi_definition *tree = u4r_qp_uapi; tree->methods; tree++)
		for (const struct uverbs_method *const *method = tree->methods; *method; method++)
			if (tree->object == header->object_id && (*method)->id == header->method_id)
				return (*method)->handler(&call->bundle);
	return -EPROTONOSUPPORT;
}

int sys_ioctl(int fd, unsigned long request, void *argument)
{
	struct call call = { .header = argument };
	int err;

	this_cpu->host->usage.counts[COUNT_SYSTEM_CALLS]++;
	cpu_spend(model.system_call / 2 + model.uverbs_dispatch, COST_KERNEL);
	err = run_method(&call);
	cpu_spend(model.system_call / 2, COST_KERNEL);
	effects_note();
	errno = -err;
	return err ? -1 : 0;
}

void *sys_mmap(void *address, size_t size, int protection, int flags, int fd, int64_t offset)
{
	struct vm_area_struct area = { .vm_end = size, .vm_pgoff = offset };

	BUG_ON(u4r_queue_mmap(NULL, &area));
	return area.vm_file->f_mapping;
}

void *sys_map_write_combined(size_t size)
{
	void *memory = memory_alloc(size);

	memory_set_write_combined(memory, size);
	native_driver_area = (struct vm_area_struct){ .vm_start = (uintptr_t)memory,
						      .vm_end = (uintptr_t)memory + size,
						      .vm_flags = VM_MIXEDMAP };
	return memory;
}

int sys_getcpu(void)
{
	return smp_processor_id();
}

int sys_clock_gettime(clockid_t clock, struct timespec *time)
{
	u64 ns = ktime_get_ns();

	effects_note();
	*time = (struct timespec){ (time_t)(ns / NSEC_PER_SEC), (long)(ns % NSEC_PER_SEC) };
	return 0;
}
