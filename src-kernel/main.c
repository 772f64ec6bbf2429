// SPDX-License-Identifier: GPL-2.0-only
/* Loading and unloading: the one file that knows every folder. */
#include <linux/module.h>

#include "net/history.h"
#include "net/hosts.h"
#include "net/netdev.h"
#include "tb/service.h"
#include "transport/peer.h"
#include "verbs/key.h"
#include "verbs/qp.h"

/*
 * The RDMA device's parent, since RCCL follows the "device" link in sysfs unchecked. A controller
 * would not do: there may be several or none, and udev renames the children of PCI devices.
 */
static struct device *u4r_root;
static struct u4r_device *u4r_device;

static struct u4r_device *create_device(struct device *parent)
{
	struct u4r_device *dev;
	int err;

	dev = ib_alloc_device(u4r_device, ibdev);
	if (!dev)
		return ERR_PTR(-ENOMEM);
	dev->ibdev.dev.parent = parent;
	u4r_identity_init(&dev->identity, u4r_identity_local_host_id());
	dev->nonce = get_random_u64() | 1;
	hash_init(dev->groups);
	xa_init_flags(&dev->ahs, XA_FLAGS_ALLOC1 | XA_FLAGS_LOCK_IRQ);
	u4r_qps_init(dev);

	err = u4r_keys_init(dev);
	if (err)
		goto free_device;
	err = u4r_peers_init(dev);
	if (err)
		goto free_keys;
	err = u4r_netdev_create(dev);
	if (err)
		goto free_peers;
	err = u4r_history_start(dev);
	if (err)
		goto destroy_netdev;
	err = u4r_hosts_start(dev);
	if (err)
		goto stop_history;
	err = u4r_verbs_register(dev);
	if (err)
		goto stop_hosts;
	return dev;

stop_hosts:
	u4r_hosts_stop(dev);
stop_history:
	u4r_history_stop(dev);
destroy_netdev:
	u4r_netdev_destroy(dev);
free_peers:
	u4r_peers_free(dev);
free_keys:
	u4r_keys_free(dev);
free_device:
	ib_dealloc_device(&dev->ibdev);
	return ERR_PTR(err);
}

/*
 * The cables are gone by now. Unregistering destroys every QP, and with the interface go the
 * engine and its last callers, so nothing is left that could reach a peer.
 */
static void destroy_device(struct u4r_device *dev)
{
	u4r_hosts_stop(dev);
	u4r_history_stop(dev);
	/* A program that is polling learns of the unload from its flushed requests. */
	u4r_engine_lock(&dev->engine);
	u4r_qps_fail(dev, NULL);
	u4r_engine_unlock(&dev->engine);

	ib_unregister_device(&dev->ibdev);
	u4r_netdev_destroy(dev);
	u4r_peers_free(dev);
	u4r_keys_free(dev);
	xa_destroy(&dev->ahs);
	xa_destroy(&dev->qps);
	ib_dealloc_device(&dev->ibdev);
}

static int __init u4r_init(void)
{
	int err;

	u4r_echo_init();
	u4r_root = root_device_register("usb4_rdma");
	if (IS_ERR(u4r_root))
		return PTR_ERR(u4r_root);
	u4r_device = create_device(u4r_root);
	if (IS_ERR(u4r_device)) {
		err = PTR_ERR(u4r_device);
		goto unregister_root;
	}
	err = u4r_service_register(u4r_device);
	if (err)
		goto destroy;
	return 0;

destroy:
	destroy_device(u4r_device);
unregister_root:
	root_device_unregister(u4r_root);
	return err;
}

/* The driver core frees the root device, so a reference to it may outlive the module. */
static void __exit u4r_exit(void)
{
	u4r_service_unregister();
	destroy_device(u4r_device);
	root_device_unregister(u4r_root);
}

module_init(u4r_init);
module_exit(u4r_exit);

MODULE_DESCRIPTION("RDMA over USB4 and Thunderbolt host-to-host cables");
MODULE_LICENSE("GPL");
MODULE_VERSION(U4R_VERSION);
