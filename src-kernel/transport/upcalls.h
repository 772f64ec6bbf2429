/* SPDX-License-Identifier: GPL-2.0-only */
/* All that transport/ calls in tb/ and net/. A test bed with these needs no Thunderbolt. */
#ifndef U4R_TRANSPORT_UPCALLS_H
#define U4R_TRANSPORT_UPCALLS_H

#include "../core/upcalls.h"
#include "stream.h"

/* This needs the poll lock. */
void u4r_rails_poll(struct u4r_stream *stream, struct u4r_pass *pass, bool receive, bool reap);

/*
 * These are for the pass that holds the engine lock. A rail that another pass has taken gives no
 * frame until that has posted its own. A frame from u4r_rail_get_frame() has a place on the ring.
 */
bool u4r_rail_is_taken(const struct u4r_stream_rail *rail);
u32 u4r_rail_queued(const struct u4r_stream_rail *rail);
struct u4r_frame *u4r_rail_get_frame(struct u4r_stream_rail *rail);
void u4r_rail_send(struct u4r_stream_rail *rail, struct u4r_frame *frame, u32 size);
void u4r_rails_prefetch(const struct u4r_stream *stream);
void u4r_rails_refill(struct u4r_stream *stream, struct u4r_pass *pass, bool at_once);
bool u4r_rails_unmask(struct u4r_stream *stream);

/* These need the engine lock. */
void u4r_rail_put_frame(struct u4r_frame *frame);
unsigned int u4r_rails_describe(struct u4r_stream *stream, struct u4r_wire_link *links,
				unsigned int room);
unsigned int u4r_rails_gbps(struct u4r_stream *stream);

/* In net/, and these too need the engine lock. */
void u4r_hosts_schedule_update(struct u4r_device *dev);
bool u4r_arp_is_forged(struct u4r_peer *sender, const struct sk_buff *skb);

/* Has every cable look at its handshake again. The caller does not hold the engine lock. */
void u4r_mailboxes_wake(void);

#endif
