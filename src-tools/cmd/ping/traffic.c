// SPDX-License-Identifier: GPL-2.0-only
/*
 * The client writes to the other side by RDMA, and reads it back. The other side checks the data
 * too, since a fault in the WRITE could be reversed by the same fault in the READ. That side is the
 * driver's echo QP, or a listener's buffer.
 */
#include <arpa/inet.h>
#include <endian.h>
#include <stdio.h>
#include <string.h>

#include "cmd/ping/traffic.h"
#include "usb4_rdma-abi.h"
#include "util/deadline.h"
#include "util/macros.h"
#include "util/report.h"
#include "util/samples.h"

#define SMALL_SIZE 64
#define ROUND_TRIPS 1000
#define INTACT "  The data is intact on both sides."
#define IN_FLIGHT 4

/* No two words of a buffer are alike, so that a misplaced frame shows. */
static uint32_t pattern_word(uint32_t seed, size_t offset)
{
	return htobe32((seed + (uint32_t)offset) * 2654435761U);
}

static void pattern_fill(unsigned char *buffer, uint32_t seed)
{
	for (size_t at = 0; at < SESSION_BUFFER; at += sizeof(uint32_t))
		*(uint32_t *)(buffer + at) = pattern_word(seed, at);
}

static bool pattern_matches(const unsigned char *buffer, uint32_t seed)
{
	for (size_t at = 0; at < SESSION_BUFFER; at += sizeof(uint32_t))
		if (*(const uint32_t *)(buffer + at) != pattern_word(seed, at))
			return false;
	return true;
}

static struct transfer transfer_of(const struct session *session, enum ibv_wr_opcode opcode,
				   uint32_t size)
{
	return (struct transfer){
		.opcode = opcode,
		.local = session->memory + (opcode == IBV_WR_RDMA_READ ? SESSION_BUFFER : 0),
		.size = size,
		.remote = session->remote,
		.remote_key = session->remote_key,
	};
}

/* A READ is a round trip that needs no help from a program on the other side. */
static int time_round_trips(const struct session *session, double seconds)
{
	const struct transfer read = transfer_of(session, IBV_WR_RDMA_READ, SMALL_SIZE);
	struct deadline deadline = deadline_in(seconds);
	double times[ROUND_TRIPS];
	size_t count = 0;

	do {
		double start;

		memset(read.local, 0, SMALL_SIZE);
		start = monotonic_seconds();
		if (endpoint_post(&session->endpoint, &read) ||
		    endpoint_await(&session->endpoint, "READ"))
			return -1;
		times[count++] = (monotonic_seconds() - start) * 1e6;
		if (memcmp(read.local, session->memory, SMALL_SIZE) != 0)
			return report_failure("a READ has brought wrong data");
	} while (count < ROUND_TRIPS && !deadline_has_passed(deadline));
	samples_sort(times, count);
	printf("  latency    %8.1f us there and back (median of %zu READs of %d bytes; least %.1f, most %.1f)\n",
	       times[count / 2], count, SMALL_SIZE, times[0], times[count - 1]);
	return 0;
}

/* Raises @best_gbps to the bandwidth. */
static int time_bulk(const struct session *session, enum ibv_wr_opcode opcode, const char *name,
		     double seconds, double *best_gbps)
{
	const struct transfer transfer = transfer_of(session, opcode, SESSION_BUFFER);
	struct deadline deadline = deadline_in(seconds);
	double start = monotonic_seconds(), gbps;
	unsigned int posted = 0, done = 0;

	do {
		for (; posted - done < IN_FLIGHT && (!posted || !deadline_has_passed(deadline));
		     posted++)
			if (endpoint_post(&session->endpoint, &transfer))
				return -1;
		if (endpoint_await(&session->endpoint, name))
			return -1;
	} while (++done < posted);
	gbps = 8.0 * SESSION_BUFFER * done / (monotonic_seconds() - start) / 1e9;
	printf("  %-10s %8.2f Gb/s (%u MiB)\n", name, gbps, done);
	if (gbps > *best_gbps)
		*best_gbps = gbps;
	return 0;
}

/* Sends what is in the session's first buffer, and reads it back into the second. */
static int time_phases(const struct session *session, double seconds, double *gbps)
{
	*gbps = 0;
	if (time_bulk(session, IBV_WR_RDMA_WRITE, "WRITE", seconds, gbps) ||
	    time_bulk(session, IBV_WR_RDMA_READ, "READ", seconds, gbps))
		return -1;
	if (memcmp(session->memory + SESSION_BUFFER, session->memory, SESSION_BUFFER) != 0)
		return report_failure("what was read back is not what was written");
	return time_round_trips(session, seconds);
}

/* The driver fails a WRITE of any other bytes than those that it gives to a READ. */
int ping_driver(const struct device_state *device, const char *address, double seconds,
		double *gbps)
{
	AUTO(session) struct session session = { 0 };
	union ibv_gid gid;

	_Static_assert(SESSION_BUFFER <= USB4_RDMA_ECHO_MAX_MESSAGE, "the driver takes a buffer");
	inet_pton(AF_INET6, TEXT("::ffff:%s", address), gid.raw);
	if (session_create(&session, device) ||
	    endpoint_connect(&session.endpoint, &gid, USB4_RDMA_ECHO_QPN))
		return -1;
	session.remote_key = USB4_RDMA_ECHO_RKEY;
	for (size_t at = 0; at < SESSION_BUFFER; at++)
		session.memory[at] = USB4_RDMA_ECHO_BYTE(at);
	if (time_phases(&session, seconds, gbps))
		return -1;
	puts(INTACT);
	return 0;
}

static int exercise(const struct session *session, UNUSED void *context)
{
	uint32_t seed = session->endpoint.mr->rkey, answer;
	double gbps;

	pattern_fill(session->memory, seed);
	if (session_receive(session, &answer) || time_phases(session, PHASE_SECONDS, &gbps) ||
	    session_send(session, seed) || session_receive(session, &answer))
		return -1;
	if (!answer)
		return report_failure("the other side holds wrong data");
	puts(INTACT);
	return 0;
}

static int serve(const struct session *session, const char *client)
{
	uint32_t seed;
	bool intact;

	/* The first word says that our queue pair is ready. */
	if (session_send(session, 0) || session_receive(session, &seed))
		return -1;
	intact = pattern_matches(session->memory, seed);
	if (session_send(session, intact))
		return -1;
	if (!intact)
		return report_failure("its WRITEs have left wrong data here");
	printf("%s: its data has arrived intact\n", client);
	return 0;
}

const struct service ping_service = {
	.verb = "ping",
	.magic = "usb4ping",
	.version = 1,
	.accepts_later = true,
	.serve = serve,
	.run = exercise,
};
