// SPDX-License-Identifier: GPL-2.0-only
/*
 * Measures on this machine the parameters that parameters.def marks as measured, and prints one
 * "NAME NANOSECONDS" on each line. Each is the least CPU time of many trials, which leaves out
 * what other programs disturb. Built as sim-count-blocks, it only counts the driver's basic blocks.
 */
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "pair.h"

#define TRIALS 800
#define STEPS 512
#define LINE 64
#define FRAME 4096
/* Each side of a copy takes turns in this much memory, as a stream's frames do. */
#define POOL_BYTES (STEPS * FRAME)

static u64 blocks;
static struct pair pair;
static u8 *sources, *targets;
static int pipe_ends[2];
static u32 ball __aligned(LINE);

void __sanitizer_cov_trace_pc(void)
{
	blocks++;
}

static double cpu_time(void)
{
	struct timespec time;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
	return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

/* With @cold, each trial finds the sources in no cache, as after DMA. */
static double least_time(void (*step)(void), bool cold)
{
	double least = 1e18;

	for (int trial = 0; trial < TRIALS; trial++) {
		double start;

		for (size_t i = 0; cold && i < POOL_BYTES; i += LINE)
			__builtin_ia32_clflush(sources + i);
		smp_mb();
		start = cpu_time();
		for (int i = 0; i < STEPS; i++)
			step();
		least = min(least, cpu_time() - start);
	}
	return least / STEPS;
}

static void awaited_write(void)
{
	BUG_ON(!pair_post_write(&pair, 0, 0, 64));
	u4r_qp_doorbell(&pair.a.host->qps[0]);
	end_run(&pair.b);
	end_run(&pair.a);
	BUG_ON(end_complete(&pair.a) != 1);
}

static void exchange(void)
{
	xchg(&ball, 0);
}

static void read_clock(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
}

static void trivial_ioctl(void)
{
	int waiting;

	ioctl(pipe_ends[0], FIONREAD, &waiting);
}

/* As Linux's memcpy() does it on x86. */
static void copy(void *to, const void *from, size_t size)
{
	__asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(size) : : "memory");
}

/* In an order that no prefetcher foresees. */
static size_t next_frame(void)
{
	static u32 index;

	index = (index * 1664525 + 1013904223) % STEPS;
	return (size_t)index * FRAME;
}

static void copy_line(void)
{
	copy(targets + LINE, sources, LINE);
}

/* The fence keeps one copy from overlapping the next, as the work between two frames does. */
static void copy_frame(void)
{
	size_t offset = next_frame();

	copy(targets + offset, sources + offset, FRAME);
	smp_mb();
}

/* One target stays in the nearest cache, so that only the source costs time. */
static void read_frame(void)
{
	copy(targets, sources + next_frame(), FRAME);
	smp_mb();
}

/* The memory holds zeros, so adding them only makes each load wait for the last. */
static void load_line(void)
{
	static size_t last, step;
	const u8 *line = sources + next_frame() + step++ / 7 % (FRAME / LINE) * LINE;

	last = READ_ONCE(line[last]);
}

static void yield(void)
{
	sched_yield();
}

/* Gives up the CPU while the other thread has it, so that one core is enough to end. */
static void hit_ball(u32 parity)
{
	for (u32 spins = 1; smp_load_acquire(&ball) % 2 != parity; spins++)
		if (!(spins % (1U << 20)))
			sched_yield();
	smp_store_release(&ball, ball + 1);
}

static void serve_ball(void)
{
	hit_ball(0);
}

static void return_ball(void)
{
	hit_ball(1);
}

static void *run_partner(void *step)
{
	least_time(step, false);
	return NULL;
}

/* Times @step while a second thread runs @partner_step, on the same CPU or on any other. */
static double least_time_with(void (*step)(void), void (*partner_step)(void), bool same_cpu)
{
	cpu_set_t all, own, others;
	pthread_t partner;
	double time;

	sched_getaffinity(0, sizeof(all), &all);
	CPU_ZERO(&own);
	CPU_SET(sched_getcpu(), &own);
	CPU_XOR(&others, &all, &own);
	BUG_ON(sched_setaffinity(0, sizeof(all), same_cpu ? &own : &others));
	BUG_ON(pthread_create(&partner, NULL, run_partner, partner_step));
	sched_setaffinity(0, sizeof(own), &own);
	time = least_time(step, false);
	pthread_join(partner, NULL);
	sched_setaffinity(0, sizeof(all), &all);
	return time;
}

static void measure_memory(void)
{
	double start, latency;

	sources = aligned_alloc(POOL_BYTES, 2 * POOL_BYTES);
	BUG_ON(!sources);
	targets = sources + POOL_BYTES;
	/* The kernel reaches frames and pinned pages through its direct map, of huge pages. */
	madvise(sources, 2 * POOL_BYTES, MADV_HUGEPAGE);
	explicit_bzero(sources, 2 * POOL_BYTES);
	start = least_time(copy_line, false);
	latency = least_time(load_line, true);
	printf("copy_start %.3g\n", start);
	printf("copy_byte %.3g\n", (least_time(copy_frame, false) - start) / FRAME);
	printf("memory_latency %.3g\n", latency);
	printf("line_fill %.3g\n", (least_time(read_frame, true) - latency) * LINE / FRAME);
	/* A round trip moves the line four times: each side takes it to write, and to read. */
	printf("cache_transfer %.3g\n", least_time_with(serve_ball, return_ball, false) / 4);
	free(sources);
}

int main(void)
{
	pair_create(&pair, PAGE_SIZE);
	if (blocks) {
		blocks = 0;
		least_time(awaited_write, false);
		printf("awaited_write_blocks %.1f\n", (double)blocks / TRIALS / STEPS);
		return EXIT_SUCCESS;
	}
	BUG_ON(pipe(pipe_ends));
	printf("awaited_write %.4g\n", least_time(awaited_write, false));
	printf("atomic %.3g\n", least_time(exchange, false));
	printf("clock_read %.3g\n", least_time(read_clock, false));
	printf("system_call %.3g\n", least_time(trivial_ioctl, false));
	printf("task_switch %.3g\n", least_time_with(yield, yield, true));
	measure_memory();
	return EXIT_SUCCESS;
}
