/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

/* How the client and the listener of a service connect over TCP, on our interface alone. */

#include "rdma/session.h"
#include "system/network.h"

/**
 * struct rendezvous - what the command line has asked for
 * @listens: Be the listener, until interrupted. Otherwise be the client.
 * @port: The TCP port.
 * @peer: The peer's name or address; NULL for each neighbour in turn.
 * @device: An RDMA device to use in the place of ours, or NULL.
 * @is_quiet: The client prints no heading for each peer, as with --json.
 */
struct rendezvous {
	bool listens;
	long port;
	const char *peer;
	const char *device;
	bool is_quiet;
};

/* The options of each service. */
#define RENDEZVOUS_OPTIONS(rendezvous)                                                    \
	{ "listen", NULL, "Be the other side, on our interface alone, until interrupted", \
	  .flag = &(rendezvous).listens },                                                \
	{                                                                                 \
		"port", "PORT", "The TCP port of the listener (18520)",                   \
			.number = &(rendezvous).port, .least = 1, .most = UINT16_MAX      \
	}

/* Runs the listener's or the client's side of @service, and returns the exit status. */
int rendezvous_run(const struct rendezvous *rendezvous, const struct service *service);
