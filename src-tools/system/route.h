/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

/* Asks the running kernel about IPv4 routes. Nothing is sent to the address. */

#include <net/if.h>
#include <stdbool.h>

/**
 * struct route - where the kernel would send a packet
 * @interface: The outgoing interface, or "" if there is no route.
 * @is_local: The address is this host's own.
 */
struct route {
	char interface[IF_NAMESIZE];
	bool is_local;
};

/* Looks up the route of an unbound socket, policy rules included. False if it cannot ask. */
bool route_get(const char *address, struct route *route);

/* Whether the best host route to @address in the table "local" goes through @interface. */
bool local_table_routes_through(const char *address, const char *interface);
