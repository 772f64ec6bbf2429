// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <string.h>

#include "rdma/endpoint.h"
#include "rdma/probe.h"

static bool succeeds(struct probe_state *probe, const char *verb, int error)
{
	if (error)
		SET_TEXT(probe->failure, "%s: %s", verb, strerror(error));
	return !error;
}

void probe_device(const struct device_state *device, struct probe_state *probe)
{
	struct ibv_device_attr attributes;
	struct ibv_context *context;
	struct ibv_port_attr port;

	/* Without a node, libibverbs would have the kernel load ib_uverbs. */
	if (!*device->node)
		return;
	probe->was_tried = true;
	context = open_device_named(device->name);
	probe->is_claimed = context || errno != ENODEV;
	if (!succeeds(probe, "ibv_open_device", context ? 0 : errno) || !context)
		return;
	if (succeeds(probe, "ibv_query_device", ibv_query_device(context, &attributes)))
		succeeds(probe, "ibv_query_port", ibv_query_port(context, DEVICE_PORT, &port));
	ibv_close_device(context);
}

const struct field probe_fields[] = {
	BOOL_FIELD(probe_state, was_tried),
	BOOL_FIELD(probe_state, is_claimed),
	TEXT_FIELD(probe_state, failure),
	TEXT_FIELD(probe_state, complaint),
	{ 0 },
};
