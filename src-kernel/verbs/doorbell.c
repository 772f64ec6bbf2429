// SPDX-License-Identifier: GPL-2.0-only
/* The data path's additions to the uverbs interface: the doorbells, and a program's help. */
#define UVERBS_MODULE_NAME u4r
#include <rdma/uverbs_named_ioctl.h>

#include "qp.h"
#include "srq.h"

static int UVERBS_HANDLER(USB4_RDMA_METHOD_QP_DOORBELL)(struct uverbs_attr_bundle *attrs)
{
	u4r_qp_doorbell(to_u4r_qp(uverbs_attr_get_obj(attrs, USB4_RDMA_ATTR_QP_DOORBELL_HANDLE)));
	return 0;
}

DECLARE_UVERBS_NAMED_METHOD(USB4_RDMA_METHOD_QP_DOORBELL,
			    UVERBS_ATTR_IDR(USB4_RDMA_ATTR_QP_DOORBELL_HANDLE, UVERBS_OBJECT_QP,
					    UVERBS_ACCESS_READ, UA_MANDATORY));

ADD_UVERBS_METHODS(u4r_qp_methods, UVERBS_OBJECT_QP, &UVERBS_METHOD(USB4_RDMA_METHOD_QP_DOORBELL));

static int UVERBS_HANDLER(USB4_RDMA_METHOD_SRQ_DOORBELL)(struct uverbs_attr_bundle *attrs)
{
	struct ib_srq *srq = uverbs_attr_get_obj(attrs, USB4_RDMA_ATTR_SRQ_DOORBELL_HANDLE);

	u4r_srq_doorbell(to_u4r_srq(srq));
	return 0;
}

DECLARE_UVERBS_NAMED_METHOD(USB4_RDMA_METHOD_SRQ_DOORBELL,
			    UVERBS_ATTR_IDR(USB4_RDMA_ATTR_SRQ_DOORBELL_HANDLE, UVERBS_OBJECT_SRQ,
					    UVERBS_ACCESS_READ, UA_MANDATORY));

ADD_UVERBS_METHODS(u4r_srq_methods, UVERBS_OBJECT_SRQ,
		   &UVERBS_METHOD(USB4_RDMA_METHOD_SRQ_DOORBELL));

static int UVERBS_HANDLER(USB4_RDMA_METHOD_CQ_HELP)(struct uverbs_attr_bundle *attrs)
{
	struct ib_cq *cq = uverbs_attr_get_obj(attrs, USB4_RDMA_ATTR_CQ_HELP_HANDLE);

	u4r_pollers_help(&to_u4r_device(cq->device)->engine);
	return 0;
}

DECLARE_UVERBS_NAMED_METHOD(USB4_RDMA_METHOD_CQ_HELP,
			    UVERBS_ATTR_IDR(USB4_RDMA_ATTR_CQ_HELP_HANDLE, UVERBS_OBJECT_CQ,
					    UVERBS_ACCESS_READ, UA_MANDATORY));

ADD_UVERBS_METHODS(u4r_cq_methods, UVERBS_OBJECT_CQ, &UVERBS_METHOD(USB4_RDMA_METHOD_CQ_HELP));

const struct uapi_definition u4r_qp_uapi[] = {
	UAPI_DEF_CHAIN_OBJ_TREE(UVERBS_OBJECT_QP, &u4r_qp_methods),
	UAPI_DEF_CHAIN_OBJ_TREE(UVERBS_OBJECT_SRQ, &u4r_srq_methods),
	UAPI_DEF_CHAIN_OBJ_TREE(UVERBS_OBJECT_CQ, &u4r_cq_methods),
	{},
};
