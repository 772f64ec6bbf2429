// SPDX-License-Identifier: GPL-2.0-only
#include "engine.h"

/* A queue that has been quiet for this long gives way to another. */
#define STALE_NS (20 * NSEC_PER_MSEC)

/*
 * A queue that has given way can be freed only under the poll lock, so its pointer is good for as
 * long as we hold that. A slot that changes meanwhile costs at most a needless pass.
 */
bool u4r_watch_has_news(const struct u4r_engine *engine)
{
	const struct u4r_watch *watch = &engine->watch;
	unsigned int i;

	for (i = 0; i < READ_ONCE(watch->count); i++) {
		const u32 *producer = READ_ONCE(watch->slots[i].producer);

		if (producer && READ_ONCE(*producer) != READ_ONCE(watch->slots[i].seen))
			return true;
	}
	return false;
}

/* The answer has the queue ask for doorbells again. */
static void free_slot(struct u4r_watch *watch, unsigned int index)
{
	struct u4r_doorbell *doorbell = watch->slots[index].doorbell;

	if (!watch->slots[index].producer)
		return;
	WRITE_ONCE(watch->slots[index].producer, NULL);
	doorbell->is_watched = false;
	doorbell->answer(doorbell);
}

/* Does nothing without a poller or a slot. The caller then answers @doorbell. */
void u4r_watch_add(struct u4r_engine *engine, struct u4r_doorbell *doorbell, const u32 *producer)
{
	struct u4r_watch *watch = &engine->watch;
	unsigned int i;

	u4r_engine_assert_held(engine);
	if (doorbell->is_watched || !engine->attended_until)
		return;
	for (i = 0; i < U4R_WATCHED_QUEUES; i++)
		if (!watch->slots[i].producer || engine->now - watch->slots[i].used_at > STALE_NS)
			break;
	if (i == U4R_WATCHED_QUEUES)
		return;
	free_slot(watch, i);
	doorbell->is_watched = true;
	watch->slots[i].doorbell = doorbell;
	watch->slots[i].used_at = engine->now;
	WRITE_ONCE(watch->slots[i].seen, READ_ONCE(*producer));
	WRITE_ONCE(watch->slots[i].producer, producer);
	WRITE_ONCE(watch->count, max(watch->count, i + 1));
}

void u4r_watch_remove(struct u4r_engine *engine, struct u4r_doorbell *doorbell)
{
	struct u4r_watch *watch = &engine->watch;
	unsigned int i;

	for (i = 0; i < watch->count; i++)
		if (watch->slots[i].doorbell == doorbell)
			free_slot(watch, i);
}

/* Returns true if anything was posted. */
bool u4r_watch_answer(struct u4r_engine *engine)
{
	struct u4r_watch *watch = &engine->watch;
	bool has_news = false;
	unsigned int i;

	for (i = 0; i < watch->count; i++) {
		u32 producer;

		if (!watch->slots[i].producer)
			continue;
		producer = READ_ONCE(*watch->slots[i].producer);
		if (producer == watch->slots[i].seen)
			continue;
		WRITE_ONCE(watch->slots[i].seen, producer);
		watch->slots[i].used_at = engine->now;
		watch->slots[i].doorbell->answer(watch->slots[i].doorbell);
		has_news = true;
	}
	return has_news;
}

/* The poller is gone. The caller sees to it that a pass follows. */
void u4r_watch_end(struct u4r_engine *engine)
{
	struct u4r_watch *watch = &engine->watch;
	unsigned int i;

	for (i = 0; i < watch->count; i++)
		free_slot(watch, i);
	WRITE_ONCE(watch->count, 0);
}
