// SPDX-License-Identifier: GPL-2.0-only
/*
 * race-test [SECONDS [SEED]]
 *
 * Two hosts with two cables, under traffic, while memory, QPs and rails come and go. It runs for
 * SECONDS, and then for as long as it takes to reach every goal, so a slow machine tests no less.
 */
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "race_test.h"
#include "tb/rail.h"

#define CABLES 2
#define RAILS (2 * CABLES)
#define PROGRAMS 4
#define DEFAULT_SECONDS 3
/* Each goal has to be reached this often. */
#define REPEATS 3
/* Only so that a run that hangs, or cannot reach a goal, ends and says so. */
#define PATIENCE_SECONDS 240

static const char *const goal_names[GOALS] = {
	[GOAL_SEND] = "SENDs checked",
	[GOAL_WRITE] = "WRITEs checked",
	[GOAL_READ] = "READs checked",
	[GOAL_ATOMIC] = "atomics checked",
	[GOAL_NO_DOORBELL] = "doorbells left out",
	[GOAL_HELP] = "polls that helped",
	[GOAL_WATCHED] = "samples with a watched queue",
	[GOAL_HELPER] = "samples with a second poller awake",
	[GOAL_PLACING] = "samples with received bytes yet to be copied",
	[GOAL_OVERLAP] = "passes that finished beside another",
	[GOAL_WAIT] = "waits for a finishing pass",
	[GOAL_DAMAGE] = "damaged frames",
	[GOAL_RETRANSMIT] = "retransmits",
	[GOAL_DEREGISTER] = "MRs deregistered in use",
	[GOAL_FAIL] = "QPs failed in use",
	[GOAL_RESET] = "QPs reset in use",
	[GOAL_DESTROY] = "QPs destroyed in use",
	[GOAL_REJOIN] = "rails that left and joined again",
	[GOAL_REOPEN] = "rails closed and opened again",
};

unsigned int reached[GOALS];
struct host *hosts[2];
struct u4r_peer *peers[2];

static struct native_cable cables[CABLES];
static struct u4r_rail *rails[RAILS][2];

const char *__tsan_default_options(void)
{
	return "halt_on_error=1 atexit_sleep_ms=0";
}

static void open_rail(unsigned int index)
{
	for (int i = 0; i < 2; i++) {
		rails[index][i] =
			u4r_rail_open(&cables[index % CABLES].ends[i].xd, &hosts[i]->dev.engine);
		BUG_ON(IS_ERR(rails[index][i]));
	}
	for (int i = 0; i < 2; i++)
		BUG_ON(u4r_rail_connect(rails[index][i], u4r_rail_tx_hopid(rails[index][!i])));
}

static void close_rail(unsigned int index)
{
	for (int i = 0; i < 2; i++)
		u4r_rail_close(rails[index][i]);
}

static void join_rail(unsigned int index)
{
	static u32 tag;

	tag++;
	for (int i = 0; i < 2; i++) {
		u4r_engine_lock(&hosts[i]->dev.engine);
		u4r_rail_join(rails[index][i], &peers[i]->stream, tag);
		u4r_peer_gain_rail(peers[i]);
		u4r_engine_unlock(&hosts[i]->dev.engine);
		u4r_engine_run(&hosts[i]->dev.engine);
	}
}

static void leave_rail(unsigned int index)
{
	for (int i = 0; i < 2; i++) {
		u4r_engine_lock(&hosts[i]->dev.engine);
		if (u4r_rail_leave(rails[index][i]))
			u4r_peer_lose_rail(peers[i]);
		u4r_engine_unlock(&hosts[i]->dev.engine);
	}
}

/* Does the part of the cables' updates and of the watchdog. */
static int change_rails(void *unused)
{
	for (unsigned int turn = 0; !kthread_should_stop(); turn++) {
		const unsigned int index = native_below(RAILS), side = native_below(2);
		/* Allocating all of a rail's buffers takes long under the sanitizer. */
		const bool reopens = turn % 4 == 3;

		fsleep(native_below(2 * USEC_PER_MSEC));
		u4r_engine_lock(&hosts[side]->dev.engine);
		u4r_rail_sample(rails[index][side]);
		u4r_engine_unlock(&hosts[side]->dev.engine);
		leave_rail(index);
		if (reopens) {
			close_rail(index);
			open_rail(index);
		}
		join_rail(index);
		native_count(reached[reopens ? GOAL_REOPEN : GOAL_REJOIN]);
	}
	return 0;
}

/* Notes the goals that only the driver's state shows. */
static void sample(void)
{
	u64 damaged = 0, resent = 0;

	for (int i = 0; i < 2; i++) {
		struct u4r_engine *engine = &hosts[i]->dev.engine;

		u4r_engine_enter(engine);
		reached[GOAL_WATCHED] += engine->watch.count > 0;
		reached[GOAL_HELPER] += engine->pollers.awake > 1;
		reached[GOAL_PLACING] += atomic_read(&peers[i]->placing) > 0;
		damaged += hosts[i]->dev.stats.damaged_frames;
		resent += peers[i]->stream.stats.resent_frames;
		u4r_engine_leave(engine);
	}
	reached[GOAL_DAMAGE] = damaged;
	reached[GOAL_RETRANSMIT] = resent;
	reached[GOAL_OVERLAP] = READ_ONCE(native_shared_reads);
	reached[GOAL_WAIT] = READ_ONCE(native_writer_waits);
}

static bool has_reached_all(void)
{
	for (int goal = 0; goal < GOALS; goal++)
		if (READ_ONCE(reached[goal]) < REPEATS)
			return false;
	return true;
}

static void report(void)
{
	for (int goal = 0; goal < GOALS; goal++)
		printf("%8u %s\n", READ_ONCE(reached[goal]), goal_names[goal]);
	fflush(stdout);
}

static time_t real_seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec;
}

/* It takes no lock, and so also ends a deadlock. */
static int lose_patience(void *deadline)
{
	while (!kthread_should_stop()) {
		if (real_seconds() > *(const time_t *)deadline) {
			report();
			native_bug("the run hangs, or cannot reach a goal");
		}
		usleep(50 * USEC_PER_MSEC);
	}
	return 0;
}

static void set_up(void)
{
	for (int i = 0; i < 2; i++) {
		hosts[i] = host_create(1 + i, 1);
		peers[i] = u4r_peer_attach(&hosts[i]->dev, 1 + !i, 1 + !i);
		BUG_ON(IS_ERR(peers[i]) || hosts[i]->dev.engine.pollers.count != U4R_MAX_POLLERS);
	}
	for (int i = 0; i < CABLES; i++)
		native_cable_plug(&cables[i]);
	for (int i = 0; i < RAILS; i++) {
		open_rail(i);
		join_rail(i);
	}
	programs_init();
}

static void tear_down(void)
{
	for (int i = 0; i < RAILS; i++) {
		leave_rail(i);
		close_rail(i);
	}
	for (int i = 0; i < CABLES; i++)
		kthread_stop(cables[i].dma);
	for (int i = 0; i < 2; i++)
		host_destroy(hosts[i]);
}

static unsigned long number(const char *text)
{
	char *end;
	unsigned long value = strtoul(text, &end, 10);

	if (end == text || *end || value > INT_MAX) {
		fprintf(stderr, "usage: race-test [SECONDS [SEED]]\n");
		exit(2);
	}
	return value;
}

int main(int argc, char **argv)
{
	const time_t end = real_seconds() + (argc > 1 ? number(argv[1]) : DEFAULT_SECONDS);
	struct task_struct *guard, *timekeeper, *changer, *programs[PROGRAMS];
	time_t deadline = end + PATIENCE_SECONDS;

	native_seed = argc > 2 ? number(argv[2]) : 1;
	guard = native_task_run(lose_patience, &deadline);
	timekeeper = native_task_run(native_keep_time, NULL);
	set_up();
	for (int i = 0; i < PROGRAMS; i++)
		programs[i] =
			native_task_run(i % 2 ? run_disruptive_program : run_steady_program, NULL);
	changer = native_task_run(change_rails, NULL);
	while (real_seconds() < end || !has_reached_all()) {
		usleep(USEC_PER_MSEC);
		sample();
	}
	for (int i = 0; i < PROGRAMS; i++)
		kthread_stop(programs[i]);
	kthread_stop(changer);
	tear_down();
	kthread_stop(timekeeper);
	kthread_stop(guard);
	report();
	return EXIT_SUCCESS;
}
