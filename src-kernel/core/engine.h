/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The engine moves all data, in passes (pass.h). Its lock guards every peer, stream, joined rail,
 * QP, CQ and memory key, and there are two ways to take it:
 *
 * u4r_engine_lock() also shuts out polling, and waits until every pass is over. The engine then
 * holds nothing but frames, so any other object that was taken out of reach can be freed at once.
 *
 * u4r_engine_enter() is for the data path. Other passes may meanwhile be polling, copying and
 * posting, so rails must not come or go, and memory is given back only as copy.h says.
 */
#ifndef U4R_ENGINE_H
#define U4R_ENGINE_H

#include <linux/hrtimer.h>
#include <linux/irq_work.h>
#include <linux/llist.h>
#include <linux/netdevice.h>
#include <linux/spinlock.h>

#include "copy.h"
#include "poller.h"
#include "watch.h"

/**
 * struct u4r_engine - what drives the data path
 * @lock: The engine lock.
 * @now: The time at which the lock was taken.
 * @pass: The one that holds the lock, or NULL.
 * @active_at: When the engine last had work.
 * @attended_until: While a poller stands in for @timer, when it has to put that off again; else 0.
 * @tick_cost: What an idle tick of @timer takes on this machine, smoothed. NAPI alone writes it,
 *	without the lock.
 * @stopped: The timer must not be started again.
 * @pollers: The threads.
 * @watch: The send queues that the first of them looks at.
 * @poll_lock: Keeps frames in order from their ring to their stream. The peers' lists of rails
 *	change only under both locks.
 * @finishing: Held for reading by each pass that has dropped @lock and is not yet over. It is only
 *	ever taken under @lock.
 * @tick_due: When the tick that scheduled NAPI was due, or zero.
 * @napi: Runs the engine for interrupts and for @timer, and delivers Ethernet packets.
 * @wakeup: Schedules @napi for a caller who has interrupts off.
 * @timer: Ticks fast after work, and ever more slowly without.
 */
struct u4r_engine {
	spinlock_t lock ____cacheline_aligned_in_smp; /* all of the data path */
	u64 now ____cacheline_aligned_in_smp;
	struct u4r_pass *pass;
	u64 active_at;
	u64 attended_until;
	u32 tick_cost;
	bool stopped;
	struct u4r_pollers pollers;
	struct u4r_watch watch ____cacheline_aligned_in_smp;

	spinlock_t poll_lock ____cacheline_aligned_in_smp; /* taking frames off the rings */
	rwlock_t finishing ____cacheline_aligned_in_smp;

	atomic64_t tick_due ____cacheline_aligned_in_smp;
	struct napi_struct napi;
	struct irq_work wakeup;
	struct hrtimer timer;
};

/**
 * struct u4r_doorbell - asks the engine's next pass to look at the queues of a QP or an SRQ
 * @node: In the device's list while @rung.
 * @rung: Something may have been posted since the engine last looked.
 * @is_watched: The engine looks by itself, and answers once more when it stops doing so.
 * @answer: Looks, under the engine lock.
 */
struct u4r_doorbell {
	struct llist_node node;
	u32 rung;
	bool is_watched;
	void (*answer)(struct u4r_doorbell *doorbell);
};

/* With bottom halves off. */
static inline void u4r_engine_acquire(struct u4r_engine *engine) __acquires(&engine->lock)
{
	spin_lock(&engine->lock);
	engine->now = ktime_get_ns();
}

static inline void u4r_engine_enter(struct u4r_engine *engine) __acquires(&engine->lock)
{
	local_bh_disable();
	u4r_engine_acquire(engine);
}

static inline void u4r_engine_leave(struct u4r_engine *engine) __releases(&engine->lock)
{
	spin_unlock(&engine->lock);
	local_bh_enable();
}

static inline void u4r_engine_lock(struct u4r_engine *engine) __acquires(&engine->poll_lock)
	__acquires(&engine->lock)
{
	spin_lock_bh(&engine->poll_lock);
	u4r_engine_acquire(engine);
	u4r_copies_finish(engine);
}

static inline void u4r_engine_unlock(struct u4r_engine *engine) __releases(&engine->lock)
	__releases(&engine->poll_lock)
{
	spin_unlock(&engine->lock);
	spin_unlock_bh(&engine->poll_lock);
}

static inline void u4r_engine_assert_held(struct u4r_engine *engine)
{
	lockdep_assert_held(&engine->lock);
}

/* Asks for a pass soon, from an interrupt or under the lock. */
static inline void u4r_engine_schedule(struct u4r_engine *engine)
{
	napi_schedule(&engine->napi);
}

/* Whether it would gain from another CPU. */
static inline bool u4r_engine_has_backlog(const struct u4r_engine *engine)
{
	return engine->now < engine->pollers.backlog_until;
}

/* Whether a program is probably spinning for a message. */
static inline bool u4r_engine_expects_traffic(const struct u4r_engine *engine)
{
	return engine->now < engine->pollers.poll_until;
}

static inline bool u4r_engine_has_job(const struct u4r_engine *engine)
{
	return engine->now < engine->pollers.job_until;
}

void u4r_engine_start(struct u4r_engine *engine, struct net_device *netdev);
void u4r_engine_stop(struct u4r_engine *engine);
void u4r_engine_wake(struct u4r_engine *engine);
void u4r_engine_enlist(struct u4r_engine *engine, struct u4r_doorbell *doorbell);
void u4r_engine_ring(struct u4r_engine *engine, struct u4r_doorbell *doorbell);
void u4r_engine_run(struct u4r_engine *engine);
void u4r_engine_run_and_leave(struct u4r_engine *engine) __releases(&engine->lock);
void u4r_engine_hand_over(struct u4r_engine *engine);

/* These need the engine lock. */
bool u4r_engine_answer_doorbells(struct u4r_engine *engine);
void u4r_engine_drain_doorbells(struct u4r_engine *engine);
bool u4r_engine_is_idle(const struct u4r_engine *engine);
void u4r_engine_set_timer(struct u4r_engine *engine, const struct u4r_pass *pass);

#endif
