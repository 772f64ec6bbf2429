/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

/* Everything that the checks know. It is read from a machine or a tree, or loaded from a bundle. */

#include "rdma/probe.h"
#include "system/bus.h"
#include "system/firewall.h"
#include "system/host.h"
#include "system/kernel.h"
#include "system/kernel_log.h"
#include "system/memlock.h"
#include "system/modprobe.h"
#include "system/network.h"
#include "system/program.h"
#include "system/providers.h"
#include "system/secure_boot.h"
#include "util/fields.h"
#include "util/jobs.h"

#define FACTS_SECONDS 10

/*
 * The parts of the facts, each read by a process of its own. X(BUS, bus) stands for SECTION_BUS, a
 * struct bus_state called bus, and the table bus_fields.
 */
#define FOR_EACH_SECTION(X)         \
	X(HOST, host)               \
	X(KERNEL, kernel)           \
	X(MODULE, module)           \
	X(SECURE_BOOT, secure_boot) \
	X(MODPROBE, modprobe)       \
	X(LOG, log)                 \
	X(BUS, bus)                 \
	X(PROVIDER, provider)       \
	X(DEVICE, device)           \
	X(PROGRAM, program)         \
	X(PROBE, probe)             \
	X(NETWORK, network)         \
	X(FIREWALL, firewall)       \
	X(MEMLOCK, memlock)

#define SECTION_NUMBER(section, key) SECTION_##section,
#define SECTION_MEMBER(section, key) struct key##_state key;

enum section {
	FOR_EACH_SECTION(SECTION_NUMBER) SECTION_COUNT,
};

/* A section is valid only if its entry in @ends is JOB_DONE. */
struct facts {
	enum job_end ends[SECTION_COUNT];
	FOR_EACH_SECTION(SECTION_MEMBER)
};

/*
 * The facts as a bundle stores them. The first entries are indexed by enum section, and lead to the
 * table that each reader has. Later releases have to read a bundle, so a key or a value keeps its
 * name and its meaning for good. What a bundle lacks is read as zero.
 */
extern const struct field facts_fields[];

struct facts *facts_new(void);
void facts_free(struct facts *facts);
DEFINE_AUTO(struct facts *, facts_free)

/* With a @pid, what concerns one program is read as that process sees it. */
struct facts *facts_read(const char *root, pid_t pid);
