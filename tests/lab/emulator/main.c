// SPDX-License-Identifier: GPL-2.0-only
/* Wires up the routers and cables of the command line, and sleeps until one has work. */
#include <err.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "emulator.h"

#define USAGE "usage: emulator -r amd|intel:SOCKET... -c ROUTER.PORT:ROUTER.PORT..."

/* The default of 50 us would stretch every interrupt throttle. */
#define TIMER_SLACK_NS 1000

/* Cuts @text in two at @separator, and returns the second part. */
static char *split(char *text, char separator)
{
	char *rest = strchr(text, separator);

	if (!rest)
		errx(2, USAGE);
	*rest = '\0';
	return rest + 1;
}

static void add_router(struct lab *lab, char *argument)
{
	const char *path = split(argument, ':');
	const struct model *model = router_find_model(argument);

	if (!model)
		errx(2, "no router model is called %s", argument);
	if (lab->router_count == MAX_ROUTERS)
		errx(2, "more than %d routers", MAX_ROUTERS);
	router_init(&lab->routers[lab->router_count], model, lab->router_count);
	vfio_user_listen(&lab->routers[lab->router_count++], path);
}

static unsigned long parse_index(const char *text, unsigned int limit, const char *what)
{
	char *end;
	unsigned long index = strtoul(text, &end, 10);

	if (end == text || *end || index >= limit)
		errx(2, "there is no %s %s", what, text);
	return index;
}

static struct port *parse_port(struct lab *lab, char *text)
{
	const char *port = split(text, '.');
	struct router *router = &lab->routers[parse_index(text, lab->router_count, "router")];

	return &router->ports[parse_index(port, router->model->ports, "port")];
}

static void add_cable(struct lab *lab, char *argument)
{
	struct port *b = parse_port(lab, split(argument, ':'));
	struct port *a = parse_port(lab, argument);

	if (a->cable || b->cable || a == b)
		errx(2, "a port takes one plug");
	if (lab->cable_count == MAX_CABLES)
		errx(2, "more than %d cables", MAX_CABLES);
	cable_connect(&lab->cables[lab->cable_count++], a, b);
}

uint64_t clock_now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * NSEC_PER_SEC + time.tv_nsec;
}

/* Does what is due, and returns the nanoseconds until more is, or NEVER. */
static uint64_t tick(struct lab *lab)
{
	const uint64_t now = clock_now();
	uint64_t next = NEVER;

	/* In this order: a link makes an event, and an event or a frame an interrupt. */
	for (unsigned int i = 0; i < lab->router_count; i++)
		next = earlier(next, ring_tick(&lab->routers[i], now));
	for (unsigned int i = 0; i < lab->cable_count; i++)
		next = earlier(next, cable_tick(&lab->cables[i], now));
	for (unsigned int i = 0; i < lab->router_count; i++) {
		next = earlier(next, control_tick(&lab->routers[i], now));
		next = earlier(next, interrupt_tick(&lab->routers[i], now));
	}
	return next == NEVER ? NEVER : next - now;
}

static void run(struct lab *lab)
{
	struct pollfd fds[MAX_ROUTERS + 1];
	unsigned int count = lab->router_count;

	do {
		uint64_t delay = tick(lab);
		struct timespec timeout = { (time_t)(delay / NSEC_PER_SEC),
					    (long)(delay % NSEC_PER_SEC) };

		for (unsigned int i = 0; i < count; i++)
			fds[i] = (struct pollfd){ vfio_user_fd(&lab->routers[i]), POLLIN, 0 };
		fds[count] = (struct pollfd){ STDIN_FILENO, POLLIN, 0 };
		if (ppoll(fds, count + 1, delay == NEVER ? NULL : &timeout, NULL) < 0)
			err(1, "cannot wait for the guests");
		for (unsigned int i = 0; i < count; i++)
			if (fds[i].revents)
				vfio_user_serve(&lab->routers[i]);
	} while (!fds[count].revents || command_serve(lab));
}

/* Each router holds two sockets and an eventfd for each vector, so a large mesh passes 1024. */
static void raise_file_limit(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit))
		return;
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
}

int main(int argc, char **argv)
{
	static struct lab lab;
	int option;

	raise_file_limit();
	while ((option = getopt(argc, argv, "r:c:")) != -1) {
		if (option == 'r')
			add_router(&lab, optarg);
		else if (option == 'c')
			add_cable(&lab, optarg);
		else
			errx(2, USAGE);
	}
	if (optind != argc || !lab.router_count)
		errx(2, USAGE);
	prctl(PR_SET_TIMERSLACK, TIMER_SLACK_NS);
	run(&lab);
	return 0;
}
