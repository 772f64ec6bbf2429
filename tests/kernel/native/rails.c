// SPDX-License-Identifier: GPL-2.0-only
/* Replaces rail.c and rings.c. A frame crosses by reference, as if DMA cost the CPU nothing. */
#include "host.h"
#include "tb/rail.h"

#define RING_FRAMES 255
#define FIRST_HOPID 9
#define LAST_HOPID 19

struct buffer {
	struct u4r_frame frame;
	struct buffer *next;
	/* Where it is going, or has arrived. */
	struct u4r_rail *rail;
	u32 size;
	unsigned int holders;
	/* Of U4R_WIRE_FRAME_SIZE bytes, and so fit for another use. */
	bool is_whole;
};

struct u4r_rail {
	struct u4r_stream_rail member;
	struct u4r_stream *stream;
	struct u4r_engine *engine;
	struct u4r_rail *far;
	struct buffer *first, *last;
	u32 waiting;
	u32 tx_hopid, rx_hopid;
	bool is_taken;
	u32 quota, loss_percent, lottery;
};

int free_rings = 2;
bool paths_fail;

static struct buffer *spare_buffers;

static struct u4r_rail *to_rail(const struct u4r_stream_rail *member)
{
	return container_of(member, struct u4r_rail, member);
}

static struct buffer *to_buffer(struct u4r_frame *frame)
{
	return container_of(frame, struct buffer, frame);
}

static struct buffer *new_buffer(u32 size)
{
	struct buffer *buffer = size == U4R_WIRE_FRAME_SIZE ? spare_buffers : NULL;

	if (buffer) {
		spare_buffers = buffer->next;
	} else {
		buffer = calloc(1, sizeof(*buffer));
		BUG_ON(!buffer);
		buffer->is_whole = size == U4R_WIRE_FRAME_SIZE;
		buffer->frame.wire = buffer->is_whole ? aligned_alloc(size, size) : malloc(size);
	}
	buffer->holders = 1;
	return buffer;
}

void u4r_rail_put_frame(struct u4r_frame *frame)
{
	struct buffer *buffer = to_buffer(frame);

	BUG_ON(!buffer->holders);
	if (--buffer->holders)
		return;
	if (buffer->is_whole) {
		buffer->next = spare_buffers;
		spare_buffers = buffer;
	} else {
		free(frame->wire);
		free(buffer);
	}
}

void rail_set_taken(struct u4r_rail *rail, bool is_taken)
{
	rail->is_taken = is_taken;
}

void rail_set_quota(struct u4r_rail *rail, u32 frames)
{
	rail->is_taken = false;
	rail->quota = frames;
}

void rail_set_loss(struct u4r_rail *rail, u32 percent)
{
	rail->loss_percent = percent;
}

bool rail_has_frames(const struct u4r_rail *rail)
{
	return rail->waiting;
}

bool u4r_rail_is_taken(const struct u4r_stream_rail *rail)
{
	return to_rail(rail)->is_taken;
}

/* A frame leaves at once. */
u32 u4r_rail_queued(const struct u4r_stream_rail *rail)
{
	return 0;
}

struct u4r_frame *u4r_rail_get_frame(struct u4r_stream_rail *rail)
{
	return &new_buffer(U4R_WIRE_FRAME_SIZE)->frame;
}

static void arrive(struct u4r_rail *rail, struct buffer *buffer, u32 size)
{
	if (!rail || rail->waiting == RING_FRAMES)
		return;
	rail->lottery = rail->lottery * 1664525 + 1013904223;
	if ((rail->lottery >> 16) % 100 < rail->loss_percent)
		return;
	buffer->holders++;
	buffer->rail = rail;
	buffer->size = size;
	*(rail->waiting++ ? &rail->last->next : &rail->first) = buffer;
	rail->last = buffer;
}

void u4r_rail_send(struct u4r_stream_rail *rail, struct u4r_frame *frame, u32 size)
{
	struct buffer *buffer = to_buffer(frame);

	BUG_ON(size > U4R_WIRE_FRAME_SIZE);
	buffer->holders++;
	if (to_rail(rail)->quota == 1)
		to_rail(rail)->is_taken = true;
	if (to_rail(rail)->quota)
		to_rail(rail)->quota--;
	buffer->rail = to_rail(rail)->far;
	buffer->size = size;
	u4r_frames_add(&to_rail(rail)->engine->pass->sending, frame);
	if (!to_rail(rail)->engine->pass->defers)
		u4r_rails_post_frames(&to_rail(rail)->engine->pass->sending);
}

void u4r_rails_post_frames(struct u4r_frames *frames)
{
	struct u4r_frame *frame;

	while ((frame = u4r_frames_take(frames))) {
		u4r_frame_do_copies(frame);
		arrive(to_buffer(frame)->rail, to_buffer(frame), to_buffer(frame)->size);
		u4r_frame_put(frame);
	}
}

/* In a block of just its size, so that a sanitizer sees the first byte past it. */
void rail_inject(struct u4r_rail *rail, const void *frame, u32 size)
{
	struct buffer *buffer = new_buffer(size);

	memcpy(buffer->frame.wire, frame, size);
	arrive(rail, buffer, size);
	u4r_frame_put(&buffer->frame);
}

static struct buffer *take(struct u4r_rail *rail)
{
	struct buffer *buffer = rail->first;

	rail->first = buffer->next;
	rail->waiting--;
	return buffer;
}

void u4r_rails_poll(struct u4r_stream *stream, struct u4r_pass *pass, bool receive, bool reap)
{
	struct u4r_stream_rail *member;
	unsigned int done = 0, before;

	do {
		before = done;
		u4r_for_each_cabled_rail(member, stream) {
			if (!receive || !to_rail(member)->waiting)
				continue;
			u4r_frames_add(&pass->arrived, &take(to_rail(member))->frame);
			done++;
		}
	} while (done != before && done < pass->budget);
}

void u4r_rails_receive(struct u4r_pass *pass, u64 now)
{
	struct u4r_frame *frame;

	while ((frame = u4r_frames_take(&pass->arrived))) {
		struct u4r_rail *rail = to_buffer(frame)->rail;

		u4r_stream_receive(rail->stream, &rail->member, frame, to_buffer(frame)->size, now);
	}
}

void u4r_rails_prefetch(const struct u4r_stream *stream)
{
}

void u4r_rails_refill(struct u4r_stream *stream, struct u4r_pass *pass, bool at_once)
{
}

void u4r_rails_post_buffers(struct u4r_frames *buffers)
{
}

bool u4r_rails_unmask(struct u4r_stream *stream)
{
	return true;
}

unsigned int u4r_rails_gbps(struct u4r_stream *stream)
{
	return 0;
}

/* Each rail counts as a cable. */
unsigned int u4r_rails_describe(struct u4r_stream *stream, struct u4r_wire_link *links,
				unsigned int room)
{
	struct u4r_stream_rail *member;
	unsigned int count = 0;

	u4r_for_each_cabled_rail(member, stream)
		if (count < room)
			links[count++].rails = !member->silent;
	return count;
}

int u4r_rails_available(struct tb_xdomain *xd, int others)
{
	return free_rings - others;
}

struct u4r_rail *u4r_rail_open(struct tb_xdomain *xd, struct u4r_engine *engine)
{
	struct u4r_rail *rail;

	if (!free_rings)
		return ERR_PTR(-EBUSY);
	rail = calloc(1, sizeof(*rail));
	BUG_ON(!rail);
	rail->engine = engine;
	rail->tx_hopid = FIRST_HOPID + --free_rings;
	return rail;
}

int u4r_rail_connect(struct u4r_rail *rail, u32 rx_hopid)
{
	BUG_ON(rail->rx_hopid);
	if (paths_fail || rx_hopid > LAST_HOPID)
		return -EINVAL;
	rail->rx_hopid = rx_hopid;
	return 0;
}

void u4r_rail_drain(struct u4r_rail *rail)
{
}

void u4r_rail_forget_paths(struct u4r_rail *rail)
{
}

void u4r_rail_close(struct u4r_rail *rail)
{
	BUG_ON(rail->stream);
	while (rail->waiting)
		u4r_frame_put(&take(rail)->frame);
	if (rail->far)
		rail->far->far = NULL;
	free_rings++;
	free(rail);
}

u32 u4r_rail_tx_hopid(const struct u4r_rail *rail)
{
	return rail->tx_hopid;
}

u32 u4r_rail_rx_hopid(const struct u4r_rail *rail)
{
	return rail->rx_hopid;
}

void u4r_rail_join(struct u4r_rail *rail, struct u4r_stream *stream, u32 tag)
{
	BUG_ON(rail->stream && rail->stream != stream);
	if (!rail->stream)
		u4r_stream_join(stream, &rail->member, tag);
	rail->stream = stream;
}

bool u4r_rail_has_joined(const struct u4r_rail *rail)
{
	return rail->stream;
}

struct u4r_rail_health u4r_rail_sample(struct u4r_rail *rail)
{
	return (struct u4r_rail_health){ .silent = rail->stream && rail->member.silent };
}

bool u4r_rail_leave(struct u4r_rail *rail)
{
	struct u4r_stream *stream = xchg(&rail->stream, NULL);

	if (stream)
		u4r_stream_leave(stream, &rail->member);
	return stream;
}

struct u4r_rail *rail_to(struct host *host, struct u4r_peer *peer, u32 tag)
{
	struct u4r_rail *rail;

	free_rings++;
	rail = u4r_rail_open(NULL, &host->dev.engine);
	u4r_engine_lock(&host->dev.engine);
	u4r_rail_join(rail, &peer->stream, tag);
	u4r_peer_gain_rail(peer);
	u4r_engine_unlock(&host->dev.engine);
	u4r_engine_run(&host->dev.engine);
	return rail;
}

void rails_cable(struct u4r_rail *a, struct u4r_rail *b)
{
	a->far = b;
	b->far = a;
}

const struct u4r_stream_rail *rail_member(const struct u4r_rail *rail)
{
	return &rail->member;
}

void rail_remove(struct host *host, struct u4r_rail *rail)
{
	struct u4r_peer *peer = container_of(rail->stream, struct u4r_peer, stream);

	u4r_engine_lock(&host->dev.engine);
	if (u4r_rail_leave(rail))
		u4r_peer_lose_rail(peer);
	u4r_engine_unlock(&host->dev.engine);
	u4r_rail_close(rail);
	free_rings--;
}
