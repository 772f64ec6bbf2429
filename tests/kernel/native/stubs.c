// SPDX-License-Identifier: GPL-2.0-only
/* What the driver's files that are left out would provide. */
#include "core/upcalls.h"
#include "net/hosts.h"
#include "transport/cluster.h"
#include "transport/upcalls.h"
#include "verbs/dmabuf.h"
#include "verbs/job.h"

void u4r_identity_init(struct u4r_identity *identity, u64 host_id)
{
	*identity = (struct u4r_identity){ .host_id = host_id };
	memcpy(identity->mac, &host_id, sizeof(identity->mac));
}

void u4r_memcpy_streaming(void *to, const void *from, size_t length)
{
	native_memcpy_streaming(to, from, length);
}

void u4r_netdev_deliver(struct napi_struct *napi, struct sk_buff_head *packets)
{
	__skb_queue_purge(packets);
}

bool u4r_arp_is_forged(struct u4r_peer *sender, const struct sk_buff *skb)
{
	return false;
}

static void update_cluster(struct work_struct *work)
{
	u4r_cluster_update(container_of(work, struct u4r_device, cluster_work.work));
}

int u4r_hosts_start(struct u4r_device *dev)
{
	INIT_DELAYED_WORK(&dev->cluster_work, update_cluster);
	return 0;
}

void u4r_hosts_schedule_update(struct u4r_device *dev)
{
	schedule_delayed_work(&dev->cluster_work, U4R_UPDATE_DELAY_MS);
}

void u4r_mailboxes_wake(void)
{
}

int u4r_dmabuf_hold(struct u4r_dmabuf *dmabuf, struct device *importer, int fd, u64 size,
		    bool writable)
{
	return -EBADF;
}

void u4r_dmabuf_release(struct u4r_dmabuf *dmabuf)
{
}

void u4r_job_count_memlock_refusal(void)
{
}

void u4r_job_adopt_qp(struct u4r_qp *qp)
{
}

void u4r_job_release_qp(struct u4r_qp *qp)
{
}
