// SPDX-License-Identifier: GPL-2.0-only
#include "system/netlink.h"

/* The most that the kernel puts in one part of a dump. */
#define BUFFER_SIZE 32768

bool netlink_ask(int bus, const struct nlmsghdr *request, mnl_cb_t found, void *context)
{
	struct mnl_socket *netlink = mnl_socket_open2(bus, SOCK_CLOEXEC);
	_Alignas(struct nlmsghdr) char buffer[BUFFER_SIZE];
	ssize_t length;

	if (!netlink)
		return false;
	length = mnl_socket_sendto(netlink, request, request->nlmsg_len);
	while (length > 0) {
		length = mnl_socket_recvfrom(netlink, buffer, sizeof(buffer));
		if (length > 0 && mnl_cb_run(buffer, length, 0, 0, found, context) != MNL_CB_OK)
			break;
	}
	mnl_socket_close(netlink);
	return length > 0;
}

const struct nlattr *netlink_find(const struct nlmsghdr *message, size_t header_size, uint16_t type)
{
	const struct nlattr *attribute;

	mnl_attr_for_each(attribute, message, header_size)
		if (mnl_attr_get_type(attribute) == type)
			return attribute;
	return NULL;
}
