// SPDX-License-Identifier: GPL-2.0-only
#include <arpa/inet.h>
#include <string.h>

#include "system/ruleset.h"

/* The kernel's limit on nested jumps in nftables. */
#define MAX_DEPTH 16
#define MAY_RETURN 4U

#define ZONE_PREFIX " firewalld filter_IN_"

enum match match_if(bool holds)
{
	return holds ? MATCH_YES : MATCH_NO;
}

void match_require(enum match *match, enum match outcome, bool is_negated)
{
	if (is_negated)
		outcome = MATCH_YES - outcome;
	if (outcome < *match)
		*match = outcome;
}

enum match match_interface(const struct syn *syn, const char *name, char wildcard)
{
	size_t length = strlen(name);

	if (length && name[length - 1] == wildcard)
		return match_if(!strncmp(syn->interface, name, length - 1));
	return match_if(!strcmp(syn->interface, name));
}

enum match match_network(uint32_t address, const char *network, int prefix_length)
{
	struct in_addr parsed;

	if (inet_pton(AF_INET, network, &parsed) <= 0 || prefix_length < 0 || prefix_length > 32)
		return MATCH_MAYBE;
	return match_if(!((uint64_t)(address ^ ntohl(parsed.s_addr)) >> (32 - prefix_length)));
}

void ruleset_add(struct ruleset *set, struct rule rule)
{
	if (!(set->syn->port_is_a_guess && rule.names_peer && rule.action == ACTION_ACCEPT))
		match_require(&rule.match, rule.port_match, false);
	if (rule.match != MATCH_NO && rule.action != ACTION_NONE)
		APPEND(set->rules, set->count) = rule;
}

/* firewalld jumps first to the chain filter_IN_ZONE, so the first such target names the zone. */
static void note_zone(const struct rule *rule, struct ruling *ruling)
{
	const char *zone = strstr(rule->target, ZONE_PREFIX);

	if (zone && !*ruling->zone && !text_begins_with(zone, ZONE_PREFIX "policy_"))
		SET_TEXT(ruling->zone, "%s", zone + strlen(ZONE_PREFIX));
}

static unsigned int walk(const struct ruleset *set, const char *chain, int depth,
			 struct ruling *ruling)
{
	static const unsigned int direct[] = {
		[ACTION_ACCEPT] = MAY_PASS,
		[ACTION_DROP] = MAY_DROP,
		[ACTION_RETURN] = MAY_RETURN,
	};
	unsigned int outcomes = 0;

	if (depth > MAX_DEPTH)
		return MAY_PASS | MAY_DROP;
	for (const struct rule *rule = set->rules; rule < set->rules + set->count; rule++) {
		bool may_go_on = rule->match == MATCH_MAYBE;
		unsigned int outcome;

		if (strcmp(rule->chain, chain) != 0)
			continue;
		note_zone(rule, ruling);
		outcome = *rule->target ? walk(set, rule->target, depth + 1, ruling) :
					  direct[rule->action];
		if (rule->action == ACTION_JUMP && outcome & MAY_RETURN) {
			outcome &= ~MAY_RETURN;
			may_go_on = true;
		}
		outcomes |= outcome;
		if (!may_go_on)
			return outcomes;
	}
	return outcomes | MAY_RETURN;
}

void ruleset_apply(const struct ruleset *set, const char *chain, bool drops_by_default,
		   struct ruling *ruling)
{
	unsigned int outcomes;

	if (ruling->verdict == MAY_DROP)
		return;
	outcomes = walk(set, chain, 0, ruling);
	if (outcomes & MAY_RETURN)
		outcomes = (outcomes & ~MAY_RETURN) | (drops_by_default ? MAY_DROP : MAY_PASS);
	if (outcomes & MAY_DROP) {
		ruling->verdict = outcomes;
		SET_TEXT(ruling->chain, "%s", chain);
	}
}
