// SPDX-License-Identifier: GPL-2.0-only
/*
 * The messages of UD QPs and QP1. They wait as packets of their peer, so a QP that talks to many
 * is not held up by one that is gone.
 */
#include <net/ip.h>
#include <rdma/ib_addr.h>
#include <rdma/ib_mad.h>

#include "../verbs/ah.h"
#include "datagram.h"
#include "../verbs/multicast.h"
#include "peer.h"
#include "traffic.h"

#define USE_OWN_QKEY BIT(31)
#define QPN_MASK 0xffffff

/* What follows the IP header in RoCE v2: UDP, the base and datagram headers, and a CRC. */
#define ROCE_OVERHEAD (8 + 12 + 8 + 4)

static bool is_multicast(const u8 *gid)
{
	struct in6_addr address;

	memcpy(&address, gid, sizeof(address));
	return rdma_is_multicast_addr(&address);
}

static bool is_ipv4(const u8 *gid)
{
	static const u8 prefix[12] = { [10] = 0xff, [11] = 0xff };

	return !memcmp(gid, prefix, sizeof(prefix));
}

static void write_header(struct u4r_wire_datagram *wire, const struct u4r_qp *qp,
			 const struct u4r_request *request, const struct u4r_route *route)
{
	const struct usb4_rdma_send_wqe *wqe = &request->wqe;

	*wire = (struct u4r_wire_datagram){
		.dest_qpn = cpu_to_le32(wqe->ud.qpn & QPN_MASK),
		.src_qpn = cpu_to_le32(qp->ibqp.qp_num),
		.qkey = cpu_to_le32(wqe->ud.qkey & USE_OWN_QKEY ? qp->attr.qkey : wqe->ud.qkey),
		.imm_data = wqe->imm_data,
		.flow_label = cpu_to_le32(route->grh.flow_label),
		.traffic_class = route->grh.traffic_class,
		.hop_limit = route->grh.hop_limit,
		.flags = u4r_request_wire_flags(request),
	};
	memcpy(wire->sgid, &route->sgid, sizeof(wire->sgid));
	memcpy(wire->dgid, &route->grh.dgid, sizeof(wire->dgid));
}

/* Sets @must_wait, and sends nothing, while a peer has too much to catch up on. */
enum ib_wc_status u4r_datagram_send(struct u4r_qp *qp, const struct u4r_request *request,
				    bool *must_wait)
{
	const u32 header = sizeof(struct u4r_wire_datagram);
	struct u4r_device *dev = qp->dev;
	struct u4r_route route;
	struct sk_buff *skb;
	const u8 *dmac;

	if (!u4r_ah_look_up(qp->ibqp.pd, request->wqe.ud.ah, &route))
		return u4r_qp_error(qp, IB_WC_LOC_QP_OP_ERR, "no such AH in its PD");
	dmac = is_multicast(route.grh.dgid.raw) ? NULL : route.dmac;
	*must_wait = u4r_packets_are_backed_up(dev, dmac);
	if (*must_wait)
		return IB_WC_SUCCESS;

	skb = alloc_skb(header + request->length, GFP_ATOMIC | __GFP_NOWARN);
	*must_wait = !skb;
	if (*must_wait)
		return IB_WC_SUCCESS;
	write_header(skb_put(skb, header), qp, request, &route);
	if (!u4r_request_read(qp, request, 0, skb_put(skb, request->length), request->length)) {
		kfree_skb(skb);
		return u4r_qp_error(qp, IB_WC_LOC_PROT_ERR, "the MR of a request is gone");
	}
	dev->stats.datagrams_sent++;
	u4r_count_sent(qp, request->length);
	u4r_packet_send_datagram(dev, dmac, skb);
	return IB_WC_SUCCESS;
}

/* The header that a RoCE v2 packet would have had. Programs answer to the addresses in it. */
static void make_up_header(union rdma_network_hdr *header, const struct u4r_wire_datagram *wire,
			   u32 length)
{
	struct iphdr *ipv4 = &header->roce4grh;
	struct ib_grh *ipv6 = &header->ibgrh;

	memset(header, 0, sizeof(*header));
	length = ALIGN(length, 4) + ROCE_OVERHEAD;
	if (is_ipv4(wire->dgid)) {
		ipv4->version = 4;
		ipv4->ihl = sizeof(*ipv4) / 4;
		ipv4->tos = wire->traffic_class;
		ipv4->tot_len = htons(sizeof(*ipv4) + length);
		ipv4->frag_off = htons(IP_DF);
		ipv4->ttl = wire->hop_limit;
		ipv4->protocol = IPPROTO_UDP;
		memcpy(&ipv4->saddr, &wire->sgid[12], sizeof(ipv4->saddr));
		memcpy(&ipv4->daddr, &wire->dgid[12], sizeof(ipv4->daddr));
		ip_send_check(ipv4);
		return;
	}
	ipv6->version_tclass_flow = htonl(6 << 28 | wire->traffic_class << 20 |
					  (le32_to_cpu(wire->flow_label) & IB_GRH_FLOWLABEL_MASK));
	ipv6->paylen = htons(length);
	ipv6->next_hdr = IPPROTO_UDP;
	ipv6->hop_limit = wire->hop_limit;
	memcpy(&ipv6->sgid, wire->sgid, sizeof(ipv6->sgid));
	memcpy(&ipv6->dgid, wire->dgid, sizeof(ipv6->dgid));
}

/* RoCE has no other use for QP1, and the core logs other messages there without a limit. */
static bool is_for_connection_manager(const struct ib_mad_hdr *mad, u32 length)
{
	return length == IB_MGMT_MAD_SIZE && mad->base_version == IB_MGMT_BASE_VERSION &&
	       mad->mgmt_class == IB_MGMT_CLASS_CM && mad->method == IB_MGMT_METHOD_SEND;
}

static bool accepts(const struct u4r_qp *qp, const struct u4r_wire_datagram *wire, u32 length)
{
	enum ib_qp_state state = qp->attr.qp_state;

	if (qp->ibqp.qp_type == IB_QPT_GSI &&
	    !is_for_connection_manager((const void *)(wire + 1), length))
		return false;
	return u4r_qp_is_datagram(qp) && state >= IB_QPS_RTR && state != IB_QPS_ERR &&
	       qp->attr.qkey == le32_to_cpu(wire->qkey);
}

/* Returns false if the datagram is dropped. One that is too long must not let a peer fail QP1. */
static bool deliver(struct u4r_qp *qp, const struct u4r_wire_datagram *wire, u32 length)
{
	union rdma_network_hdr header;
	struct ib_wc wc = {
		.opcode = IB_WC_RECV,
		.byte_len = sizeof(header) + length,
		.src_qp = le32_to_cpu(wire->src_qpn) & QPN_MASK,
		.wc_flags = IB_WC_GRH | IB_WC_WITH_NETWORK_HDR_TYPE,
		.network_hdr_type = is_ipv4(wire->dgid) ? RDMA_NETWORK_IPV4 : RDMA_NETWORK_IPV6,
	};
	enum ib_wc_status status;
	struct u4r_span span;

	if (!accepts(qp, wire, length))
		return u4r_qp_error(qp, false,
				    "datagram dropped for its Q_Key or kind, or the QP's state");
	if (!u4r_receive_take(qp, wc.byte_len))
		return u4r_qp_error(qp, false, "datagram dropped: no receive of %u bytes",
				    wc.byte_len);
	status = u4r_receive_check(qp, wc.byte_len);
	span = u4r_receive_span(qp);
	make_up_header(&header, wire, length);
	if (!status && !(u4r_span_write(&span, 0, &header, sizeof(header), wc.byte_len) &&
			 u4r_span_write(&span, sizeof(header), wire + 1, length, wc.byte_len)))
		status = IB_WC_LOC_PROT_ERR;
	if (status) {
		u4r_receive_fail(qp, status);
		u4r_qp_fail(qp);
		return false;
	}
	if (wire->flags & U4R_WIRE_REQUEST_IMM) {
		wc.wc_flags |= IB_WC_WITH_IMM;
		wc.ex.imm_data = wire->imm_data;
	}
	u4r_count_received(qp, length);
	u4r_qp_note_traffic(qp);
	u4r_receive_complete(qp, &wc, wire->flags & U4R_WIRE_REQUEST_SOLICITED);
	return true;
}

static void offer(struct u4r_device *dev, struct u4r_qp *qp, const struct sk_buff *skb)
{
	const struct u4r_wire_datagram *wire = (const void *)skb->data;

	if (!qp)
		ibdev_dbg(&dev->ibdev, "QP %u: datagram dropped: there is no such QP\n",
			  le32_to_cpu(wire->dest_qpn));
	if (qp && deliver(qp, wire, skb->len - sizeof(*wire)))
		dev->stats.datagrams_received++;
	else
		dev->stats.datagrams_dropped++;
}

/* @skb is linear, and holds at least a header. */
void u4r_datagram_receive(struct u4r_device *dev, struct sk_buff *skb)
{
	const struct u4r_wire_datagram *wire = (const void *)skb->data;
	struct u4r_group *group;
	unsigned int i;

	if (is_multicast(wire->dgid)) {
		group = u4r_multicast_find(dev, wire->dgid);
		for (i = 0; group && i < group->count; i++)
			offer(dev, to_u4r_qp(group->members[i].qp), skb);
	} else {
		offer(dev, xa_load(&dev->qps, le32_to_cpu(wire->dest_qpn)), skb);
	}
	consume_skb(skb);
}
