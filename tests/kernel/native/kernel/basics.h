/* SPDX-License-Identifier: GPL-2.0-only */
/* Types, arithmetic, atomics and lists. */
#ifndef NATIVE_KERNEL_BASICS_H
#define NATIVE_KERNEL_BASICS_H

#include <assert.h>
#include <endian.h>
#include <errno.h>
#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/types.h>

typedef uint8_t u8, __u8;
typedef uint16_t u16, __u16, __le16, __be16;
typedef uint32_t u32, __u32, __le32, __be32;
typedef unsigned long long u64, __u64, __le64, __be64, __aligned_u64;
typedef int32_t s32, __s32;
typedef long long s64, __s64;
typedef u64 ktime_t;

#define U16_MAX UINT16_MAX
#define U32_MAX UINT32_MAX
#define U64_MAX UINT64_MAX
#define SZ_1G (1U << 30)
#define NSEC_PER_USEC 1000ULL
#define NSEC_PER_MSEC 1000000ULL
#define NSEC_PER_SEC 1000000000ULL
#define USEC_PER_MSEC 1000
#define HZ 1000
#define PAGE_SHIFT 12
#define PAGE_SIZE (1UL << PAGE_SHIFT)

#define __aligned(bytes) __attribute__((aligned(bytes)))
#define L1_CACHE_BYTES 64
#define ____cacheline_aligned_in_smp __aligned(L1_CACHE_BYTES)
#define typeof __typeof__
#define __init
#define __nonstring
#define __ro_after_init
#define __acquires(lock)
#define __releases(lock)
#define fallthrough __attribute__((fallthrough))

#define IS_ENABLED(option) false
#define module_param(name, ...) extern __typeof__(name) name
#define MODULE_PARM_DESC(name, text) extern __typeof__(name) name

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define container_of(pointer, type, member) \
	((type *)((uintptr_t)(pointer) - offsetof(type, member)))
#define sizeof_field(type, member) sizeof(((type *)0)->member)

#define BIT(n) (1UL << (n))
#define BIT_ULL(n) (1ULL << (n))
#define round_down(x, a) ((x) / (a) * (a))
#define ALIGN(x, a) round_down((x) + (a) - 1, a)
#define DIV_ROUND_UP(x, divisor) (((x) + (divisor) - 1) / (divisor))
#define PTR_ALIGN_DOWN(pointer, a) ((typeof(pointer))round_down((uintptr_t)(pointer), a))
#define IS_ALIGNED(x, a) ((x) % (a) == 0)
#define PAGE_ALIGN(x) ALIGN(x, PAGE_SIZE)
#define GENMASK_ULL(high, low) (U64_MAX >> (63 - (high)) & U64_MAX << (low))
#define __ffs __builtin_ctzl
#define __ffs64 __builtin_ctzll
#define hweight64 __builtin_popcountll
#define ilog2(x) (63 - __builtin_clzll(x))
#define is_power_of_2(x) (__builtin_popcountll(x) == 1)
#define rounddown_pow_of_two(x) BIT(ilog2(x))
#define roundup_pow_of_two(x) rounddown_pow_of_two(2ULL * (x) - 1)
#define lower_32_bits(x) ((u32)(x))
#define upper_32_bits(x) ((u32)((x) >> 32))

#define CHOOSE(x, operator, y)                          \
	({                                              \
		__auto_type left_ = (x);                \
		__auto_type right_ = (y);               \
		left_ operator right_ ? left_ : right_; \
	})
#define min(x, y) CHOOSE(x, <, y)
#define max(x, y) CHOOSE(x, >, y)
#define max3(x, y, z)                           \
	({                                      \
		__auto_type first_ = max(x, y); \
		max(first_, z);                 \
	})
#define min3(x, y, z)                           \
	({                                      \
		__auto_type first_ = min(x, y); \
		min(first_, z);                 \
	})
#define min_t(type, x, y) min((type)(x), (type)(y))
#define max_t(type, a, b) max((type)(a), (type)(b))
#define clamp_t(type, x, low, high)                         \
	({                                                  \
		type raised_ = max((type)(x), (type)(low)); \
		min(raised_, (type)(high));                 \
	})
#define swap(x, y)                       \
	({                               \
		__auto_type kept_ = (x); \
		(x) = (y);               \
		(y) = kept_;             \
	})

#define cpu_to_le16 htole16
#define cpu_to_le32 htole32
#define cpu_to_le64 htole64
#define le16_to_cpu le16toh
#define le32_to_cpu le32toh
#define le64_to_cpu le64toh
#define le32_add_cpu(word, step) (*(word) = cpu_to_le32(le32_to_cpu(*(word)) + (step)))
#define htons htobe16
#define htonl htobe32

#define ERR_PTR(error) ((void *)(intptr_t)(error))
#define ERR_CAST(pointer) ((void *)(pointer))
#define PTR_ERR(pointer) ((int)(intptr_t)(pointer))
#define IS_ERR(pointer) ((uintptr_t)(pointer) > (uintptr_t)-4096)

/* The barriers are real, since they are part of what the data path costs. */
#define barrier() __atomic_signal_fence(__ATOMIC_SEQ_CST)
#define smp_mb() __atomic_thread_fence(__ATOMIC_SEQ_CST)
#define smp_mb__after_atomic smp_mb
#define smp_wmb() __atomic_thread_fence(__ATOMIC_RELEASE)
#ifndef READ_ONCE
#define READ_ONCE(x) (*(volatile __typeof__(x) *)&(x))
#define WRITE_ONCE(x, value) (READ_ONCE(x) = (value))
#endif
#define smp_load_acquire(pointer) __atomic_load_n(pointer, __ATOMIC_ACQUIRE)
#define smp_store_release(pointer, value) __atomic_store_n(pointer, value, __ATOMIC_RELEASE)
#define xchg(pointer, value) __atomic_exchange_n(pointer, value, __ATOMIC_SEQ_CST)
#define cmpxchg __sync_val_compare_and_swap
#define cmpxchg64 cmpxchg

typedef int atomic_t;
typedef u64 atomic64_t;
#define atomic_read(atomic) READ_ONCE(*(atomic))
#define atomic_read_acquire smp_load_acquire
#define atomic_fetch_dec_release(atomic) __atomic_fetch_sub(atomic, 1, __ATOMIC_RELEASE)
#define atomic_inc(atomic) __sync_add_and_fetch(atomic, 1)
#define atomic_dec(atomic) __sync_sub_and_fetch(atomic, 1)
#define atomic_dec_and_test(atomic) (!atomic_dec(atomic))
#define atomic64_set(atomic, value) WRITE_ONCE(*(atomic), value)
#define atomic64_xchg xchg
#define atomic64_cmpxchg cmpxchg
#define atomic64_fetch_add(step, atomic) __sync_fetch_and_add(atomic, step)

static inline bool atomic_add_unless(atomic_t *atomic, int step, int limit)
{
	int old;

	do
		old = atomic_read(atomic);
	while (old != limit && cmpxchg(atomic, old, old + step) != old);
	return old != limit;
}

/* Unlike assert(), this is never compiled out. */
void native_bug(const char *what) __attribute__((noreturn));
#define BUG_ON(condition) ((condition) ? native_bug(#condition) : (void)0)

enum {
	GFP_KERNEL,
	GFP_KERNEL_ACCOUNT,
	GFP_ATOMIC,
	__GFP_NOWARN,
	__GFP_ZERO
};

#define kvzalloc kzalloc
#define kvfree kfree
#define vfree kfree
#define copy_to_user(to, from, size) ((size) && !memcpy(to, from, size))
#define clear_user(to, size) ((size) && !memset(to, 0, size))

static inline const void *memchr_inv(const void *start, int byte, size_t size)
{
	for (const u8 *at = start; size--; at++)
		if (*at != byte)
			return at;
	return NULL;
}

/* They count, in steps that keep memory keys apart, so that a run repeats. */
extern u32 native_random;
#define get_random_u32() __atomic_add_fetch(&native_random, 0x100, __ATOMIC_RELAXED)
#define jhash(bytes, size, seed) ((bytes)[(size) - 1])

struct list_head {
	struct list_head *next, *prev;
};

static inline void INIT_LIST_HEAD(struct list_head *head)
{
	*head = (struct list_head){ head, head };
}

static inline void list_add_tail(struct list_head *node, struct list_head *head)
{
	*node = (struct list_head){ head, head->prev };
	head->prev->next = node;
	head->prev = node;
}

static inline void list_del_init(struct list_head *node)
{
	node->prev->next = node->next;
	node->next->prev = node->prev;
	INIT_LIST_HEAD(node);
}

#define list_del list_del_init
#define list_empty(head) ((head)->next == (head))
#define list_move_tail(node, head) (list_del(node), list_add_tail(node, head))
#define list_first_entry_or_null(head, type, member) \
	(list_empty(head) ? NULL : container_of((head)->next, type, member))

/* Visits the nodes from @first up to @end, and survives the removal of the current one. */
#define FOR_EACH_NODE(entry, first, end, member)                                             \
	for (__typeof__((entry)->member) *node_ = (first), *next_;                           \
	     node_ != (end) && ((entry) = container_of(node_, __typeof__(*(entry)), member), \
			       next_ = node_->next, true);                                   \
	     node_ = next_)
#define list_for_each_entry_safe(entry, spare, head, member) \
	(void)&(spare);                                      \
	FOR_EACH_NODE(entry, (head)->next, head, member)

struct hlist_node {
	struct hlist_node *next, **link;
};

struct hlist_head {
	struct hlist_node *first;
};

static inline void hlist_add_head(struct hlist_node *node, struct hlist_head *head)
{
	*node = (struct hlist_node){ head->first, &head->first };
	if (node->next)
		node->next->link = &node->next;
	head->first = node;
}

static inline void hlist_del(struct hlist_node *node)
{
	*node->link = node->next;
	if (node->next)
		node->next->link = node->link;
}

#define hlist_for_each_entry(entry, head, member) FOR_EACH_NODE(entry, (head)->first, NULL, member)
#define DECLARE_HASHTABLE(name, bits) struct hlist_head name[BIT(bits)]
#define hash_add(table, node, key) hlist_add_head(node, &(table)[(key) % ARRAY_SIZE(table)])
#define hash_del hlist_del
#define hash_for_each_possible(table, entry, member, key) \
	hlist_for_each_entry(entry, &(table)[(key) % ARRAY_SIZE(table)], member)

struct llist_node {
	struct llist_node *next;
};

struct llist_head {
	struct llist_node *first;
};

static inline void llist_add(struct llist_node *node, struct llist_head *head)
{
	struct llist_node *first;

	do
		node->next = first = READ_ONCE(head->first);
	while (cmpxchg(&head->first, first, node) != first);
}

#define init_llist_head(head) ((head)->first = NULL)
#define llist_empty(head) (!READ_ONCE((head)->first))
#define llist_del_all(head) xchg(&(head)->first, NULL)
#define llist_for_each_entry_safe(entry, spare, first, member) \
	(void)&(spare);                                        \
	FOR_EACH_NODE(entry, first, NULL, member)

#endif
