// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <string.h>

#include "rdma/endpoint.h"
#include "util/deadline.h"
#include "util/macros.h"
#include "util/report.h"

#define READS_IN_FLIGHT 16
#define ACCESS (IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ)

static int verb_failed(const char *verb, int error)
{
	report_failure("%s: %s", verb, strerror(error));
	return -1;
}

struct ibv_context *open_device_named(const char *name)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);
	struct ibv_context *context = NULL;
	int error = ENODEV;

	if (!devices)
		return NULL;
	for (struct ibv_device **device = devices; *device; device++) {
		if (!strcmp(ibv_get_device_name(*device), name)) {
			context = ibv_open_device(*device);
			error = errno;
		}
	}
	ibv_free_device_list(devices);
	errno = error;
	return context;
}

int endpoint_create(struct endpoint *endpoint, const struct device_state *device, void *memory,
		    size_t size)
{
	struct ibv_qp_init_attr attr = {
		.qp_type = IBV_QPT_RC,
		.cap = { .max_send_wr = ENDPOINT_DEPTH,
			 .max_recv_wr = ENDPOINT_DEPTH,
			 .max_send_sge = 1,
			 .max_recv_sge = 1 },
		.sq_sig_all = 1,
	};
	struct ibv_port_attr port;

	*endpoint = (struct endpoint){ .context = open_device_named(device->name),
				       .gid_index = device->gid_index };
	if (!endpoint->context)
		return verb_failed("ibv_open_device", errno);
	if (ibv_query_port(endpoint->context, DEVICE_PORT, &port))
		return verb_failed("ibv_query_port", errno);
	endpoint->mtu = port.active_mtu;
	if (ibv_query_gid(endpoint->context, DEVICE_PORT, endpoint->gid_index, &endpoint->gid))
		return verb_failed("ibv_query_gid", errno);
	endpoint->pd = ibv_alloc_pd(endpoint->context);
	if (!endpoint->pd)
		return verb_failed("ibv_alloc_pd", errno);
	endpoint->mr = ibv_reg_mr(endpoint->pd, memory, size, ACCESS);
	if (!endpoint->mr)
		return verb_failed("ibv_reg_mr", errno);
	endpoint->cq = ibv_create_cq(endpoint->context, 2 * ENDPOINT_DEPTH, NULL, NULL, 0);
	if (!endpoint->cq)
		return verb_failed("ibv_create_cq", errno);
	attr.send_cq = endpoint->cq;
	attr.recv_cq = endpoint->cq;
	endpoint->qp = ibv_create_qp(endpoint->pd, &attr);
	if (!endpoint->qp)
		return verb_failed("ibv_create_qp", errno);
	return 0;
}

void auto_endpoint(const struct endpoint *endpoint)
{
	if (endpoint->qp)
		ibv_destroy_qp(endpoint->qp);
	if (endpoint->cq)
		ibv_destroy_cq(endpoint->cq);
	if (endpoint->mr)
		ibv_dereg_mr(endpoint->mr);
	if (endpoint->pd)
		ibv_dealloc_pd(endpoint->pd);
	if (endpoint->context)
		ibv_close_device(endpoint->context);
}

int endpoint_connect(const struct endpoint *endpoint, const union ibv_gid *gid, uint32_t number)
{
	static const struct {
		const char *verb;
		enum ibv_qp_state state;
		int mask;
	} transitions[] = {
		{ "ibv_modify_qp to INIT", IBV_QPS_INIT,
		  IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS },
		{ "ibv_modify_qp to RTR", IBV_QPS_RTR,
		  IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
			  IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER },
		{ "ibv_modify_qp to RTS", IBV_QPS_RTS,
		  IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_SQ_PSN |
			  IBV_QP_MAX_QP_RD_ATOMIC },
	};
	struct ibv_qp_attr attr = {
		.port_num = DEVICE_PORT,
		.qp_access_flags = ACCESS,
		.ah_attr.is_global = 1,
		.ah_attr.port_num = DEVICE_PORT,
		.ah_attr.grh.sgid_index = endpoint->gid_index,
		.ah_attr.grh.dgid = *gid,
		.ah_attr.grh.hop_limit = 1,
		.path_mtu = endpoint->mtu,
		.dest_qp_num = number,
		.max_dest_rd_atomic = READS_IN_FLIGHT,
		.max_rd_atomic = READS_IN_FLIGHT,
		.min_rnr_timer = 12,
		.timeout = 14,
		.retry_cnt = 7,
		.rnr_retry = 7,
	};

	for (size_t i = 0; i < ARRAY_SIZE(transitions); i++) {
		int error;

		attr.qp_state = transitions[i].state;
		error = ibv_modify_qp(endpoint->qp, &attr, IBV_QP_STATE | transitions[i].mask);
		if (error)
			return verb_failed(transitions[i].verb, error);
	}
	return 0;
}

int endpoint_post_receive(const struct endpoint *endpoint, void *memory, uint32_t size)
{
	struct ibv_sge target = { (uintptr_t)memory, size, endpoint->mr->lkey };
	struct ibv_recv_wr request = { .sg_list = &target, .num_sge = 1 }, *bad_request;
	int error = ibv_post_recv(endpoint->qp, &request, &bad_request);

	return error ? verb_failed("ibv_post_recv", error) : 0;
}

int endpoint_post(const struct endpoint *endpoint, const struct transfer *transfer)
{
	struct ibv_sge local = { (uintptr_t)transfer->local, transfer->size, endpoint->mr->lkey };
	struct ibv_send_wr request = {
		.opcode = transfer->opcode,
		.sg_list = &local,
		.num_sge = 1,
		.wr.rdma.remote_addr = transfer->remote,
		.wr.rdma.rkey = transfer->remote_key,
	};
	struct ibv_send_wr *bad_request;
	int error = ibv_post_send(endpoint->qp, &request, &bad_request);

	return error ? verb_failed("ibv_post_send", error) : 0;
}

int endpoint_poll(const struct endpoint *endpoint, const char *operation, struct ibv_wc *completion)
{
	int count = ibv_poll_cq(endpoint->cq, 1, completion);

	if (count < 0)
		return report_failure("%s: cannot poll the completion queue", operation);
	if (count && completion->status != IBV_WC_SUCCESS)
		return report_failure("%s: %s", operation, ibv_wc_status_str(completion->status));
	return count;
}

int endpoint_await(const struct endpoint *endpoint, const char *operation)
{
	struct deadline deadline = deadline_in(COMPLETION_SECONDS);
	struct ibv_wc completion;
	int count;

	for (unsigned int polls = 1; !(count = endpoint_poll(endpoint, operation, &completion));
	     polls++)
		if (deadline_spin_expired(deadline, polls))
			return report_failure("%s did not complete within %d s", operation,
					      COMPLETION_SECONDS);
	return count < 0 ? -1 : 0;
}
