// SPDX-License-Identifier: GPL-2.0-only
/*
 * A job is a process with its descendants. Its counts outlast their QPs, so that whoever has started
 * a program can tell afterwards whether it used RDMA, however it ended. The core's counters cannot
 * do that: they need CAP_NET_ADMIN, and go with their last QP.
 */
#define UVERBS_MODULE_NAME u4r
#include <linux/cred.h>
#include <linux/sched/signal.h>
#include <rdma/uverbs_named_ioctl.h>

#include "job.h"
#include "qp.h"

/**
 * struct u4r_job - a job
 * @usage: Guarded by the engine lock.
 * @dev: The device, which outlives every context and QP.
 * @root: The process that has begun it.
 * @outer: The job that @root belonged to before, or NULL. It gets @usage when this one ends.
 * @node: In the table until it ends.
 * @users: Its context, its QPs, and the jobs within it that have not ended.
 * @rcu: For the readers of the table.
 */
struct u4r_job {
	struct usb4_rdma_job_usage usage;
	struct u4r_device *dev;
	struct pid *root;
	struct u4r_job *outer;
	struct hlist_node node;
	refcount_t users;
	struct rcu_head rcu;
};

/* By @root. The lock is a leaf, and for writers. */
static DEFINE_HASHTABLE(jobs, 8);
static DEFINE_SPINLOCK(jobs_lock);

static struct u4r_job *job_begun_by(const struct pid *process)
{
	struct u4r_job *job;

	hash_for_each_possible_rcu(jobs, job, node, (unsigned long)process,
				   lockdep_is_held(&jobs_lock))
		if (job->root == process)
			return job;
	return NULL;
}

/* Returns the innermost job of the calling process with a reference, or NULL. */
static struct u4r_job *get_current_job(void)
{
	struct task_struct *task;
	struct u4r_job *job = NULL;

	rcu_read_lock();
	/* The parent of a task that has been released may be freed already. */
	for (task = current; !job && task->pid && pid_alive(task);
	     task = rcu_dereference(task->real_parent))
		job = job_begun_by(task_tgid(task));
	if (job && !refcount_inc_not_zero(&job->users))
		job = NULL;
	rcu_read_unlock();
	return job;
}

static void put_job(struct u4r_job *job)
{
	if (job && refcount_dec_and_test(&job->users))
		kfree_rcu(job, rcu);
}

/* Adds @usage to @job, which may be NULL, and drops a reference to it. */
static void add_and_put(struct u4r_job *job, const struct usb4_rdma_job_usage *usage)
{
	if (!job)
		return;
	u4r_engine_enter(&job->dev->engine);
	job->usage.tx_bytes += usage->tx_bytes;
	job->usage.rx_bytes += usage->rx_bytes;
	job->usage.contexts += usage->contexts;
	job->usage.connections += usage->connections;
	job->usage.failed_qps += usage->failed_qps;
	job->usage.memlock_refusals += usage->memlock_refusals;
	u4r_engine_leave(&job->dev->engine);
	put_job(job);
}

void u4r_job_count_context(void)
{
	add_and_put(get_current_job(), &(struct usb4_rdma_job_usage){ .contexts = 1 });
}

/* The core has one error for this limit and for a lack of memory. */
void u4r_job_count_memlock_refusal(void)
{
	if (rlimit(RLIMIT_MEMLOCK) != RLIM_INFINITY && !capable(CAP_IPC_LOCK))
		add_and_put(get_current_job(),
			    &(struct usb4_rdma_job_usage){ .memlock_refusals = 1 });
}

void u4r_job_adopt_qp(struct u4r_qp *qp)
{
	struct u4r_job *job;

	if (rdma_is_kernel_res(&qp->ibqp.res)) {
		strscpy(qp->owner.name, qp->ibqp.res.kern_name ?: "", sizeof(qp->owner.name));
		return;
	}
	qp->owner.pid = task_tgid_nr(current);
	qp->owner.uid = current_uid();
	get_task_comm(qp->owner.name, current->group_leader);
	job = get_current_job();
	qp->job_usage = job ? &job->usage : NULL;
}

void u4r_job_release_qp(struct u4r_qp *qp)
{
	if (qp->job_usage)
		put_job(container_of(qp->job_usage, struct u4r_job, usage));
}

static struct usb4_rdma_job_usage read_usage(struct u4r_job *job)
{
	struct usb4_rdma_job_usage usage;

	u4r_engine_enter(&job->dev->engine);
	usage = job->usage;
	u4r_engine_leave(&job->dev->engine);
	return usage;
}

/* The core has waited for the context's methods. Readers only compare @root, and never follow it. */
void u4r_job_end(struct u4r_ucontext *context)
{
	struct u4r_job *job = context->job;
	struct usb4_rdma_job_usage usage;

	if (!job)
		return;
	spin_lock(&jobs_lock);
	hash_del_rcu(&job->node);
	spin_unlock(&jobs_lock);
	put_pid(job->root);
	usage = read_usage(job);
	add_and_put(job->outer, &usage);
	put_job(job);
}

static struct u4r_ucontext *context_of(struct uverbs_attr_bundle *attrs)
{
	struct ib_ucontext *context = ib_uverbs_get_ucontext(attrs);

	return IS_ERR(context) ? ERR_CAST(context) :
				 container_of(context, struct u4r_ucontext, ibucontext);
}

static int UVERBS_HANDLER(USB4_RDMA_METHOD_JOB_BEGIN)(struct uverbs_attr_bundle *attrs)
{
	struct u4r_ucontext *context = context_of(attrs);
	struct u4r_job *job;
	bool is_taken;

	if (IS_ERR(context))
		return PTR_ERR(context);
	job = kzalloc(sizeof(*job), GFP_KERNEL_ACCOUNT);
	if (!job)
		return -ENOMEM;
	job->dev = to_u4r_device(context->ibucontext.device);
	job->root = get_pid(task_tgid(current));
	job->outer = get_current_job();
	refcount_set(&job->users, 1);

	spin_lock(&jobs_lock);
	is_taken = context->job || job_begun_by(job->root);
	if (!is_taken) {
		hash_add_rcu(jobs, &job->node, (unsigned long)job->root);
		/* Pairs with the query. */
		smp_store_release(&context->job, job);
	}
	spin_unlock(&jobs_lock);
	if (!is_taken)
		return 0;
	put_job(job->outer);
	put_pid(job->root);
	kfree(job);
	return -EBUSY;
}

DECLARE_UVERBS_NAMED_METHOD(USB4_RDMA_METHOD_JOB_BEGIN);

static int UVERBS_HANDLER(USB4_RDMA_METHOD_JOB_QUERY)(struct uverbs_attr_bundle *attrs)
{
	struct u4r_ucontext *context = context_of(attrs);
	struct usb4_rdma_job_usage usage;
	struct u4r_job *job;

	if (IS_ERR(context))
		return PTR_ERR(context);
	/* Pairs with the job's beginning. */
	job = smp_load_acquire(&context->job);
	if (!job)
		return -EINVAL;
	usage = read_usage(job);
	return uverbs_copy_to_struct_or_zero(attrs, USB4_RDMA_ATTR_JOB_QUERY_USAGE, &usage,
					     sizeof(usage));
}

DECLARE_UVERBS_NAMED_METHOD(USB4_RDMA_METHOD_JOB_QUERY,
			    UVERBS_ATTR_PTR_OUT(USB4_RDMA_ATTR_JOB_QUERY_USAGE,
						UVERBS_ATTR_STRUCT(struct usb4_rdma_job_usage,
								   memlock_refusals),
						UA_MANDATORY));

ADD_UVERBS_METHODS(u4r_job_methods, UVERBS_OBJECT_DEVICE,
		   &UVERBS_METHOD(USB4_RDMA_METHOD_JOB_BEGIN),
		   &UVERBS_METHOD(USB4_RDMA_METHOD_JOB_QUERY));

const struct uapi_definition u4r_job_uapi[] = {
	UAPI_DEF_CHAIN_OBJ_TREE(UVERBS_OBJECT_DEVICE, &u4r_job_methods),
	{},
};
