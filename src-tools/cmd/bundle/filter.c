// SPDX-License-Identifier: GPL-2.0-only
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cmd/bundle/filter.h"
#include "cmd/bundle/identifiers.h"
#include "util/macros.h"
#include "util/text.h"
#include "words.h"

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
/* Characters that end a name. Other punctuation joins the parts of one name. */
#define DIVIDERS " /,;:()[]{}<>'\"`"

/* Pop!_OS has numbers of eight digits in its kernel releases. */
#define MAX_DIGITS 8
#define MAX_DIGITS_IN_WORD 4
#define MAX_HEX_DIGITS 16
#define MAX_WORDS_IN_RUN 2

void filter_init(struct filter *filter)
{
	*filter = (struct filter){ json_object_new_object(), json_object_new_object() };
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		for (char *rest = TEXT("%s", words[i]), *word; (word = strsep(&rest, " "));)
			json_object_object_add(filter->words, word, NULL);
}

void filter_free(struct filter *filter)
{
	json_object_put(filter->words);
	json_object_put(filter->pseudonyms);
}

/* Pseudonyms are numbered in order of appearance, since a hash could be traced back. */
static void print_pseudonym(struct filter *filter, const char *value,
			    const struct identifier *identifier, FILE *copy)
{
	struct json_object *of_kind, *number;
	char identity[PATH_MAX];
	size_t length = 0;

	for (size_t i = 0; i < identifier->length && length < sizeof(identity) - 1; i++)
		if (!strchr(":-", value[i]))
			identity[length++] = (char)tolower((unsigned char)value[i]);
	identity[length] = '\0';
	if (*identifier->identity)
		SET_TEXT(identity, "%s", identifier->identity);

	if (!json_object_object_get_ex(filter->pseudonyms, identifier->kind, &of_kind)) {
		of_kind = json_object_new_object();
		json_object_object_add(filter->pseudonyms, identifier->kind, of_kind);
	}
	if (!json_object_object_get_ex(of_kind, identity, &number)) {
		number = json_object_new_int(json_object_object_length(of_kind) + 1);
		json_object_object_add(of_kind, identity, number);
	}
	fprintf(copy, "<%s%d>", identifier->kind, json_object_get_int(number));
}

static bool is_listed(const struct filter *filter, const char *text, size_t length)
{
	char word[TEXT_SIZE] = "";

	for (size_t i = 0; i < length && i < sizeof(word) - 1; i++)
		word[i] = (char)tolower((unsigned char)text[i]);
	return json_object_object_get_ex(filter->words, word, NULL);
}

/* A run is letters and digits: a word, a number, or a few of both, as "rail0" and "deb13u1" are. */
static bool is_allowed(const struct filter *filter, const char *run, size_t length)
{
	unsigned int word_count = 0;

	if (strspn(run, DIGITS) >= length)
		return length <= MAX_DIGITS;
	if (text_begins_with(run, "0x"))
		return strspn(run + 2, HEX) + 2 >= length && length <= MAX_HEX_DIGITS + 2;
	if (is_listed(filter, run, length))
		return true;
	for (const char *end = run + length; run < end;) {
		size_t digits = strspn(run, DIGITS), letters = strspn(run + digits, LETTERS);

		if (digits > MAX_DIGITS_IN_WORD || !(digits + letters) ||
		    (letters && (++word_count > MAX_WORDS_IN_RUN ||
				 !is_listed(filter, run + digits, letters))))
			return false;
		run += digits + letters;
	}
	return true;
}

static bool is_in_run(char byte)
{
	return isalnum((unsigned char)byte) || (unsigned char)byte >= 0x80;
}

static size_t run_length(const char *text)
{
	size_t length = 0;

	while (is_in_run(text[length]))
		length++;
	return length;
}

/* Copies or replaces the next token at @at, and returns how many bytes it has consumed. */
static size_t filter_next(struct filter *filter, const char *piece, const char *at, FILE *copy)
{
	size_t length = run_length(at);
	struct identifier identifier;

	if (identifier_match(piece, at, &identifier)) {
		length = identifier.length;
	} else if (length && !is_allowed(filter, at, length)) {
		/* An unknown word takes the rest of its name, or its option's value, with it. */
		identifier = (struct identifier){ .kind = "name", .length = strcspn(at, DIVIDERS) };
	}
	if (identifier.kind) {
		print_pseudonym(filter, at, &identifier, copy);
		return identifier.length;
	}
	return fwrite(at, 1, length ? length : 1, copy);
}

static void filter_line(struct filter *filter, char *line, FILE *copy)
{
	static const char marks[] = { MARK_ALLOWED, MARK_HOST, MARK_END, '\0' };

	for (char mark = MARK_END; mark;) {
		const size_t length = strcspn(line, marks);
		const char next = line[length];

		line[length] = '\0';
		text_clean(line);
		if (mark == MARK_ALLOWED && next == MARK_END)
			fputs(line, copy);
		else if (mark == MARK_HOST && length)
			print_pseudonym(filter, line, &(struct identifier){ "host", length, "" },
					copy);
		else
			for (const char *at = line; *at && !ferror(copy);)
				at += filter_next(filter, line, at, copy);
		line += length + 1;
		mark = next;
	}
}

void filter_text(struct filter *filter, struct contents *text)
{
	struct contents result = { 0 };
	FILE *copy = contents_open(&result);
	char *rest = text->bytes, *line;

	while ((line = strsep(&rest, "\n"))) {
		filter_line(filter, line, copy);
		if (rest)
			fputc('\n', copy);
	}
	contents_close(copy);
	free(text->bytes);
	*text = result;
}
