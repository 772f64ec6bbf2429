/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* Releases a variable at the end of its block: AUTO(free) char *text = ...; */
#define AUTO(function) __attribute__((cleanup(auto_##function)))
#define DEFINE_AUTO(type, function)                                   \
	static inline void auto_##function(__typeof__(type) *pointer) \
	{                                                             \
		if (*pointer)                                         \
			function(*pointer);                           \
	}

DEFINE_AUTO(FILE *, fclose)

static inline void auto_free(void *pointer)
{
	free(*(void **)pointer);
}

static inline void auto_close(const int *fd)
{
	if (*fd >= 0)
		close(*fd);
}

/* Returns @memory, or exits if that is NULL. */
void *allocated(void *memory);

/* Grows @array by one element, and is that element. */
#define APPEND(array, count)                                                      \
	(*((array) = allocated(reallocarray(array, ++(count), sizeof(*(array)))), \
	   (array) + (count) - 1))

/* The bytes of a file. What was read or printed into it ends with an extra zero. */
struct contents {
	char *bytes;
	size_t size;
};

static inline void auto_contents(const struct contents *contents)
{
	free(contents->bytes);
}

/* A stream that prints into @contents, which is complete once the stream is closed. */
FILE *contents_open(struct contents *contents);
void contents_close(FILE *stream);

/* Reads to the end of the file. Returns 0 or an errno value. */
int read_contents(int fd, struct contents *contents);
