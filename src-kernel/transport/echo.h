/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The QP that `usb4-rdma ping` talks to. It has no memory behind it: READs get a fixed pattern, and
 * WRITEs are compared with that. All but the first of these need the engine lock.
 */
#ifndef U4R_ECHO_H
#define U4R_ECHO_H

#include "records.h"

#define U4R_ECHO_ANSWERS 64

struct u4r_peer;

/* A response that is owed. For a READ, it brings @length bytes from @position of the pattern on. */
struct u4r_echo_answer {
	struct u4r_wire_message message;
	u32 position;
	u32 length;
	u32 sent;
};

/* The answers that one peer is owed, from @first on. That is all the state there is. */
struct u4r_echo {
	unsigned int count;
	unsigned int first;
	struct u4r_echo_answer answers[U4R_ECHO_ANSWERS];
};

void u4r_echo_init(void);
bool u4r_echo_receive(struct u4r_peer *peer, const struct u4r_wire_request *request, u32 payload);
void u4r_echo_fill(struct u4r_peer *peer, struct u4r_records *records);

#endif
