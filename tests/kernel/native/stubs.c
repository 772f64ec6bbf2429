// SPDX-License-Identifier: GPL-2.0-only
/* What the driver's files that are left out would provide. */
#include "core/upcalls.h"
#include "net/netdev.h"
#include "transport/upcalls.h"
#include "verbs/dmabuf.h"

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

void u4r_netdev_announce_peer(struct u4r_peer *peer)
{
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
