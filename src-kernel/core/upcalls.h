/* SPDX-License-Identifier: GPL-2.0-only */
/* All that core/ calls in the folders above it. */
#ifndef U4R_CORE_UPCALLS_H
#define U4R_CORE_UPCALLS_H

#include "device.h"
#include "pass.h"

/* transport/, under the poll lock */
void u4r_peers_poll(struct u4r_device *dev, struct u4r_pass *pass, bool reap);

/* transport/, under the engine lock */
void u4r_frame_put(struct u4r_frame *frame);
void u4r_peers_prefetch(struct u4r_device *dev);
void u4r_peers_run(struct u4r_device *dev, struct u4r_pass *pass);
const struct u4r_stream_stats *u4r_peer_stats(const struct u4r_peer *peer);
const struct u4r_traffic *u4r_peer_traffic(const struct u4r_peer *peer);

/* tb/, under the engine lock */
void u4r_rails_receive(struct u4r_pass *pass, u64 now);

/* tb/, in a pass that has dropped it */
void u4r_rails_post_frames(struct u4r_frames *frames);
void u4r_rails_post_buffers(struct u4r_frames *buffers);

/* net/, without it */
void u4r_netdev_deliver(struct napi_struct *napi, struct sk_buff_head *packets);

#endif
