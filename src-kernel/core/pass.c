// SPDX-License-Identifier: GPL-2.0-only
#include <linux/sched.h>

#include "copy.h"
#include "device.h"
#include "pass.h"
#include "upcalls.h"

/* Gives back the frames that the last run has copied from. Needs the engine lock. */
void u4r_pass_put_frames(struct u4r_pass *pass)
{
	struct u4r_frame *frame;

	while ((frame = u4r_frames_take(&pass->executed)))
		u4r_frame_put(frame);
}

static void run_protocol(struct u4r_engine *engine, struct u4r_pass *pass)
{
	struct u4r_device *dev = u4r_engine_device(engine);
	bool has_posts;

	u4r_pass_put_frames(pass);
	engine->pass = pass;
	has_posts = u4r_engine_answer_doorbells(engine);
	has_posts |= u4r_watch_answer(engine);
	if (has_posts)
		engine->active_at = engine->now;
	pass->defers = u4r_engine_has_backlog(engine);
	pass->may_hold_acks = pass->attends && !pass->defers && !has_posts && !pass->holds_acks;
	pass->holds_acks = false;
	pass->unmask = u4r_engine_is_idle(engine);
	u4r_peers_run(dev, pass);
	engine->pass = NULL;

	pass->result.has_refilled = pass->refills.count;
	pass->result.is_blocked |= !llist_empty(&dev->doorbells);
	if (pass->result.frames)
		engine->active_at = engine->now;
	if (!pass->delivers && !skb_queue_empty(&dev->received))
		u4r_engine_schedule(engine);
	u4r_engine_set_timer(engine, pass);
}

/* Frames to send go first, since the peer can do nothing until it has them. */
static void finish(struct u4r_pass *pass)
{
	struct u4r_frame *frame;

	u4r_rails_post_frames(&pass->sending);
	for (frame = pass->executed.first; frame; frame = frame->next)
		u4r_frame_do_copies(frame);
	u4r_rails_post_buffers(&pass->refills);
}

static void run_and_unlock(struct u4r_engine *engine, struct u4r_pass *pass)
	__releases(&engine->lock)
{
	struct u4r_poller *poller;

	run_protocol(engine, pass);
	poller = u4r_pollers_note_pass(engine, pass);
	/* There a pass can be preempted, and whoever waits for it would lend it no priority. */
	if (IS_ENABLED(CONFIG_PREEMPT_RT)) {
		finish(pass);
		spin_unlock(&engine->lock);
	} else if (pass->sending.count || pass->executed.count || pass->refills.count) {
		read_lock(&engine->finishing);
		spin_unlock(&engine->lock);
		finish(pass);
		read_unlock(&engine->finishing);
	} else {
		spin_unlock(&engine->lock);
	}
	if (poller)
		wake_up_process(poller->task);
}

/* Runs the last two steps, for a caller who has brought work under the lock. */
void u4r_pass_run_locked(struct u4r_engine *engine, struct u4r_pass *pass) __releases(&engine->lock)
{
	pass->result = (typeof(pass->result)){};
	run_and_unlock(engine, pass);
}

static void acquire(struct u4r_engine *engine) __acquires(&engine->lock)
{
	u4r_engine_acquire(engine);
	if (!u4r_engine_has_backlog(engine))
		return;
	prefetchw(&engine->pollers.due_at);
	prefetch(&engine->watch);
	prefetchw(&engine->finishing);
	u4r_peers_prefetch(u4r_engine_device(engine));
}

/* Unless @is_due, it stops and returns false if nothing has arrived or been posted. */
bool u4r_pass_run(struct u4r_engine *engine, struct u4r_pass *pass, bool is_due)
{
	struct u4r_device *dev = u4r_engine_device(engine);

	/* After an interrupt we have to look ourselves: the lock's holder may be past that ring. */
	if (!pass->may_share) {
		spin_lock(&engine->poll_lock);
	} else if (!spin_trylock(&engine->poll_lock)) {
		if (is_due) {
			acquire(engine);
			u4r_pass_run_locked(engine, pass);
		}
		return is_due;
	}
	u4r_peers_poll(dev, pass, is_due);
	if (!is_due && !pass->arrived.count && !u4r_watch_has_news(engine)) {
		spin_unlock(&engine->poll_lock);
		return false;
	}
	acquire(engine);
	pass->result = (typeof(pass->result)){
		.frames = min(pass->arrived.count, pass->budget),
		.has_polled = true,
	};
	u4r_rails_receive(pass, engine->now);
	spin_unlock(&engine->poll_lock);
	run_and_unlock(engine, pass);
	return true;
}
