// SPDX-License-Identifier: GPL-2.0-only
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

#include "cpu.h"
#include "memory.h"
#include "parameters.h"

#define LINE_SIZE 64
#define MAX_ALIGNMENT 4096
#define ARENA_SIZE ((size_t)2 << 30)

/* The CPU @fetcher has asked for it, and gets it at @ready_at. @holders has a bit for each CPU. */
struct line {
	double ready_at;
	uint16_t holders;
	uint8_t fetcher;
	bool write_combined;
};

_Static_assert(HOST_CPUS <= 16, "a line has a bit for each");

/* A CPU's misses overlap, but their lines arrive one after another. */
static struct pipeline {
	double free_at;
	double stores_done_at;
} pipelines[MAX_CPUS];

static char *arena;
static size_t arena_used;
static struct line *lines;

static void *reserve(size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	REQUIRE(memory != MAP_FAILED, "cannot reserve %zu bytes", size);
	return memory;
}

void *memory_alloc(size_t size)
{
	size_t alignment = sizeof(long), start;

	if (!arena) {
		arena = reserve(ARENA_SIZE);
		lines = reserve(ARENA_SIZE / LINE_SIZE * sizeof(*lines));
	}
	while (alignment < size && alignment < MAX_ALIGNMENT)
		alignment *= 2;
	start = (arena_used + alignment - 1) / alignment * alignment;
	REQUIRE(size <= ARENA_SIZE - start, "the hosts have used up their memory");
	arena_used = start + size;
	return arena + start;
}

struct range {
	struct line *first, *end;
};

static struct range lines_of(const volatile void *start, size_t size)
{
	size_t offset = (uintptr_t)start - (uintptr_t)arena;

	if (offset >= arena_used || !size)
		return (struct range){ NULL, NULL };
	return (struct range){ &lines[offset / LINE_SIZE],
			       &lines[(offset + size - 1) / LINE_SIZE + 1] };
}

static bool is_write_combined(struct range range)
{
	return range.first && range.first->write_combined;
}

void memory_set_write_combined(const void *start, size_t size)
{
	struct range range = lines_of(start, size);

	for (struct line *line = range.first; line != range.end; line++)
		line->write_combined = true;
}

static void invalidate(struct host *host, unsigned int holders)
{
	for (; holders; holders &= holders - 1)
		cpu_disturb(&host->cpus[__builtin_ctz(holders)]);
}

/* Returns when this CPU has the line; for a store, it alone. */
static inline double fetch_line(struct line *line, bool for_store)
{
	struct cpu *cpu = this_cpu;
	struct pipeline *pipeline = &pipelines[cpu->index];
	unsigned int self = 1U << cpu->number;

	if (for_store ? line->holders == self : line->holders & self)
		return line->fetcher == cpu->number ? line->ready_at : 0;
	pipeline->free_at = later(pipeline->free_at, now) + model.line_fill;
	if (line->holders)
		line->ready_at = later(line->ready_at, pipeline->free_at) + model.cache_transfer;
	else
		line->ready_at = pipeline->free_at + model.memory_latency;
	line->fetcher = cpu->number;
	if (for_store) {
		invalidate(cpu->host, line->holders & ~self);
		line->holders = 0;
	}
	if (!line->write_combined)
		line->holders |= self;
	return line->ready_at;
}

static double fetch(struct range range, bool for_store)
{
	double ready_at = 0;

	for (struct line *line = range.first; line != range.end; line++)
		ready_at = later(ready_at, fetch_line(line, for_store));
	return ready_at;
}

static void wait_until(double time, enum cost cost)
{
	if (time > now)
		cpu_spend(time - now, cost);
}

void memory_load(const volatile void *start, size_t size)
{
	wait_until(fetch(lines_of(start, size), false), COST_MISS);
}

void memory_store(const volatile void *start, size_t size)
{
	struct pipeline *pipeline = &pipelines[this_cpu->index];

	pipeline->stores_done_at =
		later(pipeline->stores_done_at, fetch(lines_of(start, size), true));
}

void memory_drain_stores(void)
{
	wait_until(pipelines[this_cpu->index].stores_done_at, COST_MISS);
}

void memory_barrier(void)
{
	memory_drain_stores();
	cpu_spend(model.atomic, COST_MISS);
}

void memory_atomic(const volatile void *word)
{
	memory_store(word, 1);
	memory_barrier();
	/* Whoever has read the line meanwhile has seen the old value, and has to look again. */
	memory_store(word, 1);
}

/* A CPU has few buffers for misses, so it cannot ask for lines faster than they arrive. */
void memory_prefetch(const void *address, bool for_store)
{
	fetch(lines_of(address, 1), for_store);
	wait_until(pipelines[this_cpu->index].free_at, COST_MISS);
}

static void spend_on_copy(void *to, const void *from, size_t size, double wc_byte)
{
	struct range source = lines_of(from, size);
	double done_at = now + model.copy_start + (double)size * model.copy_byte;

	if (is_write_combined(source))
		done_at = now + model.memory_latency + (double)size * wc_byte;
	else
		done_at = later(done_at, fetch(source, false));
	memory_store(to, size);
	wait_until(later(done_at, pipelines[this_cpu->index].free_at), COST_COPY);
}

void *memory_copy(void *to, const void *from, size_t size)
{
	memmove(to, from, size);
	spend_on_copy(to, from, size, model.wc_load_byte);
	return to;
}

void *memory_copy_streaming(void *to, const void *from, size_t size)
{
	memmove(to, from, size);
	spend_on_copy(to, from, size, model.wc_stream_byte);
	return to;
}

void *memory_fill(void *to, int byte, size_t size)
{
	memset(to, byte, size);
	spend_on_copy(to, NULL, size, 0);
	return to;
}

void memory_evict(struct host *host, const void *start, size_t size)
{
	struct range range = lines_of(start, size);
	unsigned int holders = 0;

	for (struct line *line = range.first; line != range.end; line++) {
		holders |= line->holders;
		line->holders = 0;
	}
	invalidate(host, holders);
}
