// SPDX-License-Identifier: GPL-2.0-only
#include <string.h>

#include "system/shell_file.h"

#define BLANKS " \t\r"
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

struct word {
	char text[PATH_MAX];
	size_t length;
	bool is_plain;
};

static void append(struct word *word, const char *text, size_t length)
{
	if (word->length + length >= sizeof(word->text)) {
		word->is_plain = false;
		return;
	}
	memcpy(word->text + word->length, text, length);
	word->length += length;
}

/* Returns the end of the expansion at @at. */
static const char *expand(struct word *word, const char *at, const char *kernel)
{
	static const char bare[] = "$kernelver", braced[] = "${kernelver}";
	size_t length = 0;

	if (!strncmp(at, braced, strlen(braced)))
		length = strlen(braced);
	else if (!strncmp(at, bare, strlen(bare)) && !strspn(at + strlen(bare), NAME_CHARACTERS))
		length = strlen(bare);

	if (!length || !kernel) {
		word->is_plain = false;
		return at + 1;
	}
	append(word, kernel, strlen(kernel));
	return at + length;
}

/* Returns the end of the word at @at. */
static const char *read_word(struct word *word, const char *at, const char *kernel)
{
	char quote = 0;

	*word = (struct word){ .is_plain = true };
	while (*at && (quote || !strchr(BLANKS ";\n", *at))) {
		if (*at == quote || (!quote && strchr("'\"", *at))) {
			quote = (char)(quote ? 0 : *at);
			at++;
		} else if (quote != '\'' && *at == '\\' && at[1] &&
			   (!quote || strchr("$`\"\\\n", at[1]))) {
			append(word, at + 1, at[1] != '\n');
			at += 2;
		} else if (quote != '\'' && strchr("$`", *at)) {
			at = expand(word, at, kernel);
		} else {
			append(word, at++, 1);
		}
	}
	word->is_plain &= !quote;
	return at;
}

bool shell_file_get(const char *root, const char *path, const char *name, const char *kernel,
		    char value[PATH_MAX])
{
	const size_t name_length = strlen(name);
	AUTO(contents) struct contents contents = { 0 };
	bool known = true;

	if (root_read(root, path, &contents))
		return true;
	for (const char *at = contents.bytes; *(at += strspn(at, BLANKS ";\n"));) {
		bool assigns = !strncmp(at, name, name_length) && at[name_length] == '=';
		struct word word;

		if (*at == '#') {
			at = strchrnul(at, '\n');
			continue;
		}
		at = read_word(&word, at, kernel);
		if (assigns) {
			known = word.is_plain;
			path_format(value, "%s", word.text + name_length + 1);
		}
	}
	return known;
}
