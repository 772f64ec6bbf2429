/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

#include "checks/check.h"

/*
 * Prints why the bandwidth of @gbps to the neighbour with the address @ipv4 is less than these
 * machines could give, each cause with its fix. @facts needs only the bus and the network, and
 * loses its cables to other hosts.
 */
void speed_explain(FILE *stream, struct facts *facts, const char *ipv4, double gbps);
