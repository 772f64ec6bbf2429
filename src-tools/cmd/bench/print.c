// SPDX-License-Identifier: GPL-2.0-only
/* The JSON names no host, so that it can be published. */
#include <string.h>

#include "cmd/bench/measure.h"
#include "system/bus.h"
#include "util/fields.h"

#define SCHEMA 1

static const char *const sides[] = { "client", "listener" };

static const struct field host_fields[] = {
	TEXT_FIELD(bench_host, kernel),
	TEXT_FIELD(bench_host, iommu),
	TEXT_FIELD(bench_host, version),
	{ 0 },
};

static void add_number(struct json_object *object, const char *key, double number)
{
	char text[TEXT_SIZE];

	SET_TEXT(text, "%.5g", number);
	json_object_object_add(object, key, json_object_new_double_s(number, text));
}

static void print_json(const struct results *results, const struct bus_state *bus,
		       const char *device, long runs)
{
	struct json_object *document = json_document(SCHEMA), *array;

	json_add_text(document, "device", device);
	add_number(document, "runs", (double)runs);
	array = json_add_array(document, "hosts");
	for (int side = 0; side < 2; side++)
		fields_to_json(host_fields, &results->hosts[side], json_add_element(array));
	array = json_add_array(document, "cables");
	for (size_t i = 0; i < bus->cable_count; i++) {
		struct json_object *cable = json_add_element(array);

		add_number(cable, "lane_gbps", bus->cables[i].lane_gbps);
		add_number(cable, "tx_lanes", bus->cables[i].tx_lanes);
		add_number(cable, "rx_lanes", bus->cables[i].rx_lanes);
		add_number(cable, "rails", cable_working_rails(&bus->cables[i]));
	}
	array = json_add_array(document, "results");
	for (size_t i = 0; i < PATTERN_COUNT; i++) {
		const struct measurement *figures = &results->measurements[i];
		struct json_object *row = json_add_element(array);

		json_add_text(row, "id", patterns[i].id);
		json_add_text(row, "unit", patterns[i].unit);
		add_number(row, "median", figures->values[runs / 2]);
		add_number(row, "least", figures->values[0]);
		add_number(row, "most", figures->values[runs - 1]);
		add_number(row, "client_cores", figures->cores[0][runs / 2]);
		add_number(row, "listener_cores", figures->cores[1][runs / 2]);
	}
	json_print(stdout, document, true);
}

static void print_table(const struct results *results, const struct bus_state *bus,
			const char *device, long runs)
{
	printf("  device    %s\n", device);
	for (int side = 0; side < 2; side++)
		printf("  %-10sLinux %s, IOMMU %s, usb4-rdma %s\n", sides[side],
		       results->hosts[side].kernel, results->hosts[side].iommu,
		       results->hosts[side].version);
	for (const struct cable_state *cable = bus->cables; cable < bus->cables + bus->cable_count;
	     cable++)
		printf("  cable     %d Gb/s on each of %d lanes, %u rails\n", cable->lane_gbps,
		       cable->tx_lanes, cable_working_rails(cable));
	printf("\n  %-32s%9s%5s%9s%9s  %s\n", "", "median", "", "least", "most", "busy cores");
	for (size_t i = 0; i < PATTERN_COUNT; i++) {
		const struct measurement *figures = &results->measurements[i];

		printf("  %-32s %8.2f %-4s %8.2f %8.2f%6.1f%6.1f\n", patterns[i].title,
		       figures->values[runs / 2], patterns[i].unit, figures->values[0],
		       figures->values[runs - 1], figures->cores[0][runs / 2],
		       figures->cores[1][runs / 2]);
	}
}

void results_print(const struct results *results, const struct session *session,
		   const struct bench_options *options)
{
	struct bus_state bus;
	size_t kept = 0;

	bus_read("", &bus);
	for (size_t i = 0; i < bus.cable_count; i++)
		if (!strcmp(bus.cables[i].peer_ipv4, results->peer))
			bus.cables[kept++] = bus.cables[i];
	bus.cable_count = kept;
	(options->json ? print_json : print_table)(results, &bus, session->device->name,
						   options->runs);
}
