// SPDX-License-Identifier: GPL-2.0-only
/* usage: explain-speed GBPS LANE_GBPS. A third cable is slow, and leads to another host. */
#include "checks/speed.h"

#define PEER "169.254.1.1"

static struct cable_state cable(int lane_gbps, const char *peer)
{
	struct cable_state made = { .name = "0-2",
				    .state = CABLE_CONNECTED,
				    .lane_gbps = lane_gbps,
				    .rx_lanes = 2,
				    .tx_lanes = 2,
				    .on_strix_halo = true,
				    .rail_count = 2,
				    .rails = { { .is_working = true }, { .is_working = true } } };

	SET_TEXT(made.peer_ipv4, "%s", peer);
	return made;
}

int main(int argc, char **argv)
{
	AUTO(facts_free) struct facts *facts = facts_new();
	long gbps, lane_gbps;

	if (argc != 3 || !text_to_number(argv[1], 0, 100, &gbps) ||
	    !text_to_number(argv[2], 0, 100, &lane_gbps))
		return EXIT_FAILURE;
	facts->bus.cables[0] = cable(FULL_LANE_GBPS / 2, "169.254.2.2");
	facts->bus.cables[1] = cable((int)lane_gbps, PEER);
	facts->bus.cables[2] = cable((int)lane_gbps, PEER);
	facts->bus.cable_count = 3;
	speed_explain(stdout, facts, PEER, (double)gbps);
	puts("end");
	return EXIT_SUCCESS;
}
