/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

/* Has the driver count what this process and its descendants do. */

#include "system/device.h"
#include "usb4_rdma-abi.h"

/* Returns a descriptor, with which the job ends, or a negative errno value. */
int job_begin(const char *root, const struct device_state *device);

/* Returns false once the driver has been unloaded. */
bool job_query(int job, struct usb4_rdma_job_usage *usage);
