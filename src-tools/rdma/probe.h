/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

/* Opens the device as a program would. A provider or the driver can crash or hang here. */

#include "system/device.h"

/**
 * struct probe_state - the result of one attempt to open and query the device
 * @was_tried: There was a device to open.
 * @is_claimed: A provider has claimed the device, so libibverbs lists it.
 * @failure: The verb that failed and its error, or "".
 * @complaint: What the libraries printed.
 */
struct probe_state {
	bool was_tried;
	bool is_claimed;
	char failure[SENTENCE_SIZE];
	char complaint[SENTENCE_SIZE];
};

extern const struct field probe_fields[];

void probe_device(const struct device_state *device, struct probe_state *probe);
