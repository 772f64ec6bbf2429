/* SPDX-License-Identifier: GPL-2.0-only */
/* The threads that run the engine on CPUs which would otherwise be idle. */
#ifndef U4R_POLLER_H
#define U4R_POLLER_H

#include <linux/cache.h>
#include <linux/minmax.h>
#include <linux/time64.h>
#include <linux/types.h>

/* With more, they mostly wait for the engine lock. */
#define U4R_MAX_POLLERS 3U

struct u4r_engine;
struct u4r_pass;

enum u4r_poller_state {
	U4R_POLLER_ASLEEP,
	U4R_POLLER_WAKING,
	U4R_POLLER_AWAKE,
};

/* @state changes under the engine lock. */
struct u4r_poller {
	struct u4r_engine *engine;
	struct task_struct *task;
	enum u4r_poller_state state;
};

/**
 * struct u4r_pollers - guarded by the engine lock
 * @poll_until: Until then a program is probably spinning for a message.
 * @job_until: The same for the programs of this host alone.
 * @backlog_until: Until then the engine counts as short of CPUs.
 * @full_passes: How many in a row have used up their budget.
 * @awake: How many of @all are.
 * @count: Entries in @all.
 * @all: The first one polls whenever any does.
 * @due_at: When a pass is next worth the lock, though no frame arrives. Read without the lock.
 * @budget: For the next passes. Read without the lock.
 */
struct u4r_pollers {
	u64 poll_until;
	u64 job_until;
	u64 backlog_until;
	unsigned int full_passes;
	unsigned int awake;
	unsigned int count;
	struct u4r_poller all[U4R_MAX_POLLERS];

	u64 due_at ____cacheline_aligned_in_smp;
	unsigned int budget;
};

/* A turn of a poller's loop that does nothing and takes this long has lost its CPU meanwhile. */
#define U4R_STALL_NS NSEC_PER_MSEC
#define U4R_MOST_STOLEN_NS (20 * NSEC_PER_MSEC)

/*
 * Adds an idle turn of @duration to the time that was @stolen. That grows only while more than a
 * quarter is, and a few stalls alone never take it past U4R_MOST_STOLEN_NS.
 */
static inline u64 u4r_poller_count_stolen(u64 stolen, u64 duration)
{
	if (duration >= U4R_STALL_NS)
		return stolen + min_t(u64, duration, U4R_MOST_STOLEN_NS / 4);
	return stolen - min_t(u64, stolen, (u32)duration / 3);
}

void u4r_pollers_start(struct u4r_engine *engine);
void u4r_pollers_stop(struct u4r_engine *engine);
void u4r_pollers_help(struct u4r_engine *engine);

/* These need the engine lock. */
void u4r_pollers_expect_traffic(struct u4r_engine *engine, u64 slept_at);
void u4r_pollers_expect_transit(struct u4r_engine *engine);
struct u4r_poller *u4r_pollers_note_pass(struct u4r_engine *engine, struct u4r_pass *pass);

#endif
