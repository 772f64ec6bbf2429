// SPDX-License-Identifier: GPL-2.0-only
/*
 * What the compiler calls in the shipped code: -fsanitize-coverage=trace-pc at each basic block,
 * and -fsanitize=thread at each access to memory. So that code pays for what it does, however it
 * changes. ThreadSanitizer's own library is not linked.
 */
#include <stdint.h>
#include <string.h>

#include "cpu.h"
#include "instrument.h"
#include "memory.h"
#include "parameters.h"
#include "profile.h"

#define MAX_STORES 32

/* The stores since effects_begin(), with what was there before. */
static struct effects {
	bool recording;
	unsigned int count;
	struct store {
		const void *address;
		size_t size;
		uint64_t old;
	} stores[MAX_STORES];
} effects[MAX_CPUS];

void effects_begin(void)
{
	effects[this_cpu->index].recording = true;
	effects[this_cpu->index].count = 0;
}

void effects_note(void)
{
	effects[this_cpu->index].recording = false;
}

bool effects_end(void)
{
	struct effects *own = &effects[this_cpu->index];
	bool any = !own->recording;

	for (const struct store *store = own->stores; store < own->stores + own->count; store++)
		any = any || memcmp(store->address, &store->old, store->size) != 0;
	own->recording = false;
	return any;
}

static void record_store(const volatile void *address, size_t size)
{
	struct effects *own = &effects[this_cpu->index];
	struct store *store = own->stores;

	if (!own->recording)
		return;
	for (; store < own->stores + own->count; store++)
		if (store->address == address && store->size == size)
			return;
	if (own->count == MAX_STORES || size > sizeof(store->old)) {
		effects_note();
		return;
	}
	*store = (struct store){ (const void *)address, size, 0 };
	memcpy(&store->old, store->address, size);
	own->count++;
}

void __sanitizer_cov_trace_pc(void)
{
	/* The compiler's own constructors run on no CPU. */
	if (!this_cpu)
		return;
	if (profiling)
		profile_enter(__builtin_return_address(0));
	cpu_spend(model.block, COST_CODE);
}

void __tsan_init(void)
{
}

void __tsan_func_entry(void *caller)
{
}

void __tsan_func_exit(void)
{
}

void __tsan_read_range(void *address, size_t size)
{
	memory_load(address, size);
}

void __tsan_write_range(void *address, size_t size)
{
	record_store(address, size);
	memory_store(address, size);
}

/* Clang sends copies of structures here. */
void *__tsan_memcpy(void *to, const void *from, size_t size)
{
	memory_load(from, size);
	__tsan_write_range(to, size);
	return memmove(to, from, size);
}

void *__tsan_memmove(void *to, const void *from, size_t size)
	__attribute__((alias("__tsan_memcpy")));

void *__tsan_memset(void *to, int byte, size_t size)
{
	__tsan_write_range(to, size);
	return memset(to, byte, size);
}

#define ACCESSES(prefix, size)                     \
	void prefix##read##size(void *address)     \
	{                                          \
		memory_load(address, size);        \
	}                                          \
	void prefix##write##size(void *address)    \
	{                                          \
		__tsan_write_range(address, size); \
	}

/* clang-format off */
ACCESSES(__tsan_, 1) ACCESSES(__tsan_, 2) ACCESSES(__tsan_, 4) ACCESSES(__tsan_, 8)
ACCESSES(__tsan_, 16)
ACCESSES(__tsan_unaligned_, 2) ACCESSES(__tsan_unaligned_, 4) ACCESSES(__tsan_unaligned_, 8)
ACCESSES(__tsan_unaligned_, 16)
	/* clang-format on */

	/* As on x86, only sequential consistency costs a barrier. */
	void __tsan_atomic_thread_fence(int order)
{
	if (order == __ATOMIC_SEQ_CST)
		memory_barrier();
}

void __tsan_atomic_signal_fence(int order)
{
}

#define WORD(bits) uint##bits##_t

#define UPDATE(bits, name, result)                                                              \
	WORD(bits) __tsan_atomic##bits##_##name(WORD(bits) * word, WORD(bits) value, int order) \
	{                                                                                       \
		WORD(bits) old;                                                                 \
                                                                                                \
		memory_atomic(word);                                                            \
		record_store(word, sizeof(*word));                                              \
		old = *word;                                                                    \
		*word = (result);                                                               \
		return old;                                                                     \
	}

#define COMPARE_EXCHANGE(bits, kind)                                                               \
	int __tsan_atomic##bits##_compare_exchange_##kind(                                         \
		WORD(bits) * word, WORD(bits) * expected, WORD(bits) value, int order, int other)  \
	{                                                                                          \
		WORD(bits) wanted = *expected;                                                     \
                                                                                                   \
		*expected = __tsan_atomic##bits##_compare_exchange_val(word, wanted, value, 0, 0); \
		return *expected == wanted;                                                        \
	}

#define ATOMICS(bits)                                                                      \
	WORD(bits) __tsan_atomic##bits##_load(const WORD(bits) * word, int order)          \
	{                                                                                  \
		memory_load(word, sizeof(*word));                                          \
		return *word;                                                              \
	}                                                                                  \
	void __tsan_atomic##bits##_store(WORD(bits) * word, WORD(bits) value, int order)   \
	{                                                                                  \
		__tsan_write_range(word, sizeof(*word));                                   \
		*word = value;                                                             \
		__tsan_atomic_thread_fence(order);                                         \
	}                                                                                  \
	WORD(bits)                                                                         \
	__tsan_atomic##bits##_compare_exchange_val(WORD(bits) * word, WORD(bits) expected, \
						   WORD(bits) value, int order, int other) \
	{                                                                                  \
		memory_atomic(word);                                                       \
		record_store(word, sizeof(*word));                                         \
		return __sync_val_compare_and_swap(word, expected, value);                 \
	}                                                                                  \
	COMPARE_EXCHANGE(bits, strong)                                                     \
	COMPARE_EXCHANGE(bits, weak)                                                       \
	UPDATE(bits, exchange, value)                                                      \
	UPDATE(bits, fetch_add, old + value)                                               \
	UPDATE(bits, fetch_sub, old - value)                                               \
	UPDATE(bits, fetch_and, (old) & (value))                                           \
	UPDATE(bits, fetch_or, old | value)

ATOMICS(8)
ATOMICS(16)
ATOMICS(32)
ATOMICS(64)
