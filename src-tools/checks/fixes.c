// SPDX-License-Identifier: GPL-2.0-only
/* The steps that the fixes of several checks have in common. */
#include <ctype.h>

#include "checks/check.h"

void prescribe_setup(struct finding *finding, unsigned int flags)
{
	if (finding->facts->host.is_container && !fix_text(finding))
		advise(finding, "On the host, run: " SETUP);
	else
		prescribe(finding, AS_ROOT | SIGNS | flags, "usb4-rdma setup");
}

void prescribe_configuration(struct finding *finding)
{
	prescribe(finding, AS_ROOT | SAFE, "usb4-rdma setup --config-only");
}

/* "modprobe -r" would go on to remove ib_uverbs, and fail there. */
void prescribe_reload(struct finding *finding)
{
	prescribe(finding, AS_ROOT, "rmmod " MODULE_NAME);
	prescribe_setup(finding, 0);
}

/* systemd-machine-id-setup would take the same id back from D-Bus's copy, or from a VM's UUID. */
void prescribe_new_machine_id(struct finding *finding)
{
	prescribe(finding, AS_USER, "systemd-id128 new | %stee /etc/machine-id", sudo(finding));
	prescribe(finding, AS_ROOT, "rm -f /var/lib/dbus/machine-id");
	prescribe_reload(finding);
}

/* Forced, since DKMS's records can list a build whose file is gone. */
void prescribe_build(struct finding *finding, const char *release)
{
	prescribe(finding, AS_ROOT | SAFE | SIGNS, "dkms install --force %s -k %s",
		  QUOTED(TEXT(DKMS_NAME "/%s", finding->facts->kernel.source_version)),
		  QUOTED(release));
	if (!strcmp(release, finding->facts->module.kernel))
		prescribe_setup(finding, SAFE);
}

static void prescribe_manager(struct finding *finding, bool again, const char *package)
{
	const enum family family = finding->facts->host.family;

	if (!*package)
		advise(finding, "Install them from where this kernel came.");
	else if (family == FAMILY_UNKNOWN)
		advise(finding, "Install this system's package like %s.", package);
	else if (family_uses(family, "apt"))
		prescribe(finding, AS_ROOT, "apt install %s%s", again ? "--reinstall " : "",
			  QUOTED(package));
	else if (family_uses(family, "dnf"))
		prescribe(finding, AS_ROOT, "dnf %sinstall %s", again ? "re" : "", QUOTED(package));
	else
		prescribe(finding, AS_ROOT, "pacman -Syu %s", QUOTED(package));
}

void prescribe_package(struct finding *finding, const char *package)
{
	prescribe_manager(finding, false, package);
}

void prescribe_reinstall(struct finding *finding, const char *package)
{
	if (finding->facts->provider.follows_host)
		advise(finding, "On the host, reinstall %s.", package);
	else
		prescribe_manager(finding, true, package);
}

static void prescribe_boot_removal(struct finding *finding, const struct modprobe_rule *rule)
{
	const char *word = rule->kind == RULE_OPTIONS ? TEXT("%s.%s", rule->module, rule->words) :
							rule->words;

	if (family_uses(finding->facts->host.family, "dnf") && !strchr(word, ' '))
		prescribe(finding, AS_ROOT, "grubby --update-kernel=ALL --remove-args=%s",
			  QUOTED(word));
	else
		advise(finding,
		       "Take %s off the kernel's command line in the boot loader, and reboot.",
		       word);
}

/* Appends a sed expression for @name, in which '-' and '_' are equal, as they are for modprobe. */
static void match_name(char pattern[SENTENCE_SIZE], const char *name, size_t length)
{
	for (size_t i = 0; i < length; i++) {
		if (isalnum((unsigned char)name[i]))
			text_append(pattern, SENTENCE_SIZE, "%c", name[i]);
		else
			text_append(pattern, SENTENCE_SIZE, "[-_]");
	}
}

bool prescribe_removal(struct finding *finding, const struct modprobe_rule *rule)
{
	char module[SENTENCE_SIZE] = "", option[SENTENCE_SIZE] = "", script[3 * SENTENCE_SIZE];

	if (!strcmp(rule->file, COMMAND_LINE)) {
		prescribe_boot_removal(finding, rule);
		return false;
	}
	match_name(module, rule->module, strlen(rule->module));
	match_name(option, rule->words, strcspn(rule->words, "=,"));
	/* Removes the one option, and then the whole line if no option is left. */
	if (rule->kind == RULE_OPTIONS)
		SET_TEXT(script,
			 "/^\\s*options\\s+%s\\s/{s/\\s%s(=\\S*)?//g;/^\\s*\\S+\\s+\\S+\\s*$/d}",
			 module, option);
	else
		SET_TEXT(script, "/^\\s*%s\\s+%s(\\s|$)/s/^/#/",
			 rule->kind == RULE_INSTALL ? "install" : "blacklist", module);
	prescribe(finding, AS_ROOT, "sed -i -E %s %s", QUOTED(script), QUOTED(rule->file));
	return true;
}
