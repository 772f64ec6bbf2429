/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef SIM_COROUTINE_H
#define SIM_COROUTINE_H

#include <setjmp.h>

/* Zeroed, it stands for the process's own stack. */
struct coroutine {
	jmp_buf registers;
	/* Until it has started. It must not return. */
	void (*entry)(void);
};

void coroutine_switch(struct coroutine *from, struct coroutine *to);

#endif
