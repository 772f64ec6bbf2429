// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <syslog.h>
#include <unistd.h>

#include "system/kernel_log.h"
#include "system/module.h"

/* A record is "priority,number,microseconds,flags;text", and then lines of properties. */
static void print_record(FILE *log, const char *record)
{
	const char *text = strchr(record, ';');
	unsigned long long time;
	int priority;

	if (text && sscanf(record, "%d,%*u,%llu", &priority, &time) == 2 &&
	    LOG_FAC(priority) == LOG_KERN)
		fprintf(log, "[%5llu.%06llu] %s\n", time / 1000000, time % 1000000,
			TEXT("%.*s", (int)strcspn(text + 1, "\n"), text + 1));
}

FILE *kernel_log_open(const char *root)
{
	AUTO(close) int fd = -1;
	char record[LINE_SIZE];
	ssize_t length;
	FILE *log;

	if (*root)
		return root_fopen(root, root_exists(root, "/var/log/dmesg") ? "/var/log/dmesg" :
									      "/var/log/kern.log");
	fd = open("/dev/kmsg", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	if (fd < 0)
		return NULL;
	log = allocated(fdopen(memfd_create("kmsg", MFD_CLOEXEC), "w+"));
	/* EPIPE tells of records that were overwritten meanwhile. */
	while ((length = read(fd, record, sizeof(record) - 1)) > 0 || (length && errno == EPIPE)) {
		record[length > 0 ? length : 0] = '\0';
		print_record(log, record);
	}
	fseek(log, 0, SEEK_SET);
	return log;
}

void kernel_log_read(const char *root, struct log_state *log)
{
	AUTO(fclose) FILE *file = kernel_log_open(root);

	*log = (struct log_state){ .is_readable = file };
	for (char line[LINE_SIZE]; read_line(file, line);) {
		const char *ours = strstr(line, MODULE_NAME ": ");

		if (strstr(line, "unavailable key is rejected"))
			log->rejected_key = true;
		if (strstr(line, "USB4 _OSC: OS controls"))
			log->xdomain_refused = strstr(line, "XDomain-");
		if (ours && strstr(ours, "symbol"))
			SET_TEXT(log->symbol_error, "%s", ours);
	}
}

const struct field log_fields[] = {
	BOOL_FIELD(log_state, is_readable),
	BOOL_FIELD(log_state, rejected_key),
	BOOL_FIELD(log_state, xdomain_refused),
	TEXT_FIELD(log_state, symbol_error),
	{ 0 },
};
