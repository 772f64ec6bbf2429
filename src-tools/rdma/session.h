/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

/*
 * A TCP connection to a peer, and the RC QP and buffer that were set up over it. Functions that
 * return an int give 0, or report a failure and give -1.
 */

#include "rdma/endpoint.h"

#define SESSION_BUFFER (1 << 20)

/* @memory holds two buffers of SESSION_BUFFER bytes. The peer is given the address of the first. */
struct session {
	const struct device_state *device;
	int socket;
	struct endpoint endpoint;
	unsigned char *memory;
	uint64_t remote;
	uint32_t remote_key;
};

/**
 * struct service - a verb that has a client and a listener, such as ping
 * @verb: The verb's name.
 * @magic: Eight characters that start its greeting.
 * @version: Of its protocol, in the greeting.
 * @accepts_later: Later versions have to fall back to ours. Otherwise both sides need the same.
 * @serve: The listener's side, with the client's address.
 * @run: The client's side.
 * @context: The argument of @run.
 */
struct service {
	const char *verb;
	const char *magic;
	uint32_t version;
	bool accepts_later;
	int (*serve)(const struct session *session, const char *client);
	int (*run)(const struct session *session, void *context);
	void *context;
};

/* @session is declared with AUTO(session). This makes its buffers and its QP, unconnected. */
int session_create(struct session *session, const struct device_state *device);
/* Creates @session, and connects it over @socket, which the caller still owns. */
int session_open(struct session *session, const struct service *service,
		 const struct device_state *device, int socket);
void auto_session(const struct session *session);

int session_send(const struct session *session, uint32_t word);
int session_receive(const struct session *session, uint32_t *word);
int session_send_bytes(const struct session *session, const void *bytes, size_t size);
int session_receive_bytes(const struct session *session, void *bytes, size_t size);
