/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Locks, allocation, timers and deferred work for a test with one thread. Locks only check their
 * use, and time moves only by native_wait(). tests/sim/kernel has the same for several CPUs.
 */
#ifndef NATIVE_SERIAL_RUNTIME_H
#define NATIVE_SERIAL_RUNTIME_H

#include <kernel/heap.h>

struct task_struct {
	struct mm_struct *mm;
};

#define current (&(struct task_struct){ &native_mm })

typedef int spinlock_t;
#define spin_lock_init(lock) (*(lock) = 0)
#define spin_trylock(lock) (!xchg(lock, 1))
#define spin_lock(lock) BUG_ON(!spin_trylock(lock))
#define spin_unlock(lock) smp_store_release(lock, 0)
#define spin_lock_bh spin_lock
#define spin_unlock_bh spin_unlock
#define spin_lock_irqsave(lock, flags) ((flags) = 0, spin_lock_bh(lock))
#define spin_unlock_irqrestore(lock, flags) ((void)(flags), spin_unlock_bh(lock))
#define lockdep_assert_held(lock) BUG_ON(!*(lock))
#define irqs_disabled() false
#define local_bh_disable()
#define local_bh_enable()
#define smp_processor_id() 0
#define prefetch __builtin_prefetch
#define prefetchw __builtin_prefetch

/* Counts readers. A test can stop a pass as it becomes one, and has to end it once a writer waits. */
typedef int rwlock_t;
extern void (*native_on_read_lock)(void), (*native_on_writer_waiting)(void);
void read_lock(rwlock_t *lock);
void write_lock(rwlock_t *lock);
#define rwlock_init spin_lock_init
#define read_unlock(lock) BUG_ON(atomic_dec(lock) < 0)
#define write_unlock spin_unlock

/* The driver starts no thread on one CPU. */
#define num_online_cpus() 1
#define NO_THREADS() native_bug("there is one thread")
#define kthread_run(function, ...) ((void)(function), NO_THREADS(), NULL)
#define kthread_stop(task) NO_THREADS()
#define kthread_should_stop() true
#define wake_up_process(task) NO_THREADS()
#define get_task_struct(task) NO_THREADS()
#define put_task_struct(task) NO_THREADS()
#define set_current_state(state) NO_THREADS()
#define __set_current_state(state) NO_THREADS()
#define single_task_running() true
#define schedule NO_THREADS
#define cond_resched NO_THREADS
#define cpu_relax NO_THREADS
#define fsleep(microseconds) NO_THREADS()

/* The barriers for write-combined memory. A test can watch the one for stores. */
extern void (*native_on_wmb)(void);
#define wmb() (native_on_wmb ? native_on_wmb() : smp_mb())
#define rmb() smp_mb()
#define native_memcpy_streaming memcpy

/* While this is set, there is no memory for those who cannot sleep. */
extern bool native_atomic_fails;
#define kmalloc(size, flags) (native_atomic_fails && (flags) != GFP_KERNEL ? NULL : malloc(size))

extern u64 native_now;
#define ktime_get_ns() native_now

enum hrtimer_restart {
	HRTIMER_NORESTART
};

struct hrtimer {
	struct list_head queued;
	ktime_t expires;
	enum hrtimer_restart (*function)(struct hrtimer *timer);
};

void native_timer_start(struct hrtimer *timer, ktime_t expires);
/* Runs each timer that falls due meanwhile, up to @limit of them. */
void native_wait(u64 ns, unsigned int limit);
#define HAVE_HRTIMER_SETUP
#define hrtimer_setup(timer, handler, ...) \
	(INIT_LIST_HEAD(&(timer)->queued), (timer)->function = (handler))
#define hrtimer_start(timer, expires, mode) native_timer_start(timer, expires)
#define hrtimer_cancel(timer) list_del_init(&(timer)->queued)
#define hrtimer_is_queued(timer) (!list_empty(&(timer)->queued))
#define hrtimer_get_expires(timer) ((timer)->expires)

/* A scheduled poll is a timer that is due at once. */
struct napi_struct {
	struct hrtimer timer;
	int (*poll)(struct napi_struct *napi, int budget);
};

enum hrtimer_restart native_napi_run(struct hrtimer *timer);
#define netif_napi_add(netdev, napi, handler) \
	(hrtimer_setup(&(napi)->timer, native_napi_run, 0), (napi)->poll = (handler))
#define napi_schedule(napi) native_timer_start(&(napi)->timer, native_now)
#define napi_disable(napi) hrtimer_cancel(&(napi)->timer)
#define napi_complete_done(napi, done) (void)0
#define napi_enable(napi)
#define netif_napi_del(napi)

struct irq_work {
	void (*function)(struct irq_work *work);
};

#define init_irq_work(work, handler) ((work)->function = (handler))
#define irq_work_queue(work) (work)->function(work)
#define irq_work_sync(work)

#include <kernel/timer_work.h>

#define queue_delayed_work(queue, work, delay) (void)(queue)
#define wake_up_var(variable) (void)0
#define wait_var_event_timeout(...)

#endif
