// SPDX-License-Identifier: GPL-2.0-only
/* A sorted list will do: most events are CPUs that go on within nanoseconds, near its head. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "event.h"

double now;
struct event *first_event;

void fail(const char *format, ...)
{
	va_list arguments;

	fprintf(stderr, "sim: at %.3f us: ", now / 1000);
	va_start(arguments, format);
	vfprintf(stderr, format, arguments);
	va_end(arguments);
	fputc('\n', stderr);
	exit(EXIT_FAILURE);
}

void event_cancel(struct event *event)
{
	if (!event->link)
		return;
	*event->link = event->next;
	if (event->next)
		event->next->link = event->link;
	event->link = NULL;
}

void event_set(struct event *event, double time)
{
	struct event **link = &first_event;

	event_cancel(event);
	if (time == INFINITY)
		return;
	while (*link && (*link)->time <= time)
		link = &(*link)->next;
	event->time = time;
	event->next = *link;
	event->link = link;
	if (event->next)
		event->next->link = &event->next;
	*link = event;
}

void event_fire_next(void)
{
	struct event *event = first_event;

	REQUIRE(event, "everything waits, and nothing is left that could wake it");
	event_cancel(event);
	now = event->time;
	event->fire(event);
}
