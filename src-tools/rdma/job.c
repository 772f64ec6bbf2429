// SPDX-License-Identifier: GPL-2.0-only
/*
 * This speaks to the kernel directly. libibverbs would load every provider first, and in the user's
 * environment it may be the very copy that lacks ours.
 */
#include <errno.h>
#include <fcntl.h>
#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/rdma_user_ioctl_cmds.h>
#include <sys/ioctl.h>

#include "rdma/job.h"

/* Calls a method of the device with @attribute, or with none. Returns 0 or an errno value. */
static int call(int node, uint16_t method, const struct ib_uverbs_attr *attribute)
{
	union {
		struct ib_uverbs_ioctl_hdr header;
		char room[sizeof(struct ib_uverbs_ioctl_hdr) + sizeof(*attribute)];
	} request = { .header = { .length = attribute ? sizeof(request) : sizeof(request.header),
				  .object_id = UVERBS_OBJECT_DEVICE,
				  .method_id = method,
				  .num_attrs = attribute != NULL,
				  .driver_id = USB4_RDMA_DRIVER_ID } };

	if (attribute)
		memcpy(request.room + sizeof(request.header), attribute, sizeof(*attribute));
	return ioctl(node, RDMA_VERBS_IOCTL, &request) ? errno : 0;
}

int job_begin(const char *root, const struct device_state *device)
{
	const int node = root_open(root, PATH("/dev/infiniband/%s", device->node), O_RDWR);
	int error;

	if (node < 0)
		return node;
	error = call(node, UVERBS_METHOD_GET_CONTEXT, NULL) ?:
			call(node, USB4_RDMA_METHOD_JOB_BEGIN, NULL);
	if (!error)
		return node;
	close(node);
	return -error;
}

bool job_query(int job, struct usb4_rdma_job_usage *usage)
{
	const struct ib_uverbs_attr attribute = { .attr_id = USB4_RDMA_ATTR_JOB_QUERY_USAGE,
						  .len = sizeof(*usage),
						  .flags = UVERBS_ATTR_F_MANDATORY,
						  .data = (uintptr_t)usage };

	*usage = (struct usb4_rdma_job_usage){ 0 };
	return !call(job, USB4_RDMA_METHOD_JOB_QUERY, &attribute);
}
