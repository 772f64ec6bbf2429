// SPDX-License-Identifier: GPL-2.0-only
/* The verbs on the device, its port, contexts and PDs, and the table of all verbs. */
#include <linux/module.h>
#include <linux/utsname.h>
#include <rdma/ib_mad.h>
#include <rdma/uverbs_ioctl.h>

#include "ah.h"
#include "cq.h"
#include "device.h"
#include "job.h"
#include "mr.h"
#include "multicast.h"
#include "mw.h"
#include "post.h"
#include "qp.h"
#include "srq.h"
#include "upcalls.h"

/* Some programs query every entry, so the table is kept short. */
#define GID_TABLE_LENGTH 16

/* What the specification has for a device whose maker has no OUI. */
#define NO_VENDOR 0xffffff

/* The core asks for a structure of the driver's around it. */
struct u4r_pd {
	struct ib_pd ibpd;
};

static int u4r_query_device(struct ib_device *ibdev, struct ib_device_attr *attr,
			    struct ib_udata *udata)
{
	if (u4r_udata_check(udata))
		return -EOPNOTSUPP;
	*attr = (struct ib_device_attr){
		.sys_image_guid = ibdev->node_guid,
		.vendor_id = NO_VENDOR,
		.max_mr_size = U4R_MAX_MR_SIZE,
		.page_size_cap = PAGE_MASK,
		.device_cap_flags = IB_DEVICE_PORT_ACTIVE_EVENT | IB_DEVICE_SYS_IMAGE_GUID |
				    IB_DEVICE_RC_RNR_NAK_GEN | IB_DEVICE_SRQ_RESIZE |
				    IB_DEVICE_MEM_WINDOW | IB_DEVICE_MEM_WINDOW_TYPE_2B |
				    IB_DEVICE_MEM_MGT_EXTENSIONS,
		.max_qp = U4R_MAX_QP,
		.max_qp_wr = U4R_MAX_WR,
		.max_send_sge = U4R_MAX_SGE,
		.max_recv_sge = U4R_MAX_SGE,
		.max_sge_rd = U4R_MAX_SGE,
		.max_cq = U4R_MAX_CQ,
		.max_cqe = U4R_MAX_CQE,
		.max_mr = U4R_MAX_MR,
		.max_mw = U4R_MAX_MW,
		.max_fast_reg_page_list_len = U4R_MAX_FAST_PAGES,
		.max_pd = U4R_MAX_PD,
		.max_ah = U4R_MAX_AH,
		.max_srq = U4R_MAX_SRQ,
		.max_srq_wr = U4R_MAX_WR,
		.max_srq_sge = U4R_MAX_SGE,
		.max_mcast_grp = U4R_MAX_GROUPS,
		.max_mcast_qp_attach = U4R_MAX_GROUP_MEMBERS,
		.max_total_mcast_qp_attach = U4R_MAX_GROUPS * U4R_MAX_GROUP_MEMBERS,
		.max_qp_rd_atom = U4R_MAX_READS,
		.max_qp_init_rd_atom = U4R_MAX_READS,
		.max_res_rd_atom = U4R_MAX_READS * U4R_MAX_QP,
		.atomic_cap = IB_ATOMIC_GLOB,
		.max_pkeys = 1,
	};
	return 0;
}

/* The widest link that @gbps fills, at 10 Gb/s a lane. */
static enum ib_port_width port_width(unsigned int gbps)
{
	if (gbps >= 120)
		return IB_WIDTH_12X;
	if (gbps >= 80)
		return IB_WIDTH_8X;
	if (gbps >= 40)
		return IB_WIDTH_4X;
	return gbps >= 20 ? IB_WIDTH_2X : IB_WIDTH_1X;
}

/* Loopback needs no cable, so the port follows the interface alone. */
static int u4r_query_port(struct ib_device *ibdev, u32 port, struct ib_port_attr *attr)
{
	struct u4r_device *dev = to_u4r_device(ibdev);
	bool up = netif_running(dev->netdev);

	attr->state = up ? IB_PORT_ACTIVE : IB_PORT_DOWN;
	attr->phys_state = up ? IB_PORT_PHYS_STATE_LINK_UP : IB_PORT_PHYS_STATE_DISABLED;
	attr->max_mtu = IB_MTU_4096;
	attr->active_mtu = IB_MTU_4096;
	attr->gid_tbl_len = GID_TABLE_LENGTH;
	attr->ip_gids = true;
	attr->port_cap_flags = IB_PORT_CM_SUP;
	attr->max_msg_sz = U4R_MAX_MESSAGE;
	attr->pkey_tbl_len = 1;
	attr->max_vl_num = 1;
	attr->active_speed = IB_SPEED_QDR;
	attr->active_width = port_width(u4r_peers_best_gbps(dev));
	return 0;
}

/* With RoCE v2 alone there is one default GID, which leaves index 1 to the IPv4 address. */
static int u4r_get_port_immutable(struct ib_device *ibdev, u32 port,
				  struct ib_port_immutable *immutable)
{
	immutable->core_cap_flags = RDMA_CORE_PORT_IBA_ROCE_UDP_ENCAP;
	immutable->max_mad_size = IB_MGMT_MAD_SIZE;
	immutable->gid_tbl_len = GID_TABLE_LENGTH;
	immutable->pkey_tbl_len = 1;
	return 0;
}

static enum rdma_link_layer u4r_get_link_layer(struct ib_device *ibdev, u32 port)
{
	return IB_LINK_LAYER_ETHERNET;
}

static int u4r_query_pkey(struct ib_device *ibdev, u32 port, u16 index, u16 *pkey)
{
	if (index)
		return -EINVAL;
	*pkey = IB_DEFAULT_PKEY_FULL;
	return 0;
}

static int u4r_alloc_ucontext(struct ib_ucontext *ucontext, struct ib_udata *udata)
{
	int err = u4r_udata_check(udata) ?: u4r_udata_respond(udata, NULL, 0);

	if (!err)
		u4r_job_count_context();
	return err;
}

static void u4r_dealloc_ucontext(struct ib_ucontext *ucontext)
{
	u4r_job_end(container_of(ucontext, struct u4r_ucontext, ibucontext));
}

/*
 * A queue's mapping is one of a shmem file, so there is nothing to disassociate. But without this
 * operation an open device pins the module.
 */
static void u4r_disassociate_ucontext(struct ib_ucontext *ucontext)
{
}

static int u4r_alloc_pd(struct ib_pd *pd, struct ib_udata *udata)
{
	int err = u4r_udata_check(udata) ?: u4r_udata_respond(udata, NULL, 0);

	return err ?: u4r_pd_charge(pd, U4R_QUOTA_PD) ? 0 : -ENOMEM;
}

static int u4r_dealloc_pd(struct ib_pd *pd, struct ib_udata *udata)
{
	u4r_pd_uncharge(pd, U4R_QUOTA_PD);
	return 0;
}

static struct rdma_hw_stats *u4r_alloc_hw_port_stats(struct ib_device *ibdev, u32 port)
{
	return rdma_alloc_hw_stats_struct(u4r_counter_descs, U4R_COUNTERS, 0);
}

static int u4r_get_hw_stats(struct ib_device *ibdev, struct rdma_hw_stats *stats, u32 port,
			    int index)
{
	u4r_counters_read(to_u4r_device(ibdev), stats->value);
	return U4R_COUNTERS;
}

static ssize_t hca_type_show(struct device *device, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, USB4_RDMA_HCA_TYPE "\n");
}
static DEVICE_ATTR_RO(hca_type);

static struct attribute *u4r_device_attrs[] = {
	&dev_attr_hca_type.attr,
	NULL,
};

static const struct attribute_group u4r_device_group = {
	.attrs = u4r_device_attrs,
};

static const struct ib_device_ops u4r_device_ops = {
	.owner = THIS_MODULE,
	.driver_id = (enum rdma_driver_id)USB4_RDMA_DRIVER_ID,
	.uverbs_abi_ver = USB4_RDMA_ABI_VERSION,
	.device_group = &u4r_device_group,

	.alloc_hw_port_stats = u4r_alloc_hw_port_stats,
	.alloc_mr = u4r_mr_alloc_fast,
	.alloc_mw = u4r_mw_alloc,
	.alloc_pd = u4r_alloc_pd,
	.alloc_ucontext = u4r_alloc_ucontext,
	.attach_mcast = u4r_multicast_attach,
	.create_ah = u4r_ah_create,
	.create_cq = u4r_cq_create,
	.create_qp = u4r_qp_create,
	.create_srq = u4r_srq_create,
	.create_user_ah = u4r_ah_create,
	.dealloc_mw = u4r_mw_dealloc,
	.dealloc_pd = u4r_dealloc_pd,
	.dealloc_ucontext = u4r_dealloc_ucontext,
	.dereg_mr = u4r_mr_deregister,
	.destroy_ah = u4r_ah_destroy,
	.destroy_cq = u4r_cq_destroy,
	.destroy_qp = u4r_qp_destroy,
	.destroy_srq = u4r_srq_destroy,
	.detach_mcast = u4r_multicast_detach,
	.disassociate_ucontext = u4r_disassociate_ucontext,
	.fill_res_qp_entry = u4r_qp_fill_resource,
	.get_dma_mr = u4r_mr_get_dma,
	.get_hw_stats = u4r_get_hw_stats,
	.get_link_layer = u4r_get_link_layer,
	.get_port_immutable = u4r_get_port_immutable,
	.map_mr_sg = u4r_mr_map_sg,
	.mmap = u4r_queue_mmap,
	.mmap_free = u4r_queue_mmap_free,
	.modify_qp = u4r_qp_modify,
	.modify_srq = u4r_srq_modify,
	.poll_cq = u4r_cq_poll,
	.post_recv = u4r_post_recv,
	.post_send = u4r_post_send,
	.post_srq_recv = u4r_post_srq_recv,
	.query_ah = u4r_ah_query,
	.query_device = u4r_query_device,
	.query_pkey = u4r_query_pkey,
	.query_port = u4r_query_port,
	.query_qp = u4r_qp_query,
	.query_srq = u4r_srq_query,
	.reg_user_mr = u4r_mr_register,
	.reg_user_mr_dmabuf = u4r_mr_register_dmabuf,
	.req_notify_cq = u4r_cq_arm,
	.rereg_user_mr = u4r_mr_reregister,
	.U4R_RESIZE_CQ = u4r_cq_resize,

	INIT_RDMA_OBJ_SIZE(ib_ah, u4r_ah, ibah),
	INIT_RDMA_OBJ_SIZE(ib_cq, u4r_cq, ibcq),
	INIT_RDMA_OBJ_SIZE(ib_mw, u4r_mw, ibmw),
	INIT_RDMA_OBJ_SIZE(ib_pd, u4r_pd, ibpd),
	INIT_RDMA_OBJ_SIZE(ib_qp, u4r_qp, ibqp),
	INIT_RDMA_OBJ_SIZE(ib_srq, u4r_srq, ibsrq),
	INIT_RDMA_OBJ_SIZE(ib_ucontext, u4r_ucontext, ibucontext),
};

static const struct uapi_definition u4r_uapi[] = {
	UAPI_DEF_CHAIN(u4r_job_uapi),
	UAPI_DEF_CHAIN(u4r_qp_uapi),
	{},
};

int u4r_verbs_register(struct u4r_device *dev)
{
	struct ib_device *ibdev = &dev->ibdev;
	int err;

	strscpy(ibdev->node_desc, "RDMA over USB4", sizeof(ibdev->node_desc));
	ibdev->node_type = RDMA_NODE_IB_CA;
	ibdev->node_guid = dev->identity.guid;
	ibdev->phys_port_cnt = 1;
	ibdev->num_comp_vectors = num_possible_cpus();
	ibdev->driver_def = u4r_uapi;
	ib_set_device_ops(ibdev, &u4r_device_ops);
	ib_mark_name_assigned_by_user(ibdev);

	err = ib_device_set_netdev(ibdev, dev->netdev, U4R_PORT);
	if (err)
		return err;
	/* With no DMA device, the core's DMA addresses are kernel pointers. */
	err = ib_register_device(ibdev, "usb4_rdma%d", NULL);
	if (err)
		ib_device_set_netdev(ibdev, NULL, U4R_PORT);
	return err;
}
