/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

/* Works out what a firewall's rules do to the first packet of a TCP connection. */

#include <json.h>
#include <stdint.h>

#include "util/text.h"

/*
 * The SYN packet to be judged, with addresses in host order. With @port_is_a_guess, a rule that
 * admits this peer or this interface to any one port counts as admitting the packet.
 */
struct syn {
	const char *interface;
	uint32_t source;
	uint32_t destination;
	uint16_t port;
	bool port_is_a_guess;
};

/* Whether a condition holds. A rule's match is the lowest of those of its conditions. */
enum match {
	MATCH_NO,
	MATCH_MAYBE,
	MATCH_YES,
};

enum action {
	ACTION_NONE,
	ACTION_ACCEPT,
	ACTION_DROP,
	ACTION_RETURN,
	ACTION_JUMP,
	ACTION_GOTO,
};

/**
 * struct rule - one rule, as it applies to one packet
 * @chain: The chain that has the rule. For nftables, this is "FAMILY TABLE CHAIN".
 * @target: The chain of a jump or a goto.
 * @action: What the rule does if it matches.
 * @match: Whether the conditions other than the port hold.
 * @port_match: Whether the condition on the port holds.
 * @names_peer: One condition selects the packet's source or its interface.
 */
struct rule {
	char chain[SENTENCE_SIZE];
	char target[SENTENCE_SIZE];
	enum action action;
	enum match match;
	enum match port_match;
	bool names_peer;
};

#define NEW_RULE ((struct rule){ .match = MATCH_YES, .port_match = MATCH_YES })

/* Holds only the rules that can act on @syn. The caller sets @syn, and zeroes the rest. */
struct ruleset {
	const struct syn *syn;
	size_t count;
	struct rule *rules;
};

void ruleset_add(struct ruleset *set, struct rule rule);
/* Lowers @match to the outcome of one more condition. */
void match_require(enum match *match, enum match outcome, bool is_negated);
enum match match_if(bool holds);
/* Matches the packet's interface against @name, which may end in @wildcard. */
enum match match_interface(const struct syn *syn, const char *name, char wildcard);
enum match match_network(uint32_t address, const char *network, int prefix_length);

/* The bits of a verdict. It has both if it depends on a condition that we cannot evaluate. */
#define MAY_PASS 1U
#define MAY_DROP 2U

/**
 * struct ruling - what becomes of the packet
 * @verdict: MAY_PASS, MAY_DROP or both.
 * @chain: The base chain that may drop the packet.
 * @zone: The firewalld zone that the packet went through, or "".
 */
struct ruling {
	unsigned int verdict;
	char chain[SENTENCE_SIZE];
	char zone[TEXT_SIZE];
};

/* Takes the packet through one more base chain, unless an earlier one has dropped it. */
void ruleset_apply(const struct ruleset *set, const char *chain, bool drops_by_default,
		   struct ruling *ruling);

/* Judges the packet by the output of "iptables -S". */
struct ruling iptables_evaluate(const char *listing, const struct syn *syn);
/*
 * Judges the packet by the array of "nft --json list ruleset". With @skips_iptables, the INPUT
 * chain of iptables is left to iptables_evaluate().
 */
struct ruling nftables_evaluate(struct json_object *listing, bool skips_iptables,
				const struct syn *syn);
