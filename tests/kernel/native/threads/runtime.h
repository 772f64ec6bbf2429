/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Locks, tasks, timers and deferred work on real threads, for ThreadSanitizer. Each thread counts as
 * a CPU, and so does each interrupt and bottom half. There are more of them than the machine has,
 * so whoever spins yields.
 */
#ifndef NATIVE_THREADS_RUNTIME_H
#define NATIVE_THREADS_RUNTIME_H

/* These may race with each other, and order nothing. */
#define READ_ONCE(x) __atomic_load_n(&(x), __ATOMIC_RELAXED)
#define WRITE_ONCE(x, value) __atomic_store_n(&(x), value, __ATOMIC_RELAXED)

#include <kernel/heap.h>
/* Not <pthread.h>, which can include <linux/types.h>, and so all that builds on this file. */
#include <sys/types.h>

/* Unlike atomic_inc(), it hides no race by ordering the threads that count. */
#define native_count(counter) __atomic_add_fetch(&(counter), 1, __ATOMIC_RELAXED)

#define kmalloc(size, flags) malloc(size)
#define wmb smp_mb
#define rmb smp_mb
#define dma_rmb smp_mb
#define prefetch __builtin_prefetch
#define prefetchw __builtin_prefetch
#define native_memcpy_streaming memcpy

/* locks.c. A spinlock holds one more than the number of its CPU. */
typedef int spinlock_t;
extern _Thread_local unsigned long native_irqs_off;
bool spin_trylock(spinlock_t *lock);
void spin_lock(spinlock_t *lock);
void spin_unlock(spinlock_t *lock);
#define spin_lock_init(lock) (*(lock) = 0)
#define lockdep_assert_held(lock) BUG_ON(READ_ONCE(*(lock)) != smp_processor_id() + 1)
#define local_bh_disable() (void)0
#define local_bh_enable() (void)0
#define local_irq_disable() (void)native_irqs_off++
#define local_irq_enable() (void)native_irqs_off--
#define irqs_disabled() native_irqs_off
#define spin_lock_bh spin_lock
#define spin_unlock_bh spin_unlock
#define spin_lock_irq(lock) (local_irq_disable(), spin_lock(lock))
#define spin_unlock_irq(lock) (spin_unlock(lock), local_irq_enable())
#define spin_lock_irqsave(lock, flags) ((flags) = native_irqs_off++, spin_lock(lock))
#define spin_unlock_irqrestore(lock, flags) (spin_unlock(lock), native_irqs_off = (flags))

/* The sanitizer knows that the C library's does not order one reader after another. */
typedef struct {
	pthread_rwlock_t lock;
	int readers;
} rwlock_t;

/* How often a reader has met another, and a writer has met one. */
extern unsigned int native_shared_reads, native_writer_waits;
void read_lock(rwlock_t *lock);
void read_unlock(rwlock_t *lock);
void write_lock(rwlock_t *lock);
void write_unlock(rwlock_t *lock);
void rwlock_init(rwlock_t *lock);
void cpu_relax(void);

/* tasks.c */
enum {
	TASK_RUNNING,
	TASK_IDLE,
};

struct task_struct;

/* Each task draws its own numbers from this. The threads' order is the machine's all the same. */
extern u64 native_seed;
u32 native_below(u32 limit);
#define native_one_in(count) (!native_below(count))

struct task_struct *native_task_run(int (*function)(void *data), void *data);
void kthread_stop(struct task_struct *task);
bool kthread_should_stop(void);
void get_task_struct(struct task_struct *task);
void put_task_struct(struct task_struct *task);
void set_current_state(int state);
void wake_up_process(struct task_struct *task);
void schedule(void);
int smp_processor_id(void);
#define kthread_run(function, data, ...) native_task_run(function, data)
#define current (&(struct { struct mm_struct *mm; }){ &native_mm })
#define __set_current_state set_current_state
#define num_online_cpus() 8
#define single_task_running() (!native_one_in(256))
#define cond_resched() (void)0

struct napi_struct {
	struct task_struct *task;
	int (*poll)(struct napi_struct *napi, int budget);
	bool is_scheduled;
};

void netif_napi_add(void *netdev, struct napi_struct *napi,
		    int (*poll)(struct napi_struct *napi, int budget));
void napi_schedule(struct napi_struct *napi);
#define napi_enable(napi) wake_up_process((napi)->task)
#define napi_complete_done(napi, done) (void)0
#define napi_disable(napi) kthread_stop((napi)->task)
#define netif_napi_del(napi) put_task_struct((napi)->task)

/* timers.c. Time moves, and timers fire, while a task runs native_keep_time(). */
int native_keep_time(void *unused);
u64 ktime_get_ns(void);
void fsleep(unsigned long microseconds);
/* Gives up the CPU for a moment of real time. */
void native_nap(void);

enum hrtimer_restart {
	HRTIMER_NORESTART
};

struct hrtimer {
	struct list_head node;
	bool is_queued;
	ktime_t expires;
	enum hrtimer_restart (*function)(struct hrtimer *timer);
};

void native_timer_start(struct hrtimer *timer, ktime_t expires);
void hrtimer_cancel(struct hrtimer *timer);
#define HAVE_HRTIMER_SETUP
#define hrtimer_setup(timer, handler, ...) (*(timer) = (struct hrtimer){ .function = (handler) })
#define hrtimer_start(timer, expires, mode) native_timer_start(timer, expires)
#define hrtimer_is_queued(timer) READ_ONCE((timer)->is_queued)
#define hrtimer_get_expires(timer) READ_ONCE((timer)->expires)

#include <kernel/timer_work.h>

/* A timer that is due at once. */
struct irq_work {
	struct hrtimer timer;
	void (*function)(struct irq_work *work);
};

void init_irq_work(struct irq_work *work, void (*function)(struct irq_work *work));
void irq_work_sync(struct irq_work *work);
#define irq_work_queue(work) native_timer_start(&(work)->timer, 0)

#endif
