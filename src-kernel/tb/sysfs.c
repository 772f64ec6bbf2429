// SPDX-License-Identifier: GPL-2.0-only
/* What a cable shows of itself and its rails. */
#include "../net/hosts.h"
#include "../transport/peer.h"
#include "cable.h"
#include "rail.h"
#include "sysfs.h"

static ssize_t state_show(struct device *device, struct device_attribute *attr, char *buf)
{
	static const char *const names[] = {
		[U4R_CABLE_CONNECTING] = "connecting",
		[U4R_CABLE_CONNECTED] = "connected",
		[U4R_CABLE_NO_RINGS] = "no-rings",
		[U4R_CABLE_LOOPED] = "looped",
		[U4R_CABLE_DUPLICATE_ID] = "duplicate-id",
		[U4R_CABLE_INCOMPATIBLE] = "incompatible",
		[U4R_CABLE_STALLED] = "stalled",
	};
	struct u4r_cable *cable = dev_get_drvdata(device);

	return sysfs_emit(buf, "%s\n", names[READ_ONCE(cable->state)]);
}
static DEVICE_ATTR_RO(state);

static const struct u4r_identity *peer_identity(struct device *device)
{
	struct u4r_cable *cable = dev_get_drvdata(device);
	struct u4r_peer *peer = READ_ONCE(cable->peer);

	return peer ? &peer->identity : NULL;
}

static ssize_t peer_guid_show(struct device *device, struct device_attribute *attr, char *buf)
{
	const struct u4r_identity *identity = peer_identity(device);

	return identity ? u4r_host_show_guid(identity, buf) : sysfs_emit(buf, "\n");
}
static DEVICE_ATTR_RO(peer_guid);

static ssize_t peer_ipv4_show(struct device *device, struct device_attribute *attr, char *buf)
{
	const struct u4r_identity *identity = peer_identity(device);

	return identity ? sysfs_emit(buf, "%pI4\n", &identity->ipv4) : sysfs_emit(buf, "\n");
}
static DEVICE_ATTR_RO(peer_ipv4);

static ssize_t peer_outdated_show(struct device *device, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%d\n", u4r_cable_peer_is_outdated(dev_get_drvdata(device)));
}
static DEVICE_ATTR_RO(peer_outdated);

static ssize_t rail_shortage_show(struct device *device, struct device_attribute *attr, char *buf)
{
	static const char *const names[] = {
		[U4R_SHORTAGE_NONE] = "none",
		[U4R_SHORTAGE_RINGS] = "rings",
		[U4R_SHORTAGE_SETUP_FAILED] = "setup-failed",
		[U4R_SHORTAGE_PEER] = "peer",
	};
	struct u4r_cable *cable = dev_get_drvdata(device);

	return sysfs_emit(buf, "%s\n", names[READ_ONCE(cable->shortage)]);
}
static DEVICE_ATTR_RO(rail_shortage);

static const char *const network_use_names[U4R_WIRE_NETWORK_USES] = {
	[U4R_WIRE_NETWORK_UNKNOWN] = "unknown",	      [U4R_WIRE_NETWORK_NONE] = "none",
	[U4R_WIRE_NETWORK_ADDRESS] = "address",	      [U4R_WIRE_NETWORK_PROFILE] = "profile",
	[U4R_WIRE_NETWORK_CONNECTION] = "connection", [U4R_WIRE_NETWORK_SETTING] = "setting",
};

static ssize_t network_use_show(struct device *device, struct device_attribute *attr, char *buf)
{
	struct u4r_cable *cable = dev_get_drvdata(device);

	return sysfs_emit(buf, "%s\n", network_use_names[u4r_tbnet_use(&cable->tbnet)]);
}

static ssize_t network_use_store(struct device *device, struct device_attribute *attr,
				 const char *buf, size_t count)
{
	struct u4r_cable *cable = dev_get_drvdata(device);
	int use = sysfs_match_string(network_use_names, buf);

	if (use < 0)
		return use;
	u4r_tbnet_set_use(&cable->tbnet, use);
	return count;
}
static DEVICE_ATTR_RW(network_use);

static ssize_t peer_network_use_show(struct device *device, struct device_attribute *attr,
				     char *buf)
{
	struct u4r_cable *cable = dev_get_drvdata(device);

	return sysfs_emit(buf, "%s\n", network_use_names[READ_ONCE(cable->tbnet.peer_use)]);
}
static DEVICE_ATTR_RO(peer_network_use);

static ssize_t show_rail_sum(struct device *device, char *buf,
			     size_t (*value)(const struct u4r_rail *rail))
{
	struct u4r_cable *cable = dev_get_drvdata(device);
	size_t i, sum = 0;

	u4r_engine_enter(&cable->dev->engine);
	for (i = 0; i < U4R_CABLE_RAILS; i++)
		if (cable->rails[i])
			sum += value(cable->rails[i]);
	u4r_engine_leave(&cable->dev->engine);
	return sysfs_emit(buf, "%zu\n", sum);
}

static size_t count_if_working(const struct u4r_rail *rail)
{
	return u4r_rail_is_working(rail);
}

static ssize_t rails_show(struct device *device, struct device_attribute *attr, char *buf)
{
	return show_rail_sum(device, buf, count_if_working);
}
static DEVICE_ATTR_RO(rails);

static ssize_t buffer_bytes_show(struct device *device, struct device_attribute *attr, char *buf)
{
	return show_rail_sum(device, buf, u4r_rail_buffer_bytes);
}
static DEVICE_ATTR_RO(buffer_bytes);

static struct attribute *u4r_cable_attrs[] = {
	&dev_attr_state.attr,	     &dev_attr_peer_guid.attr,
	&dev_attr_peer_ipv4.attr,    &dev_attr_peer_outdated.attr,
	&dev_attr_rails.attr,	     &dev_attr_rail_shortage.attr,
	&dev_attr_network_use.attr,  &dev_attr_peer_network_use.attr,
	&dev_attr_buffer_bytes.attr, NULL,
};

static const struct attribute_group u4r_cable_group = {
	.name = "usb4_rdma",
	.attrs = u4r_cable_attrs,
};

/* @count is a place in struct u4r_rail_stats, which is an array of counts. */
struct rail_attribute {
	struct device_attribute base;
	unsigned int index;
	unsigned int count;
};

static ssize_t rail_state_show(struct device *device, struct device_attribute *attr, char *buf)
{
	struct rail_attribute *which = container_of(attr, struct rail_attribute, base);
	struct u4r_cable *cable = dev_get_drvdata(device);
	const char *state = "closed";

	u4r_engine_enter(&cable->dev->engine);
	if (cable->rails[which->index])
		state = u4r_rail_is_working(cable->rails[which->index]) ? "working" : "silent";
	u4r_engine_leave(&cable->dev->engine);
	return sysfs_emit(buf, "%s\n", state);
}

static ssize_t rail_fault_show(struct device *device, struct device_attribute *attr, char *buf)
{
	static const char *const names[] = {
		[U4R_FAULT_NONE] = "none",
		[U4R_FAULT_NO_INTERRUPTS] = "no-interrupts",
		[U4R_FAULT_STALLED] = "stalled",
		[U4R_FAULT_STUCK] = "stuck",
	};
	struct rail_attribute *which = container_of(attr, struct rail_attribute, base);
	struct u4r_cable *cable = dev_get_drvdata(device);

	return sysfs_emit(buf, "%s\n", names[READ_ONCE(cable->watches[which->index].fault)]);
}

static ssize_t rail_count_show(struct device *device, struct device_attribute *attr, char *buf)
{
	struct rail_attribute *which = container_of(attr, struct rail_attribute, base);
	struct u4r_cable *cable = dev_get_drvdata(device);
	u64 count = 0;

	u4r_engine_enter(&cable->dev->engine);
	if (cable->rails[which->index])
		count = ((const u64 *)u4r_rail_stats(cable->rails[which->index]))[which->count];
	u4r_engine_leave(&cable->dev->engine);
	return sysfs_emit(buf, "%llu\n", count);
}

#define RAIL_FILE(name, show, index, count) \
	(&(&(struct rail_attribute){ __ATTR(name, 0444, show, NULL), index, count })->base.attr)
#define RAIL_COUNT(index, name) \
	RAIL_FILE(name, rail_count_show, index, offsetof(struct u4r_rail_stats, name) / sizeof(u64))

#define RAIL_GROUP(index)                                               \
	static struct attribute *u4r_rail##index##_attrs[] = {          \
		RAIL_FILE(state, rail_state_show, index, 0),            \
		RAIL_FILE(fault, rail_fault_show, index, 0),            \
		RAIL_COUNT(index, tx_frames),                           \
		RAIL_COUNT(index, tx_bytes),                            \
		RAIL_COUNT(index, rx_frames),                           \
		RAIL_COUNT(index, rx_bytes),                            \
		RAIL_COUNT(index, resent_frames),                       \
		RAIL_COUNT(index, missed_frames),                       \
		NULL,                                                   \
	};                                                              \
	static const struct attribute_group u4r_rail##index##_group = { \
		.name = "usb4_rdma_rail" #index,                        \
		.attrs = u4r_rail##index##_attrs,                       \
	}

RAIL_GROUP(0);
RAIL_GROUP(1);
static_assert(U4R_CABLE_RAILS == 2);

const struct attribute_group *u4r_cable_groups[] = {
	&u4r_cable_group,
	&u4r_rail0_group,
	&u4r_rail1_group,
	NULL,
};
