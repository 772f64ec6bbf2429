/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef U4R_HOSTS_H
#define U4R_HOSTS_H

#include "../core/device.h"

/* Lets a burst of adverts arrive first, and keeps a neighbour from causing more updates. */
#define U4R_UPDATE_DELAY_MS 2

int u4r_hosts_start(struct u4r_device *dev);
void u4r_hosts_stop(struct u4r_device *dev);
ssize_t u4r_host_show_guid(const struct u4r_identity *identity, char *buf);

#endif
