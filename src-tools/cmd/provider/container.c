// SPDX-License-Identifier: GPL-2.0-only
/*
 * What a Podman or Docker container needs to use the device, whatever its libibverbs: as flags, and
 * as a specification for the Container Device Interface.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

#include "cmd/provider/provider.h"
#include "system/device.h"
#include "util/report.h"

/* pkg-common/containers/container.driver names it too. */
#define MOUNT_POINT "/opt/usb4-rdma"
/* Each libibverbs adds its own suffix. */
#define DRIVERS_VARIABLE "RDMAV_DRIVERS=" MOUNT_POINT "/" PROVIDER_STEM
#define CM_NODE "/dev/infiniband/rdma_cm"

#define CDI_VERSION "0.5.0"
#define CDI_DIR "/run/cdi"
#define CDI_FILE CDI_DIR "/usb4-rdma.json"
#define CDI_LOCK CDI_DIR "/usb4-rdma.lock"

int provider_print_container_flags(void)
{
	struct device_state device;

	device_read("", &device);
	if (!*device.node) {
		warnx("this host has no device yet; run: sudo usb4-rdma setup");
		return -1;
	}
	if (!access(CM_NODE, F_OK))
		printf("--device=" CM_NODE " ");
	/* A GID is usable only in the network namespace of its interface. */
	printf("--device=/dev/infiniband/%s --network=host --ulimit=memlock=-1:-1 "
	       "--volume=" USB4_RDMA_PROVIDER_DIR ":" MOUNT_POINT ":ro "
	       "--env=" DRIVERS_VARIABLE "\n",
	       device.node);
	return 0;
}

static void add_string(struct json_object *array, const char *text)
{
	json_object_array_add(array, json_object_new_string(text));
}

static void add_mount(struct json_object *mounts, const char *source, const char *target)
{
	struct json_object *mount = json_add_element(mounts), *options;

	json_add_text(mount, "hostPath", source);
	json_add_text(mount, "containerPath", target);
	options = json_add_array(mount, "options");
	add_string(options, "bind");
	add_string(options, "ro");
}

static struct json_object *describe_edits(const struct device_state *device)
{
	struct json_object *edits = allocated(json_object_new_object());
	struct json_object *nodes = json_add_array(edits, "deviceNodes");
	struct json_object *mounts = json_add_array(edits, "mounts");

	json_add_text(json_add_element(nodes), "path", PATH("/dev/infiniband/%s", device->node));
	if (!access(CM_NODE, F_OK))
		json_add_text(json_add_element(nodes), "path", CM_NODE);
	/* The directory and not its files, so that a running container sees an upgrade. */
	add_mount(mounts, USB4_RDMA_PROVIDER_DIR, MOUNT_POINT);
	/* The variable misses "podman exec", sudo and ssh. The file misses conda's libibverbs. */
	add_mount(mounts, USB4_RDMA_HELPER_DIR "/container.driver",
		  "/etc/libibverbs.d/" DRIVER_FILE);
	add_string(json_add_array(edits, "env"), DRIVERS_VARIABLE);
	return edits;
}

static int write_specification(const struct device_state *device)
{
	AUTO(json_object_put) struct json_object *document = allocated(json_object_new_object());
	struct json_object *entry;

	json_add_text(document, "cdiVersion", CDI_VERSION);
	json_add_text(document, "kind", CDI_KIND);
	entry = json_add_element(json_add_array(document, "devices"));
	json_add_text(entry, "name", CDI_NAME);
	json_object_object_add(entry, "containerEdits", describe_edits(device));
	/* The engines read it as YAML, where not every parser takes an escaped slash. */
	return root_write_text(
		"", CDI_FILE,
		json_object_to_json_string_ext(document, JSON_C_TO_STRING_PRETTY |
								 JSON_C_TO_STRING_NOSLASHESCAPE),
		0644);
}

/* udev handles the events of several nodes at once, and the last to look has to write last. */
static int lock_specification(void)
{
	int fd;

	if (mkdir(CDI_DIR, 0755) && errno != EEXIST)
		return -1;
	fd = open(CDI_LOCK, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	if (fd >= 0)
		flock(fd, LOCK_EX);
	return fd;
}

int provider_write_cdi(void)
{
	AUTO(close) const int lock = lock_specification();
	struct device_state device;
	int error = lock < 0 ? errno : 0;

	if (!error) {
		device_read("", &device);
		/* A specification that outlived the device would give out the node's next owner. */
		if (*device.node)
			error = write_specification(&device);
		else if (unlink(CDI_FILE) && errno != ENOENT)
			error = errno;
	}
	report_step("cdi");
	return error ? report_failure("cannot update " CDI_FILE ": %s", strerror(error)) : 0;
}
