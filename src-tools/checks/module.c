// SPDX-License-Identifier: GPL-2.0-only
/* Is the module loaded, and does anything stand in its way? */
#include <string.h>

#include "checks/check.h"
#include "system/predecessor.h"

static const char *rule_origin(const struct modprobe_rule *rule)
{
	return strcmp(rule->file, COMMAND_LINE) ? rule->file : "the kernel's command line";
}

static enum status fail_unless_loaded(const struct facts *facts)
{
	return facts->module.is_loaded ? STATUS_WARN : STATUS_FAIL;
}

static void check_old(const struct facts *facts, struct finding *finding)
{
	say(finding, STATUS_OK, PREDECESSOR " is not loaded");
	if (!predecessor_is_loaded(&facts->module))
		return;
	say(finding, STATUS_FAIL,
	    "another project's thunderbolt-ibverbs %s is still loaded, and only a reboot replaces it safely",
	    *facts->module.build.version ? facts->module.build.version : "0.3 or earlier");
	prescribe_setup(finding, 0);
}

static void check_blacklist(const struct facts *facts, struct finding *finding)
{
	const struct modprobe_rule *rule = &facts->modprobe.blocker;

	say(finding, STATUS_OK, "nothing forbids loading the module");
	if (rule->kind == RULE_NONE)
		return;
	if (rule->kind == RULE_INSTALL)
		say(finding, fail_unless_loaded(facts), "%s runs '%s' instead of loading %s",
		    rule_origin(rule), rule->words, rule->module);
	else
		say(finding, fail_unless_loaded(facts),
		    "%s blacklists %s, so it does not load at boot", rule_origin(rule),
		    rule->module);
	if (prescribe_removal(finding, rule) && !facts->module.is_loaded)
		prescribe_setup(finding, 0);
}

static void check_options(const struct facts *facts, struct finding *finding)
{
	const struct modprobe_rule *invalid = &facts->modprobe.invalid;
	const struct modprobe_rule *stale = &facts->modprobe.stale;

	if (invalid->kind != RULE_NONE) {
		say(finding, fail_unless_loaded(facts), "%s sets %s, which the kernel refuses",
		    rule_origin(invalid), invalid->words);
		if (prescribe_removal(finding, invalid))
			prescribe_setup(finding, 0);
	} else if (stale->kind != RULE_NONE) {
		say(finding, STATUS_WARN, "%s gives options that the module lacks and ignores: %s",
		    rule_origin(stale), stale->words);
		if (text_begins_with(stale->file, "/etc/"))
			prescribe_configuration(finding);
		else
			prescribe_removal(finding, stale);
	} else {
		say(finding, STATUS_OK, "the module has no stale option");
	}
}

static void check_loaded(const struct facts *facts, struct finding *finding)
{
	const char *error = facts->log.symbol_error;

	if (predecessor_is_loaded(&facts->module)) {
		say(finding, STATUS_SKIP, "an earlier module is loaded");
	} else if (facts->module.is_loaded) {
		say(finding, STATUS_OK, MODULE_NAME " %s is loaded", facts->module.build.version);
	} else {
		say(finding, STATUS_FAIL, MODULE_NAME " is not loaded%s%s",
		    *error ? "; the kernel said: " : "", error);
		prescribe_setup(finding, SAFE);
	}
}

static void check_setup(const struct facts *facts, struct finding *finding)
{
	switch (facts->module.setup_file) {
	case STATE_VALID:
		say(finding, STATUS_OK, "nothing keeps setup from running");
		break;
	case STATE_NEEDS_ROOT:
		say_needs_root(finding, STATE_FILE);
		break;
	case STATE_DAMAGED:
	case STATE_FROM_LATER_RELEASE:
		say(finding, STATUS_FAIL, STATE_FILE " is %s, so setup fails, also at each boot",
		    facts->module.setup_file == STATE_DAMAGED ? "damaged" : "from a later release");
		prescribe(finding, AS_ROOT, "mv " STATE_FILE " " STATE_FILE ".old");
		prescribe_setup(finding, 0);
		break;
	}
}

#define MODPROBE_AND_MODULE (READS(MODPROBE) | READS(MODULE))

const struct check module_checks[] = {
	{ "module.setup", "What setup has stored can be read", check_setup,
	  .reads = READS(MODULE) },
	{ "module.old", PREDECESSOR " is not loaded", check_old, .reads = READS(MODULE),
	  .scope = WHILE_RUNNING },
	{ "module.blacklist", "Nothing forbids loading the module", check_blacklist,
	  .reads = MODPROBE_AND_MODULE },
	{ "module.options", "It has no stale or invalid option", check_options,
	  .reads = MODPROBE_AND_MODULE },
	{ "module.loaded", "It is loaded", check_loaded, .reads = READS(MODULE),
	  .scope = WHILE_RUNNING,
	  .needs = "kernel.replaced secureboot.trusted module.old module.blacklist module.options",
	  .can_pass_alone = true },
	{ 0 },
};
