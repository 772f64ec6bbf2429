/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef U4R_NETDEV_H
#define U4R_NETDEV_H

struct u4r_device;
struct u4r_peer;

int u4r_netdev_create(struct u4r_device *dev);
void u4r_netdev_destroy(struct u4r_device *dev);
void u4r_netdev_announce_address(struct u4r_device *dev, __be32 address);

#endif
