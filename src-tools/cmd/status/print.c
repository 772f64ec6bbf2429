// SPDX-License-Identifier: GPL-2.0-only
#include <inttypes.h>
#include <string.h>

#include "cmd/status/status.h"
#include "rdma/variables.h"
#include "system/cable_text.h"
#include "system/cluster_text.h"

#define SCHEMA 1

struct rates {
	double tx_bits;
	double rx_bits;
};

struct settings {
	char ds4[SENTENCE_SIZE];
	char llama[SENTENCE_SIZE];
	char nccl[SENTENCE_SIZE];
};

static void list_variables(char text[SENTENCE_SIZE], const struct variables *variables,
			   enum application application)
{
	*text = '\0';
	FOR_EACH_VARIABLE(variable, variables)
		if (variable->application == application)
			text_append(text, SENTENCE_SIZE, "%s%s=%s", *text ? " " : "",
				    variable->name, QUOTED(variable->value));
}

static struct settings make_settings(const struct device_state *device)
{
	struct variables variables;
	struct settings settings;

	SET_TEXT(settings.ds4, "--transport rdma --rdma-device %s --rdma-gid-index %d",
		 device->name, device->gid_index);
	variables_make(device, &variables);
	list_variables(settings.llama, &variables, APPLICATION_LLAMA);
	list_variables(settings.nccl, &variables, APPLICATION_NCCL);
	return settings;
}

/* A rail that has been reopened counts from zero. */
static double rate_since(uint64_t bytes, uint64_t earlier_bytes, double seconds)
{
	return (double)bits_per_second(bytes < earlier_bytes ? bytes : bytes - earlier_bytes,
				       seconds);
}

static struct rates measure(const struct snapshot *now, const struct snapshot *earlier,
			    const struct cable_state *cable, size_t rail)
{
	const struct rail_state *is = &cable->rails[rail], none = { 0 }, *was = &none;
	double seconds = now->seconds - earlier->seconds;

	for (size_t i = 0; i < earlier->bus.cable_count; i++)
		if (!strcmp(earlier->bus.cables[i].name, cable->name))
			was = &earlier->bus.cables[i].rails[rail];
	return (struct rates){ rate_since(is->tx_bytes, was->tx_bytes, seconds),
			       rate_since(is->rx_bytes, was->rx_bytes, seconds) };
}

static void print_cable(const struct snapshot *now, const struct snapshot *earlier,
			const struct cable_state *cable)
{
	char shortage[SENTENCE_SIZE];

	printf("  cable %s: %s, %d Gb/s on each of %d lanes\n", cable->name,
	       cable_status_names[cable->state], cable->lane_gbps, cable->rx_lanes);
	if (cable->state == CABLE_INCOMPATIBLE)
		printf("    %s\n", cable_upgrade_text(cable));
	if (cable->rail_shortage) {
		cable_shortage_text(cable, shortage);
		printf("    short of a rail: %s\n", shortage);
	}
	for (size_t i = 0; i < cable->rail_count; i++) {
		const struct rail_state *rail = &cable->rails[i];
		struct rates rates = earlier ? measure(now, earlier, cable, i) :
					       (struct rates){ 0 };

		printf("    rail %zu  sent %9s  received %9s", i,
		       earlier ? AMOUNT(rates.tx_bits, "b/s") : AMOUNT(rail->tx_bytes, "B"),
		       earlier ? AMOUNT(rates.rx_bits, "b/s") : AMOUNT(rail->rx_bytes, "B"));
		printf("  resent %" PRIu64 "  missed %" PRIu64 "%s\n", rail->resent_frames,
		       rail->missed_frames, rail->is_working ? "" : "  silent");
		if (rail->fault)
			printf("    rail %zu  %s\n", i, rail_fault_text(rail));
	}
}

static bool leads_to_same_peer(const struct cable_state *cable, const struct cable_state *other)
{
	return cable == other ||
	       (cable->state == CABLE_CONNECTED && other->state == CABLE_CONNECTED &&
		!strcmp(cable->peer_guid, other->peer_guid));
}

/* A cable that is not connected stands alone, since its host is not known for sure. */
static bool heads_group(const struct bus_state *bus, const struct cable_state *cable)
{
	return cable->state != CABLE_CONNECTED || bus_is_first_cable_to_peer(bus, cable);
}

static void print_peers(const struct snapshot *now, const struct snapshot *earlier)
{
	const struct cable_state *end = now->bus.cables + now->bus.cable_count;

	if (!now->bus.cable_count)
		puts("Peer     none; no cable leads to another host");
	for (const struct cable_state *first = now->bus.cables; first < end; first++) {
		if (!heads_group(&now->bus, first))
			continue;
		printf("Peer     %s, %s\n", peer_label(&now->cluster, first),
		       first->state == CABLE_CONNECTED ? first->peer_ipv4 :
							 "not connected; see: usb4-rdma doctor");
		for (const struct cable_state *cable = first; cable < end; cable++)
			if (leads_to_same_peer(first, cable))
				print_cable(now, earlier, cable);
	}
}

/* Prints a count or, given @seconds, its rate. */
static void print_count(const char *label, uint64_t bytes, uint64_t earlier_bytes, double seconds)
{
	printf("%s %9s", label,
	       seconds > 0 ? AMOUNT(rate_since(bytes, earlier_bytes, seconds), "b/s") :
			     AMOUNT(bytes, "B"));
}

static void print_traffic(const struct snapshot *now, const struct snapshot *earlier)
{
	const double seconds = earlier ? now->seconds - earlier->seconds : 0;
	const char *heading = "Traffic";

	FOR_EACH_HOST(host, &now->cluster) {
		const struct cluster_host *before =
			earlier ? cluster_find_id(&earlier->cluster, host->id) : NULL;
		const struct host_traffic *is = &host->traffic,
					  *was = before ? &before->traffic : is;

		if (host->state != HOST_CONNECTED || !now->cluster.is_from_driver)
			continue;
		printf("%-8s", heading);
		print_count(" RDMA sent", is->rdma_tx_bytes, was->rdma_tx_bytes, seconds);
		print_count("  received", is->rdma_rx_bytes, was->rdma_rx_bytes, seconds);
		print_count("  IP sent", is->ip_tx_bytes, was->ip_tx_bytes, seconds);
		print_count("  received", is->ip_rx_bytes, was->ip_rx_bytes, seconds);
		printf("  %s\n", host->label);
		heading = "";
	}
}

static void print_drops(const struct link_record *records, size_t count, const char **heading)
{
	char text[SENTENCE_SIZE];

	for (size_t i = 0; i < count; i++) {
		if (!records[i].drops)
			continue;
		printf("%-9s%s\n", *heading, link_record_text(&records[i], text));
		*heading = "";
	}
}

static void print_history(const struct history_state *history)
{
	const char *heading = "History";
	char text[SENTENCE_SIZE];

	print_drops(history->hosts, history->host_count, &heading);
	print_drops(history->cables, history->cable_count, &heading);
	for (size_t i = 0; i < history->failure_count && i < SHOWN_FAILURES; i++)
		printf("%-9s%s\n", i ? "" : heading,
		       qp_failure_text(history, &history->failed_qps[i], text));
}

static void print_settings(const struct snapshot *now)
{
	const struct settings settings = make_settings(&now->device);

	printf("\nds4        %s\nllama.cpp  %s\n           server: -H %s -p %d\n", settings.ds4,
	       settings.llama, now->device.ipv4, RPC_PORT);
	if (cluster_find(&now->cluster, HOST_CONNECTED)) {
		fputs("           client: --rpc ", stdout);
		cluster_print_rpc_list(&now->cluster);
	}
	printf("NCCL/RCCL  %s\n", settings.nccl);
	if (now->cluster.host_count > 2)
		puts("Open MPI   usb4-rdma hosts --format mpi >hostfile");
}

void status_print(const struct snapshot *now, const struct snapshot *earlier)
{
	const struct device_state *device = &now->device;
	char users[PATH_MAX];

	if (!*device->name) {
		puts("Device   none; see: usb4-rdma doctor");
		return;
	}
	printf("Device   %s, port %s\n", device->name, device->port_active ? "active" : "down");
	if (device->gid_index)
		printf("Address  %s on %s, GID index %d\n", device->ipv4, device->interface,
		       device->gid_index);
	else
		puts("Address  none; see: usb4-rdma doctor");
	print_peers(now, earlier);
	status_print_cabling(&now->cluster);
	print_traffic(now, earlier);
	print_history(&now->history);
	users_format(&now->users, users);
	printf("Used by  %s%s\n", *users ? users : "nothing",
	       now->users.is_complete ? "" : "; only root sees other users' processes");
	if (now->activity)
		activity_print(now->activity);
	if (device->gid_index)
		print_settings(now);
}

static void add_cable(struct json_object *entry, const struct snapshot *now,
		      const struct snapshot *earlier, const struct cable_state *cable)
{
	fields_to_json(cable_fields, cable, entry);
	for (size_t i = 0; earlier && i < cable->rail_count; i++) {
		struct json_object *rail =
			json_object_array_get_idx(json_object_object_get(entry, "rails"), i);
		struct rates rates = measure(now, earlier, cable, i);

		json_object_object_add(rail, "tx_bits_per_second",
				       json_object_new_int64((int64_t)rates.tx_bits));
		json_object_object_add(rail, "rx_bits_per_second",
				       json_object_new_int64((int64_t)rates.rx_bits));
	}
}

static void add_peers(struct json_object *peers, const struct snapshot *now,
		      const struct snapshot *earlier)
{
	const struct cable_state *end = now->bus.cables + now->bus.cable_count;

	for (const struct cable_state *first = now->bus.cables; first < end; first++) {
		struct json_object *peer, *cables;

		if (!heads_group(&now->bus, first))
			continue;
		peer = json_add_element(peers);
		json_add_text(peer, "name", first->peer_name);
		json_add_text(peer, "ipv4", first->peer_ipv4);
		json_object_object_add(peer, "is_connected",
				       json_object_new_boolean(first->state == CABLE_CONNECTED));
		cables = json_add_array(peer, "cables");
		for (const struct cable_state *cable = first; cable < end; cable++)
			if (leads_to_same_peer(first, cable))
				add_cable(json_add_element(cables), now, earlier, cable);
	}
}

static void add_object(struct json_object *document, const char *key, const struct field *fields,
		       const void *structure)
{
	struct json_object *object = structure ? json_object_new_object() : NULL;

	if (object)
		fields_to_json(fields, structure, object);
	json_object_object_add(document, key, object);
}

void status_print_json(const struct snapshot *now, const struct snapshot *earlier, bool on_one_line)
{
	static const struct field user_fields[] = { NUMBER_FIELD(user, pid),
						    TEXT_FIELD(user, name),
						    { 0 } };
	static const struct field users_fields[] = {
		ARRAY_FIELD(users_state, processes, count, user_fields), { 0 }
	};
	static const struct field settings_fields[] = { TEXT_FIELD(settings, ds4),
							TEXT_FIELD(settings, llama),
							TEXT_FIELD(settings, nccl),
							{ 0 } };
	static const struct field hosts_fields[] = {
		ARRAY_FIELD(cluster_state, hosts, host_count, cluster_host_fields), { 0 }
	};
	const struct settings settings = make_settings(&now->device);
	struct json_object *document = json_document(SCHEMA);

	add_object(document, "device", device_fields, *now->device.name ? &now->device : NULL);
	add_peers(json_add_array(document, "peers"), now, earlier);
	fields_to_json(hosts_fields, &now->cluster, document);
	fields_to_json(users_fields, &now->users, document);
	if (now->activity)
		add_object(document, "activity", activity_fields, now->activity);
	add_object(document, "history", history_fields, &now->history);
	add_object(document, "settings", settings_fields, now->device.gid_index ? &settings : NULL);
	json_print(stdout, document, on_one_line);
}
