// SPDX-License-Identifier: GPL-2.0-only
/* Cables and their paths. Nothing here takes time. */
#include "thunderbolt.h"

#define FIRST_HOPID 8

static struct tb_xdomain *create_end(struct host *host)
{
	struct tb_xdomain *xd = kzalloc(sizeof(*xd), GFP_KERNEL);
	struct tb_nhi *nhi = kzalloc(sizeof(*nhi), GFP_KERNEL);

	nhi->controller = controller_create(host);
	nhi->hop_count = CONTROLLER_RINGS;
	xd->tb = kzalloc(sizeof(*xd->tb), GFP_KERNEL);
	xd->tb->nhi = nhi;
	xd->link_speed = 20;
	xd->link_width = 2;
	xd->local_max_hopid = MAX_HOPID;
	return xd;
}

void tb_plug(struct host *a, struct host *b, struct tb_xdomain *ends[2])
{
	ends[0] = create_end(a);
	ends[1] = create_end(b);
	controllers_connect(ends[0]->tb->nhi->controller, ends[1]->tb->nhi->controller);
}

static int alloc_hopid(u32 *used, int hopid)
{
	for (hopid = max(hopid, FIRST_HOPID); hopid <= MAX_HOPID; hopid++) {
		if (!(*used & BIT(hopid))) {
			*used |= BIT(hopid);
			return hopid;
		}
	}
	return -ENOSPC;
}

int tb_xdomain_alloc_in_hopid(struct tb_xdomain *xd, int hopid)
{
	return alloc_hopid(&xd->in_hopids, hopid);
}

int tb_xdomain_alloc_out_hopid(struct tb_xdomain *xd, int hopid)
{
	return alloc_hopid(&xd->out_hopids, hopid);
}

int tb_xdomain_enable_paths(struct tb_xdomain *xd, int tx_hopid, int tx_ring, int rx_hopid,
			    int rx_ring)
{
	struct controller *controller = xd->tb->nhi->controller;

	controller->tx[tx_ring].hopid = tx_hopid;
	controller->paths[rx_hopid] = &controller->rx[rx_ring];
	return 0;
}
