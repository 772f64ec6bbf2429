// SPDX-License-Identifier: GPL-2.0-only
/* Cables and their paths. Nothing here takes time. */
#include "thunderbolt.h"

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

int tb_xdomain_enable_paths(struct tb_xdomain *xd, int tx_hopid, int tx_ring, int rx_hopid,
			    int rx_ring)
{
	struct controller *controller = xd->tb->nhi->controller;

	controller->tx[tx_ring].hopid = tx_hopid;
	controller->paths[rx_hopid] = &controller->rx[rx_ring];
	return 0;
}
