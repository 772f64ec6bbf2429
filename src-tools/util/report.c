// SPDX-License-Identifier: GPL-2.0-only
/* Tells the user how each step went. */
#include <stdarg.h>

#include "util/report.h"
#include "util/text.h"

static const char *step;
static char failure[8192];

static ssize_t write_clean(void *cookie UNUSED, const char *bytes, size_t size)
{
	AUTO(free) char *copy = allocated(strndup(bytes, size));

	text_clean_lines(copy);
	return write(STDERR_FILENO, copy, strlen(copy)) < 0 ? 0 : (ssize_t)size;
}

/* Errors quote arguments, file names and the output of programs from untrusted images. */
void clean_standard_error(void)
{
	stderr = allocated(fopencookie(NULL, "w", (cookie_io_functions_t){ .write = write_clean }));
	setvbuf(stderr, NULL, _IOLBF, 0);
}

void report_step(const char *name)
{
	step = name;
}

void report(const char *format, ...)
{
	va_list arguments;

	printf("%-11s", step);
	va_start(arguments, format);
	vprintf(format, arguments);
	va_end(arguments);
	putchar('\n');
}

int report_failure(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(failure, sizeof(failure), format, arguments);
	va_end(arguments);
	text_clean_lines(failure);
	fprintf(stderr, "usb4-rdma: step '%s' failed: %s\n", step, failure);
	return -1;
}

const char *reported_failure(void)
{
	return failure;
}

bool user_agrees(const char *question)
{
	char answer[16];

	if (!isatty(STDIN_FILENO))
		return false;
	fprintf(stderr, "%s [y/N] ", question);
	fflush(stderr);
	return fgets(answer, sizeof(answer), stdin) &&
	       (!strcasecmp(answer, "y\n") || !strcasecmp(answer, "yes\n"));
}
