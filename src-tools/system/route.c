// SPDX-License-Identifier: GPL-2.0-only
#include <arpa/inet.h>
#include <linux/rtnetlink.h>
#include <string.h>

#include "system/netlink.h"
#include "system/route.h"

#define HOST_PREFIX 32

struct search {
	in_addr_t destination;
	unsigned int interface;
	bool uses_interface;
};

/* Returns 0 if the route has no such attribute. */
static uint32_t attribute_of(const struct nlmsghdr *message, uint16_t type)
{
	const struct nlattr *attribute = netlink_find(message, sizeof(struct rtmsg), type);

	return attribute ? mnl_attr_get_u32(attribute) : 0;
}

/*
 * Calls @found for each route in the answer. The kernel reports an unreachable or prohibited
 * destination as an error, so that counts as an answer with no route.
 */
static bool request_routes(uint16_t flags, in_addr_t destination, mnl_cb_t found, void *context)
{
	struct nlmsghdr *request = NETLINK_REQUEST(RTM_GETROUTE, flags);
	struct rtmsg *header = mnl_nlmsg_put_extra_header(request, sizeof(*header));

	header->rtm_family = AF_INET;
	header->rtm_dst_len = HOST_PREFIX;
	mnl_attr_put_u32(request, RTA_DST, destination);
	return netlink_ask(NETLINK_ROUTE, request, found, context);
}

static int take_route(const struct nlmsghdr *message, void *context)
{
	const struct rtmsg *header = mnl_nlmsg_get_payload(message);
	struct route *route = context;

	if_indextoname(attribute_of(message, RTA_OIF), route->interface);
	route->is_local = header->rtm_type == RTN_LOCAL;
	return MNL_CB_STOP;
}

bool route_get(const char *address, struct route *route)
{
	memset(route, 0, sizeof(*route));
	return request_routes(0, inet_addr(address), take_route, route);
}

static int match_route(const struct nlmsghdr *message, void *context)
{
	const struct rtmsg *header = mnl_nlmsg_get_payload(message);
	struct search *search = context;

	if (header->rtm_table != RT_TABLE_LOCAL || header->rtm_dst_len != HOST_PREFIX ||
	    attribute_of(message, RTA_DST) != search->destination)
		return MNL_CB_OK;
	/* The kernel lists the lowest metric first. */
	search->uses_interface = attribute_of(message, RTA_OIF) == search->interface;
	return MNL_CB_STOP;
}

bool local_table_routes_through(const char *address, const char *interface)
{
	struct search search = { inet_addr(address), if_nametoindex(interface), false };

	request_routes(NLM_F_DUMP, search.destination, match_route, &search);
	return search.uses_interface;
}
