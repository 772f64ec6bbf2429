// SPDX-License-Identifier: GPL-2.0-only
/*
 * Memory for a misbehaving peer to try its luck on. The server grants the client one page, through
 * one QP. The client prints all that the server knows, and both then wait for SIGUSR1.
 */
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>

#include "runner.h"

#define GRANT_OFFSET (64 * KIB)
#define GRANT_SIZE (4 * KIB)

static volatile sig_atomic_t over;

static void end_soon(int number __attribute__((unused)))
{
	over = true;
}

/* A NAKed request fails the QP, and a program may well connect it again. */
static void keep_alive(const struct connection *c)
{
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;

	CHECK_OK(ibv_query_qp(c->qp, &attr, IBV_QP_STATE, &init));
	if (attr.qp_state != IBV_QPS_ERR)
		return;
	connection_set_state(c, IBV_QPS_RESET);
	/* No further: the next bad request may fail it again before it could enter RTS. */
	connection_advance(c, IBV_QPS_RTR);
}

static void guard(const struct endpoint *end, const struct test_case *test)
{
	struct endpoint apart = *end;
	struct connection c = connection_open(end, connection_defaults(test->type)), third;
	struct ibv_mr *grant, *local;
	uint64_t facts[7];

	/* The third QP is connected to this host itself, so not to the client's. */
	apart.pd = CHECK_OBJECT(ibv_alloc_pd(end->context));
	third = connection_create(&apart, connection_defaults(test->type));
	third.remote = (struct address){ .gid = end->gid, .qp_num = c.remote.qp_num };
	connection_advance(&third, IBV_QPS_RTS);
	post_receive(&third, 1, 0, BUFFER_SIZE);

	CHECK_OK(ibv_rereg_mr(c.mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0,
			      IBV_ACCESS_LOCAL_WRITE));
	local = c.mr;
	grant = CHECK_OBJECT(ibv_reg_mr(end->pd, c.buffer + GRANT_OFFSET, GRANT_SIZE, ALL_RIGHTS));
	facts[0] = c.qp->qp_num;
	facts[1] = (uintptr_t)grant->addr;
	facts[2] = grant->rkey;
	facts[3] = local->rkey;
	facts[4] = third.qp->qp_num;
	facts[5] = (uintptr_t)third.buffer;
	facts[6] = third.mr->rkey;
	signal(SIGUSR1, end_soon);
	link_exchange(end->link, facts, facts, sizeof(facts));
	if (end->is_client) {
		printf("facts %u", c.qp->qp_num);
		for (size_t i = 0; i < ARRAY_SIZE(facts); i++)
			printf(" %" PRIu64, facts[i]);
		puts("");
		fflush(stdout);
	}

	while (!over) {
		sleep_ms(1);
		if (!end->is_client)
			keep_alive(&c);
	}
	expect_unchanged(&c, 0, GRANT_OFFSET);
	expect_unchanged(&c, GRANT_OFFSET + GRANT_SIZE, BUFFER_SIZE - GRANT_OFFSET - GRANT_SIZE);
	expect_unchanged(&third, 0, BUFFER_SIZE);
	expect_state(&third, IBV_QPS_RTS);
	expect_no_completion(&third);
	CHECK_OK(ibv_dereg_mr(grant));
	connection_close(&third);
	CHECK_OK(ibv_dealloc_pd(apart.pd));
	connection_close(&c);
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = { { "guard", guard, IBV_QPT_RC, 0 }, { 0 } };
	static const struct test_case *const groups[] = { cases, NULL };

	/* The signal is for the case's own process. */
	signal(SIGUSR1, SIG_IGN);
	return run_cases(argc, argv, "Guards its memory against the other host.", 900, groups);
}
