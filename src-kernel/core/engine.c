// SPDX-License-Identifier: GPL-2.0-only
/*
 * Who runs a pass, and when: whoever has just brought work, NAPI after an interrupt, and NAPI after
 * a tick of the timer; and where CPUs are to spare, the pollers (poller.c). The timer is there
 * because interrupts are not enough: before Linux 7.2 they come at most every 128 us, and AMD
 * controllers lose some.
 */
#include "device.h"
#include "pass.h"
#include "upcalls.h"

/* Frames per peer and direction in a pass of the caller who brought the work. */
#define INLINE_BUDGET 32

#define TICK_MIN_NS 5000U
#define TICK_COST_USUAL_NS 200000U
#define TICK_COST_MAX_NS 5000000U
#define TICK_MAX_NS 240000000U

/* The slowest tick while a rail gets no interrupts, and the timer alone finds its frames. */
#define TICK_POLLING_NS 1000000U

/* Idle ticks for which interrupts stay masked; unmasking costs a read from the controller. */
#define MASKED_TICKS 32

/* A poller puts the timer off this often, in ticks, and by this much. */
#define ATTENDED_TICKS 20
#define ABANDONED_TICKS 50

/* Ticks leave the interrupted program at least two thirds of its CPU. */
static u32 shortest_tick(const struct u4r_engine *engine)
{
	return max(TICK_MIN_NS, 2 * READ_ONCE(engine->tick_cost));
}

static u64 tick_interval(const struct u4r_engine *engine, bool polling)
{
	u64 idle = engine->now - engine->active_at;
	u64 shortest = shortest_tick(engine);

	/* Unmasking can raise a stale interrupt, which then throttles the next: slow down late. */
	if (idle < 3 * MASKED_TICKS * shortest)
		return max(shortest, idle / 16);
	return clamp_t(u64, polling ? TICK_POLLING_NS : TICK_MAX_NS, shortest, idle / 2);
}

static void arm_timer(struct u4r_engine *engine, bool polling)
{
	ktime_t due = ktime_add_ns(ktime_get(), tick_interval(engine, polling));

	/* Reprogramming is dear, and a tick that comes early arms the timer again. */
	if (hrtimer_is_queued(&engine->timer) && hrtimer_get_expires(&engine->timer) <= due)
		return;
	hrtimer_start(&engine->timer, due, HRTIMER_MODE_ABS);
}

/* The timer stays set while a poller attends, since that can be preempted at any time. */
static void put_timer_off(struct u4r_engine *engine)
{
	u64 tick = shortest_tick(engine);

	WRITE_ONCE(engine->attended_until, engine->now + ATTENDED_TICKS * tick);
	hrtimer_start(&engine->timer, ns_to_ktime(engine->now + ABANDONED_TICKS * tick),
		      HRTIMER_MODE_ABS);
}

/* Also with work left: NAPI may be handed to ksoftirqd, and a tick takes it back. */
void u4r_engine_set_timer(struct u4r_engine *engine, const struct u4r_pass *pass)
{
	if (engine->stopped)
		return;
	if (pass->attends && engine->now >= engine->attended_until)
		put_timer_off(engine);
	else if (!engine->attended_until && (pass->result.has_rails || pass->result.frames))
		arm_timer(engine, pass->result.needs_polling);
}

/* Whether interrupts are worth unmasking. */
bool u4r_engine_is_idle(const struct u4r_engine *engine)
{
	return !engine->attended_until &&
	       engine->now - engine->active_at > MASKED_TICKS * shortest_tick(engine);
}

static void end_attendance(struct u4r_engine *engine)
{
	WRITE_ONCE(engine->attended_until, 0);
	u4r_watch_end(engine);
}

/* For the poller that has stood in for the timer. */
void u4r_engine_hand_over(struct u4r_engine *engine)
{
	u4r_engine_enter(engine);
	end_attendance(engine);
	u4r_engine_schedule(engine);
	u4r_engine_leave(engine);
}

/* Returns true if there were any. */
bool u4r_engine_answer_doorbells(struct u4r_engine *engine)
{
	struct u4r_device *dev = u4r_engine_device(engine);
	struct u4r_doorbell *doorbell, *next;

	u4r_engine_assert_held(engine);
	if (llist_empty(&dev->doorbells))
		return false;
	llist_for_each_entry_safe(doorbell, next, llist_del_all(&dev->doorbells), node) {
		/*
		 * A full barrier: we see a request, or its poster sees that it has to ring again.
		 */
		xchg(&doorbell->rung, 0);
		doorbell->answer(doorbell);
	}
	return true;
}

/* Empties the list, so that the owner of a doorbell can be freed. */
void u4r_engine_drain_doorbells(struct u4r_engine *engine)
{
	if (u4r_engine_answer_doorbells(engine))
		u4r_engine_schedule(engine);
}

/* Makes the next pass answer @doorbell. */
void u4r_engine_enlist(struct u4r_engine *engine, struct u4r_doorbell *doorbell)
{
	if (!xchg(&doorbell->rung, 1))
		llist_add(&doorbell->node, &u4r_engine_device(engine)->doorbells);
}

/* The doorbell of a kernel user, who may be in any context. */
void u4r_engine_ring(struct u4r_engine *engine, struct u4r_doorbell *doorbell)
{
	u4r_engine_enlist(engine, doorbell);
	u4r_engine_wake(engine);
}

/* Runs the engine at once, for a caller who has entered it and brought work. */
void u4r_engine_run_and_leave(struct u4r_engine *engine) __releases(&engine->lock)
{
	bool is_attended = engine->attended_until;
	struct u4r_pass pass = { .budget = INLINE_BUDGET, .sends_only = true };
	bool has_more;

	engine->active_at = engine->now;
	u4r_pass_run_locked(engine, &pass);
	if (!is_attended) {
		has_more = pass.result.frames >= pass.budget;
		pass.sends_only = false;
		if (u4r_pass_run(engine, &pass, false))
			has_more = pass.result.frames >= pass.budget;
		if (has_more)
			u4r_engine_schedule(engine);
	}
	local_bh_enable();
}

void u4r_engine_run(struct u4r_engine *engine)
{
	u4r_engine_enter(engine);
	u4r_engine_run_and_leave(engine);
}

static void u4r_engine_wakeup(struct irq_work *work)
{
	u4r_engine_schedule(container_of(work, struct u4r_engine, wakeup));
}

/* Asks for a pass from any context. NAPI runs only when an interrupt or a bottom half ends. */
void u4r_engine_wake(struct u4r_engine *engine)
{
	if (irqs_disabled()) {
		irq_work_queue(&engine->wakeup);
		return;
	}
	local_bh_disable();
	u4r_engine_schedule(engine);
	local_bh_enable();
}

static void measure_tick(struct u4r_engine *engine, u64 due, u64 start)
{
	u64 end = ktime_get_ns();
	/*
	 * Where the pass itself is that slow, as on a debug kernel, ticks would leave no time over.
	 */
	u64 most = clamp_t(u64, 4 * (end - start), TICK_COST_USUAL_NS, TICK_COST_MAX_NS);
	u32 cost = min(end - due, most), estimate = engine->tick_cost;

	/* A tick that had to wake its CPU says little, so the estimate rises slowly. */
	if (cost < estimate)
		estimate -= (estimate - cost) / 2;
	else
		estimate += min(cost - estimate, estimate / 16 + 1);
	WRITE_ONCE(engine->tick_cost, estimate);
}

/* A poller would have put this tick off. */
static void take_over_from_poller(struct u4r_engine *engine)
{
	u4r_engine_acquire(engine);
	if (engine->now >= engine->attended_until)
		end_attendance(engine);
	spin_unlock(&engine->lock);
}

static int u4r_engine_poll(struct napi_struct *napi, int budget)
{
	struct u4r_engine *engine = container_of(napi, struct u4r_engine, napi);
	struct sk_buff_head *waiting = &u4r_engine_device(engine)->received;
	u64 due = atomic64_xchg(&engine->tick_due, 0);
	struct u4r_pass pass = {
		.budget = budget,
		.delivers = true,
		.sq_signal = smp_processor_id() + 1,
	};
	struct sk_buff_head packets;
	u64 start = ktime_get_ns();
	int done;

	if (due && READ_ONCE(engine->attended_until))
		take_over_from_poller(engine);
	/* One pass can bring thousands of packets. They go first, a budget at a time. */
	if (skb_queue_len_lockless(waiting) < budget) {
		u4r_pass_run(engine, &pass, true);
		if (due && !pass.result.frames && !pass.result.has_refilled)
			measure_tick(engine, due, start);
	}
	__skb_queue_head_init(&packets);
	/* Another CPU that adds a packet also schedules NAPI again. */
	if (skb_queue_len_lockless(waiting)) {
		spin_lock(&engine->lock);
		while (skb_queue_len(&packets) < budget && !skb_queue_empty(waiting))
			__skb_queue_tail(&packets, __skb_dequeue(waiting));
		spin_unlock(&engine->lock);
	}

	done = max(pass.result.frames, skb_queue_len(&packets));
	/* The stack may answer at once, and transmitting takes the lock. */
	u4r_netdev_deliver(napi, &packets);
	if (done < budget)
		napi_complete_done(napi, done);
	return done;
}

static enum hrtimer_restart u4r_engine_tick(struct hrtimer *timer)
{
	struct u4r_engine *engine = container_of(timer, struct u4r_engine, timer);

	atomic64_set(&engine->tick_due, ktime_to_ns(hrtimer_get_expires(timer)));
	u4r_engine_schedule(engine);
	return HRTIMER_NORESTART;
}

/* The engine runs whether or not @netdev is up: connected QPs do not depend on it. */
void u4r_engine_start(struct u4r_engine *engine, struct net_device *netdev)
{
	spin_lock_init(&engine->lock);
	spin_lock_init(&engine->poll_lock);
	rwlock_init(&engine->finishing);
	hrtimer_setup(&engine->timer, u4r_engine_tick, CLOCK_MONOTONIC, HRTIMER_MODE_ABS);
	init_irq_work(&engine->wakeup, u4r_engine_wakeup);
	netif_napi_add(netdev, &engine->napi, u4r_engine_poll);
	u4r_pollers_start(engine);
	napi_enable(&engine->napi);
}

void u4r_engine_stop(struct u4r_engine *engine)
{
	u4r_engine_lock(engine);
	engine->stopped = true;
	u4r_engine_unlock(engine);
	hrtimer_cancel(&engine->timer);
	irq_work_sync(&engine->wakeup);
	napi_disable(&engine->napi);
	u4r_pollers_stop(engine);
	netif_napi_del(&engine->napi);
}
