// SPDX-License-Identifier: GPL-2.0-only
#include <arpa/inet.h>
#include <linux/inet_diag.h>
#include <linux/sock_diag.h>
#include <linux/tcp.h>
#include <rdma/rdma_netlink.h>

#include "system/flows.h"
#include "system/netlink.h"
#include "usb4_rdma-abi.h"

#define RDMA_DUMP(command) NETLINK_REQUEST(RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, command), NLM_F_DUMP)

struct search {
	const struct device_state *device;
	struct flows *flows;
	bool has_index;
	uint32_t index;
};

static int compare_ids(const void *one, const void *other)
{
	const struct flow *a = one, *b = other;

	return (a->id > b->id) - (a->id < b->id);
}

static void sort(const struct flows *flows)
{
	if (flows->count)
		qsort(flows->items, flows->count, sizeof(*flows->items), compare_ids);
}

struct flow *flows_find(const struct flows *flows, uint64_t id)
{
	if (!flows->count)
		return NULL;
	return bsearch(&(struct flow){ .id = id }, flows->items, flows->count,
		       sizeof(*flows->items), compare_ids);
}

static int match_device(const struct nlmsghdr *message, void *context)
{
	const struct nlattr *name = netlink_find(message, 0, RDMA_NLDEV_ATTR_DEV_NAME);
	const struct nlattr *index = netlink_find(message, 0, RDMA_NLDEV_ATTR_DEV_INDEX);
	struct search *search = context;

	if (!name || !index || strcmp(mnl_attr_get_str(name), search->device->name) != 0)
		return MNL_CB_OK;
	search->has_index = true;
	search->index = mnl_attr_get_u32(index);
	return MNL_CB_STOP;
}

/* Each value follows its key. */
static void read_driver_attributes(const struct nlattr *table, struct flow *flow)
{
	const struct nlattr *attribute;
	const char *key = "";

	mnl_attr_for_each_nested(attribute, table) {
		const uint16_t type = mnl_attr_get_type(attribute);

		if (type == RDMA_NLDEV_ATTR_DRIVER_STRING)
			key = mnl_attr_get_str(attribute);
		else if (type == RDMA_NLDEV_ATTR_DRIVER_U32 && !strcmp(key, USB4_RDMA_QP_PROCESS))
			flow->pid = (int)mnl_attr_get_u32(attribute);
		else if (type == RDMA_NLDEV_ATTR_DRIVER_U64 && !strcmp(key, USB4_RDMA_QP_TX_BYTES))
			flow->tx_bytes = mnl_attr_get_u64(attribute);
		else if (type == RDMA_NLDEV_ATTR_DRIVER_U64 && !strcmp(key, USB4_RDMA_QP_RX_BYTES))
			flow->rx_bytes = mnl_attr_get_u64(attribute);
	}
}

static int take_qps(const struct nlmsghdr *message, void *context)
{
	const struct nlattr *table = netlink_find(message, 0, RDMA_NLDEV_ATTR_RES_QP);
	const struct nlattr *entry, *attribute;
	struct flows *flows = context;

	if (!table)
		return MNL_CB_OK;
	mnl_attr_for_each_nested(entry, table) {
		struct flow flow = { 0 };

		mnl_attr_for_each_nested(attribute, entry) {
			if (mnl_attr_get_type(attribute) == RDMA_NLDEV_ATTR_RES_LQPN)
				flow.id = mnl_attr_get_u32(attribute);
			if (mnl_attr_get_type(attribute) == RDMA_NLDEV_ATTR_DRIVER)
				read_driver_attributes(attribute, &flow);
		}
		if (flow.pid)
			APPEND(flows->items, flows->count) = flow;
	}
	return MNL_CB_OK;
}

void flows_read_qps(const struct device_state *device, struct flows *flows)
{
	struct nlmsghdr *request = RDMA_DUMP(RDMA_NLDEV_CMD_RES_QP_GET);
	struct search search = { .device = device };

	netlink_ask(NETLINK_RDMA, RDMA_DUMP(RDMA_NLDEV_CMD_GET), match_device, &search);
	if (!search.has_index)
		return;
	mnl_attr_put_u32(request, RDMA_NLDEV_ATTR_DEV_INDEX, search.index);
	netlink_ask(NETLINK_RDMA, request, take_qps, flows);
	sort(flows);
}

/* An IPv6 socket has an IPv4 address in its last word. */
static bool is_address(uint8_t family, const uint32_t words[4], in_addr_t address)
{
	if (family == AF_INET)
		return words[0] == address;
	return !words[0] && !words[1] && words[2] == htonl(0xffff) && words[3] == address;
}

static int take_socket(const struct nlmsghdr *message, void *context)
{
	const struct inet_diag_msg *socket = mnl_nlmsg_get_payload(message);
	const struct nlattr *attribute = netlink_find(message, sizeof(*socket), INET_DIAG_INFO);
	const struct search *search = context;
	const in_addr_t ours = inet_addr(search->device->ipv4);
	struct tcp_info info = { 0 };
	size_t size;

	if (!attribute || !is_address(socket->idiag_family, socket->id.idiag_src, ours) ||
	    is_address(socket->idiag_family, socket->id.idiag_dst, ours) || !socket->idiag_inode)
		return MNL_CB_OK;
	size = mnl_attr_get_payload_len(attribute);
	memcpy(&info, mnl_attr_get_payload(attribute), size < sizeof(info) ? size : sizeof(info));
	APPEND(search->flows->items, search->flows->count) = (struct flow){
		.id = socket->idiag_inode,
		.tx_bytes = info.tcpi_bytes_acked,
		.rx_bytes = info.tcpi_bytes_received,
	};
	return MNL_CB_OK;
}

static void read_family(uint8_t family, struct search *search)
{
	struct nlmsghdr *request = NETLINK_REQUEST(SOCK_DIAG_BY_FAMILY, NLM_F_DUMP);
	struct inet_diag_req_v2 *filter = mnl_nlmsg_put_extra_header(request, sizeof(*filter));

	filter->sdiag_family = family;
	filter->sdiag_protocol = IPPROTO_TCP;
	filter->idiag_ext = 1 << (INET_DIAG_INFO - 1);
	filter->idiag_states = UINT32_MAX;
	netlink_ask(NETLINK_SOCK_DIAG, request, take_socket, search);
}

void flows_read_tcp(const struct device_state *device, struct flows *flows)
{
	struct search search = { .device = device, .flows = flows };

	read_family(AF_INET, &search);
	read_family(AF_INET6, &search);
	sort(flows);
}

static struct flow *flow_of_descriptor(const struct flows *flows, const char *path)
{
	struct stat status;

	if (stat(path, &status) || !S_ISSOCK(status.st_mode))
		return NULL;
	return flows_find(flows, status.st_ino);
}

void flows_find_socket_owners(const struct flows *flows)
{
	FOR_EACH_PATH(process, "", "/proc", "[0-9]*") {
		FOR_EACH_PATH(path, "", process, "fd/*") {
			struct flow *flow = flow_of_descriptor(flows, path);

			if (flow)
				flow->pid = (int)strtol(basename(process), NULL, 10);
		}
	}
}
