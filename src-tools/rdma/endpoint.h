/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

/*
 * One RC QP with one memory region. Functions that return an int report a failure, and return -1.
 */

#include <infiniband/verbs.h>

#include "system/device.h"

/* The depth of the send queue and of the receive queue. */
#define ENDPOINT_DEPTH 128
#define COMPLETION_SECONDS 20

struct endpoint {
	struct ibv_context *context;
	struct ibv_pd *pd;
	struct ibv_mr *mr;
	struct ibv_cq *cq;
	struct ibv_qp *qp;
	enum ibv_mtu mtu;
	int gid_index;
	union ibv_gid gid;
};

/* One send work request. @local is in the endpoint's region. A SEND needs no @remote. */
struct transfer {
	enum ibv_wr_opcode opcode;
	void *local;
	uint32_t size;
	uint64_t remote;
	uint32_t remote_key;
};

/* On failure returns NULL and sets errno, to ENODEV if no provider has claimed the device. */
struct ibv_context *open_device_named(const char *name);

/* @endpoint is declared with AUTO(endpoint). */
int endpoint_create(struct endpoint *endpoint, const struct device_state *device, void *memory,
		    size_t size);
void auto_endpoint(const struct endpoint *endpoint);
int endpoint_connect(const struct endpoint *endpoint, const union ibv_gid *gid, uint32_t number);

int endpoint_post_receive(const struct endpoint *endpoint, void *memory, uint32_t size);
int endpoint_post(const struct endpoint *endpoint, const struct transfer *transfer);
/* Returns 1 for a successful completion, 0 if there is none yet, and -1 for a failed one. */
int endpoint_poll(const struct endpoint *endpoint, const char *operation,
		  struct ibv_wc *completion);
/* Spins until the next completion. */
int endpoint_await(const struct endpoint *endpoint, const char *operation);
