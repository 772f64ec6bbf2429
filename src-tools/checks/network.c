// SPDX-License-Identifier: GPL-2.0-only
/* Can programs address the peer, and connect to it over TCP? */
#include <string.h>

#include "checks/check.h"

#define WRONG_INDEX "the IPv4 GID has index %d, but some programs assume 1; "

static void check_namespace(const struct facts *facts, struct finding *finding)
{
	say(finding, STATUS_OK, "%s is in this network namespace", facts->device.interface);
	if (*facts->device.interface && !facts->program.has_other_network)
		return;
	say(finding, STATUS_FAIL,
	    "the device's interface is in another network namespace, and so are its GIDs");
	advise(finding, "Run the program in the host's namespace, as with --network=host.");
}

static void check_gid(const struct facts *facts, struct finding *finding)
{
	const struct device_state *device = &facts->device;

	if (device->gid_index == IPV4_GID_INDEX) {
		say(finding, STATUS_OK, "GID %d is an IPv4 address", IPV4_GID_INDEX);
	} else if (device->gid_index && *device->gid_1_taken_by) {
		say(finding, STATUS_WARN, WRONG_INDEX "%s got %s first", device->gid_index,
		    device->interface, device->gid_1_taken_by);
		advise(finding,
		       "It returns by itself once no program uses another GID. If it does not, "
		       "remove %s, and add it again a moment later with scope global.",
		       device->gid_1_taken_by);
	} else if (device->gid_index) {
		say(finding, STATUS_WARN,
		    WRONG_INDEX
		    "a running program still holds that entry, whose address was removed",
		    device->gid_index);
		advise(finding, "It returns by itself when that program ends. "
				"To list the device's users: sudo usb4-rdma status");
	} else {
		say(finding, STATUS_FAIL, "%s has no IPv4 address, so %s has no IPv4 GID",
		    device->interface, device->name);
		prescribe_setup(finding, SAFE);
	}
}

static void check_conflict(const struct facts *facts, struct finding *finding)
{
	const struct network_state *network = &facts->network;

	say(finding, STATUS_OK, "%s and the peers' addresses are each in use once",
	    facts->device.ipv4);
	if (*network->taken_address) {
		say(finding, STATUS_FAIL, "%s has %s, which is %s", network->taken_by,
		    network->taken_address,
		    strcmp(network->taken_address, facts->device.ipv4) ? "a peer's address" :
									 "our interface's address");
		prescribe(finding, AS_ROOT, "ip address flush dev %s to %s",
			  QUOTED(network->taken_by), QUOTED(network->taken_address));
	}
	for (size_t i = 0; i < network->route_count; i++) {
		if (strcmp(network->routes[i].peer, facts->device.ipv4) != 0)
			continue;
		say(finding, STATUS_FAIL,
		    "a peer's machine id gives it our address, %s; one of us needs a new id",
		    facts->device.ipv4);
		prescribe_new_machine_id(finding);
	}
}

static void prescribe_route(const struct device_state *device, const struct peer_route *route,
			    struct finding *finding)
{
	/* The route needs our own address as its source, but another has taken its place. */
	if (device->gid_index == IPV4_GID_INDEX && *device->gid_1_taken_by)
		prescribe_setup(finding, SAFE);
	else if (route->is_overruled)
		prescribe(finding, AS_ROOT, "ip rule add pref 0 to %s lookup local",
			  QUOTED(route->peer));
	else
		prescribe(finding, AS_ROOT | SAFE, "ip route replace %s dev %s src %s table local",
			  QUOTED(route->peer), QUOTED(device->interface), QUOTED(device->ipv4));
}

static void check_route(const struct facts *facts, struct finding *finding)
{
	const struct network_state *network = &facts->network;
	const struct device_state *device = &facts->device;

	if (!network->has_routes || !network->route_count) {
		say(finding, STATUS_SKIP, "there is no peer, or no table of routes");
		return;
	}
	say(finding, STATUS_OK, "each peer is routed through %s", device->interface);
	for (size_t i = 0; i < network->route_count; i++) {
		const struct peer_route *route = &network->routes[i];

		if (!strcmp(route->interface, device->interface))
			continue;
		say(finding, STATUS_FAIL, "the peer %s is routed through %s, not %s%s", route->peer,
		    *route->interface ? route->interface : "nothing", device->interface,
		    route->is_overruled ? ", by a policy rule before the local table" : "");
		prescribe_route(device, route, finding);
	}
}

/* Admits what is blocked, and nothing else. */
static void prescribe_admission(const struct facts *facts, struct finding *finding,
				const struct blocked_peer *peer)
{
	static const struct {
		const char *one_port;
		const char *any_port;
	} syntax[] = {
		[FIREWALL_FIREWALLD] = { " port protocol=tcp port=", " protocol value=tcp" },
		[FIREWALL_UFW] = { " to any port ", "" },
		[FIREWALL_NFTABLES] = { " tcp dport ", " meta l4proto tcp" },
		[FIREWALL_IPTABLES] = { " --dport ", "" },
	};
	const struct firewall_state *firewall = &facts->firewall;
	const char *name = QUOTED(facts->device.interface), *address = QUOTED(peer->address);
	const char *port = peer->port ?
				   TEXT("%s%d", syntax[firewall->blocker].one_port, peer->port) :
				   syntax[firewall->blocker].any_port;

	switch (firewall->blocker) {
	case FIREWALL_FIREWALLD:
		/* Adds the rule at run time and permanently, since a reload drops unsaved rules. */
		for (int saved = 0; saved < 2; saved++)
			prescribe(finding, AS_ROOT, "firewall-cmd%s%s --add-rich-rule=%s",
				  saved ? " --permanent" : "",
				  *firewall->zone ? TEXT(" --zone=%s", QUOTED(firewall->zone)) : "",
				  QUOTED(TEXT("rule family=ipv4 source address=%s%s accept",
					      peer->address, port)));
		break;
	case FIREWALL_UFW:
		prescribe(finding, AS_ROOT, "ufw prepend allow in on %s proto tcp from %s%s", name,
			  address, port);
		break;
	case FIREWALL_NFTABLES:
		prescribe(finding, AS_ROOT, "nft insert rule %s iifname %s ip saddr %s%s accept",
			  QUOTED(firewall->chain), name, address, port);
		break;
	default:
		prescribe(finding, AS_ROOT, "iptables -I INPUT -i %s -s %s -p tcp%s -j ACCEPT",
			  name, address, port);
	}
}

static void check_firewall(const struct facts *facts, struct finding *finding)
{
	const struct firewall_state *firewall = &facts->firewall;
	bool fix_is_temporary = firewall->blocker == FIREWALL_NFTABLES ||
				firewall->blocker == FIREWALL_IPTABLES;

	if (!facts->host.is_live) {
		say(finding, STATUS_SKIP, "only a running firewall can be asked");
	} else if (firewall->blocker == FIREWALL_UNKNOWN) {
		say_needs_root(finding, "the firewall's rules");
	} else if (firewall->blocker == FIREWALL_UNCLEAR) {
		say_unknown(
			finding,
			TEXT("the firewall's rules leave it open; try 'usb4-rdma ping --listen' here, "
			     "and 'usb4-rdma ping --port %d' on a peer",
			     RENDEZVOUS_PORT));
	} else if (firewall->blocker == FIREWALL_NONE) {
		say(finding, STATUS_OK, "no firewall shuts a peer out of %s",
		    facts->device.interface);
	} else if (!firewall->blocked_count) {
		say(finding, STATUS_WARN, "%s blocks TCP on %s, which programs use to connect",
		    firewall_names[firewall->blocker], facts->device.interface);
		advise(finding,
		       "For the rule that admits a peer, connect it and run the doctor again.");
	} else {
		say(finding, STATUS_FAIL,
		    "%s blocks TCP from %s, which programs use to connect%s%s",
		    firewall_names[firewall->blocker], firewall->blocked->address,
		    firewall->blocked->port ? "" : "; --pid narrows the fix to one program's ports",
		    fix_is_temporary ? "; add the fix to its saved rules too" : "");
		for (size_t i = 0; i < firewall->blocked_count; i++)
			prescribe_admission(facts, finding, &firewall->blocked[i]);
	}
}

#define DEVICE_AND_NETWORK (READS(DEVICE) | READS(NETWORK))

const struct check network_checks[] = {
	{ "net.namespace", "The program shares the interface's network namespace", check_namespace,
	  .reads = READS(DEVICE) | READS(PROGRAM), .scope = WITH_MODULE,
	  .needs = "device.present" },
	{ "net.gid", "GID 1 is an IPv4 address", check_gid, .reads = READS(DEVICE),
	  .scope = WITH_MODULE, .needs = "net.namespace device.port" },
	{ "net.conflict", "No address is in use twice", check_conflict, .reads = DEVICE_AND_NETWORK,
	  .scope = WITH_MODULE, .needs = "net.gid" },
	{ "net.route", "Each peer is routed through the interface", check_route,
	  .reads = DEVICE_AND_NETWORK, .scope = WITH_MODULE, .needs = "net.conflict" },
	{ "net.firewall", "No firewall blocks a peer's TCP", check_firewall,
	  .reads = READS(DEVICE) | READS(FIREWALL), .scope = WITH_MODULE,
	  .needs = "net.namespace" },
	{ 0 },
};
