// SPDX-License-Identifier: GPL-2.0-only
/* The simulated kernel's primitives block, and take the time, that the parameters say. */
#include <kernel/verbs.h>

#include "parameters.h"
#include "programs/job.h"

#define HOLD_NS 10e3
#define LONG_SPIN_NS 1e9
#define FRAME 4096
/* For the small costs around the one that is checked. */
#define SLACK_NS 4e3

#define EXPECT_TIME(start, ns, slack)                                     \
	REQUIRE(now - (start) >= (ns) && now - (start) <= (ns) + (slack), \
		"line %d: %.0f ns have passed", __LINE__, now - (start))

static struct host *host;
static spinlock_t *lock;
static int ran_on = -1;

static void hold_lock(void *unused)
{
	spin_lock_bh(lock);
	cpu_spend(HOLD_NS, COST_CODE);
	spin_unlock_bh(lock);
}

static void compute(void *unused)
{
	cpu_spend(HOLD_NS, COST_PROGRAM);
}

static void time_three(void (*function)(void *unused), double ns)
{
	double start = now;

	for (int i = 0; i < 3; i++)
		job_start(host, function, NULL);
	jobs_wait();
	EXPECT_TIME(start, ns, SLACK_NS);
}

static void note_cpu(struct work_struct *work)
{
	ran_on = smp_processor_id();
}

static void note_irq_cpu(struct irq_work *work)
{
	note_cpu(NULL);
}

static void await_cpu(int cpu)
{
	while (ran_on != cpu)
		cpu_spend(model.block, COST_CODE);
	ran_on = -1;
}

/* A CPU that has been idle for long is slow to answer, unless a latency request forbids that. */
static void wake_idle_cpus(void *unused)
{
	static struct pm_qos_request request;
	static struct work_struct work;
	static struct irq_work irq_work;
	double start;

	INIT_WORK(&work, note_cpu);
	init_irq_work(&irq_work, note_irq_cpu);
	fsleep(5 * USEC_PER_MSEC);
	start = now;
	queue_work_on(7, system_wq, &work);
	await_cpu(7);
	EXPECT_TIME(start, model.c3_exit, SLACK_NS);

	cpu_latency_qos_add_request(&request, 0);
	start = now;
	irq_work_queue_on(&irq_work, 8);
	await_cpu(8);
	EXPECT_TIME(start, model.c1_exit, SLACK_NS);
}

static int hog_cpu(void *unused)
{
	cpu_spend(10 * model.tick, COST_CODE);
	return 0;
}

/* A kernel thread takes the program's CPU at once, and the program moves on at the next tick. */
static void lose_cpu(void *unused)
{
	struct task_struct *thread = kthread_create(hog_cpu, NULL, "hog");
	double start = now, until_tick = next_tick() - now;
	int cpu = smp_processor_id();

	kthread_bind(thread, cpu);
	wake_up_process(thread);
	EXPECT_TIME(start, until_tick, SLACK_NS);
	BUG_ON(smp_processor_id() == cpu);
}

static enum hrtimer_restart note_timer(struct hrtimer *timer)
{
	note_cpu(NULL);
	return HRTIMER_NORESTART;
}

static void defer_soft_timer(void *unused)
{
	static struct hrtimer timer;

	hrtimer_setup(&timer, note_timer, CLOCK_MONOTONIC, HRTIMER_MODE_REL_SOFT);
	local_bh_disable();
	hrtimer_start(&timer, 1, HRTIMER_MODE_REL_SOFT);
	compute(NULL);
	BUG_ON(ran_on >= 0);
	local_bh_enable();
	BUG_ON(ran_on != smp_processor_id());
}

static void set_flag(void *flag)
{
	cpu_spend(LONG_SPIN_NS, COST_PROGRAM);
	memory_store(flag, sizeof(double));
	*(double *)flag = now;
}

/* Skipping a long spin delays its deadline a little, and the news of a store not at all. */
static void spin_for_long(void *flag)
{
	const double *set_at = flag;
	double start = now;

	while ((double)ktime_get_ns() < start + LONG_SPIN_NS / 2)
		cpu_relax();
	EXPECT_TIME(start, LONG_SPIN_NS / 2, LONG_SPIN_NS / 20);
	for (memory_load(flag, 1); !*set_at; memory_load(flag, 1))
		cpu_relax();
	EXPECT_TIME(*set_at, 0, 4 * model.cache_transfer);
}

static void copy_frames(void *unused)
{
	const double cached = FRAME * model.copy_byte;
	char *from = memory_alloc(FRAME), *to = memory_alloc(FRAME);
	double start = now;

	memory_copy(to, from, FRAME);
	EXPECT_TIME(start, 2.0 * FRAME / 64 * model.line_fill - 1, model.memory_latency);
	compute(NULL);
	start = now;
	memory_copy(to, from, FRAME);
	EXPECT_TIME(start, cached, 2 * model.copy_start);

	memory_evict(host, from, FRAME);
	memory_prefetch(from + 64, false);
	start = now;
	memory_load(from, 1);
	memory_load(from + 64, 1);
	EXPECT_TIME(start, model.memory_latency, 3 * model.line_fill);

	memory_set_write_combined(from, FRAME);
	start = now;
	memory_copy(to, from, FRAME);
	memory_copy_streaming(to, from, FRAME);
	EXPECT_TIME(start, FRAME * (model.wc_load_byte + model.wc_stream_byte),
		    3 * model.memory_latency);
}

static void run_alone(void (*function)(void *unused))
{
	job_start(host, function, NULL);
	jobs_wait();
}

int main(void)
{
	void *flag = memory_alloc(sizeof(double));

	model_init(false);
	host = kernel_boot();
	lock = kzalloc(sizeof(*lock), GFP_KERNEL);
	run_alone(wake_idle_cpus);
	run_for(model.tick);
	time_three(compute, HOLD_NS);
	run_for(model.tick);
	time_three(hold_lock, 3 * HOLD_NS);
	run_alone(defer_soft_timer);
	run_alone(copy_frames);
	job_start(host, spin_for_long, flag);
	job_start(host, set_flag, flag);
	jobs_wait();
	run_alone(lose_cpu);
	return EXIT_SUCCESS;
}
