// SPDX-License-Identifier: GPL-2.0-only
#include <arpa/inet.h>
#include <ifaddrs.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <string.h>

#include "system/sockets.h"
#include "util/root.h"

/* One line of /proc/net/tcp or tcp6. IPv4 addresses are stored as IPv4-mapped IPv6 addresses. */
struct tcp_socket {
	struct in6_addr local;
	struct in6_addr remote;
	unsigned int port;
	unsigned int state;
	unsigned long inode;
};

static struct in6_addr mapped(uint32_t ipv4)
{
	return (struct in6_addr){ .s6_addr32 = { 0, 0, htonl(0xffff), ipv4 } };
}

/* The kernel prints each 32 bits of an address as a number in host byte order. */
static struct in6_addr parse_address(const char *digits)
{
	struct in6_addr address = { 0 };
	uint32_t *words = address.s6_addr32;

	return sscanf(digits, "%8x%8x%8x%8x", &words[0], &words[1], &words[2], &words[3]) == 1 ?
		       mapped(words[0]) :
		       address;
}

/* The caller frees the result. */
static struct tcp_socket *read_sockets(unsigned int state, size_t *count)
{
	struct tcp_socket *sockets = NULL, socket;
	char local[33], remote[33];

	*count = 0;
	FOR_EACH_PATH(path, "", "/proc/net", "tcp*") {
		AUTO(fclose) FILE *table = root_fopen("", path);

		for (char line[LINE_SIZE]; read_line(table, line);) {
			if (sscanf(line,
				   " %*u: %32[0-9A-F]:%x %32[0-9A-F]:%*x %x %*s %*s %*s %*s %*s %lu",
				   local, &socket.port, remote, &socket.state,
				   &socket.inode) != 5 ||
			    socket.state != state)
				continue;
			socket.local = parse_address(local);
			socket.remote = parse_address(remote);
			APPEND(sockets, *count) = socket;
		}
	}
	return sockets;
}

static bool is_loopback(const struct in6_addr *address)
{
	return IN6_IS_ADDR_LOOPBACK(address) ||
	       (IN6_IS_ADDR_V4MAPPED(address) && address->s6_addr[12] == IN_LOOPBACKNET);
}

static void add_port(struct port_list *list, uint16_t port)
{
	for (size_t i = 0; i < list->count; i++)
		if (list->ports[i] == port)
			return;
	if (list->count < MAX_PORTS)
		list->ports[list->count++] = port;
}

void sockets_listening(pid_t pid, struct port_list *list)
{
	size_t count;
	AUTO(free) struct tcp_socket *sockets = read_sockets(TCP_LISTEN, &count);
	struct stat status;

	list->count = 0;
	FOR_EACH_PATH(path, "", PATH("/proc/%d/fd", pid), "*") {
		if (stat(path, &status) || !S_ISSOCK(status.st_mode))
			continue;
		for (size_t i = 0; i < count; i++)
			if (sockets[i].inode == status.st_ino && !is_loopback(&sockets[i].local))
				add_port(list, (uint16_t)sockets[i].port);
	}
}

static void format_address(const struct in6_addr *address, char text[INET6_ADDRSTRLEN])
{
	if (IN6_IS_ADDR_V4MAPPED(address))
		inet_ntop(AF_INET, &address->s6_addr32[3], text, INET6_ADDRSTRLEN);
	else
		inet_ntop(AF_INET6, address, text, INET6_ADDRSTRLEN);
}

bool sockets_connected_over(const char *interface, char remote[INET6_ADDRSTRLEN])
{
	size_t count;
	AUTO(free) struct tcp_socket *sockets = read_sockets(TCP_ESTABLISHED, &count);
	struct ifaddrs *addresses;

	*remote = '\0';
	if (getifaddrs(&addresses))
		return false;
	for (const struct ifaddrs *entry = addresses; entry; entry = entry->ifa_next) {
		const void *address = entry->ifa_addr;
		struct in6_addr own;

		if (!address || strcmp(entry->ifa_name, interface) != 0)
			continue;
		if (entry->ifa_addr->sa_family == AF_INET)
			own = mapped(((const struct sockaddr_in *)address)->sin_addr.s_addr);
		else if (entry->ifa_addr->sa_family == AF_INET6)
			own = ((const struct sockaddr_in6 *)address)->sin6_addr;
		else
			continue;
		for (size_t i = 0; i < count; i++)
			if (IN6_ARE_ADDR_EQUAL(&sockets[i].local, &own) &&
			    !IN6_ARE_ADDR_EQUAL(&sockets[i].remote, &own))
				format_address(&sockets[i].remote, remote);
	}
	freeifaddrs(addresses);
	return *remote;
}
