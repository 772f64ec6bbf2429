// SPDX-License-Identifier: GPL-2.0-only
/*
 * The directories of a cable and of a host go with them. This remembers both, logs each change once,
 * and shows them beside the QPs that have failed.
 */
#include <linux/cred.h>
#include <linux/ctype.h>
#include <linux/netdevice.h>
#include <linux/pid_namespace.h>
#include <linux/utsname.h>

#include "history.h"

/* So that each table fits the page of a sysfs file. */
#define CABLES 16
#define HOSTS 32

/**
 * struct link_record - a cable or a host; unused while @ipv4 is zero
 * @cable: Its name on the bus, or empty for a host.
 * @host_id: The host, or that at the cable's end.
 * @ipv4: Its address.
 * @name: Its name. A cable learns that from the host's advert, which comes over it.
 * @gbps: The cable's speed.
 * @is_up: It is connected.
 * @is_unplugged: The cable has left the bus.
 * @is_logged: The log has @is_up.
 * @is_noted: The current update has found the host.
 * @drops: How often it has gone down.
 * @changed_at: When @is_up last changed, in seconds since the boot.
 */
struct link_record {
	char cable[24];
	u64 host_id;
	__be32 ipv4;
	char name[__NEW_UTS_LEN + 1];
	unsigned int gbps;
	bool is_up;
	bool is_unplugged;
	bool is_logged;
	bool is_noted;
	u32 drops;
	time64_t changed_at;
};

/* The module has one device. The lock is a leaf, and guards both tables. */
static struct u4r_device *history_device;
static DEFINE_MUTEX(history_lock);
static struct link_record cables[CABLES], hosts[HOSTS];

/* A peer can bring about any number of changes. A whole cluster that starts stays below this. */
static DEFINE_RATELIMIT_STATE(log_limit, 60 * HZ, 100);

#define for_each_record(record, table) \
	for (record = table; record < table + ARRAY_SIZE(table); record++)

size_t u4r_copy_printable(char *to, const char *name, size_t size)
{
	size_t i, length = strnlen(name, size);

	for (i = 0; i < length; i++)
		to[i] = isascii(name[i]) && isprint(name[i]) ? name[i] : '?';
	to[length] = '\0';
	return length;
}

static void log_change(struct link_record *record)
{
	struct device *device = &history_device->netdev->dev;

	if (record->is_logged)
		return;
	record->is_logged = true;
	if (!__ratelimit(&log_limit))
		return;
	if (!*record->cable)
		dev_info(device, "%s %pI4, named %s\n", record->is_up ? "connected to" : "lost",
			 &record->ipv4, record->name);
	else if (record->is_up)
		dev_info(device, "cable %s is up at %u Gb/s to %pI4, named %s\n", record->cable,
			 record->gbps, &record->ipv4, record->name);
	else
		dev_info(device, "cable %s is down to %pI4, named %s\n", record->cable,
			 &record->ipv4, record->name);
}

static void set_up(struct link_record *record, bool is_up)
{
	if (record->is_up == is_up)
		return;
	record->is_up = is_up;
	record->is_logged = false;
	record->drops += !is_up;
	record->changed_at = ktime_get_boottime_seconds();
}

/* Clears an unused record, or else the one that has been down longest. Returns it, or NULL. */
static struct link_record *take_record(struct link_record *table, size_t count)
{
	struct link_record *record, *oldest = NULL;

	for (record = table; record < table + count; record++)
		if (!record->is_up && (!oldest || record->changed_at < oldest->changed_at))
			oldest = record;
	if (oldest)
		*oldest = (struct link_record){};
	return oldest;
}

static struct link_record *find_host(u64 host_id)
{
	struct link_record *host;

	for_each_record(host, hosts)
		if (host->ipv4 && host->host_id == host_id)
			return host;
	return NULL;
}

static struct link_record *find_cable(const char *name)
{
	struct link_record *cable;

	for_each_record(cable, cables)
		if (!strcmp(cable->cable, name))
			return cable;
	return NULL;
}

/* A cable that has moved to a port that was never used is not missing from its old one. */
static struct link_record *record_for_new_port(u64 host_id)
{
	struct link_record *cable;

	for_each_record(cable, cables)
		if (cable->is_unplugged && cable->host_id == host_id)
			return cable;
	return take_record(cables, CABLES);
}

static void name_cable(struct link_record *cable, const char *name)
{
	strscpy(cable->name, name, sizeof(cable->name));
	log_change(cable);
}

void u4r_history_cable_up(const char *name, const struct u4r_identity *peer, unsigned int gbps)
{
	struct link_record *cable, *host;

	mutex_lock(&history_lock);
	cable = find_cable(name) ?: record_for_new_port(peer->host_id);
	host = find_host(peer->host_id);
	if (cable) {
		if (cable->host_id != peer->host_id)
			strscpy(cable->name, "?", sizeof(cable->name));
		strscpy(cable->cable, name, sizeof(cable->cable));
		cable->host_id = peer->host_id;
		cable->ipv4 = peer->ipv4;
		cable->gbps = gbps;
		cable->is_unplugged = false;
		set_up(cable, true);
		if (host)
			name_cable(cable, host->name);
	}
	mutex_unlock(&history_lock);
}

void u4r_history_cable_down(const char *name, bool is_unplugged)
{
	struct link_record *cable;

	mutex_lock(&history_lock);
	cable = find_cable(name);
	if (cable) {
		log_change(cable);
		set_up(cable, false);
		cable->is_unplugged = is_unplugged;
		log_change(cable);
	}
	mutex_unlock(&history_lock);
}

void u4r_history_note_host(const struct u4r_identity *identity, const char *name, bool is_connected)
{
	struct link_record *cable, *host = NULL;

	mutex_lock(&history_lock);
	for_each_record(cable, cables)
		if (cable->is_up && cable->host_id == identity->host_id)
			name_cable(cable, name);
	if (is_connected)
		host = find_host(identity->host_id) ?: take_record(hosts, HOSTS);
	if (host) {
		host->host_id = identity->host_id;
		host->ipv4 = identity->ipv4;
		host->is_noted = true;
		strscpy(host->name, name, sizeof(host->name));
		set_up(host, true);
		log_change(host);
	}
	mutex_unlock(&history_lock);
}

void u4r_history_sweep_hosts(void)
{
	struct link_record *host;

	mutex_lock(&history_lock);
	for_each_record(host, hosts) {
		if (host->is_up && !host->is_noted) {
			set_up(host, false);
			log_change(host);
		}
		host->is_noted = false;
	}
	mutex_unlock(&history_lock);
}

static ssize_t show_records(const struct link_record *table, size_t count, char *buf)
{
	time64_t now = ktime_get_boottime_seconds();
	const struct link_record *record;
	int length = 0;

	mutex_lock(&history_lock);
	for (record = table; record < table + count; record++)
		if (record->ipv4)
			length += sysfs_emit_at(buf, length, "%s\t%lld\t%u\t%pI4\t%s%s%s\n",
						record->is_up ? "up" : "down",
						max(now - record->changed_at, 0LL), record->drops,
						&record->ipv4, record->name,
						*record->cable ? "\t" : "", record->cable);
	mutex_unlock(&history_lock);
	return length;
}

static ssize_t cables_show(struct device *device, struct device_attribute *attr, char *buf)
{
	return show_records(cables, CABLES, buf);
}
static DEVICE_ATTR_RO(cables);

static ssize_t hosts_show(struct device *device, struct device_attribute *attr, char *buf)
{
	return show_records(hosts, HOSTS, buf);
}
static DEVICE_ATTR_RO(hosts);

/* Which programs a user runs is for that user and root to see, and not from a container. */
static bool may_see(const struct u4r_owner *owner)
{
	if (!owner->pid)
		return true;
	return task_is_in_init_pid_ns(current) &&
	       (uid_eq(current_euid(), owner->uid) || uid_eq(current_euid(), GLOBAL_ROOT_UID));
}

static ssize_t failed_qps_show(struct device *device, struct device_attribute *attr, char *buf)
{
	struct u4r_device *dev = history_device;
	const struct u4r_failure *failure;
	char name[TASK_COMM_LEN + 1];
	int length = 0;

	u4r_engine_enter(&dev->engine);
	for_each_record(failure, dev->failures) {
		bool is_shown = may_see(&failure->owner);

		if (!failure->count)
			break;
		u4r_copy_printable(name, is_shown ? failure->owner.name : "?", TASK_COMM_LEN);
		length += sysfs_emit_at(buf, length, "%lld\t%u\t%u\t%pI4\t%d\t%s\t%s\n",
					ktime_get_boottime_seconds() - failure->failed_at,
					failure->count, failure->qpn, &failure->peer,
					is_shown ? failure->owner.pid : 0, name, failure->cause);
	}
	u4r_engine_leave(&dev->engine);
	return length;
}
static DEVICE_ATTR_RO(failed_qps);

static void clear_records(struct link_record *table, size_t count)
{
	struct link_record *record;

	for (record = table; record < table + count; record++) {
		record->drops = 0;
		if (!record->is_up)
			*record = (struct link_record){};
	}
}

static ssize_t clear_store(struct device *device, struct device_attribute *attr, const char *buf,
			   size_t count)
{
	struct u4r_device *dev = history_device;

	if (!sysfs_streq(buf, "1"))
		return -EINVAL;
	mutex_lock(&history_lock);
	clear_records(cables, CABLES);
	clear_records(hosts, HOSTS);
	mutex_unlock(&history_lock);
	u4r_engine_enter(&dev->engine);
	memset(dev->failures, 0, sizeof(dev->failures));
	u4r_engine_leave(&dev->engine);
	return count;
}
static DEVICE_ATTR_WO(clear);

static struct attribute *u4r_history_attrs[] = {
	&dev_attr_cables.attr,
	&dev_attr_hosts.attr,
	&dev_attr_failed_qps.attr,
	&dev_attr_clear.attr,
	NULL,
};

static const struct attribute_group u4r_history_group = {
	.name = "history",
	.attrs = u4r_history_attrs,
};

int u4r_history_start(struct u4r_device *dev)
{
	history_device = dev;
	return sysfs_create_group(&dev->ibdev.dev.parent->kobj, &u4r_history_group);
}

/* The cables and the cluster's update have stopped. */
void u4r_history_stop(struct u4r_device *dev)
{
	sysfs_remove_group(&dev->ibdev.dev.parent->kobj, &u4r_history_group);
}
