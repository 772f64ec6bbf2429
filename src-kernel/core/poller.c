// SPDX-License-Identifier: GPL-2.0-only
/*
 * An idle CPU takes hundreds of microseconds to answer an interrupt or a timer, and one CPU cannot
 * fill two cables. So one thread polls while a program spins for messages, and more join it while
 * there is a backlog.
 *
 * Nothing depends on them. A poller steps aside as soon as it finds that another task wants its
 * CPU. Then, or if it is preempted before that, interrupts and the timer take over.
 */
#include <linux/delay.h>
#include <linux/kthread.h>
#include <linux/moduleparam.h>
#include <linux/sched/stat.h>

#include "../uapi/usb4_rdma-abi.h"
#include "pass.h"

/* After a longer pause, waking a CPU from its deepest sleep adds under 2%. */
#define LINGER_NS (20 * NSEC_PER_MSEC)

/* A helper leaves when it has not used up a budget for this long. */
#define HELP_NS (80 * NSEC_PER_USEC)

/* Frames of tunnels come in bursts, since a pause on any host along their path reaches all. */
#define TUNNEL_HELP_NS (200 * NSEC_PER_USEC)

/* There is a backlog for this long after a pass has moved this many frames. */
#define BACKLOG_FRAMES 16U
#define BACKLOG_NS (100 * NSEC_PER_USEC)

/* So many passes in a row call for another poller, if each has this much for each that is awake. */
#define FRAMES_PER_POLLER 20
#define FULL_PASSES 10

/* Each pass has to fetch the engine's state from another CPU, and each frame holds up the next. */
#define LONG_BUDGET 40
#define SHORT_BUDGET 8

/* What waits for a ring is tried again after about the time of a frame. */
#define RETRY_NS 2000

/* A program that spins for a message has replied by then, if it does so at once. */
#define REPLY_NS 800

/* A poller that finds its CPU taken sleeps, to wake on another. Each failure doubles the pause. */
#define FIRST_PAUSE_US 50UL
#define LAST_PAUSE_US 51200UL

/* One that has had its CPU for this long has not failed. */
#define SETTLED_NS NSEC_PER_MSEC

/* For how long a poller stays away from a CPU that a hypervisor shares with others. */
#define REST_NS (4 * NSEC_PER_SEC)

static unsigned int max_pollers = U4R_MAX_POLLERS;
module_param(max_pollers, uint, 0444);
MODULE_PARM_DESC(max_pollers, "Threads that may poll on idle CPUs while a job runs (0 to 3)");

/* A program has sent or been sent a message. It last slept for one at @slept_at. */
void u4r_pollers_expect_traffic(struct u4r_engine *engine, u64 slept_at)
{
	if (engine->now - slept_at < LINGER_NS)
		return;
	engine->pollers.poll_until = engine->now + LINGER_NS;
	engine->pollers.job_until = engine->pollers.poll_until;
}

/* The same has happened on another host, whose frames pass through this one. */
void u4r_pollers_expect_transit(struct u4r_engine *engine)
{
	engine->pollers.poll_until = engine->now + LINGER_NS;
}

static void set_next_pass(struct u4r_engine *engine, const struct u4r_pass *pass)
{
	unsigned int budget = pass->result.wants_short_passes ? SHORT_BUDGET : LONG_BUDGET;
	struct u4r_pollers *pollers = &engine->pollers;
	u64 due_at = engine->attended_until;

	if (pass->result.frames >= pass->budget)
		due_at = 0;
	else if (pass->holds_acks)
		due_at = engine->now + REPLY_NS;
	else if (pass->result.is_blocked)
		due_at = engine->now + RETRY_NS;
	/* Every idle poller has this line in its cache. */
	if (READ_ONCE(pollers->due_at) != due_at)
		WRITE_ONCE(pollers->due_at, due_at);
	if (pollers->budget != budget)
		WRITE_ONCE(pollers->budget, budget);
}

/* Frames pile up between passes, and the more so the more pollers there are. */
static bool is_too_much(const struct u4r_pass *pass, unsigned int pollers)
{
	return pass->result.backlog >= min(pass->budget, max(pollers, 1U) * FRAMES_PER_POLLER);
}

/* One at a time, since a CPU takes longer to wake than a backlog takes to call again. */
static struct u4r_poller *next_helper(struct u4r_pollers *pollers)
{
	struct u4r_poller *poller;

	pollers->full_passes = 0;
	for (poller = pollers->all; poller < pollers->all + pollers->count; poller++)
		if (poller->state != U4R_POLLER_AWAKE)
			return poller;
	return NULL;
}

/* Returns a poller that the caller has to wake, or NULL. */
struct u4r_poller *u4r_pollers_note_pass(struct u4r_engine *engine, struct u4r_pass *pass)
{
	struct u4r_pollers *pollers = &engine->pollers;
	struct u4r_poller *poller = NULL;

	set_next_pass(engine, pass);
	if (pass->result.frames >= min(pass->budget, BACKLOG_FRAMES))
		pollers->backlog_until = engine->now + BACKLOG_NS;
	if (is_too_much(pass, pollers->awake)) {
		if (++pollers->full_passes >= FULL_PASSES)
			poller = next_helper(pollers);
	} else if (pass->result.has_polled) {
		pollers->full_passes = 0;
	}
	pass->result.poll_until = max(pollers->poll_until, pollers->backlog_until);
	if (!poller && pollers->count && u4r_engine_expects_traffic(engine))
		poller = pollers->all;
	if (!poller || poller->state != U4R_POLLER_ASLEEP)
		return NULL;
	WRITE_ONCE(poller->state, U4R_POLLER_WAKING);
	return poller;
}

/* One pass does all that is due, so only one caller is told. That pass sets the next time. */
static bool take_turn(struct u4r_pollers *pollers, u64 now)
{
	u64 due_at = READ_ONCE(pollers->due_at);

	return now >= due_at && cmpxchg64(&pollers->due_at, due_at, U64_MAX) == due_at;
}

static bool run_if_worthwhile(struct u4r_engine *engine, struct u4r_pass *pass, u64 now)
{
	/* The end of a message may be waiting for the copies that the last run has done. */
	bool is_due = take_turn(&engine->pollers, now + (pass->executed.count ? RETRY_NS : 0));
	bool ran;

	pass->budget = READ_ONCE(engine->pollers.budget);
	local_bh_disable();
	ran = u4r_pass_run(engine, pass, is_due);
	local_bh_enable();
	return ran;
}

static void leave_pass(struct u4r_engine *engine, struct u4r_pass *pass)
{
	if (!pass->executed.count)
		return;
	u4r_engine_enter(engine);
	u4r_pass_put_frames(pass);
	u4r_engine_leave(engine);
}

/* For a program that has found its CQ empty, and was asked to help with a backlog. */
void u4r_pollers_help(struct u4r_engine *engine)
{
	struct u4r_pass pass = { .may_share = true };

	run_if_worthwhile(engine, &pass, ktime_get_ns());
	leave_pass(engine, &pass);
}

/* Returns false if another task wants the CPU. Also stops once too much time is @stolen. */
static bool poll_while_needed(struct u4r_poller *poller, u64 *until, u64 *stolen)
{
	struct u4r_engine *engine = poller->engine;
	struct u4r_pass pass = {
		.may_share = true,
		.attends = poller == engine->pollers.all,
		.sq_signal = USB4_RDMA_SQ_WATCHED,
	};
	u64 now, idle_since = 0, lost = *stolen;
	bool is_alone;

	while ((is_alone = single_task_running()) && (now = ktime_get_ns()) < *until &&
	       lost <= U4R_MOST_STOLEN_NS && !kthread_should_stop()) {
		if (idle_since)
			lost = u4r_poller_count_stolen(lost, now - idle_since);
		/* For RCU. Right after the test, so that it hardly ever switches tasks. */
		cond_resched();
		idle_since = run_if_worthwhile(engine, &pass, now) ? 0 : now;
		if (idle_since)
			cpu_relax();
		else if (pass.attends)
			*until = pass.result.poll_until;
		else if (is_too_much(&pass, poller - engine->pollers.all))
			*until = ktime_get_ns() +
				 (pass.result.has_routed ? TUNNEL_HELP_NS : HELP_NS);
	}
	*stolen = lost;
	leave_pass(engine, &pass);
	if (poller == engine->pollers.all)
		u4r_engine_hand_over(engine);
	return is_alone;
}

static void set_state(struct u4r_poller *poller, enum u4r_poller_state state)
{
	u4r_engine_enter(poller->engine);
	poller->engine->pollers.awake +=
		(state == U4R_POLLER_AWAKE) - (poller->state == U4R_POLLER_AWAKE);
	WRITE_ONCE(poller->state, state);
	u4r_engine_leave(poller->engine);
}

/*
 * On a host with more busy virtual CPUs than real ones, each message would wait out a time slice,
 * and our spinning would take a real CPU from the program.
 */
static void rest(void)
{
	u64 until = ktime_get_ns() + REST_NS;

	while (ktime_get_ns() < until && !kthread_should_stop())
		usleep_range_state(2 * LAST_PAUSE_US, 4 * LAST_PAUSE_US, TASK_IDLE);
}

static int u4r_poller_thread(void *data)
{
	struct u4r_poller *poller = data;
	unsigned long pause = FIRST_PAUSE_US;
	u64 stolen = 0;

	for (;;) {
		u64 start, until;
		bool is_done;

		set_current_state(TASK_IDLE);
		if (kthread_should_stop())
			break;
		if (READ_ONCE(poller->state) == U4R_POLLER_ASLEEP) {
			schedule();
			continue;
		}
		__set_current_state(TASK_RUNNING);
		set_state(poller, U4R_POLLER_AWAKE);
		start = ktime_get_ns();
		until = start + HELP_NS;
		is_done = poll_while_needed(poller, &until, &stolen);
		if (stolen > U4R_MOST_STOLEN_NS) {
			stolen = 0;
			rest();
		}
		if (is_done || ktime_get_ns() - start > SETTLED_NS)
			pause = FIRST_PAUSE_US;
		if (!is_done) {
			usleep_range_state(pause, 2 * pause, TASK_IDLE);
			pause = min(2 * pause, LAST_PAUSE_US);
			if (ktime_get_ns() < until)
				continue;
		}
		set_state(poller, U4R_POLLER_ASLEEP);
	}
	__set_current_state(TASK_RUNNING);
	return 0;
}

/* Half of the CPUs are left to the programs. The engine does without those that cannot start. */
void u4r_pollers_start(struct u4r_engine *engine)
{
	unsigned int wanted = min3(num_online_cpus() / 2, max_pollers, U4R_MAX_POLLERS);
	struct u4r_pollers *pollers = &engine->pollers;

	pollers->budget = LONG_BUDGET;
	for (; pollers->count < wanted; pollers->count++) {
		struct u4r_poller *poller = &pollers->all[pollers->count];

		poller->engine = engine;
		poller->task =
			kthread_run(u4r_poller_thread, poller, "usb4_rdma/%u", pollers->count);
		if (IS_ERR(poller->task))
			break;
	}
}

/* Nothing but the pollers runs passes any more. Each may still wake another, so all are held. */
void u4r_pollers_stop(struct u4r_engine *engine)
{
	struct u4r_pollers *pollers = &engine->pollers;
	unsigned int i;

	for (i = 0; i < pollers->count; i++)
		get_task_struct(pollers->all[i].task);
	for (i = 0; i < pollers->count; i++)
		kthread_stop(pollers->all[i].task);
	for (i = 0; i < pollers->count; i++)
		put_task_struct(pollers->all[i].task);
}
