// SPDX-License-Identifier: GPL-2.0-only
#include <linux/etherdevice.h>

#include "ah.h"
#include "device.h"

int u4r_ah_create(struct ib_ah *ibah, struct rdma_ah_init_attr *init, struct ib_udata *udata)
{
	struct u4r_device *dev = to_u4r_device(ibah->device);
	struct usb4_rdma_create_ah_resp response = {};
	const struct rdma_ah_attr *attr = init->ah_attr;
	struct u4r_ah *ah = to_u4r_ah(ibah);
	unsigned long flags;
	int err;

	if (u4r_udata_check(udata))
		return u4r_error(ibah->device, -EOPNOTSUPP, "new AH: unsupported driver data");
	if (!ibah->sgid_attr)
		return u4r_error(ibah->device, -EINVAL, "new AH: no source GID");
	if (!u4r_pd_charge(ibah->pd, U4R_QUOTA_AH))
		return u4r_error(ibah->device, -ENOMEM, "new AH: there are too many");
	memcpy(ah->route.dmac, attr->roce.dmac, ETH_ALEN);
	ah->route.sgid = ibah->sgid_attr->gid;
	ah->route.grh = attr->grh;
	ah->route.grh.sgid_attr = NULL;

	xa_lock_irqsave(&dev->ahs, flags);
	err = __xa_alloc(&dev->ahs, &ah->number, ah, xa_limit_31b, GFP_ATOMIC);
	xa_unlock_irqrestore(&dev->ahs, flags);
	if (err) {
		u4r_pd_uncharge(ibah->pd, U4R_QUOTA_AH);
		return err;
	}
	response.number = ah->number;
	err = u4r_udata_respond(udata, &response, sizeof(response));
	if (err)
		u4r_ah_destroy(ibah, 0);
	return err;
}

int u4r_ah_query(struct ib_ah *ibah, struct rdma_ah_attr *attr)
{
	const struct u4r_route *route = &to_u4r_ah(ibah)->route;

	*attr = (struct rdma_ah_attr){
		.grh = route->grh,
		.port_num = U4R_PORT,
		.ah_flags = IB_AH_GRH,
		.type = ibah->type,
	};
	memcpy(attr->roce.dmac, route->dmac, ETH_ALEN);
	return 0;
}

int u4r_ah_destroy(struct ib_ah *ibah, u32 destroy_flags)
{
	struct u4r_device *dev = to_u4r_device(ibah->device);
	unsigned long flags;

	xa_lock_irqsave(&dev->ahs, flags);
	__xa_erase(&dev->ahs, to_u4r_ah(ibah)->number);
	xa_unlock_irqrestore(&dev->ahs, flags);
	u4r_pd_uncharge(ibah->pd, U4R_QUOTA_AH);
	return 0;
}

/* Copies the route, since a program may destroy the handle at any time. */
bool u4r_ah_look_up(struct ib_pd *pd, u32 number, struct u4r_route *route)
{
	struct u4r_device *dev = to_u4r_device(pd->device);
	unsigned long flags;
	struct u4r_ah *ah;
	bool found;

	xa_lock_irqsave(&dev->ahs, flags);
	ah = xa_load(&dev->ahs, number);
	found = ah && ah->ibah.pd == pd;
	if (found)
		*route = ah->route;
	xa_unlock_irqrestore(&dev->ahs, flags);
	return found;
}
