/* SPDX-License-Identifier: GPL-2.0-only */
/* A rail is a transmit and a receive ring, and the two paths over the cable that they use. */
#ifndef U4R_RAIL_H
#define U4R_RAIL_H

#include "../core/engine.h"
#include "../transport/stream.h"

struct tb_xdomain;
struct u4r_rail;

/**
 * struct u4r_rail_health - what the watchdog samples
 * @silent: The rail has joined a stream, and its probes get no answer.
 * @tx_blocked: No frame has left the transmit ring since the last sample, when it held some.
 * @no_interrupts: Frames keep arriving without an interrupt.
 */
struct u4r_rail_health {
	bool silent;
	bool tx_blocked;
	bool no_interrupts;
};

/* These sleep. Connecting and closing take the domain's lock, unless the cable is unplugged. */
struct u4r_rail *u4r_rail_open(struct tb_xdomain *xd, struct u4r_engine *engine);
int u4r_rail_connect(struct u4r_rail *rail, u32 rx_hopid);
void u4r_rail_drain(struct u4r_rail *rail);
void u4r_rail_forget_paths(struct u4r_rail *rail);
void u4r_rail_close(struct u4r_rail *rail);

int u4r_foreign_rings(struct tb_xdomain *xd);
int u4r_rails_available(struct tb_xdomain *xd, int others);
unsigned int u4r_link_gbps(const struct tb_xdomain *xd);
u32 u4r_rail_tx_hopid(const struct u4r_rail *rail);
u32 u4r_rail_rx_hopid(const struct u4r_rail *rail);
size_t u4r_rail_buffer_bytes(const struct u4r_rail *rail);

/* These need u4r_engine_lock(). */
void u4r_rail_join(struct u4r_rail *rail, struct u4r_stream *stream, u32 tag);
bool u4r_rail_leave(struct u4r_rail *rail);
bool u4r_rail_has_joined(const struct u4r_rail *rail);
bool u4r_rail_is_working(const struct u4r_rail *rail);
struct u4r_rail_health u4r_rail_sample(struct u4r_rail *rail);
const struct u4r_rail_stats *u4r_rail_stats(const struct u4r_rail *rail);

#endif
