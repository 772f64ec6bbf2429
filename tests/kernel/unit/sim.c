// SPDX-License-Identifier: GPL-2.0-only
/* Stands in for rings.c, pool.c, the engine and the cables. */
#include "sim.h"

#define BUDGET 32
#define DEFAULT_DELAY (20 * US)
#define TIME_LIMIT (60000 * MS)

/* Like a struct u4r_buffer, it lives for as long as the stream holds it or it is in a queue. */
struct sim_buffer {
	struct u4r_frame frame;
	struct sim_buffer *next;
	struct sim_rail *owner;
	u32 size;
	u64 arrives_at;
	bool held;
	bool queued;
};

struct sim sim;

static struct sim_host *const hosts[] = { &sim.a, &sim.b };

static struct sim_buffer *new_buffer(u32 size)
{
	struct sim_buffer *buffer = allocate(sizeof(*buffer));

	*buffer = (struct sim_buffer){ .frame.wire = allocate(size), .size = size };
	sim.frames++;
	return buffer;
}

static struct sim_buffer *copy_buffer(const void *bytes, u32 size)
{
	struct sim_buffer *buffer = new_buffer(size);

	memcpy(buffer->frame.wire, bytes, size);
	return buffer;
}

static void release(struct sim_buffer *buffer)
{
	if (buffer->held || buffer->queued)
		return;
	free(buffer->frame.wire);
	free(buffer);
	sim.frames--;
}

static void push(struct sim_queue *queue, struct sim_buffer *buffer)
{
	assert_false(buffer->queued);
	buffer->queued = true;
	buffer->next = NULL;
	if (queue->head)
		queue->tail->next = buffer;
	else
		queue->head = buffer;
	queue->tail = buffer;
	queue->count++;
}

static struct sim_buffer *pop(struct sim_queue *queue)
{
	struct sim_buffer *buffer = queue->head;

	queue->head = buffer->next;
	queue->count--;
	buffer->queued = false;
	return buffer;
}

static void drain(struct sim_queue *queue)
{
	while (queue->head)
		release(pop(queue));
}

void u4r_frame_put(struct u4r_frame *frame)
{
	struct sim_buffer *buffer = container_of(frame, struct sim_buffer, frame);

	assert_true(buffer->held);
	buffer->held = false;
	release(buffer);
}

bool u4r_rail_is_taken(const struct u4r_stream_rail *rail)
{
	return container_of(rail, struct sim_rail, member)->is_taken;
}

u32 u4r_rail_queued(const struct u4r_stream_rail *rail)
{
	return container_of(rail, struct sim_rail, member)->tx_ring.count;
}

struct u4r_frame *u4r_rail_get_frame(struct u4r_stream_rail *rail)
{
	struct sim_rail *end = container_of(rail, struct sim_rail, member);
	struct sim_buffer *buffer;

	assert_true(end->joined);
	assert_false(end->is_taken);
	if (end->tx_ring.count == SIM_RING_FRAMES)
		return NULL;
	buffer = new_buffer(U4R_WIRE_FRAME_SIZE);
	buffer->owner = end;
	buffer->held = true;
	return &buffer->frame;
}

/* No rail here is a tunnel. */
u32 u4r_tunnel_queued(const struct u4r_stream_rail *rail)
{
	abort();
}

struct u4r_frame *u4r_tunnel_get_frame(struct u4r_stream_rail *rail)
{
	abort();
}

void u4r_tunnel_send(struct u4r_stream_rail *rail, struct u4r_frame *frame, u32 size)
{
	abort();
}

/* Judges by what crossed the cable, since the stream's own counts are what is being tested. */
static void check_limits(struct sim_rail *rail, const struct u4r_wire_frame *wire)
{
	u32 credits = le32_to_cpu(wire->rail_seq) + 1 - rail->acked;
	u32 window = le32_to_cpu(wire->seq) + 1 - rail->host->acked;

	assert_in_range(credits, 1, U4R_WIRE_RAIL_CREDITS);
	assert_in_range(window, 1, U4R_WIRE_WINDOW);
	rail->peak_credits = max(rail->peak_credits, credits);
	rail->host->peak_window = max(rail->host->peak_window, window);
}

static void note_acks(struct sim_rail *rail, const struct u4r_wire_frame *wire)
{
	if (le32_to_cpu(wire->tag) != rail->member.tag)
		return;
	rail->acked = le32_to_cpu(wire->rail_ack);
	if ((s32)(le32_to_cpu(wire->ack) - rail->host->acked) > 0)
		rail->host->acked = le32_to_cpu(wire->ack);
}

void u4r_rail_send(struct u4r_stream_rail *rail, struct u4r_frame *frame, u32 size)
{
	struct sim_rail *end = container_of(rail, struct sim_rail, member);
	struct sim_buffer *buffer = container_of(frame, struct sim_buffer, frame);

	/* A buffer is mapped for one controller only. */
	assert_ptr_equal(buffer->owner, end);
	assert_in_range(size, sizeof(*frame->wire), U4R_WIRE_FRAME_SIZE);
	assert_int_equal(frame->wire->reserved, 0);
	if (frame->wire->length) {
		end->records++;
		if (!sim.forged)
			check_limits(end, frame->wire);
	} else if (!frame->wire->flags) {
		end->acks++;
	}
	buffer->size = size;
	push(&end->tx_ring, buffer);
}

/* Copies only now, as DMA would, so that a write to a frame on the ring does its damage. */
static void depart(struct sim_rail *rail)
{
	struct sim_buffer *sent = pop(&rail->tx_ring);
	struct sim_buffer *buffer = copy_buffer(sent->frame.wire, sent->size);

	release(sent);
	rail->free_at = sim.now + rail->pace;
	if (random_below(&sim.seed, 100) < rail->loss_percent ||
	    (sim.lose && sim.lose(rail, buffer->frame.wire))) {
		sim.losses++;
		release(buffer);
		return;
	}
	buffer->arrives_at = sim.now + rail->delay;
	push(&rail->cable, buffer);
	if (rail->repeat_percent && random_below(&sim.seed, 100) < rail->repeat_percent) {
		push(&rail->cable, copy_buffer(buffer->frame.wire, buffer->size));
		rail->cable.tail->arrives_at = buffer->arrives_at;
	}
}

static void carry(struct sim_rail *rail)
{
	if (rail->tx_ring.head && !rail->tx_stuck && sim.now >= rail->free_at)
		depart(rail);
	while (rail->cable.head && rail->cable.head->arrives_at <= sim.now) {
		struct sim_buffer *buffer = pop(&rail->cable);

		if (rail->far->rx_ring.count < SIM_RING_FRAMES) {
			push(&rail->far->rx_ring, buffer);
		} else {
			sim.overflows++;
			release(buffer);
		}
	}
}

static void receive(struct sim_rail *rail, struct sim_buffer *buffer)
{
	struct u4r_stream *stream = &rail->host->stream;
	struct u4r_frame *frame;

	buffer->held = true;
	u4r_stream_receive(stream, &rail->member, &buffer->frame, buffer->size, sim.now);
	while ((frame = u4r_frames_take(&stream->received))) {
		sim_execute(rail->host, frame);
		u4r_frame_put(frame);
	}
}

void sim_inject(struct sim_rail *rail, const void *bytes, u32 size)
{
	receive(rail, copy_buffer(bytes, size));
}

static void poll_host(struct sim_host *host)
{
	u32 done = 0, before;

	do {
		before = done;
		for (struct sim_rail *rail = host->rails; rail < host->rails + SIM_RAILS; rail++) {
			if (!rail->rx_ring.head || !rail->joined)
				continue;
			note_acks(rail, rail->rx_ring.head->frame.wire);
			receive(rail, pop(&rail->rx_ring));
			done++;
		}
	} while (done != before && done < BUDGET);
	assert_in_range(u4r_stream_transmit(&host->stream, BUDGET, SIM_RAILS, sim.now), 0, BUDGET);
}

void sim_run(u64 duration)
{
	for (u64 end = sim.now + duration; sim.now < end; sim.now += SIM_TICK) {
		for (u32 h = 0; h < ARRAY_SIZE(hosts); h++) {
			if (!hosts[h]->stalled)
				poll_host(hosts[h]);
			for (u32 i = 0; i < SIM_RAILS; i++)
				carry(&hosts[h]->rails[i]);
		}
	}
}

static bool all_executed(void)
{
	return sim.b.executed == sim.a.queued && sim.a.executed == sim.b.queued;
}

static bool all_acknowledged(void)
{
	return all_executed() && sim.a.stream.tx_acked == sim.a.stream.tx_next &&
	       sim.b.stream.tx_acked == sim.b.stream.tx_next;
}

static u64 run_until(bool (*done)(void))
{
	u64 start = sim.now;

	while (!done()) {
		if (sim.now - start > TIME_LIMIT)
			fail_msg("stuck: a executed %u of %u, b %u of %u", sim.a.executed,
				 sim.b.queued, sim.b.executed, sim.a.queued);
		sim_run(SIM_TICK);
	}
	return sim.now - start;
}

u64 sim_deliver(void)
{
	return run_until(all_executed);
}

u64 sim_finish(void)
{
	return run_until(all_acknowledged);
}

void sim_reload(struct sim_host *host)
{
	for (u32 rail = 0; rail < SIM_RAILS; rail++)
		sim_leave(rail);
	for (u32 h = 0; h < ARRAY_SIZE(hosts); h++) {
		u4r_stream_reset(&hosts[h]->stream);
		hosts[h]->queued -= hosts[h]->filled;
		hosts[h]->filled = hosts[h]->executed = hosts[h]->acked = 0;
	}
	memset(&host->stream, 0, sizeof(host->stream));
}

void sim_send_both_ways(u32 messages)
{
	sim.a.queued += messages;
	sim.b.queued += messages;
}

void sim_join_end(struct sim_rail *rail, u32 tag)
{
	assert_false(rail->joined);
	u4r_stream_join(&rail->host->stream, &rail->member, tag);
	rail->joined = true;
	rail->acked = 0;
}

void sim_leave_end(struct sim_rail *rail)
{
	if (rail->joined)
		u4r_stream_leave(&rail->host->stream, &rail->member);
	rail->joined = false;
}

void sim_join(u32 rail)
{
	sim.tag++;
	sim_join_end(&sim.a.rails[rail], sim.tag);
	sim_join_end(&sim.b.rails[rail], sim.tag);
}

void sim_leave(u32 rail)
{
	sim_leave_end(&sim.a.rails[rail]);
	sim_leave_end(&sim.b.rails[rail]);
}

void sim_unplug(u32 rail)
{
	sim_leave(rail);
	for (u32 h = 0; h < ARRAY_SIZE(hosts); h++) {
		drain(&hosts[h]->rails[rail].tx_ring);
		drain(&hosts[h]->rails[rail].cable);
		drain(&hosts[h]->rails[rail].rx_ring);
	}
}

void sim_set_delay(u32 rail, u64 delay)
{
	sim.a.rails[rail].delay = delay;
	sim.b.rails[rail].delay = delay;
}

void sim_set_loss(u32 rail, u32 percent)
{
	sim.a.rails[rail].loss_percent = percent;
	sim.b.rails[rail].loss_percent = percent;
}

void sim_connect(u32 rails)
{
	for (u32 i = 0; i < rails; i++)
		sim_join(i);
	sim_run(2 * FIRST_PROBE);
	for (u32 h = 0; h < ARRAY_SIZE(hosts); h++) {
		for (u32 i = 0; i < rails; i++) {
			assert_false(hosts[h]->rails[i].member.silent);
			hosts[h]->rails[i].acks = 0;
		}
		hosts[h]->stream.stats = (struct u4r_stream_stats){ 0 };
	}
}

void sim_set_stream_seq(u32 seq)
{
	for (u32 h = 0; h < ARRAY_SIZE(hosts); h++) {
		struct u4r_stream *stream = &hosts[h]->stream;

		stream->tx_next = stream->tx_acked = stream->rx_next = hosts[h]->acked = seq;
	}
}

void sim_set_rail_seq(u32 rail, u32 seq)
{
	for (u32 h = 0; h < ARRAY_SIZE(hosts); h++) {
		struct u4r_stream_rail *member = &hosts[h]->rails[rail].member;

		member->tx_next = member->tx_acked = hosts[h]->rails[rail].acked = seq;
		member->rx_next = member->rx_acked = seq;
	}
}

int sim_setup(void **state __attribute__((unused)))
{
	memset(&sim, 0, sizeof(sim));
	/* Beyond 32 bits, as on any machine that has been up for five seconds. */
	sim.now = 5000 * MS;
	for (u32 h = 0; h < ARRAY_SIZE(hosts); h++) {
		for (u32 i = 0; i < SIM_RAILS; i++) {
			hosts[h]->rails[i].host = hosts[h];
			hosts[h]->rails[i].far = &hosts[!h]->rails[i];
			hosts[h]->rails[i].delay = DEFAULT_DELAY;
		}
	}
	return 0;
}

int sim_teardown(void **state __attribute__((unused)))
{
	for (u32 i = 0; i < SIM_RAILS; i++)
		sim_unplug(i);
	u4r_stream_reset(&sim.a.stream);
	u4r_stream_reset(&sim.b.stream);
	assert_int_equal(sim.frames, 0);
	return 0;
}

void sim_restart(u64 seed)
{
	sim_teardown(NULL);
	sim_setup(NULL);
	sim.seed = seed;
}
