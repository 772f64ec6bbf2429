// SPDX-License-Identifier: GPL-2.0-only
/* Runs the cluster's update, and shows what it has found: in sysfs, to udev and in the log. */
#include <linux/moduleparam.h>
#include <linux/sched/mm.h>

#include "../transport/cluster.h"
#include "../transport/peer.h"
#include "../transport/upcalls.h"
#include "history.h"
#include "hosts.h"
#include "netdev.h"

/**
 * struct host_view - what a host's files show
 * @advert: Its own words.
 * @identity: Follows from those.
 * @hops: From here.
 * @state: For the file of that name.
 * @traffic: Between it and this host.
 */
struct host_view {
	struct u4r_wire_advert advert;
	struct u4r_identity identity;
	u8 hops;
	const char *state;
	struct u4r_traffic traffic;
};

struct host_file {
	struct device_attribute base;
	struct host_directory *directory;
	ssize_t (*show)(const struct host_view *view, char *buf);
};

#define HOST_FILES 11

/**
 * struct host_directory - that of a slot of the cluster; only the update changes it
 * @dev: Our device.
 * @nonce: Its host.
 * @reported: The state that udev or the log was last told of.
 * @name: Of @group.
 * @group: Below the root device.
 * @attrs: Points to @files.
 * @files: Those in the table below.
 */
struct host_directory {
	struct u4r_device *dev;
	u64 nonce;
	const char *reported;
	char name[sizeof("host-0123456789abcdef")];
	struct attribute_group group;
	struct attribute *attrs[HOST_FILES + 1];
	struct host_file files[HOST_FILES];
};

static const char connected[] = "connected", connecting[] = "connecting";
static const char duplicate_address[] = "duplicate-address", duplicate_id[] = "duplicate-id";
static const char too_many[] = "too-many";

/* The module has one device. The parameter's lock guards these two. */
static struct u4r_device *started_device;
static bool forwarding = true;

static struct workqueue_struct *workqueue;
static struct host_directory *directories[U4R_HOST_SLOTS];

static const struct u4r_peer *peer_of(struct u4r_device *dev, const struct u4r_host *host)
{
	if (host->state == U4R_HOST_LOCAL)
		return dev->peers[0];
	return host->routed_peer ?: host->neighbour;
}

static const char *state_name(struct u4r_device *dev, const struct u4r_host *host)
{
	const struct u4r_peer *peer = peer_of(dev, host);

	switch (host->state) {
	case U4R_HOST_LOCAL:
		return "local";
	case U4R_HOST_ADMITTED:
		if (peer && u4r_peer_has_duplicate_address(peer))
			return duplicate_address;
		return peer && peer->has_path ? connected : connecting;
	case U4R_HOST_NO_ROUTE:
		return "no-route";
	case U4R_HOST_DUPLICATE_ID:
		return duplicate_id;
	case U4R_HOST_TOO_MANY:
		return too_many;
	default:
		return connecting;
	}
}

static struct u4r_traffic traffic_with(struct u4r_device *dev, const struct u4r_host *host)
{
	const struct u4r_peer *peer = peer_of(dev, host);

	return peer ? peer->traffic : (struct u4r_traffic){};
}

/* Returns false if the host is gone. */
static bool view_host(struct u4r_device *dev, u64 nonce, struct host_view *view)
{
	const struct u4r_host *host;
	bool is_there;

	u4r_engine_enter(&dev->engine);
	host = u4r_cluster_find(dev->cluster, nonce);
	is_there = host && (host->upstream || host->state == U4R_HOST_LOCAL);
	if (is_there) {
		view->advert = host->advert;
		view->hops = host->hops;
		view->state = state_name(dev, host);
		view->traffic = traffic_with(dev, host);
	}
	u4r_engine_leave(&dev->engine);
	if (is_there)
		u4r_identity_init(&view->identity, le64_to_cpu(view->advert.host_id));
	return is_there;
}

/* The name is whatever that host has sent. */
static ssize_t show_name(const struct host_view *view, char *buf)
{
	size_t length = u4r_copy_printable(buf, view->advert.name, sizeof(view->advert.name));

	buf[length] = '\n';
	return length + 1;
}

static ssize_t show_ipv4(const struct host_view *view, char *buf)
{
	return sysfs_emit(buf, "%pI4\n", &view->identity.ipv4);
}

/* As in that host's node_guid. */
ssize_t u4r_host_show_guid(const struct u4r_identity *identity, char *buf)
{
	const u8 *guid = (const u8 *)&identity->guid;

	return sysfs_emit(buf, "%2phN:%2phN:%2phN:%2phN\n", guid, guid + 2, guid + 4, guid + 6);
}

static ssize_t show_guid(const struct host_view *view, char *buf)
{
	return u4r_host_show_guid(&view->identity, buf);
}

static ssize_t show_state(const struct host_view *view, char *buf)
{
	return sysfs_emit(buf, "%s\n", view->state);
}

static ssize_t show_hops(const struct host_view *view, char *buf)
{
	return sysfs_emit(buf, "%u\n", view->hops);
}

static ssize_t show_forwarding(const struct host_view *view, char *buf)
{
	return sysfs_emit(buf, "%d\n", !!(view->advert.flags & U4R_WIRE_ADVERT_FORWARDS));
}

static ssize_t show_cables(const struct host_view *view, char *buf)
{
	const struct u4r_wire_link *link = view->advert.links;
	int length = 0;

	for (; link < view->advert.links + U4R_WIRE_LINKS; link++)
		if (link->neighbour)
			length += sysfs_emit_at(buf, length, "host-%016llx %u %u %u\n",
						le64_to_cpu(link->neighbour), link->lane_gbps,
						link->lanes, link->rails);
	return length;
}

static ssize_t show_rdma_tx_bytes(const struct host_view *view, char *buf)
{
	return sysfs_emit(buf, "%llu\n",
			  view->traffic.qp_tx_bytes + view->traffic.datagram_tx_bytes);
}

static ssize_t show_rdma_rx_bytes(const struct host_view *view, char *buf)
{
	return sysfs_emit(buf, "%llu\n",
			  view->traffic.qp_rx_bytes + view->traffic.datagram_rx_bytes);
}

static ssize_t show_ip_tx_bytes(const struct host_view *view, char *buf)
{
	return sysfs_emit(buf, "%llu\n", view->traffic.ip_tx_bytes);
}

static ssize_t show_ip_rx_bytes(const struct host_view *view, char *buf)
{
	return sysfs_emit(buf, "%llu\n", view->traffic.ip_rx_bytes);
}

static const struct {
	const char *name;
	ssize_t (*show)(const struct host_view *view, char *buf);
} host_files[HOST_FILES] = {
	{ "name", show_name },
	{ "ipv4", show_ipv4 },
	{ "guid", show_guid },
	{ "state", show_state },
	{ "hops", show_hops },
	{ "forwarding", show_forwarding },
	{ "cables", show_cables },
	{ "rdma_tx_bytes", show_rdma_tx_bytes },
	{ "rdma_rx_bytes", show_rdma_rx_bytes },
	{ "ip_tx_bytes", show_ip_tx_bytes },
	{ "ip_rx_bytes", show_ip_rx_bytes },
};

static ssize_t u4r_host_show(struct device *device, struct device_attribute *attr, char *buf)
{
	const struct host_file *file = container_of(attr, struct host_file, base);
	struct host_view view;

	if (!view_host(file->directory->dev, file->directory->nonce, &view))
		return -ENODEV;
	return file->show(&view, buf);
}

static struct kobject *root_of(struct u4r_device *dev)
{
	return &dev->ibdev.dev.parent->kobj;
}

static struct host_directory *create_directory(struct u4r_device *dev, u64 nonce)
{
	struct host_directory *directory = kzalloc(sizeof(*directory), GFP_KERNEL);
	unsigned int i;

	if (!directory)
		return NULL;
	directory->dev = dev;
	directory->nonce = nonce;
	snprintf(directory->name, sizeof(directory->name), "host-%016llx", nonce);
	directory->group.name = directory->name;
	directory->group.attrs = directory->attrs;
	for (i = 0; i < HOST_FILES; i++) {
		struct host_file *file = &directory->files[i];

		sysfs_attr_init(&file->base.attr);
		file->base.attr.name = host_files[i].name;
		file->base.attr.mode = 0444;
		file->base.show = u4r_host_show;
		file->directory = directory;
		file->show = host_files[i].show;
		directory->attrs[i] = &file->base.attr;
	}
	if (!sysfs_create_group(root_of(dev), &directory->group))
		return directory;
	kfree(directory);
	return NULL;
}

/* Removing the files waits for their readers. */
static void remove_directory(unsigned int slot)
{
	if (!directories[slot])
		return;
	sysfs_remove_group(root_of(directories[slot]->dev), &directories[slot]->group);
	kfree(directories[slot]);
	directories[slot] = NULL;
}

/* No update follows when the rails to a host with a route begin to answer. */
static const char *settled_state(const struct host_view *view)
{
	return view->state == connecting && view->hops ? connected : view->state;
}

static void report(struct host_directory *directory, const struct host_view *view)
{
	const char *state = settled_state(view);
	struct net_device *netdev = directory->dev->netdev;

	if (state == directory->reported)
		return;
	directory->reported = state;
	if (state == connected)
		u4r_netdev_announce_address(directory->dev, view->identity.ipv4);
	else if (state == duplicate_address || state == duplicate_id)
		dev_warn_ratelimited(
			&netdev->dev,
			"two hosts have the address %pI4; give one a new /etc/machine-id\n",
			&view->identity.ipv4);
	else if (state == too_many)
		dev_warn_ratelimited(&netdev->dev,
				     "%pI4 is left out: a cluster has at most %u hosts\n",
				     &view->identity.ipv4, U4R_MAX_HOSTS);
}

static void note_in_history(const struct host_view *view)
{
	char name[sizeof(view->advert.name) + 1];

	u4r_copy_printable(name, view->advert.name, sizeof(view->advert.name));
	u4r_history_note_host(&view->identity, name, settled_state(view) == connected);
}

static void update_directories(struct u4r_device *dev)
{
	u64 nonces[U4R_HOST_SLOTS];
	struct host_view view;
	unsigned int i;

	u4r_engine_enter(&dev->engine);
	memcpy(nonces, dev->cluster->nonces, sizeof(nonces));
	u4r_engine_leave(&dev->engine);
	/* All first, since a host that comes back may have another slot. */
	for (i = 0; i < U4R_HOST_SLOTS; i++)
		if (directories[i] &&
		    (directories[i]->nonce != nonces[i] || !view_host(dev, nonces[i], &view)))
			remove_directory(i);
	for (i = 0; i < U4R_HOST_SLOTS; i++) {
		if (!nonces[i] || !view_host(dev, nonces[i], &view))
			continue;
		note_in_history(&view);
		directories[i] = directories[i] ?: create_directory(dev, nonces[i]);
		if (directories[i]) {
			report(directories[i], &view);
			continue;
		}
		u4r_engine_enter(&dev->engine);
		u4r_cluster_changed(dev);
		u4r_engine_leave(&dev->engine);
	}
	u4r_history_sweep_hosts();
}

/* Reclaim may be waiting for a disk on another host, and so for the next route to it. */
static void u4r_hosts_work(struct work_struct *work)
{
	struct u4r_device *dev = container_of(work, struct u4r_device, cluster_work.work);
	unsigned int flags = memalloc_noio_save();

	u4r_cluster_update(dev);
	update_directories(dev);
	memalloc_noio_restore(flags);
}

void u4r_hosts_schedule_update(struct u4r_device *dev)
{
	queue_delayed_work(workqueue, &dev->cluster_work, msecs_to_jiffies(U4R_UPDATE_DELAY_MS));
}

static int u4r_set_forwarding(const char *text, const struct kernel_param *parameter)
{
	int err = param_set_bool(text, parameter);

	if (!err && started_device)
		u4r_cluster_set_forwarding(started_device, forwarding);
	return err;
}

static const struct kernel_param_ops u4r_forwarding_ops = {
	.flags = KERNEL_PARAM_OPS_FL_NOARG,
	.set = u4r_set_forwarding,
	.get = param_get_bool,
};
module_param_cb(forwarding, &u4r_forwarding_ops, &forwarding, 0644);
MODULE_PARM_DESC(forwarding, "Pass on the frames of other hosts (default: yes)");

/* Before any cable is started. */
int u4r_hosts_start(struct u4r_device *dev)
{
	workqueue = alloc_ordered_workqueue("usb4_rdma", WQ_MEM_RECLAIM);
	if (!workqueue)
		return -ENOMEM;
	INIT_DELAYED_WORK(&dev->cluster_work, u4r_hosts_work);
	kernel_param_lock(THIS_MODULE);
	started_device = dev;
	u4r_cluster_set_forwarding(dev, forwarding);
	kernel_param_unlock(THIS_MODULE);
	return 0;
}

void u4r_hosts_stop(struct u4r_device *dev)
{
	unsigned int i;

	kernel_param_lock(THIS_MODULE);
	started_device = NULL;
	kernel_param_unlock(THIS_MODULE);
	u4r_cluster_stop(dev);
	cancel_delayed_work_sync(&dev->cluster_work);
	destroy_workqueue(workqueue);
	for (i = 0; i < U4R_HOST_SLOTS; i++)
		remove_directory(i);
}
