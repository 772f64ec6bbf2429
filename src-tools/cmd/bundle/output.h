/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

/* How collectors print text from outside, marked for the filter. No function adds a newline. */

#include <regex.h>
#include <stdbool.h>
#include <stddef.h>

/* An extended regular expression, compiled on first use. */
struct pattern {
	const char *source;
	regex_t regex;
	bool is_compiled;
};

#define PATTERN(text) { .source = (text) }

/* The length of the match at the start of @text, or 0. The pattern begins with '^'. */
size_t pattern_length(struct pattern *pattern, const char *text);

/* Print text that the filter checks, lets through, or replaces with a host's pseudonym. */
void print_filtered(const char *text);
void print_allowed(const char *text, size_t length);
void print_host_name(const char *name);

/* Prints @text, and marks group 2 of each match as allowed. Group 1 is the context before it. */
void print_allowing(struct pattern *pattern, const char *text);
