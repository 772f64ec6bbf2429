/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

/* Recognises addresses and identifiers, whose parts would each pass for a word or a number. */

#include <stdbool.h>
#include <stddef.h>

#define DIGITS "0123456789"
#define HEX DIGITS "abcdefABCDEF"

/**
 * struct identifier - one address, URL, UUID or other identifier in a text
 * @kind: The prefix of its pseudonym, or NULL if it identifies nobody and needs none.
 * @length: Its length in the text.
 * @identity: Its canonical spelling, so that all ways to write it share a pseudonym, or "".
 */
struct identifier {
	const char *kind;
	size_t length;
	char identity[48];
};

/* Whether an identifier begins at @at, which points into @line. If not, @identifier is zeroed. */
bool identifier_match(const char *line, const char *at, struct identifier *identifier);
