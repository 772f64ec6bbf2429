// SPDX-License-Identifier: GPL-2.0-only
#include <err.h>
#include <errno.h>

#include "util/memory.h"

#define MAX_FILE_SIZE (64 << 20)

void *allocated(void *memory)
{
	if (!memory)
		err(EXIT_FAILURE, NULL);
	return memory;
}

FILE *contents_open(struct contents *contents)
{
	return allocated(open_memstream(&contents->bytes, &contents->size));
}

void contents_close(FILE *stream)
{
	if (fclose(stream))
		err(EXIT_FAILURE, NULL);
}

int read_contents(int fd, struct contents *contents)
{
	FILE *copy = contents_open(contents);
	char block[BUFSIZ];
	size_t total = 0;
	ssize_t length;
	int error;

	/* Files in /proc and /sys do not know their size. */
	while ((length = read(fd, block, sizeof(block))) > 0 && (total += length) <= MAX_FILE_SIZE)
		fwrite(block, 1, length, copy);
	error = length < 0 ? errno : length ? EFBIG : 0;
	contents_close(copy);
	if (error) {
		free(contents->bytes);
		*contents = (struct contents){ 0 };
	}
	return error;
}
