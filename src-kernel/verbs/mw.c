// SPDX-License-Identifier: GPL-2.0-only
#include "device.h"
#include "mw.h"

int u4r_mw_alloc(struct ib_mw *ibmw, struct ib_udata *udata)
{
	struct u4r_mw *mw = container_of(ibmw, struct u4r_mw, ibmw);
	int err = u4r_udata_check(udata) ?: u4r_udata_respond(udata, NULL, 0);

	if (err)
		return u4r_error(ibmw->device, err, "new MW: unsupported driver data");
	if (!u4r_pd_charge(ibmw->pd, U4R_QUOTA_MW))
		return u4r_error(ibmw->device, -ENOMEM, "new MW: there are too many");
	mw->key.kind = ibmw->type == IB_MW_TYPE_1 ? U4R_KEY_WINDOW_1 : U4R_KEY_WINDOW_2;
	mw->key.pd = ibmw->pd;
	ibmw->rkey = u4r_key_publish(&mw->key);
	return 0;
}

int u4r_mw_dealloc(struct ib_mw *ibmw)
{
	u4r_key_withdraw(&container_of(ibmw, struct u4r_mw, ibmw)->key);
	u4r_pd_uncharge(ibmw->pd, U4R_QUOTA_MW);
	return 0;
}

/* The region with the key @value, if a window with the rights @access may lie there. */
static struct u4r_key *find_region(struct ib_pd *pd, u32 value, int access, u64 addr, u64 length)
{
	struct u4r_key *region = u4r_key_find(pd, value);
	int needed = IB_ACCESS_MW_BIND;

	if (access & (IB_ACCESS_REMOTE_WRITE | IB_ACCESS_REMOTE_ATOMIC))
		needed |= IB_ACCESS_LOCAL_WRITE;
	if (!region || region->kind != U4R_KEY_REGION)
		return NULL;
	return u4r_key_grants(region, needed, addr, length) ? region : NULL;
}

/* Executes IB_WR_BIND_MW. A window of type 1 is unbound by a length of zero. */
bool u4r_mw_bind(struct ib_qp *qp, const struct usb4_rdma_send_wqe *wqe)
{
	struct u4r_key *key = u4r_key_find_renamed(qp->pd, wqe->rkey);
	bool zero_based = wqe->bind.access & IB_ZERO_BASED;
	int access = wqe->bind.access & U4R_REMOTE_ACCESS;
	u64 length = wqe->bind.length;
	struct u4r_mw *mw;

	if (!key || !u4r_key_is_window(key))
		return false;
	if (key->kind == U4R_KEY_WINDOW_1 ? zero_based : key->valid || !length)
		return false;
	if (length && !find_region(qp->pd, wqe->bind.lkey, access, wqe->remote_addr, length))
		return false;

	key->value = wqe->rkey;
	key->valid = length;
	key->access = access;
	key->qpn = qp->qp_num;
	key->iova = zero_based ? 0 : wqe->remote_addr;
	key->length = length;
	mw = container_of(key, struct u4r_mw, key);
	mw->region_key = wqe->bind.lkey;
	mw->region_addr = wqe->remote_addr;
	return true;
}

/* Returns the region behind a valid @window as QP @qpn sees it, and makes @addr one of its. */
struct u4r_key *u4r_mw_look_through(struct u4r_key *window, u32 qpn, u64 *addr)
{
	struct u4r_mw *mw = container_of(window, struct u4r_mw, key);

	if (window->kind == U4R_KEY_WINDOW_2 && window->qpn != qpn)
		return NULL;
	*addr += mw->region_addr - window->iova;
	return find_region(window->pd, mw->region_key, window->access, mw->region_addr,
			   window->length);
}
