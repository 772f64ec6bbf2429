// SPDX-License-Identifier: GPL-2.0-only
/* Short messages between two hosts, whose programs spin while they wait. */
#include <limits.h>

#include "cluster.h"
#include "endpoint.h"
#include "job.h"
#include "report.h"

#define WARM_UP_ROUNDS 10
#define DIALOGUE_SIZE 64
#define IDLE_SETTLING_NS 2e9
#define IDLE_NS 10e9

static unsigned int rounds;
/* When the latest message of an even or an odd round was posted, and how many have arrived. */
static double posted_at[2];
static unsigned int arrivals[2];

static void begin_round(unsigned int round)
{
	if (round == WARM_UP_ROUNDS && rounds != UINT_MAX)
		report_begin();
}

/* Within a tenth of the pause, so that messages meet every phase of the driver's timers. */
static void compute(unsigned int round)
{
	double spread = (double)(round * 2654435761U) / UINT_MAX;

	cpu_spend(options.pause_us * 1e3 * (0.9 + 0.2 * spread), COST_PROGRAM);
}

static void ping(void *end)
{
	for (unsigned int round = 0; round < rounds; round++) {
		double start = now;

		begin_round(round);
		endpoint_prepare(end);
		endpoint_send(end);
		endpoint_await_message(end);
		endpoint_take_message(end);
		report_sample((now - start) / 2);
	}
}

static void pong(void *end)
{
	for (unsigned int round = 0; round < rounds; round++) {
		endpoint_await_message(end);
		endpoint_prepare(end);
		endpoint_send(end);
		endpoint_take_message(end);
	}
}

/* As in ping(), a sample is half of a round trip. */
static void write_and_await(void *end)
{
	for (;;) {
		double start = now;

		endpoint_prepare(end);
		endpoint_send(end);
		endpoint_await_sends(end, 0);
		report_sample((now - start) / 2);
	}
}

static void send_after_pause(void *end)
{
	for (unsigned int round = 0; round < rounds; round++) {
		begin_round(round);
		compute(round);
		endpoint_prepare(end);
		posted_at[round % 2] = now;
		endpoint_send(end);
		endpoint_await_sends(end, 0);
	}
}

static void receive(void *end)
{
	for (unsigned int round = 0; round < rounds; round++) {
		endpoint_await_message(end);
		report_sample(now - posted_at[round % 2]);
		endpoint_take_message(end);
	}
}

/* An exchange lasts from the later post to the later arrival. */
static void exchange(void *end)
{
	for (unsigned int round = 0; round < rounds; round++) {
		compute(round);
		endpoint_prepare(end);
		posted_at[round % 2] = now;
		endpoint_send(end);
		endpoint_await_message(end);
		if (++arrivals[round % 2] % 2 == 0) {
			report_sample(now - posted_at[round % 2]);
			begin_round(round + 1);
		}
		endpoint_take_message(end);
	}
}

static struct endpoint *run_pair(void (*first)(void *end), void (*second)(void *end))
{
	struct endpoint *end;

	cluster_load_driver();
	end = connection_create(nodes[0].host, other_end(0), options.size, options.memory,
				options.write);
	rounds = WARM_UP_ROUNDS + options.count;
	job_start(end->host, first, end);
	job_start(end->far->host, second, end->far);
	jobs_wait();
	return end;
}

void run_ping_pong(void)
{
	run_pair(ping, pong);
	report_end();
}

void run_after_pause(void)
{
	run_pair(send_after_pause, receive);
	report_end();
}

void run_exchange(void)
{
	run_pair(exchange, exchange);
	report_end();
}

static void close_end(void *end)
{
	endpoint_close(end);
}

void run_idle(void)
{
	struct endpoint *end = run_pair(ping, pong);

	job_start(end->host, close_end, end);
	job_start(end->far->host, close_end, end->far);
	jobs_wait();
	run_for(IDLE_SETTLING_NS);
	report_begin();
	run_for(IDLE_NS);
	report_end();
}

void start_dialogue(void)
{
	struct endpoint *end = connection_create(nodes[0].host, other_end(0), DIALOGUE_SIZE,
						 MEMORY_CACHED, options.write);

	rounds = UINT_MAX;
	if (options.write) {
		job_start_background(end->host, write_and_await, end);
		return;
	}
	job_start_background(end->host, ping, end);
	job_start_background(end->far->host, pong, end->far);
}
