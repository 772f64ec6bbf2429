// SPDX-License-Identifier: GPL-2.0-only
/* ucontext only starts a coroutine, since each of its switches is a system call. */
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#include "coroutine.h"
#include "event.h"

#define STACK_SIZE (256 << 10)

static void start(struct coroutine *coroutine)
{
	void *stack = mmap(NULL, STACK_SIZE, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
	ucontext_t context;

	REQUIRE(stack != MAP_FAILED && !mprotect(stack, getpagesize(), PROT_NONE),
		"no memory for a stack");
	getcontext(&context);
	context.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = STACK_SIZE };
	context.uc_link = NULL;
	makecontext(&context, coroutine->entry, 0);
	coroutine->entry = NULL;
	setcontext(&context);
}

void coroutine_switch(struct coroutine *from, struct coroutine *to)
{
	if (_setjmp(from->registers))
		return;
	if (to->entry)
		start(to);
	_longjmp(to->registers, 1);
}
