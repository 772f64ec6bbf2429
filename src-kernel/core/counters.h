/* SPDX-License-Identifier: GPL-2.0-only */
/* The counters of `rdma statistic` and `ethtool -S`, under the names that users see. */
#ifndef U4R_COUNTERS_H
#define U4R_COUNTERS_H

#include <rdma/ib_verbs.h>

struct u4r_device;

/* Kept for each peer, and shown as the sum over all. */
struct u4r_stream_stats {
	u64 tx_frames;
	u64 rx_frames;
	u64 resent_frames;
	u64 missed_frames;
	u64 duplicate_frames;
	u64 rejected_frames;
	u64 probes;
	/* The causes of rejected_frames, by the field of the header that was wrong. */
	u64 rejected_length;
	u64 rejected_tag;
	u64 rejected_rail_seq;
	u64 rejected_rail_ack;
	u64 rejected_ack;
	u64 rejected_seq;
};

/* Counts that belong to no stream. */
struct u4r_device_stats {
	u64 damaged_frames;
	u64 malformed_records;
	u64 refusals_sent;
	u64 refusals_received;
	u64 uc_dropped;
	u64 rdma_tx_bytes;
	u64 rdma_rx_bytes;
	u64 datagrams_sent;
	u64 datagrams_received;
	u64 datagrams_dropped;
	u64 forwarded_frames;
	u64 forward_drops;
};

/*
 * What has passed between this host and one peer. It outlasts cables and the peer's reloads. The
 * first two are for connected QPs, and are missing from the device's own rdma_*_bytes.
 */
struct u4r_traffic {
	u64 qp_tx_bytes;
	u64 qp_rx_bytes;
	u64 datagram_tx_bytes;
	u64 datagram_rx_bytes;
	u64 ip_tx_bytes;
	u64 ip_rx_bytes;
};

#define U4R_COUNTERS \
	((sizeof(struct u4r_stream_stats) + sizeof(struct u4r_device_stats)) / sizeof(u64))

extern const struct rdma_stat_desc u4r_counter_descs[];

void u4r_counters_read(struct u4r_device *dev, u64 values[U4R_COUNTERS]);

#endif
