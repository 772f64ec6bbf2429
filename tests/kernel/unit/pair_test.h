/* SPDX-License-Identifier: GPL-2.0-only */
/* For tests that each start with a fresh pair of hosts, and choose every pass that runs. */
#ifndef PAIR_TEST_H
#define PAIR_TEST_H

#include "../native/pair.h"
#include "unit.h"

#define REGION (4U << 20)
/* What a frame holds of a SEND or a WRITE. */
#define PAYLOAD ((u32)(U4R_WIRE_RECORDS_SIZE - sizeof(struct u4r_wire_request)))

static struct pair pair;

static int set_up(void **state)
{
	pair_create(&pair, REGION);
	return 0;
}

static int tear_down(void **state)
{
	pair_destroy(&pair);
	return 0;
}

#define PAIR_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

static inline struct u4r_engine *engine_of(const struct end *end)
{
	return &end->host->dev.engine;
}

/* For the passes that follow at once. */
static inline void feign_backlog(const struct end *end)
{
	engine_of(end)->pollers.backlog_until = native_now + NSEC_PER_MSEC;
}

/* Posts a request from the start of one region to that of the other, for the next pass to find. */
static inline void post_quietly(enum ib_wr_opcode opcode, u32 size)
{
	struct u4r_qp *qp = &pair.a.host->qps[0];
	struct usb4_rdma_send_wqe *wqe = queue_next_slot(&qp->sq);

	assert_true(pair_post_write(&pair, 0, 0, size));
	wqe->opcode = opcode;
	u4r_engine_enlist(engine_of(&pair.a), &qp->doorbell);
}

#endif
