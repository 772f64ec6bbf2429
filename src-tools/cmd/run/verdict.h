/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

#include "cmd/run/sightings.h"
#include "usb4_rdma-abi.h"

/**
 * struct evidence - all that is known of a job that has ended
 * @usage: What the driver has counted.
 * @sightings: What its processes have loaded.
 * @had_peer: Another host could be reached when it started or when it ended.
 * @overruled: The variables that the user has set to other values than ours.
 */
struct evidence {
	struct usb4_rdma_job_usage usage;
	struct sightings sightings;
	bool had_peer;
	char overruled[SENTENCE_SIZE];
};

/* Prints the one line. Returns false if the job has fallen back, wholly or in part. */
bool verdict_print(const struct evidence *evidence);
