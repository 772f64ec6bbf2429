// SPDX-License-Identifier: GPL-2.0-only
#include <arpa/inet.h>
#include <errno.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "rdma/rendezvous.h"
#include "rdma/targets.h"
#include "util/options.h"
#include "util/report.h"

#define TIMEOUT_SECONDS 30

static int open_socket(const struct device_state *device)
{
	const struct timeval timeout = { .tv_sec = TIMEOUT_SECONDS };
	int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	const int yes = 1;

	if (fd >= 0 &&
	    !setsockopt(fd, SOL_SOCKET, SO_BINDTODEVICE, device->interface,
			strlen(device->interface)) &&
	    !setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof(yes)) &&
	    !setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &yes, sizeof(yes)) &&
	    !setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout)) &&
	    !setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout)))
		return fd;
	report_failure("cannot make a socket on %s: %s", device->interface, strerror(errno));
	if (fd >= 0)
		close(fd);
	return -1;
}

static int serve_clients(const struct rendezvous *rendezvous, const struct service *service,
			 const struct device_state *device)
{
	/* Listens on any address of the interface, since an administrator may add some. */
	const struct sockaddr_in any = { .sin_family = AF_INET,
					 .sin_port = htons(rendezvous->port) };
	AUTO(close) const int listener = open_socket(device);

	if (listener < 0)
		return -1;
	if (bind(listener, (const struct sockaddr *)&any, sizeof(any)) || listen(listener, 8))
		return report_failure("cannot listen on port %ld: %s", rendezvous->port,
				      strerror(errno));
	printf("Listening on %s, port %ld, until interrupted.\nOn the other host, run: usb4-rdma %s --port %ld %s\n",
	       device->interface, rendezvous->port, service->verb, rendezvous->port, device->ipv4);
	for (;;) {
		struct sockaddr_in client = { 0 };
		socklen_t size = sizeof(client);
		AUTO(close)
		const int fd = accept4(listener, (struct sockaddr *)&client, &size, SOCK_CLOEXEC);
		char address[INET_ADDRSTRLEN];
		AUTO(session) struct session session = { 0 };

		if (fd < 0 && (errno == EAGAIN || errno == EINTR || errno == ECONNABORTED))
			continue;
		if (fd < 0)
			return report_failure("cannot accept: %s", strerror(errno));
		inet_ntop(AF_INET, &client.sin_addr, address, sizeof(address));
		if (!target_check_route(device, address) &&
		    !session_open(&session, service, device, fd))
			service->serve(&session, address);
	}
}

static int run_client(const struct rendezvous *rendezvous, const struct service *service,
		      const struct device_state *device, const char *address)
{
	struct sockaddr_in peer = { .sin_family = AF_INET, .sin_port = htons(rendezvous->port) };
	AUTO(close) const int fd = open_socket(device);
	AUTO(session) struct session session = { 0 };

	if (fd < 0)
		return -1;
	inet_pton(AF_INET, address, &peer.sin_addr);
	if (!connect(fd, (const struct sockaddr *)&peer, sizeof(peer)))
		return session_open(&session, service, device, fd) ?:
			       service->run(&session, service->context);
	if (errno == ECONNREFUSED)
		return report_failure(
			"nothing listens at %s. Run this there: usb4-rdma %s --listen", address,
			service->verb);
	return report_failure("cannot reach %s: %s.\nRun this on both hosts: sudo usb4-rdma doctor",
			      address, strerror(errno == EINPROGRESS ? ETIMEDOUT : errno));
}

static int run_clients(const struct rendezvous *rendezvous, const struct service *service,
		       const struct device_state *device)
{
	struct cluster_state targets;
	int result = 0;

	cluster_read("", &targets);
	targets_choose(&targets, rendezvous->peer, true);
	FOR_EACH_HOST(host, &targets) {
		if (!rendezvous->is_quiet)
			target_print_heading(host);
		result |= target_check(device, host) ?:
				  run_client(rendezvous, service, device, host->ipv4);
	}
	return result;
}

int rendezvous_run(const struct rendezvous *rendezvous, const struct service *service)
{
	struct device_state device;

	if (rendezvous->listens && rendezvous->peer)
		usage_error("unexpected argument '%s'", rendezvous->peer);
	device_read_ready(&device);
	if (rendezvous->device) {
		SET_TEXT(device.name, "%s", rendezvous->device);
		device.gid_index = IPV4_GID_INDEX;
	}
	report_step(rendezvous->listens ? "listen" : service->verb);
	return (rendezvous->listens ? serve_clients : run_clients)(rendezvous, service, &device) ?
		       EXIT_FAILURE :
		       EXIT_SUCCESS;
}
