/* SPDX-License-Identifier: GPL-2.0-only */
/* What the driver uses of the RDMA core. Numbers that user space sees are the real ones. */
#ifndef NATIVE_KERNEL_VERBS_H
#define NATIVE_KERNEL_VERBS_H

#include <thunderbolt.h>

#include "mm.h"
#include "xarray.h"

/* clang-format off */
enum ib_qp_type { IB_QPT_GSI = 1, IB_QPT_RC, IB_QPT_UC, IB_QPT_UD };
enum ib_qp_state { IB_QPS_RESET, IB_QPS_INIT, IB_QPS_RTR, IB_QPS_RTS, IB_QPS_SQD, IB_QPS_SQE,
		   IB_QPS_ERR };
enum ib_wr_opcode { IB_WR_RDMA_WRITE, IB_WR_RDMA_WRITE_WITH_IMM, IB_WR_SEND, IB_WR_SEND_WITH_IMM,
		    IB_WR_RDMA_READ, IB_WR_ATOMIC_CMP_AND_SWP, IB_WR_ATOMIC_FETCH_AND_ADD,
		    IB_WR_LOCAL_INV, IB_WR_BIND_MW, IB_WR_SEND_WITH_INV, IB_WR_LSO,
		    IB_WR_REG_MR = 0x20 };
enum ib_wc_opcode { IB_WC_SEND, IB_WC_RDMA_WRITE, IB_WC_RDMA_READ, IB_WC_COMP_SWAP, IB_WC_FETCH_ADD,
		    IB_WC_BIND_MW, IB_WC_LOCAL_INV, IB_WC_REG_MR = 10, IB_WC_RECV = 128,
		    IB_WC_RECV_RDMA_WITH_IMM };
enum ib_wc_status { IB_WC_SUCCESS, IB_WC_LOC_LEN_ERR, IB_WC_LOC_QP_OP_ERR, IB_WC_LOC_PROT_ERR = 4,
		    IB_WC_WR_FLUSH_ERR, IB_WC_MW_BIND_ERR, IB_WC_BAD_RESP_ERR, IB_WC_LOC_ACCESS_ERR,
		    IB_WC_REM_INV_REQ_ERR, IB_WC_REM_ACCESS_ERR, IB_WC_REM_OP_ERR,
		    IB_WC_RETRY_EXC_ERR, IB_WC_RNR_RETRY_EXC_ERR };
enum ib_event_type { IB_EVENT_CQ_ERR, IB_EVENT_QP_FATAL, IB_EVENT_QP_REQ_ERR, IB_EVENT_QP_ACCESS_ERR,
		     IB_EVENT_COMM_EST, IB_EVENT_SQ_DRAINED, IB_EVENT_SRQ_ERR,
		     IB_EVENT_SRQ_LIMIT_REACHED, IB_EVENT_QP_LAST_WQE_REACHED };
enum ib_cq_notify_flags { IB_CQ_SOLICITED = 1, IB_CQ_SOLICITED_MASK = 3,
			  IB_CQ_REPORT_MISSED_EVENTS };
enum ib_srq_attr_mask { IB_SRQ_MAX_WR = 1, IB_SRQ_LIMIT };
enum ib_mr_type { IB_MR_TYPE_MEM_REG };
enum { IB_WC_GRH = 1, IB_WC_WITH_IMM = 2, IB_WC_WITH_INVALIDATE = 4,
       IB_WC_WITH_NETWORK_HDR_TYPE = 64 };
enum { IB_ACCESS_LOCAL_WRITE = 1, IB_ACCESS_REMOTE_WRITE = 2, IB_ACCESS_REMOTE_READ = 4,
       IB_ACCESS_REMOTE_ATOMIC = 8, IB_ACCESS_MW_BIND = 16, IB_ZERO_BASED = 32,
       IB_ACCESS_HUGETLB = 128, IB_ACCESS_OPTIONAL = 0x3ff00000 };
enum { IB_QP_STATE = BIT(0), IB_QP_CUR_STATE = BIT(1), IB_QP_EN_SQD_ASYNC_NOTIFY = BIT(2),
       IB_QP_ACCESS_FLAGS = BIT(3), IB_QP_PKEY_INDEX = BIT(4), IB_QP_PORT = BIT(5),
       IB_QP_QKEY = BIT(6), IB_QP_AV = BIT(7), IB_QP_PATH_MTU = BIT(8), IB_QP_TIMEOUT = BIT(9),
       IB_QP_RETRY_CNT = BIT(10), IB_QP_RNR_RETRY = BIT(11), IB_QP_RQ_PSN = BIT(12),
       IB_QP_MAX_QP_RD_ATOMIC = BIT(13), IB_QP_ALT_PATH = BIT(14), IB_QP_MIN_RNR_TIMER = BIT(15),
       IB_QP_SQ_PSN = BIT(16), IB_QP_MAX_DEST_RD_ATOMIC = BIT(17), IB_QP_DEST_QPN = BIT(20),
       IB_QP_ATTR_STANDARD_BITS = BIT(21) - 1 };
enum { IB_MR_REREG_TRANS = 1, IB_MR_REREG_ACCESS = 4 };
enum { IB_MW_TYPE_1 = 1, IB_MW_TYPE_2 };
enum { IB_SIGNAL_ALL_WR, IB_SIGNAL_REQ_WR };
enum { RDMA_NETWORK_IPV4 = 2, RDMA_NETWORK_IPV6 };
enum { IB_SRQT_BASIC, IB_AH_GRH, IB_GRH_FLOWLABEL_MASK = 0xfffff };

struct ib_device { struct device dev; };
struct ib_ucontext { int unused; };
struct ib_udata { void *outbuf; size_t inlen, outlen; };
struct uverbs_attr_bundle { struct ib_udata driver_udata; struct ib_ucontext *context; };
struct uapi_definition { u16 object; const struct uverbs_method *const *methods; };
struct rdma_stat_desc { const char *name; };
struct ib_event { struct ib_device *device; union { void *qp, *cq, *srq; } element;
		  enum ib_event_type event; };
typedef void ib_event_fn(struct ib_event *event, void *context);

union ib_gid { u8 raw[16]; };
struct ib_gid_attr { union ib_gid gid; };
struct ib_grh { __be32 version_tclass_flow; __be16 paylen; u8 next_hdr, hop_limit;
		union ib_gid sgid, dgid; };
union rdma_network_hdr { struct ib_grh ibgrh; struct { u8 reserved[20]; struct iphdr roce4grh; }; };
struct ib_global_route { const struct ib_gid_attr *sgid_attr; union ib_gid dgid; u32 flow_label;
			 u8 hop_limit, traffic_class; };
struct rdma_ah_attr { struct ib_global_route grh; int port_num, ah_flags, type;
		      struct { u8 dmac[ETH_ALEN]; } roce; };
struct rdma_ah_init_attr { struct rdma_ah_attr *ah_attr; };

struct ib_pd { struct ib_device *device; void *uobject; };
struct ib_ah { struct ib_device *device; struct ib_pd *pd; const struct ib_gid_attr *sgid_attr;
	       int type; };
struct ib_mr { u32 lkey, rkey, page_size; u64 iova, length; };
struct ib_mw { struct ib_pd *pd; u32 rkey; int type; struct ib_device *device; };
struct ib_cq { struct ib_device *device; void *uobject, *cq_context; int cqe;
	       ib_event_fn *event_handler; void (*comp_handler)(struct ib_cq *cq, void *context); };
struct ib_srq { struct ib_device *device; struct ib_pd *pd; void *srq_context;
		ib_event_fn *event_handler; };
struct ib_qp { struct ib_device *device; struct ib_pd *pd; struct ib_cq *send_cq, *recv_cq;
	       struct ib_srq *srq; void *uobject, *qp_context; ib_event_fn *event_handler;
	       u32 qp_num; enum ib_qp_type qp_type; };

struct ib_cq_init_attr { u32 cqe, flags; };
struct ib_srq_attr { u32 max_wr, max_sge, srq_limit; };
struct ib_srq_init_attr { struct ib_srq_attr attr; int srq_type; };
struct ib_qp_cap { u32 max_send_wr, max_recv_wr, max_send_sge, max_recv_sge, max_inline_data; };
struct ib_qp_init_attr { struct ib_cq *send_cq, *recv_cq; struct ib_srq *srq; struct ib_qp_cap cap;
			 int sq_sig_type, create_flags, rwq_ind_tbl; enum ib_qp_type qp_type; };
struct ib_qp_attr { enum ib_qp_state qp_state, cur_qp_state; struct ib_qp_cap cap;
		    struct rdma_ah_attr ah_attr; int path_mtu, qp_access_flags;
		    u32 qkey, rq_psn, sq_psn, dest_qp_num, port_num, pkey_index;
		    u8 en_sqd_async_notify, sq_draining, max_rd_atomic, max_dest_rd_atomic,
		       min_rnr_timer, timeout, retry_cnt, rnr_retry; };
struct ib_wc { u64 wr_id; enum ib_wc_status status; enum ib_wc_opcode opcode; u32 byte_len;
	       struct ib_qp *qp; union { __be32 imm_data; u32 invalidate_rkey; } ex;
	       u32 src_qp, wc_flags, port_num, network_hdr_type; };

struct rdma_user_mmap_entry { int unused; };
struct scatterlist;

/* The pages of a range of our own memory. */
struct sg_page_iter { uintptr_t page, end; };
struct ib_umem { u64 address; struct { struct sg_page_iter sgt; } sgt_append; };
/* clang-format on */

struct ib_umem *ib_umem_get(struct ib_device *device, u64 start, u64 length, int access);
#define ib_umem_release free
#define ib_umem_offset(umem) ((umem)->address % PAGE_SIZE)
#define ib_umem_num_pages(umem) \
	(((umem)->sgt_append.sgt.end - (umem)->sgt_append.sgt.page) / PAGE_SIZE)
#define for_each_sgtable_page(table, iter, first) \
	for (*(iter) = *(table); (iter)->page != (iter)->end; (iter)->page += PAGE_SIZE)
#define sg_page_iter_page(iter) ((void *)(iter)->page)
#define ib_sg_to_pages(mr, list, count, offset, add) ((void)(add), -EINVAL)

/* An entry's offset is its address. */
#define rdma_user_mmap_entry_insert(context, entry, size) ((void)(context), 0)
#define rdma_user_mmap_entry_remove u4r_queue_mmap_free
#define rdma_user_mmap_get_offset(entry) ((uintptr_t)(entry))
#define rdma_user_mmap_entry_get(context, area) ((void *)(area)->vm_pgoff)
#define rdma_user_mmap_entry_put(entry)

bool native_may_move_qp(enum ib_qp_state from, enum ib_qp_state to);
#define ib_modify_qp_is_ok(from, to, type, mask) native_may_move_qp(from, to)
#define ib_is_udata_cleared(...) true
#define ib_mtu_enum_to_int(mtu) (mtu)
#define ib_wc_status_msg(status) "a completion error"
#define ib_access_writable(access) true
#define rdma_is_multicast_addr(address) ((address)->bytes[0] == 0xff)

enum {
	IB_MGMT_BASE_VERSION = 1,
	IB_MGMT_METHOD_SEND = 3,
	IB_MGMT_CLASS_CM = 7,
	IB_MGMT_MAD_SIZE = 256,
};

struct ib_mad_hdr {
	u8 base_version, mgmt_class, class_version, method;
};

#endif
