/* SPDX-License-Identifier: GPL-2.0-only */
/* Virtual time, in nanoseconds. Events of the same time fire in the order of their setting. */
#ifndef SIM_EVENT_H
#define SIM_EVENT_H

#include <math.h>
#include <stdbool.h>
#include <stddef.h>

#define OWNER(pointer, type, member) ((type *)((char *)(pointer) - offsetof(type, member)))

/* Ends the run with a message, unless the condition holds. */
#define REQUIRE(condition, ...) ((condition) ? (void)0 : fail(__VA_ARGS__))
void fail(const char *format, ...) __attribute__((noreturn, format(printf, 1, 2)));

/* Zeroed but for @fire, it is not set. */
struct event {
	struct event *next, **link;
	double time;
	void (*fire)(struct event *event);
};

/* The time of the event that is firing, or of the CPU that is running. */
extern double now;
extern struct event *first_event;

static inline double next_event_time(void)
{
	return first_event ? first_event->time : INFINITY;
}

/* fmax() and fmin() are calls, for the sake of NaN. */
static inline double later(double a, double b)
{
	return a > b ? a : b;
}

static inline double earlier(double a, double b)
{
	return a < b ? a : b;
}

void event_set(struct event *event, double time);
void event_cancel(struct event *event);
void event_fire_next(void);

#endif
