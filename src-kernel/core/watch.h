/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The send queues that the first poller watches, so that their programs need ring no doorbell. A
 * doorbell would fetch all of the engine's state into the program's cache, which takes longer than
 * the rest of sending.
 */
#ifndef U4R_WATCH_H
#define U4R_WATCH_H

#include <linux/types.h>

#define U4R_WATCHED_QUEUES 8

struct u4r_doorbell;
struct u4r_engine;

/**
 * struct u4r_watch - changes under the engine lock, and is also read under the poll lock
 * @slots: Those in use are among the first @count.
 * @slots.producer: The index that the program advances, or NULL if the slot is free.
 * @slots.seen: Its value when @slots.doorbell was last answered.
 * @slots.doorbell: The queue's.
 * @slots.used_at: When that was.
 * @count: Only grows, until all slots are freed at once.
 */
struct u4r_watch {
	struct {
		const u32 *producer;
		u32 seen;
		struct u4r_doorbell *doorbell;
		u64 used_at;
	} slots[U4R_WATCHED_QUEUES];
	unsigned int count;
};

/* This needs the poll lock. */
bool u4r_watch_has_news(const struct u4r_engine *engine);

/* This needs u4r_engine_lock(). */
void u4r_watch_remove(struct u4r_engine *engine, struct u4r_doorbell *doorbell);

/* These need the engine lock. */
void u4r_watch_add(struct u4r_engine *engine, struct u4r_doorbell *doorbell, const u32 *producer);
bool u4r_watch_answer(struct u4r_engine *engine);
void u4r_watch_end(struct u4r_engine *engine);

#endif
