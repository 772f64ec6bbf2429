// SPDX-License-Identifier: GPL-2.0-only
/* The doctor's checks of speed, for the cables to one host and beside a measurement. */
#include "checks/diagnosis.h"
#include "checks/speed.h"

#define SPEED_CHECKS "link.rings link.speed link.lanes link.errors link.firmware cluster.pair"

/* Without H2H a ring of Strix Halo carries about 11 Gb/s, and with it a cable is the limit. */
#define STOCK_RAIL_LEAST_GBPS 7.0
#define STOCK_RAIL_MOST_GBPS 13.0

static void keep_cables_to(struct bus_state *bus, const char *ipv4)
{
	size_t kept = 0;

	for (size_t i = 0; i < bus->cable_count; i++)
		if (!strcmp(bus->cables[i].peer_ipv4, ipv4))
			bus->cables[kept++] = bus->cables[i];
	bus->cable_count = kept;
}

static bool has_rate_of_stock_firmware(const struct bus_state *bus, double gbps)
{
	unsigned int rails = 0;

	FOR_EACH_CABLE(cable, bus)
		rails += cable_working_rails(cable);
	return gbps >= rails * STOCK_RAIL_LEAST_GBPS && gbps <= rails * STOCK_RAIL_MOST_GBPS;
}

static void print_gap(FILE *stream, const struct finding *finding, double gbps)
{
	if (!strcmp(finding->check->id, "link.firmware")) {
		if (finding->tip && has_rate_of_stock_firmware(&finding->facts->bus, gbps))
			fputs("  It could be faster: that is the rate of Strix Halo's rings with the "
			      "stock BIOS.\n    Get one with " H2H_OPTION " for both hosts.\n",
			      stream);
	} else if (fix_text(finding) || finding->tip) {
		fprintf(stream, "  It could be faster: %s.\n    %s\n", finding->summary,
			fix_text(finding) ?: finding->tip);
	}
}

void speed_explain(FILE *stream, struct facts *facts, const char *ipv4, double gbps)
{
	const struct check *check;
	const char *group;

	keep_cables_to(&facts->bus, ipv4);
	for (size_t i = 0; facts->bus.cable_count && (check = check_at(i, &group)); i++) {
		struct finding finding = { .check = check, .facts = facts };

		if (!text_lists(SPEED_CHECKS, " ", check->id))
			continue;
		check->run(facts, &finding);
		print_gap(stream, &finding, gbps);
		finding_free(&finding);
	}
}
