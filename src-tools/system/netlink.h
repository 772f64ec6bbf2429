/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

#include <libmnl/libmnl.h>
#include <stdbool.h>

/* A zeroed request with its header, which lasts to the end of the block. */
#define NETLINK_REQUEST(type, flags)                             \
	((struct nlmsghdr[16]){ { .nlmsg_len = MNL_NLMSG_HDRLEN, \
				  .nlmsg_type = (type),          \
				  .nlmsg_flags = NLM_F_REQUEST | (flags) } })

/*
 * Calls @found for each message of the answer, until that ends or @found stops it. An error from the
 * kernel is an answer without messages. Returns false if there is no answer.
 */
bool netlink_ask(int bus, const struct nlmsghdr *request, mnl_cb_t found, void *context);

/* The attribute that follows a header of @header_size, or NULL. */
const struct nlattr *netlink_find(const struct nlmsghdr *message, size_t header_size,
				  uint16_t type);
