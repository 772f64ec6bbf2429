/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

#include <limits.h>
#include <stdarg.h>
#include <stdbool.h>
#include <string.h>

#include "util/macros.h"
#include "util/memory.h"

#define TEXT_SIZE 72
#define SENTENCE_SIZE 256

/*
 * Replaces control characters and invalid UTF-8 with '?', so that text from peers, logs and bundles
 * cannot drive a terminal or break JSON.
 */
void text_clean(char *text);

/* As text_clean(), but keeps newlines. */
void text_clean_lines(char *text);

/* Appends as much as fits in @size, and cleans it with text_clean(). Returns @text. */
PRINTF_LIKE(3) char *text_append(char *text, size_t size, const char *format, ...);

/* As asprintf(), but exits if memory runs out. */
PRINTF_LIKE(1) char *text_allocate(const char *format, ...);
char *text_vallocate(const char *format, va_list arguments);

/* Clean text that lasts to the end of the block. */
#define TEXT(...) text_append((char[PATH_MAX]){ 0 }, PATH_MAX, __VA_ARGS__)
#define SET_TEXT(array, ...) text_append(memset(array, 0, 1), sizeof(array), __VA_ARGS__)
#define ADD_TO_LIST(array, item) \
	text_append(array, sizeof(array), "%s%s", *(array) ? ", " : "", item)

/* Quotes a text as one word of a shell command. The result lasts to the end of the block. */
#define QUOTED(text) text_quote((char[PATH_MAX]){ 0 }, text)
const char *text_quote(char quoted[PATH_MAX], const char *text);

/* Puts a backslash before each of the @special characters, to the end of the block. */
#define ESCAPED(text, special) text_escape((char[PATH_MAX]){ 0 }, text, special)
const char *text_escape(char escaped[PATH_MAX], const char *text, const char *special);

/* A number in three digits, with a decimal prefix and its unit, to the end of the block. */
#define AMOUNT(number, unit) text_amount((char[TEXT_SIZE]){ 0 }, (double)(number), unit)
const char *text_amount(char text[TEXT_SIZE], double number, const char *unit);

bool text_begins_with(const char *text, const char *prefix);

/* Whether @word is one of the words of @list. */
bool text_lists(const char *list, const char *separators, const char *word);

/* Returns false unless all of @text is a decimal number from @least to @most. */
bool text_to_number(const char *text, long least, long most, long *number);
