// SPDX-License-Identifier: GPL-2.0-only
/* Moves checked data through an RC queue pair that is connected to itself. */
#include "cmd/setup/steps.h"
#include "rdma/endpoint.h"
#include "util/macros.h"
#include "util/report.h"

/* Many frames, the last of them partly filled. */
#define MESSAGE_SIZE 100003
/* A prime, so that a misplaced frame shows. */
#define PATTERN_PERIOD 251

static struct {
	unsigned char source[MESSAGE_SIZE];
	unsigned char target[MESSAGE_SIZE];
} memory;

static const struct operation {
	const char *name;
	enum ibv_wr_opcode opcode;
} operations[] = {
	{ "SEND", IBV_WR_SEND },
	{ "WRITE", IBV_WR_RDMA_WRITE },
	{ "READ", IBV_WR_RDMA_READ },
};

/* Fills the target with the inverse of the source, so that every missing byte shows. */
static void fill_memory(void)
{
	for (size_t i = 0; i < MESSAGE_SIZE; i++) {
		memory.source[i] = i % PATTERN_PERIOD;
		memory.target[i] = ~memory.source[i];
	}
}

static int transfer(const struct endpoint *endpoint, const struct operation *operation)
{
	bool receives = operation->opcode == IBV_WR_SEND;
	bool pulls = operation->opcode == IBV_WR_RDMA_READ;
	const struct transfer request = {
		.opcode = operation->opcode,
		.local = pulls ? memory.target : memory.source,
		.size = MESSAGE_SIZE,
		.remote = (uintptr_t)(pulls ? memory.source : memory.target),
		.remote_key = endpoint->mr->rkey,
	};

	fill_memory();
	if (receives && endpoint_post_receive(endpoint, memory.target, MESSAGE_SIZE))
		return -1;
	if (endpoint_post(endpoint, &request) || endpoint_await(endpoint, operation->name))
		return -1;
	if (receives && endpoint_await(endpoint, operation->name))
		return -1;
	for (size_t i = 0; i < MESSAGE_SIZE; i++)
		if (memory.target[i] != i % PATTERN_PERIOD)
			return report_failure("%s delivered wrong data at byte %zu",
					      operation->name, i);
	return 0;
}

int loopback_verify(struct setup *setup UNUSED)
{
	struct device_state device;
	AUTO(endpoint) struct endpoint endpoint = { 0 };

	device_read("", &device);
	if (endpoint_create(&endpoint, &device, &memory, sizeof(memory)) ||
	    endpoint_connect(&endpoint, &endpoint.gid, endpoint.qp->qp_num))
		return -1;
	for (size_t i = 0; i < ARRAY_SIZE(operations); i++)
		if (transfer(&endpoint, &operations[i]))
			return -1;
	report("SEND, WRITE and READ each moved %d bytes intact", MESSAGE_SIZE);
	return 0;
}
