// SPDX-License-Identifier: GPL-2.0-only
/* Two QPs on one shared receive queue. */
#include <errno.h>

#include "cases.h"

#define SMALL ((size_t)16)
#define DEPTH 4
#define MANY 32U

struct pair {
	struct ibv_srq *srq;
	struct connection c[2];
};

static struct pair pair_open(const struct endpoint *end, enum ibv_qp_type type)
{
	struct ibv_srq_init_attr init = { .attr = { .max_wr = DEPTH, .max_sge = 1 } };
	struct pair pair = { CHECK_OBJECT(ibv_create_srq(end->pd, &init)), { { 0 } } };
	struct connection_params params = connection_defaults(type);

	params.qp.srq = pair.srq;
	for (size_t i = 0; i < ARRAY_SIZE(pair.c); i++)
		pair.c[i] = connection_open(end, params);
	return pair;
}

static void pair_close(struct pair *pair)
{
	CHECK_ERROR(ibv_destroy_srq(pair->srq), EBUSY);
	for (size_t i = 0; i < ARRAY_SIZE(pair->c); i++)
		connection_close(&pair->c[i]);
	CHECK_OK(ibv_destroy_srq(pair->srq));
}

/* Message @id comes by the QP @by, into the receive of that id, which is in the first buffer. */
static void pass_message(const struct pair *pair, size_t by, uint64_t id)
{
	const struct connection *c = &pair->c[by];

	endpoint_sync(c->end);
	if (c->end->is_client) {
		post(c, IBV_WR_SEND, id, id * SMALL, SMALL);
		expect_send(c, id, IBV_WC_SUCCESS);
	} else {
		CHECK_EQUAL(expect_receive(c, id, IBV_WC_SUCCESS).byte_len, SMALL);
		expect_arrived(pair->c, id * SMALL, SMALL);
	}
}

static void post_shared(const struct pair *pair, uint64_t first, uint64_t count)
{
	for (uint64_t id = first; id < first + count; id++)
		post_receive(pair->c, id, id * SMALL, SMALL);
}

/* The parts of two long messages interleave, and each has to keep to its receive. */
static void both_at_once(const struct endpoint *end, const struct test_case *test)
{
	struct pair pair = pair_open(end, test->type);
	const size_t half = BUFFER_SIZE / 2;

	for (size_t i = 0; i < 2 && end->is_client; i++)
		post(&pair.c[i], IBV_WR_SEND, i, i * half, half);
	endpoint_sync(end);
	for (size_t i = 0; i < 2 && !end->is_client; i++)
		post_receive(pair.c, i, i * half, half);
	for (size_t i = 0; i < 2; i++) {
		struct pattern sent = connection_own_pattern(pair.c, i * half);
		struct ibv_wc wc;

		if (end->is_client) {
			expect_send(&pair.c[i], i, IBV_WC_SUCCESS);
			continue;
		}
		CHECK(endpoint_poll(end, pair.c[i].recv_cq, &wc, WAIT_LIMIT_MS) && !wc.status,
		      "QP %zu got no message", i);
		sent.inverse = true;
		expect_pattern(pair.c, wc.wr_id * half, half, sent);
	}
	pair_close(&pair);
}

static void limit_event(const struct endpoint *end, const struct test_case *test)
{
	struct pair pair = pair_open(end, test->type);
	struct ibv_srq_attr attr = { .srq_limit = DEPTH + 1 };

	post_shared(&pair, 0, DEPTH);
	CHECK_ERROR(ibv_modify_srq(pair.srq, &attr, IBV_SRQ_LIMIT), EINVAL);
	attr.srq_limit = DEPTH - 1;
	CHECK_OK(ibv_modify_srq(pair.srq, &attr, IBV_SRQ_LIMIT));
	pass_message(&pair, 0, 0);
	CHECK_OK(ibv_query_srq(pair.srq, &attr));
	CHECK_EQUAL(attr.srq_limit, DEPTH - 1);
	pass_message(&pair, 1, 1);
	if (!end->is_client) {
		expect_event(pair.c, IBV_EVENT_SRQ_LIMIT_REACHED, pair.srq);
		CHECK_OK(ibv_query_srq(pair.srq, &attr));
		CHECK_EQUAL(attr.srq_limit, 0);
	}
	pair_close(&pair);
}

static void outlives_a_qp(const struct endpoint *end, const struct test_case *test)
{
	struct pair pair = pair_open(end, test->type);
	struct ibv_recv_wr wr = { 0 }, *bad;

	CHECK_ERROR(ibv_post_recv(pair.c[0].qp, &wr, &bad), EINVAL);
	post_shared(&pair, 0, 1);
	connection_set_state(pair.c, IBV_QPS_ERR);
	expect_event(pair.c, IBV_EVENT_QP_LAST_WQE_REACHED, pair.c[0].qp);
	expect_no_completion(pair.c);
	pass_message(&pair, 1, 0);
	pair_close(&pair);
}

static void resized(const struct endpoint *end, const struct test_case *test)
{
	struct pair pair = pair_open(end, test->type);
	struct ibv_srq_attr attr = { .max_wr = 1 };

	post_shared(&pair, 0, DEPTH);
	pass_message(&pair, 0, 0);
	if (!end->is_client) {
		post_shared(&pair, DEPTH, 1);
		CHECK_ERROR(ibv_modify_srq(pair.srq, &attr, IBV_SRQ_MAX_WR), EINVAL);
		attr.max_wr = 16;
		CHECK_OK(ibv_modify_srq(pair.srq, &attr, IBV_SRQ_MAX_WR));
		post_shared(&pair, DEPTH + 1, 16 - DEPTH);
	}
	for (uint64_t id = 1; id <= 16; id++)
		pass_message(&pair, id % 2, id);
	pair_close(&pair);
}

/* The driver goes on taking receives while it copies them. */
static void resized_under_traffic(const struct endpoint *end, const struct test_case *test)
{
	struct pair pair = pair_open(end, test->type);
	struct ibv_srq_attr attr = { .max_wr = MANY };

	if (!end->is_client) {
		CHECK_OK(ibv_modify_srq(pair.srq, &attr, IBV_SRQ_MAX_WR));
		post_shared(&pair, 0, MANY);
	}
	endpoint_sync(end);
	for (uint64_t id = 0; id < MANY; id++) {
		if (end->is_client) {
			post(pair.c, IBV_WR_SEND, id, id * SMALL, SMALL);
			expect_send(pair.c, id, IBV_WC_SUCCESS);
			continue;
		}
		attr.max_wr = MANY << id % 2;
		CHECK_OK(ibv_modify_srq(pair.srq, &attr, IBV_SRQ_MAX_WR));
		expect_message(pair.c, id, id * SMALL, SMALL);
	}
	pair_close(&pair);
}

static void survives_a_long_datagram(const struct endpoint *end, const struct test_case *test)
{
	struct pair pair = pair_open(end, test->type);

	post_receive(pair.c, 1, 0, GRH_SIZE + SMALL);
	endpoint_sync(end);
	for (size_t i = 0; end->is_client && i < 2; i++) {
		post(&pair.c[i], IBV_WR_SEND, i, GRH_SIZE, SMALL + !i);
		expect_send(&pair.c[i], i, IBV_WC_SUCCESS);
	}
	if (!end->is_client) {
		expect_receive(&pair.c[1], 1, IBV_WC_SUCCESS);
		expect_arrived(pair.c, GRH_SIZE, SMALL);
	}
	pair_close(&pair);
}

const struct test_case shared_cases[] = {
	{ "rc-srq-both-at-once", both_at_once, IBV_QPT_RC, 0 },
	{ "uc-srq-both-at-once", both_at_once, IBV_QPT_UC, 0 },
	{ "srq-limit-event", limit_event, IBV_QPT_RC, 0 },
	{ "srq-outlives-a-qp", outlives_a_qp, IBV_QPT_RC, 0 },
	{ "srq-resized", resized, IBV_QPT_RC, 0 },
	{ "srq-resized-under-traffic", resized_under_traffic, IBV_QPT_RC, 0 },
	{ "srq-survives-a-long-datagram", survives_a_long_datagram, IBV_QPT_UD, 0 },
	{ 0 },
};
