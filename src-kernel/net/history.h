/* SPDX-License-Identifier: GPL-2.0-only */
/* What has become of cables and hosts since the module was loaded. All of these sleep. */
#ifndef U4R_HISTORY_H
#define U4R_HISTORY_H

#include "../core/device.h"

int u4r_history_start(struct u4r_device *dev);
void u4r_history_stop(struct u4r_device *dev);

/* @cable is its name on the bus, which stays the same for a port. */
void u4r_history_cable_up(const char *cable, const struct u4r_identity *peer, unsigned int gbps);
void u4r_history_cable_down(const char *cable, bool is_unplugged);

/* Each update notes every host with its printable name, and then sweeps: the others are gone. */
void u4r_history_note_host(const struct u4r_identity *host, const char *name, bool is_connected);
void u4r_history_sweep_hosts(void);

/* Copies at most @size bytes of a name, with '?' for all but printable ASCII, and adds a zero. */
size_t u4r_copy_printable(char *to, const char *name, size_t size);

#endif
