// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "cmd/bundle/items.h"
#include "cmd/bundle/output.h"
#include "system/sysfs.h"
#include "util/macros.h"
#include "util/process.h"

#define WORDS ARGV
/* The PCI classes of USB4 controllers and of older Thunderbolt controllers. */
#define USB4_CLASSES "0x0c0340 0x088000"

bool item_succeeded(int error, const char *what)
{
	if (error)
		printf("%s: %s\n", what,
		       error == EPERM || error == EACCES ? "needs root" : strerror(error));
	return !error;
}

bool item_is_present(bool has_found)
{
	if (!has_found)
		puts("there is none");
	return has_found;
}

static bool has_any(const char *line, const char *const *words)
{
	while (*words && !strcasestr(line, *words))
		words++;
	return *words;
}

static bool collect_command(const char *root, const struct facts *facts UNUSED,
			    const char *const *words)
{
	AUTO(process) struct process process = { .argv = words };
	int status;

	if (*root || !is_in_path(*words)) {
		printf("%s is not %s\n", *words, *root ? "run for another root" : "installed");
		return false;
	}
	status = process_try(&process);
	print_filtered(process.output.bytes);
	putchar('\n');
	if (status)
		printf("(%s has failed)\n", *words);
	return true;
}

static bool collect_packages(const char *root, const struct facts *facts,
			     const char *const *words UNUSED)
{
#define PACKAGES \
	"usb4-rdma*", "thunderbolt-ibverbs*", "dkms", "rdma-core", "libibverbs*", "mokutil", "shim*"
	if (family_uses(facts->host.family, "pacman"))
		return collect_command(root, facts,
				       ARGV("pacman", "-Q", "usb4-rdma", "usb4-rdma-provider",
					    "usb4-rdma-tools", "thunderbolt-ibverbs-dkms", "dkms",
					    "rdma-core", "mokutil", "shim"));
	if (family_uses(facts->host.family, "dnf"))
		return collect_command(root, facts, ARGV("rpm", "-qa", PACKAGES));
	return collect_command(root, facts, ARGV("dpkg-query", "-W", PACKAGES));
}

static bool has_value(const char *path, const char *line)
{
	/* Values that pass unfiltered, by attribute. Any other value is filtered. */
	static struct {
		const char *name;
		struct pattern value;
	} known[] = {
		{ "/sys/*/hw_counters/*", PATTERN("^[0-9]+$") },
		{ "/sys/bus/*/usb4_rdma_rail*/*", PATTERN("^[0-9]+$") },
		{ "/sys/*/srcversion", PATTERN(SOURCE_HASH) },
		{ "/sys/*/modalias", PATTERN("^tbsvc:k[a-z0-9]{1,8}([pvr][0-9A-F]{8}){3}$") },
		{ "/sys/class/dmi/*", PATTERN("^" MODEL "$") },
		{ "/sys/bus/thunderbolt/*_name", PATTERN("^" MODEL "$") },
	};

	for (size_t i = 0; i < ARRAY_SIZE(known); i++)
		if (!fnmatch(known[i].name, path, 0))
			return pattern_length(&known[i].value, line);
	return false;
}

static bool print_attribute(const char *root, const char *path)
{
	const char *name = basename(path), *directory = PATH("%.*s", (int)(name - path), path);
	char line[SENTENCE_SIZE];
	bool is_of_host;

	/* A GID table is mostly empty. */
	if (!root_read_line(root, path, line, sizeof(line)) ||
	    !strcmp(line, "0000:0000:0000:0000:0000:0000:0000:0000"))
		return false;
	is_of_host = !fnmatch("/sys/bus/thunderbolt/*_name", path, 0) &&
		     !sysfs_begins_with(root, directory, "uevent", "DEVTYPE=thunderbolt_device");
	print_filtered(directory);
	print_allowed(name, strlen(name));
	fputs(": ", stdout);
	if (is_of_host && !strcmp(name, "device_name"))
		print_host_name(line);
	else if (!is_of_host && has_value(path, line))
		print_allowed(line, strlen(line));
	else
		print_filtered(line);
	putchar('\n');
	return true;
}

static bool print_attributes(const char *root, const char *directory, const char *const *patterns)
{
	bool has_found = false;

	for (; *patterns; patterns++)
		FOR_EACH_PATH(path, root, directory, *patterns)
			has_found |= print_attribute(root, path);
	return has_found;
}

static bool collect_attributes(const char *root, const struct facts *facts UNUSED,
			       const char *const *words)
{
	return item_is_present(print_attributes(root, "", words));
}

static bool collect_controllers(const char *root, const struct facts *facts UNUSED,
				const char *const *words)
{
	bool has_found = false;
	char class[TEXT_SIZE];

	FOR_EACH_PATH(device, root, "/sys/bus/pci/devices", "*") {
		sysfs_text(class, root, device, "class");
		if (text_lists(USB4_CLASSES, " ", class))
			has_found |= print_attributes(root, device, words);
	}
	return item_is_present(has_found);
}

static void print_chosen_lines(const char *root, const char *path, const char *const *words)
{
	AUTO(fclose) FILE *file = root_fopen(root, path);

	for (char line[LINE_SIZE]; read_line(file, line);) {
		/* A comment is free text, and may be private. */
		line[strcspn(line, "#")] = '\0';
		if (!has_any(line, words))
			continue;
		print_filtered(path);
		fputs(": ", stdout);
		print_filtered(line);
		putchar('\n');
	}
}

static bool collect_configuration(const char *root, const struct facts *facts UNUSED,
				  const char *const *words)
{
	static const char *const patterns[] = {
		"etc/modprobe.d/*.conf",
		"usr/lib/modprobe.d/*.conf",
		"etc/modules",
		"etc/modules-load.d/*.conf",
		"etc/libibverbs.d/*",
		"etc/security/limits.conf",
		"etc/security/limits.d/*.conf",
		"etc/dkms/framework.conf",
		"etc/dkms/framework.conf.d/*.conf",
	};

	for (size_t i = 0; i < ARRAY_SIZE(patterns); i++)
		FOR_EACH_PATH(path, root, "", patterns[i])
			print_chosen_lines(root, path, words);
	return true;
}

/* Takes only the listed parameters, since others name disks, hosts and sometimes keys. */
static bool collect_command_line(const char *root, const struct facts *facts UNUSED,
				 const char *const *words)
{
	char line[PATH_MAX], *rest = line, *word;

	if (!root_read_line(root, COMMAND_LINE, line, sizeof(line)))
		return item_succeeded(ENOENT, COMMAND_LINE);
	text_clean(line);
	while ((word = strsep(&rest, " ")))
		for (const char *const *prefix = words; *prefix; prefix++)
			if (text_begins_with(word, *prefix))
				puts(word);
	return true;
}

static bool collect_modules(const char *root, const struct facts *facts UNUSED,
			    const char *const *words)
{
	AUTO(fclose) FILE *modules = root_fopen(root, "/proc/modules");

	for (char line[LINE_SIZE]; read_line(modules, line);) {
		const char *address = strstr(line, " 0x");

		/* Leaves out the module's address, which would give the kernel's layout away. */
		if (address && has_any(line, words))
			puts(TEXT("%.*s%s", (int)(address - line), line,
				  strchrnul(address + 1, ' ')));
	}
	return item_succeeded(modules ? 0 : errno, "/proc/modules");
}

static bool collect_addresses(const char *root, const struct facts *facts,
			      const char *const *words UNUSED)
{
	const char *name = facts->device.interface;

	if (!*name)
		return item_succeeded(ENODEV, "our interface");
	return collect_command(root, facts, ARGV("ip", "-s", "address", "show", "dev", name)) &&
	       collect_command(root, facts,
			       ARGV("ip", "route", "show", "table", "all", "dev", name)) &&
	       collect_command(root, facts, ARGV("ip", "neighbour", "show", "dev", name));
}

#define DMI "sys/class/dmi/id/"
#define BUS "sys/bus/thunderbolt/devices/*/"
#define RDMA "sys/class/infiniband/*/"

const struct item items[] = {
	{ "machine.txt", collect_attributes,
	  WORDS(DMI "sys_vendor", DMI "product_name", DMI "board_name", DMI "bios_version",
		DMI "bios_date", "proc/sys/kernel/tainted", "sys/kernel/security/lockdown",
		"sys/module/thunderbolt*/*version", "sys/module/thunderbolt*/parameters/*") },
	{ "packages.txt", collect_packages, NULL },
	{ "cmdline.txt", collect_command_line,
	  WORDS("iommu", "amd_iommu", "intel_iommu", "swiotlb", "pci", "thunderbolt", "lockdown",
		"module.", "module_blacklist", "modprobe.blacklist", "mitigations") },
	{ "configuration.txt", collect_configuration,
	  WORDS("thunderbolt", "usb4", "ib_core", "ib_uverbs", "memlock", "mok_certificate",
		"try_sign_modules") },
	{ "modules.txt", collect_modules, WORDS("thunderbolt", "ib_", "rdma") },
	{ "dkms-status.txt", collect_command, WORDS("dkms", "status", DKMS_NAME) },
	{ "dkms-built.log", collect_logs,
	  WORDS("var/lib/dkms/" DKMS_NAME "/[0-9]*/*/*/log/make.log") },
	{ "dkms-failed.log", collect_logs,
	  WORDS("var/lib/dkms/" DKMS_NAME "/[0-9]*/build/make.log") },
	{ "installer.log", collect_logs, WORDS("var/log/usb4-rdma-install.log") },
	{ "kernel.log", collect_kernel_log, NULL },
	{ "certificates.txt", collect_certificates, NULL },
	{ "pci.txt", collect_controllers,
	  WORDS("vendor", "device", "revision", "subsystem_*", "current_link_*", "uevent") },
	/* The attribute "key" is left out, since a dock's key is a secret. */
	{ "thunderbolt.txt", collect_attributes,
	  WORDS(BUS "uevent", BUS "modalias", BUS "*_name", BUS "unique_id", BUS "generation",
		BUS "nvm_version", BUS "[rt]x_speed", BUS "[rt]x_lanes", BUS "maxhopid",
		BUS "security", BUS "iommu_dma_protection", BUS "usb4_rdma*/*") },
	{ "rdma.txt", collect_attributes,
	  WORDS(RDMA "hca_type", RDMA "node_guid", RDMA "ports/*/*state", RDMA "ports/*/rate",
		RDMA "ports/*/gids/*", RDMA "ports/*/hw_counters/*",
		"sys/class/infiniband_verbs/uverbs*/abi_version") },
	{ "rdma-resources.txt", collect_command, WORDS("rdma", "resource") },
	{ "ibv_devinfo.txt", collect_command, WORDS("ibv_devinfo", "-v") },
	{ "network.txt", collect_addresses, NULL },
	{ 0 },
};
