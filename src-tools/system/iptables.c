// SPDX-License-Identifier: GPL-2.0-only
/* Reads the rules of "iptables -S". */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "system/ruleset.h"

/* Options that decide nothing about a first packet, or that the rule's target takes. */
#define NEUTRAL "-m --comment --limit --limit-burst --reject-with --set --name --mask --rsource"

/* A quoted word may have blanks. Returns NULL at the end. */
static char *next_word(char **rest)
{
	char *word = *rest + strspn(*rest, " "), *end = word;
	bool is_quoted = false;

	for (; *end && (is_quoted || *end != ' '); end++) {
		if (*end == '\\' && end[1])
			end++;
		else if (*end == '"')
			is_quoted = !is_quoted;
	}
	*rest = end + !!*end;
	*end = '\0';
	return *word ? word : NULL;
}

static enum match match_address(uint32_t address, char *network)
{
	const char *base = strsep(&network, "/");
	long length = 32;

	if (network && !text_to_number(network, 0, 32, &length))
		return MATCH_MAYBE;
	return match_network(address, base, (int)length);
}

static enum match match_ports(uint16_t port, char *list)
{
	const char *range;

	while ((range = strsep(&list, ","))) {
		unsigned int first = 0, last;

		if (sscanf(range, "%u:%u", &first, &last) < 2)
			last = first;
		if (first <= port && port <= last)
			return MATCH_YES;
	}
	return MATCH_NO;
}

static enum match match_flags(const char *examined, const char *set)
{
	if (!set)
		return MATCH_MAYBE;
	return match_if(!strcmp(set, text_lists(examined, ",", "SYN") ? "SYN" : "NONE"));
}

static enum match match_option(const struct syn *syn, const char *option, char *value, char **rest)
{
	if (!strcmp(option, "-i"))
		return match_interface(syn, value, '+');
	if (!strcmp(option, "-s") || !strcmp(option, "-d"))
		return match_address(option[1] == 's' ? syn->source : syn->destination, value);
	if (!strcmp(option, "-p"))
		return match_if(text_lists("tcp 6 all 0", " ", value));
	if (text_lists("--dport --dports", " ", option))
		return match_ports(syn->port, value);
	if (text_lists("--ctstate --state", " ", option))
		return match_if(text_lists(value, ",", "NEW"));
	if (!strcmp(option, "--dst-type"))
		return match_if(text_lists(value, ",", "LOCAL"));
	if (!strcmp(option, "--tcp-flags"))
		return match_flags(value, next_word(rest));
	return MATCH_MAYBE;
}

/* Any other target counts as a chain. One such as LOG has no rules, and so returns at once. */
static void set_target(struct rule *rule, const char *option, const char *target)
{
	if (!strcmp(target, "ACCEPT")) {
		rule->action = ACTION_ACCEPT;
	} else if (text_lists("DROP REJECT", " ", target)) {
		rule->action = ACTION_DROP;
	} else if (!strcmp(target, "RETURN")) {
		rule->action = ACTION_RETURN;
	} else {
		rule->action = option[1] == 'g' ? ACTION_GOTO : ACTION_JUMP;
		SET_TEXT(rule->target, "%s", target);
	}
}

static void take_rule(struct ruleset *set, char *rest)
{
	struct rule rule = NEW_RULE;
	char *option = next_word(&rest);

	SET_TEXT(rule.chain, "%s", option ? option : "");
	/* Stops at the target, since the options after it are the target's own. */
	while (!rule.action && (option = next_word(&rest))) {
		bool is_negated = !strcmp(option, "!");
		char *value;

		if (is_negated)
			option = next_word(&rest);
		if (!option)
			break;
		value = *rest == '-' || *rest == '!' ? NULL : next_word(&rest);
		if (text_lists(NEUTRAL, " ", option))
			continue;
		if (value && text_lists("-j -g", " ", option)) {
			set_target(&rule, option, value);
			continue;
		}
		rule.names_peer |= !is_negated && text_lists("-s -i", " ", option);
		match_require(text_begins_with(option, "--dport") ? &rule.port_match : &rule.match,
			      value ? match_option(set->syn, option, value, &rest) : MATCH_MAYBE,
			      is_negated);
	}
	ruleset_add(set, rule);
}

struct ruling iptables_evaluate(const char *listing, const struct syn *syn)
{
	struct ruling ruling = { .verdict = MAY_PASS };
	AUTO(free) char *copy = allocated(strdup(listing));
	struct ruleset set = { .syn = syn };

	for (char *rest = copy, *line; (line = strsep(&rest, "\n"));)
		if (text_begins_with(line, "-A "))
			take_rule(&set, line + strlen("-A "));
	ruleset_apply(&set, "INPUT", text_lists(listing, "\n", "-P INPUT DROP"), &ruling);
	free(set.rules);
	return ruling;
}
