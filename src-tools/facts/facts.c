// SPDX-License-Identifier: GPL-2.0-only
#include <err.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "facts/facts.h"

#define MAX_READER_OUTPUT 4096

static const char *const end_names[] = {
	[JOB_NOT_RUN] = "not-run", [JOB_DONE] = "done", [JOB_FAILED] = "failed",
	[JOB_CRASHED] = "crashed", [JOB_HUNG] = "hung", NULL,
};

#define END_FIELD(section, key)                                                 \
	{ #key, FIELD_ENUM, .offset = SECTION_##section * sizeof(enum job_end), \
	  .names = end_names },
#define SECTION_FIELD(section, key) STRUCT_FIELD(facts, key, key##_fields),

static const struct field end_fields[] = { FOR_EACH_SECTION(END_FIELD){ 0 } };

const struct field facts_fields[] = {
	FOR_EACH_SECTION(SECTION_FIELD) STRUCT_FIELD(facts, ends, end_fields),
	{ 0 },
};

struct reading {
	enum section section;
	pid_t pid;
	const char *root;
	struct facts *facts;
};

/* The memory is shared, since child processes fill it in. */
struct facts *facts_new(void)
{
	struct facts *facts = mmap(NULL, sizeof(*facts), PROT_READ | PROT_WRITE,
				   MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (facts == MAP_FAILED)
		err(EXIT_FAILURE, NULL);
	return facts;
}

void facts_free(struct facts *facts)
{
	munmap(facts, sizeof(*facts));
}

/* Sections are read in parallel, so each reads the device and the cluster for itself. */
static void read_about_device(const struct reading *reading, const char *program_root)
{
	struct facts *facts = reading->facts;
	const char *root = reading->root;
	struct device_state device;
	struct cluster_state cluster;

	device_read(root, &device);
	if (reading->section == SECTION_DEVICE)
		facts->device = device;
	if (reading->section == SECTION_PROGRAM)
		program_read(program_root, reading->pid, &device, &facts->program);
	if (reading->section == SECTION_PROBE && !*program_root)
		probe_device(&device, &facts->probe);
	if (reading->section == SECTION_FIREWALL && !*root && *device.interface) {
		cluster_read(root, &cluster);
		firewall_read(&device, &cluster, reading->pid, &facts->firewall);
	}
	if (reading->section == SECTION_NETWORK) {
		network_read(root, &device, &facts->network);
		history_read(root, &facts->network.history);
	}
}

static bool read_section(const void *context)
{
	const struct reading *reading = context;
	struct facts *facts = reading->facts;
	const char *root = reading->root;
	const char *program_root = reading->pid ? PATH("/proc/%d/root", reading->pid) : root;
	struct module_state module;

	switch (reading->section) {
	case SECTION_HOST:
		host_read(root, &facts->host);
		break;
	case SECTION_KERNEL:
		kernel_read(root, &facts->kernel);
		break;
	case SECTION_MODULE:
		module_read(root, &facts->module);
		facts->module.setup_file = state_check(root);
		break;
	case SECTION_SECURE_BOOT:
		module_read(root, &module);
		secure_boot_read(root, &module, &facts->secure_boot);
		break;
	case SECTION_MODPROBE:
		modprobe_read(root, &facts->modprobe);
		break;
	case SECTION_LOG:
		kernel_log_read(root, &facts->log);
		break;
	case SECTION_BUS:
		bus_read(root, &facts->bus);
		break;
	case SECTION_PROVIDER:
		providers_read(program_root, reading->pid, &facts->provider);
		break;
	case SECTION_MEMLOCK:
		memlock_read(root, &facts->memlock);
		break;
	default:
		read_about_device(reading, program_root);
	}
	return true;
}

/* Keeps the line about our driver, or else the first: libibverbs also warns of other vendors. */
static void keep_complaint(char *output, struct probe_state *probe)
{
	const char *line;

	while ((line = strsep(&output, "\n")))
		if (*line && (!*probe->complaint || strstr(line, DRIVER_NAME)))
			SET_TEXT(probe->complaint, "%s", line);
}

struct facts *facts_read(const char *root, pid_t pid)
{
	struct reading readings[SECTION_COUNT];
	struct facts *facts = facts_new();
	struct job jobs[SECTION_COUNT];

	for (enum section i = 0; i < SECTION_COUNT; i++) {
		readings[i] = (struct reading){ i, pid, root, facts };
		jobs[i] = (struct job){ .run = read_section, .context = &readings[i] };
	}
	jobs_run(jobs, SECTION_COUNT, FACTS_SECONDS, MAX_READER_OUTPUT);
	for (enum section i = 0; i < SECTION_COUNT; i++) {
		facts->ends[i] = jobs[i].end;
		/* A reader that did not finish may have left its section half written. */
		if (jobs[i].end != JOB_DONE)
			memset((char *)facts + facts_fields[i].offset, 0, facts_fields[i].size);
		if (i == SECTION_PROBE)
			keep_complaint(jobs[i].output.bytes, &facts->probe);
		free(jobs[i].output.bytes);
	}
	return facts;
}
