/* SPDX-License-Identifier: GPL-2.0-only */
/* Who uses the device. None of these is called with the engine lock held. */
#ifndef U4R_JOB_H
#define U4R_JOB_H

#include "../core/device.h"

struct u4r_qp;

/**
 * struct u4r_ucontext - an open device
 * @ibucontext: Must be first.
 * @job: The job that it has begun, or NULL. That ends with the context.
 */
struct u4r_ucontext {
	struct ib_ucontext ibucontext;
	struct u4r_job *job;
};

extern const struct uapi_definition u4r_job_uapi[];

void u4r_job_end(struct u4r_ucontext *context);

/* These act for the calling process, and for its job if it has one. */
void u4r_job_count_context(void);
void u4r_job_count_memlock_refusal(void);
void u4r_job_adopt_qp(struct u4r_qp *qp);

void u4r_job_release_qp(struct u4r_qp *qp);

#endif
