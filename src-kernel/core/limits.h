/* SPDX-License-Identifier: GPL-2.0-only */
/* The device's limits. Those on the number of objects are in quota.h. */
#ifndef U4R_LIMITS_H
#define U4R_LIMITS_H

/* In one cluster, with this one. Neighbours count, but are never left out. */
#define U4R_MAX_HOSTS 32U
#define U4R_MAX_PEERS 64
#define U4R_MAX_WR 16384
#define U4R_MAX_CQE 1048576
#define U4R_MAX_SGE 32
#define U4R_MAX_INLINE 512
#define U4R_MAX_FAST_PAGES 512

/* What one allocation has room to list the pages of. */
#define U4R_MAX_MR_SIZE ((1ULL << 40) - SZ_1G)

/* The peer relies on the following three, so they are part of the wire protocol. */
#define U4R_MAX_MESSAGE (1U << 30)

/* READs and atomics that one QP may have outstanding. */
#define U4R_MAX_READS 32

/* A message of up to this size stays in one record, and a WRITE of it lands in ascending order. */
#define U4R_SMALL_MESSAGE 512U

#endif
