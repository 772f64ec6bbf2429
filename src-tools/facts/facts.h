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

/* The parts of the facts. Each is read by a process of its own. */
enum section {
	SECTION_HOST,
	SECTION_KERNEL,
	SECTION_MODULE,
	SECTION_SECURE_BOOT,
	SECTION_MODPROBE,
	SECTION_LOG,
	SECTION_BUS,
	SECTION_PROVIDER,
	SECTION_DEVICE,
	SECTION_PROGRAM,
	SECTION_PROBE,
	SECTION_NETWORK,
	SECTION_FIREWALL,
	SECTION_MEMLOCK,
	SECTION_COUNT,
};

/* A section is valid only if its entry in @ends is JOB_DONE. */
struct facts {
	enum job_end ends[SECTION_COUNT];
	struct host_state host;
	struct kernel_state kernel;
	struct module_state module;
	struct secure_boot_state secure_boot;
	struct modprobe_state modprobe;
	struct log_state log;
	struct bus_state bus;
	struct provider_state provider;
	struct device_state device;
	struct program_state program;
	struct probe_state probe;
	struct network_state network;
	struct firewall_state firewall;
	struct memlock_state memlock;
};

/* The JSON layout of the facts. Its first entries are indexed by enum section. */
extern const struct field facts_fields[];

/* The layouts of a device and of a cable, which "status --json" shows too. */
extern const struct field device_fields[];
extern const struct field cable_fields[];

struct facts *facts_new(void);
void facts_free(struct facts *facts);
DEFINE_AUTO(struct facts *, facts_free)

/* With a @pid, what concerns one program is read as that process sees it. */
struct facts *facts_read(const char *root, pid_t pid);
