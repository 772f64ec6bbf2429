// SPDX-License-Identifier: GPL-2.0-only
#include <locale.h>
#include <stdarg.h>
#include <wchar.h>

#include "util/text.h"

static bool is_control(wchar_t code)
{
	bool reorders = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);

	return code < ' ' || (code >= 0x7f && code <= 0x9f) || code > 0x10ffff || reorders;
}

/* The length in bytes of the first character of @text, or 0 if that is not safe to print. */
static size_t printable_length(const char *text)
{
	static locale_t utf8;
	mbstate_t state = { 0 };
	locale_t earlier;
	size_t length;
	wchar_t code;

	if ((unsigned char)*text < 0x80)
		return !is_control(*text);
	if (!utf8)
		utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
	/* Without that locale, only ASCII is left. */
	earlier = uselocale(utf8);
	length = mbrtowc(&code, text, strnlen(text, 4), &state);
	uselocale(earlier);
	return length > 4 || is_control(code) ? 0 : length;
}

void text_clean(char *text)
{
	while (*text) {
		size_t length = printable_length(text);

		if (!length)
			*text = *text == '\t' ? ' ' : '?';
		text += length ? length : 1;
	}
}

void text_clean_lines(char *text)
{
	for (char *rest = text; rest;) {
		text_clean(strsep(&rest, "\n"));
		if (rest)
			rest[-1] = '\n';
	}
}

char *text_append(char *text, size_t size, const char *format, ...)
{
	size_t length = strlen(text);
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text + length, size - length, format, arguments);
	va_end(arguments);
	text_clean(text + length);
	return text;
}

char *text_vallocate(const char *format, va_list arguments)
{
	char *text;

	if (vasprintf(&text, format, arguments) < 0)
		text = NULL;
	return allocated(text);
}

char *text_allocate(const char *format, ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, format);
	text = text_vallocate(format, arguments);
	va_end(arguments);
	return text;
}

const char *text_amount(char text[TEXT_SIZE], double number, const char *unit)
{
	const char *prefix = " kMGTPE";

	for (; number >= 999.5 && prefix[1]; prefix++)
		number /= 1000;
	return text_append(text, TEXT_SIZE, "%.3g %.*s%s", number, *prefix != ' ', prefix, unit);
}

bool text_begins_with(const char *text, const char *prefix)
{
	return !strncmp(text, prefix, strlen(prefix));
}

bool text_lists(const char *list, const char *separators, const char *word)
{
	while (*(list += strspn(list, separators))) {
		size_t length = strcspn(list, separators);

		if (length == strlen(word) && !strncmp(list, word, length))
			return true;
		list += length;
	}
	return false;
}

bool text_to_number(const char *text, long least, long most, long *number)
{
	char *end;

	*number = strtol(text, &end, 10);
	return *text && !*end && *number >= least && *number <= most;
}

const char *text_quote(char quoted[PATH_MAX], const char *text)
{
	static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
				    "0123456789+,-./:@_";
	char *end = quoted;

	if (*text && !text[strspn(text, plain)])
		return text;
	*end++ = '\'';
	for (; *text && end < quoted + PATH_MAX - sizeof("'\\'''"); text++) {
		if (*text == '\'')
			end = stpcpy(end, "'\\'");
		*end++ = *text;
	}
	stpcpy(end, "'");
	return quoted;
}

const char *text_escape(char escaped[PATH_MAX], const char *text, const char *special)
{
	char *end = escaped;

	for (; *text && end < escaped + PATH_MAX - sizeof("\\x"); text++) {
		if (strchr(special, *text))
			*end++ = '\\';
		*end++ = *text;
	}
	*end = '\0';
	return escaped;
}
