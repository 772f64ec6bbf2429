// SPDX-License-Identifier: GPL-2.0-only
/* usb4-rdma ping: its command line. */
#include "cmd/ping/traffic.h"
#include "cmd/verbs.h"
#include "rdma/rendezvous.h"
#include "util/options.h"

static const struct usage usage = {
	"[PEER]\n--listen",
	"Writes to a peer's memory and reads it back by RDMA, checks the data on both sides, and "
	"prints the bandwidth and the latency. PEER is a name or an address from 'usb4-rdma "
	"status'. Without one, it takes each peer in turn."
	"\vExits with 0 on success, 1 on a failure, and 2 on wrong usage.",
	.max_arguments = 1,
};

int ping_main(int argc, char **argv)
{
	struct rendezvous rendezvous = { .port = RENDEZVOUS_PORT };
	const struct verb_option options[] = { RENDEZVOUS_OPTIONS(rendezvous), { 0 } };

	rendezvous.peer = *parse_options(argc, argv, &usage, options);
	return rendezvous_run(&rendezvous, &ping_service);
}
