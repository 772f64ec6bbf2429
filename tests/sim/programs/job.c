// SPDX-License-Identifier: GPL-2.0-only
#include <kernel/verbs.h>

#include "job.h"

#define DEADLINE_NS 60e9

struct job {
	void (*function)(void *data);
	void *data;
	bool is_awaited;
};

static unsigned int unfinished;

static int run_job(void *data)
{
	struct job *job = data;

	job->function(job->data);
	unfinished -= job->is_awaited;
	free(job);
	return 0;
}

static void start(struct host *host, struct job job)
{
	struct job *kept = malloc(sizeof(*kept));
	struct task_struct *task;

	BUG_ON(!kept);
	*kept = job;
	task = task_create(host->cpus, run_job, kept);
	task->mm = &native_mm;
	unfinished += job.is_awaited;
	wake_up_process(task);
}

void job_start(struct host *host, void (*function)(void *data), void *data)
{
	start(host, (struct job){ function, data, true });
}

void job_start_background(struct host *host, void (*function)(void *data), void *data)
{
	start(host, (struct job){ function, data, false });
}

void jobs_wait(void)
{
	double deadline = now + DEADLINE_NS;

	while (unfinished) {
		REQUIRE(now < deadline, "a program does not end");
		event_fire_next();
	}
}

static void do_nothing(struct event *event)
{
}

void run_for(double ns)
{
	static struct event end = { .fire = do_nothing };

	event_set(&end, now + ns);
	while (end.link)
		event_fire_next();
}
