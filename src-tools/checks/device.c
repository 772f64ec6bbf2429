// SPDX-License-Identifier: GPL-2.0-only
/* Can a program open the device? */
#include "checks/check.h"

static void check_present(const struct facts *facts, struct finding *finding)
{
	const struct device_state *device = &facts->device;

	if (!*device->name) {
		say(finding, STATUS_FAIL,
		    "the module is loaded, but its RDMA device is not in this network namespace");
		advise(finding, "Run the program in the host's namespace, as with --network=host.");
	} else if (!*device->node) {
		say(finding, STATUS_FAIL, "%s has no node for programs: ib_uverbs is not loaded",
		    device->name);
		if (facts->host.is_container)
			advise(finding, "On the host, run: sudo modprobe ib_uverbs");
		else
			prescribe(finding, AS_ROOT | SAFE, "modprobe ib_uverbs");
	} else {
		say(finding, STATUS_OK, "the kernel has %s, as %s", device->name, device->node);
	}
}

static void check_container(const struct facts *facts, struct finding *finding)
{
	const struct program_state *program = &facts->program;

	if (!program->is_container) {
		say(finding, STATUS_OK, "this is no container");
	} else if (program->has_node) {
		say(finding, STATUS_OK, "the container has the device's node");
	} else {
		say(finding, STATUS_FAIL, "the container lacks /dev/infiniband/%s",
		    facts->device.node);
		advise(finding, CONTAINER_FLAGS);
	}
}

static void check_node(const struct facts *facts, struct finding *finding)
{
	const char *path = PATH("/dev/infiniband/%s", facts->device.node);

	if (facts->program.has_node) {
		say(finding, STATUS_OK, "%s exists", path);
	} else if (!facts->program.has_dev) {
		say(finding, STATUS_SKIP, "/dev is absent");
	} else if (facts->program.pid) {
		say(finding, STATUS_FAIL, "process %d has no %s", facts->program.pid, path);
		advise(finding,
		       "Start it with the host's /dev: for a service, without PrivateDevices=.");
	} else {
		say(finding, STATUS_FAIL, "%s is missing, or is not the device", path);
		prescribe_reload(finding);
	}
}

static void check_permissions(const struct facts *facts, struct finding *finding)
{
	const struct program_state *program = &facts->program;
	const char *path = PATH("/dev/infiniband/%s", facts->device.node);

	if (!program->has_node) {
		say(finding, STATUS_SKIP, "there is no node to look at");
		return;
	}
	if (program->is_known && !program->can_open) {
		say(finding, STATUS_FAIL, "this user may not open %s", path);
	} else if (program->node_is_private && (program->is_privileged || !program->is_known)) {
		say(finding, STATUS_WARN, "only root may open %s", path);
	} else {
		say(finding, STATUS_OK, "%s may be opened", path);
		return;
	}
	if (facts->host.is_container)
		advise(finding, "On the host, run: sudo chmod 666 %s", QUOTED(path));
	else
		prescribe(finding, AS_ROOT, "chmod 666 %s", QUOTED(path));
}

static void check_claim(const struct facts *facts, struct finding *finding)
{
	const struct probe_state *probe = &facts->probe;

	if (facts->ends[SECTION_PROBE] != JOB_DONE) {
		say_unknown(finding, "the attempt to open the device gave no answer");
	} else if (!probe->was_tried) {
		say(finding, STATUS_SKIP, "only the doctor's own process can try that");
	} else if (probe->is_claimed) {
		say(finding, STATUS_OK, "libibverbs lists %s", facts->device.name);
	} else {
		say(finding, STATUS_FAIL, "no provider has claimed %s%s%s", facts->device.name,
		    *probe->complaint ? ": " : "", probe->complaint);
		prescribe_reinstall(finding, PROVIDER_PACKAGE);
	}
}

static void check_open(const struct facts *facts, struct finding *finding)
{
	const struct probe_state *probe = &facts->probe;
	const char *name = facts->device.name;

	if (facts->ends[SECTION_PROBE] == JOB_HUNG) {
		say(finding, STATUS_FAIL, "opening %s did not end within %d s", name,
		    FACTS_SECONDS);
		advise(finding, "Run 'sudo usb4-rdma bundle' for a bug report, and reboot.");
	} else if (facts->ends[SECTION_PROBE] == JOB_CRASHED) {
		say(finding, STATUS_FAIL, "a program that opens %s crashes%s%s", name,
		    *probe->complaint ? ": " : "", probe->complaint);
		prescribe_reinstall(finding, PROVIDER_PACKAGE);
	} else if (!probe->was_tried) {
		say(finding, STATUS_SKIP, "only the doctor's own process can try that");
	} else if (*probe->failure) {
		say(finding, STATUS_FAIL, "%s fails in %s%s%s", name, probe->failure,
		    *probe->complaint ? "; " : "", probe->complaint);
		if (facts->program.is_container)
			advise(finding, CONTAINER_FLAGS);
		else
			prescribe_reinstall(finding, PROVIDER_PACKAGE);
	} else {
		say(finding, STATUS_OK, "a program can open and query %s", name);
	}
}

static void check_port(const struct facts *facts, struct finding *finding)
{
	say(finding, STATUS_OK, "the port is active");
	if (facts->device.port_active)
		return;
	say(finding, STATUS_FAIL, "the port of %s is down, because its interface is",
	    facts->device.name);
	prescribe_setup(finding, SAFE);
}

#define DEVICE_AND_PROGRAM (READS(DEVICE) | READS(PROGRAM))

const struct check device_checks[] = {
	{ "device.present", "The kernel offers the device to programs", check_present,
	  .reads = READS(DEVICE), .scope = WITH_MODULE, .needs = "module.loaded" },
	{ "device.container", "A container has its node", check_container,
	  .reads = DEVICE_AND_PROGRAM, .scope = WITH_MODULE, .needs = "device.present" },
	{ "device.node", "The node is in /dev/infiniband", check_node, .reads = DEVICE_AND_PROGRAM,
	  .scope = WITH_MODULE, .needs = "device.container" },
	{ "device.permissions", "The user may open it", check_permissions,
	  .reads = DEVICE_AND_PROGRAM, .scope = WITH_MODULE, .needs = "device.node" },
	{ "provider.claim", "The provider claims the device", check_claim, .reads = READS(DEVICE),
	  .scope = WITH_MODULE, .needs = "provider.driver device.permissions" },
	{ "device.open", "A program can open and query it", check_open, .reads = READS(DEVICE),
	  .scope = WITH_MODULE, .needs = "provider.claim" },
	{ "device.port", "Its port is active", check_port, .reads = READS(DEVICE),
	  .scope = WITH_MODULE, .needs = "device.present" },
	{ 0 },
};
