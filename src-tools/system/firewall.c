// SPDX-License-Identifier: GPL-2.0-only
/* firewalld and ufw are judged by the rules that they have given to the kernel. */
#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "system/firewall.h"
#include "system/network.h"
#include "system/ruleset.h"
#include "system/sockets.h"
#include "util/macros.h"
#include "util/process.h"

/* Stands for a peer while there is none. */
#define ANY_PEER "169.254.0.1"

const char *const firewall_names[] = {
	[FIREWALL_NONE] = "none",	  [FIREWALL_UNKNOWN] = "unknown",
	[FIREWALL_UNCLEAR] = "unclear",	  [FIREWALL_FIREWALLD] = "firewalld",
	[FIREWALL_UFW] = "ufw",		  [FIREWALL_NFTABLES] = "nftables",
	[FIREWALL_IPTABLES] = "iptables", NULL,
};

/* The rules as iptables and nft list them. Each listing is NULL if its tool is not installed. */
struct listings {
	char *iptables;
	struct json_object *nftables;
	bool has_failed;
};

static char *list_rules(struct listings *listings, const char *const argv[])
{
	struct process process = { .argv = argv };

	if (!is_in_path(*argv))
		return NULL;
	listings->has_failed |= process_try(&process) != 0;
	return process.output.bytes;
}

static struct listings read_listings(void)
{
	struct listings listings = { 0 };
	char *text = list_rules(&listings, ARGV("nft", "--json", "list", "ruleset"));
	/* nft may print warnings before the JSON. */
	const char *document = text ? strstr(text, "{\"nftables\"") : NULL;

	listings.nftables = document ? json_tokener_parse(document) : NULL;
	listings.has_failed |= text && !listings.nftables;
	free(text);
	listings.iptables = list_rules(&listings, ARGV("iptables", "--wait", "-S"));
	return listings;
}

static enum firewall find_blocker(const struct listings *listings, const struct syn *syn,
				  struct ruling *ruling)
{
	const char *iptables = listings->iptables ? listings->iptables : "";
	const struct ruling first = iptables_evaluate(iptables, syn);

	if (first.verdict == MAY_DROP) {
		*ruling = first;
		return strstr(iptables, "-j ufw-user-input") ? FIREWALL_UFW : FIREWALL_IPTABLES;
	}
	*ruling = nftables_evaluate(json_object_object_get(listings->nftables, "nftables"),
				    listings->iptables, syn);
	if (ruling->verdict == MAY_DROP)
		return strstr(ruling->chain, " firewalld ") ? FIREWALL_FIREWALLD :
							      FIREWALL_NFTABLES;
	return (first.verdict | ruling->verdict) & MAY_DROP || listings->has_failed ?
		       FIREWALL_UNCLEAR :
		       FIREWALL_NONE;
}

static void try_connection(const struct listings *listings, const struct device_state *device,
			   const char *peer, int port, struct firewall_state *firewall)
{
	const struct syn syn = { device->interface, ntohl(inet_addr(peer ? peer : ANY_PEER)),
				 ntohl(inet_addr(device->ipv4)),
				 (uint16_t)(port ? port : RENDEZVOUS_PORT), !port };
	struct ruling ruling;
	enum firewall blocker = find_blocker(listings, &syn, &ruling);
	struct blocked_peer *blocked;

	if (blocker > firewall->blocker && firewall->blocker <= FIREWALL_UNCLEAR) {
		firewall->blocker = blocker;
		SET_TEXT(firewall->chain, "%s", ruling.chain);
		SET_TEXT(firewall->zone, "%s", ruling.zone);
	}
	if (!peer || blocker <= FIREWALL_UNCLEAR || blocker != firewall->blocker ||
	    firewall->blocked_count == ARRAY_SIZE(firewall->blocked))
		return;
	blocked = &firewall->blocked[firewall->blocked_count++];
	SET_TEXT(blocked->address, "%s", peer);
	blocked->port = port;
}

void firewall_read(const struct device_state *device, const struct cluster_state *cluster,
		   pid_t pid, struct firewall_state *firewall)
{
	struct port_list ports = { 0 };
	struct listings listings;

	memset(firewall, 0, sizeof(*firewall));
	if (geteuid()) {
		if (is_in_path("nft") || is_in_path("iptables") || is_in_path("firewall-cmd"))
			firewall->blocker = FIREWALL_UNKNOWN;
		return;
	}
	listings = read_listings();
	if (pid)
		sockets_listening(pid, &ports);
	if (!ports.count)
		ports.count = 1;
	if (!cluster_find(cluster, HOST_CONNECTED))
		try_connection(&listings, device, NULL, 0, firewall);
	FOR_EACH_HOST(host, cluster)
		for (size_t i = 0; i < ports.count && host->state == HOST_CONNECTED; i++)
			try_connection(&listings, device, host->ipv4, ports.ports[i], firewall);
	free(listings.iptables);
	json_object_put(listings.nftables);
}

static const struct field blocked_fields[] = {
	TEXT_FIELD(blocked_peer, address),
	NUMBER_FIELD(blocked_peer, port),
	{ 0 },
};

const struct field firewall_fields[] = {
	ENUM_FIELD(firewall_state, blocker, firewall_names),
	TEXT_FIELD(firewall_state, chain),
	TEXT_FIELD(firewall_state, zone),
	ARRAY_FIELD(firewall_state, blocked, blocked_count, blocked_fields),
	{ 0 },
};
