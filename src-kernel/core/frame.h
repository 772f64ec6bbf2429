/* SPDX-License-Identifier: GPL-2.0-only */
/* A frame as the engine passes it around. */
#ifndef U4R_FRAME_H
#define U4R_FRAME_H

#include <linux/atomic.h>
#include <linux/cache.h>
#include <linux/prefetch.h>
#include <linux/types.h>

#define U4R_FRAME_SIZE 4096

/* A frame's payload usually lies in two pages. */
#define U4R_FRAME_COPIES 2

/* A copy between @memory and the frame's bytes at @offset. @flags are U4R_COPY_*. */
struct u4r_copy {
	void *memory;
	u16 offset;
	u16 length;
	u32 flags;
};

/**
 * struct u4r_frame - a buffer of U4R_FRAME_SIZE bytes, embedded in what the rails keep about it
 * @wire: The bytes.
 * @next: In a struct u4r_frames.
 * @placing: If not NULL, is counted down once @copies are done.
 * @is_routed: It belongs to a tunnel, and not to a ring.
 * @copy_count: Entries in @copies. Cleared with release ordering once they are done.
 * @copies: Those that wait until the pass has dropped the engine lock.
 */
struct u4r_frame {
	struct u4r_wire_frame *wire;
	struct u4r_frame *next;
	atomic_t *placing;
	bool is_routed;
	u32 copy_count;
	struct u4r_copy copies[U4R_FRAME_COPIES];
};

/* First in, first out. A zeroed one is empty. */
struct u4r_frames {
	struct u4r_frame *first;
	struct u4r_frame *last;
	unsigned int count;
};

static inline void u4r_frames_add(struct u4r_frames *frames, struct u4r_frame *frame)
{
	frame->next = NULL;
	if (frames->count++)
		frames->last->next = frame;
	else
		frames->first = frame;
	frames->last = frame;
}

/* Makes it the first. */
static inline void u4r_frames_push(struct u4r_frames *frames, struct u4r_frame *frame)
{
	frame->next = frames->first;
	frames->first = frame;
	if (!frames->count++)
		frames->last = frame;
}

static inline struct u4r_frame *u4r_frames_take(struct u4r_frames *frames)
{
	struct u4r_frame *frame = frames->first;

	if (frame) {
		frames->first = frame->next;
		frames->count--;
	}
	return frame;
}

/* Those of the frame, of an ACK and of a request. */
static inline void u4r_frame_prefetch_headers(const struct u4r_frame *frame)
{
	prefetch(frame->wire);
	prefetch((u8 *)frame->wire + L1_CACHE_BYTES);
}

static inline bool u4r_frame_awaits_copies(const struct u4r_frame *frame)
{
	/* Pairs with u4r_frame_do_copies(). */
	return smp_load_acquire(&frame->copy_count);
}

#endif
