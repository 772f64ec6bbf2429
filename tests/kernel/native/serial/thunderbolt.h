/* SPDX-License-Identifier: GPL-2.0-only */
/* What the handshake uses of the Thunderbolt core. */
#ifndef NATIVE_SERIAL_THUNDERBOLT_H
#define NATIVE_SERIAL_THUNDERBOLT_H

#include <kernel/devices.h>

struct tb {
	struct device dev;
	void *wq;
};

struct tb_xdomain {
	struct device dev;
	struct tb *tb;
	bool is_unplugged;
};

struct tb_service {
	struct device dev;
	struct tb_xdomain xd;
};

#define tb_service_parent(service) (&(service)->xd)

#endif
