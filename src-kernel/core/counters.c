// SPDX-License-Identifier: GPL-2.0-only
#include "counters.h"
#include "device.h"
#include "upcalls.h"

/* The two structures are arrays of counts, which follow each other in the core's array. */
#define STREAM_COUNTS (sizeof(struct u4r_stream_stats) / sizeof(u64))
#define COUNTER(first, type, field) \
	[(first) + offsetof(struct type, field) / sizeof(u64)].name = __stringify(field)
#define STREAM_COUNTER(field) COUNTER(0, u4r_stream_stats, field)
#define DEVICE_COUNTER(field) COUNTER(STREAM_COUNTS, u4r_device_stats, field)

const struct rdma_stat_desc u4r_counter_descs[] = {
	STREAM_COUNTER(tx_frames),
	STREAM_COUNTER(rx_frames),
	STREAM_COUNTER(resent_frames),
	STREAM_COUNTER(missed_frames),
	STREAM_COUNTER(duplicate_frames),
	STREAM_COUNTER(rejected_frames),
	STREAM_COUNTER(probes),
	STREAM_COUNTER(rejected_length),
	STREAM_COUNTER(rejected_tag),
	STREAM_COUNTER(rejected_rail_seq),
	STREAM_COUNTER(rejected_rail_ack),
	STREAM_COUNTER(rejected_ack),
	STREAM_COUNTER(rejected_seq),
	DEVICE_COUNTER(damaged_frames),
	DEVICE_COUNTER(malformed_records),
	DEVICE_COUNTER(refusals_sent),
	DEVICE_COUNTER(refusals_received),
	DEVICE_COUNTER(uc_dropped),
	DEVICE_COUNTER(rdma_tx_bytes),
	DEVICE_COUNTER(rdma_rx_bytes),
	DEVICE_COUNTER(datagrams_sent),
	DEVICE_COUNTER(datagrams_received),
	DEVICE_COUNTER(datagrams_dropped),
	DEVICE_COUNTER(forwarded_frames),
	DEVICE_COUNTER(forward_drops),
};

static_assert(ARRAY_SIZE(u4r_counter_descs) == U4R_COUNTERS);

void u4r_counters_read(struct u4r_device *dev, u64 values[U4R_COUNTERS])
{
	struct u4r_device_stats stats;
	unsigned int peer, i;

	memset(values, 0, sizeof(struct u4r_stream_stats));
	u4r_engine_enter(&dev->engine);
	stats = dev->stats;
	for (peer = 0; peer < dev->peer_count; peer++) {
		const u64 *counts = (const u64 *)u4r_peer_stats(dev->peers[peer]);
		const struct u4r_traffic *traffic = u4r_peer_traffic(dev->peers[peer]);

		stats.rdma_tx_bytes += traffic->qp_tx_bytes;
		stats.rdma_rx_bytes += traffic->qp_rx_bytes;
		for (i = 0; i < STREAM_COUNTS; i++)
			values[i] += counts[i];
	}
	u4r_engine_leave(&dev->engine);
	memcpy(&values[STREAM_COUNTS], &stats, sizeof(stats));
}
