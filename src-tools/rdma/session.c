// SPDX-License-Identifier: GPL-2.0-only
#include <endian.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include "rdma/session.h"
#include "util/report.h"

/* What each side sends first, in big-endian order. Later versions keep @magic and @version. */
struct greeting {
	char magic[8];
	uint32_t version;
	uint32_t qp_number;
	uint8_t gid[16];
	uint64_t address;
	uint32_t key;
	uint32_t size;
};

_Static_assert(sizeof(struct greeting) == 48, "the greeting has no padding");

int session_send_bytes(const struct session *session, const void *bytes, size_t size)
{
	if (send(session->socket, bytes, size, MSG_NOSIGNAL) != (ssize_t)size)
		return report_failure("the other side has gone: %s", strerror(errno));
	return 0;
}

int session_receive_bytes(const struct session *session, void *bytes, size_t size)
{
	ssize_t length = recv(session->socket, bytes, size, MSG_WAITALL);

	if (length == (ssize_t)size)
		return 0;
	report_failure("the other side has %s",
		       length < 0 && errno == EAGAIN ? "stopped answering" : "hung up");
	return -1;
}

int session_send(const struct session *session, uint32_t word)
{
	word = htobe32(word);
	return session_send_bytes(session, &word, sizeof(word));
}

int session_receive(const struct session *session, uint32_t *word)
{
	if (session_receive_bytes(session, word, sizeof(*word)))
		return -1;
	*word = be32toh(*word);
	return 0;
}

static int check_greeting(const struct greeting *theirs, const struct service *service)
{
	uint32_t version = be32toh(theirs->version);

	if (memcmp(theirs->magic, service->magic, sizeof(theirs->magic)) != 0 || !version ||
	    be32toh(theirs->size) < SESSION_BUFFER)
		return report_failure("the other side is not usb4-rdma %s", service->verb);
	if (version < service->version)
		return report_failure("the other side's %s is older: upgrade usb4-rdma there",
				      service->verb);
	if (version > service->version && !service->accepts_later)
		return report_failure("the other side's %s is newer: upgrade usb4-rdma here",
				      service->verb);
	return 0;
}

static int exchange_greetings(struct session *session, const struct service *service)
{
	const struct endpoint *endpoint = &session->endpoint;
	struct greeting theirs, ours = {
		.version = htobe32(service->version),
		.qp_number = htobe32(endpoint->qp->qp_num),
		.address = htobe64((uintptr_t)session->memory),
		.key = htobe32(endpoint->mr->rkey),
		.size = htobe32(SESSION_BUFFER),
	};
	union ibv_gid gid;

	memcpy(ours.magic, service->magic, sizeof(ours.magic));
	memcpy(ours.gid, &endpoint->gid, sizeof(ours.gid));
	if (session_send_bytes(session, &ours, sizeof(ours)) ||
	    session_receive_bytes(session, &theirs, sizeof(theirs)) ||
	    check_greeting(&theirs, service))
		return -1;
	session->remote = be64toh(theirs.address);
	session->remote_key = be32toh(theirs.key);
	memcpy(&gid, theirs.gid, sizeof(gid));
	return endpoint_connect(endpoint, &gid, be32toh(theirs.qp_number));
}

int session_create(struct session *session, const struct device_state *device)
{
	*session = (struct session){ .device = device,
				     .socket = -1,
				     .memory = allocated(calloc(2, SESSION_BUFFER)) };
	return endpoint_create(&session->endpoint, device, session->memory,
			       (size_t)2 * SESSION_BUFFER);
}

int session_open(struct session *session, const struct service *service,
		 const struct device_state *device, int socket)
{
	if (session_create(session, device))
		return -1;
	session->socket = socket;
	return exchange_greetings(session, service);
}

void auto_session(const struct session *session)
{
	auto_endpoint(&session->endpoint);
	free(session->memory);
}
