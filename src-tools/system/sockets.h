/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

/* The TCP sockets of the running system. */

#include <netinet/in.h>
#include <stdint.h>
#include <sys/types.h>

#include "util/text.h"

#define MAX_PORTS 16

struct port_list {
	size_t count;
	uint16_t ports[MAX_PORTS];
};

/* Lists the ports on which a process listens, other than on loopback. */
void sockets_listening(pid_t pid, struct port_list *list);

/* Whether another host has a TCP connection over @interface. If so, @remote is its address. */
bool sockets_connected_over(const char *interface, char remote[INET6_ADDRSTRLEN]);
