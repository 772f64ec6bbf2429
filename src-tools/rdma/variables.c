// SPDX-License-Identifier: GPL-2.0-only
#include "rdma/variables.h"

void variables_make(const struct device_state *device, struct variables *variables)
{
	const char *gid = TEXT("%d", device->gid_index);
	const struct {
		enum application application;
		const char *name;
		const char *value;
		const char *goes_with;
	} table[] = {
		{ APPLICATION_LLAMA, "GGML_RDMA_DEV", device->name, NULL },
		{ APPLICATION_LLAMA, "GGML_RDMA_GID", gid, "GGML_RDMA_DEV" },
		{ APPLICATION_NCCL, "NCCL_IB_HCA", device->name, NULL },
		{ APPLICATION_NCCL, "NCCL_IB_GID_INDEX", gid, "NCCL_IB_HCA" },
		{ APPLICATION_NCCL, "NCCL_SOCKET_IFNAME", device->interface, NULL },
		/* No GPUDirect: the device cannot reach a GPU's own memory. */
		{ APPLICATION_VLLM, "NCCL_NET_GDR_LEVEL", "0", "NCCL_IB_HCA" },
		{ APPLICATION_VLLM, "VLLM_HOST_IP", device->ipv4, NULL },
		{ APPLICATION_GLOO, "GLOO_SOCKET_IFNAME", device->interface, NULL },
		/* This rules out TCP. UCX_TLS would also rule out the transports for GPU memory. */
		{ APPLICATION_UCX, "UCX_NET_DEVICES", TEXT("%s:%d", device->name, DEVICE_PORT),
		  NULL },
		/* Without the two "any", Open MPI takes UCX only for Mellanox devices. */
		{ APPLICATION_OPEN_MPI, "OMPI_MCA_pml", "ucx", NULL },
		{ APPLICATION_OPEN_MPI, "OMPI_MCA_pml_ucx_tls", "any", NULL },
		{ APPLICATION_OPEN_MPI, "OMPI_MCA_pml_ucx_devices", "any", NULL },
		{ APPLICATION_LIBFABRIC, "FI_PROVIDER", "verbs", NULL },
		{ APPLICATION_LIBFABRIC, "FI_VERBS_IFACE", device->interface, NULL },
	};

	_Static_assert(ARRAY_SIZE(table) == VARIABLE_COUNT, "the header has the count");
	for (size_t i = 0; i < VARIABLE_COUNT; i++) {
		variables->all[i] = (struct variable){ .application = table[i].application,
						       .name = table[i].name,
						       .goes_with = table[i].goes_with };
		SET_TEXT(variables->all[i].value, "%s", table[i].value);
	}
}

/* Our own value overrules nothing, so that a shell that has it can still write a whole file. */
static bool has_other_value(const struct variable *variable)
{
	const char *value = getenv(variable->name);

	return value && strcmp(value, variable->value) != 0;
}

const char *variable_overruled_by(const struct variables *variables,
				  const struct variable *variable)
{
	if (has_other_value(variable))
		return variable->name;
	FOR_EACH_VARIABLE(other, variables)
		if (variable->goes_with && !strcmp(other->name, variable->goes_with) &&
		    has_other_value(other))
			return other->name;
	return NULL;
}
