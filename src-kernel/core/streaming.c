// SPDX-License-Identifier: GPL-2.0-only
/*
 * Reads memory that may be write-combined, such as a GPU's. Each plain load from it goes all the
 * way to memory, while x86's streaming loads fetch a line once.
 */
#include <linux/align.h>
#include <linux/string.h>

#include "copy.h"

#ifdef CONFIG_X86_64
#include <asm/cpufeature.h>
#include <asm/fpu/api.h>

#define LOAD_SIZE 16

/* Below this, saving the program's registers costs more than it gains. */
#define MIN_LENGTH 256

void u4r_memcpy_streaming(void *to, const void *from, size_t length)
{
	size_t done = PTR_ALIGN(from, LOAD_SIZE) - from;

	if (length < MIN_LENGTH || !cpu_feature_enabled(X86_FEATURE_XMM4_1) || !irq_fpu_usable()) {
		memcpy(to, from, length);
		return;
	}
	memcpy(to, from, done);
	kernel_fpu_begin_mask(0);
	for (; length - done >= LOAD_SIZE; done += LOAD_SIZE)
		asm volatile("movntdqa (%0), %%xmm0\n\tmovups %%xmm0, (%1)"
			     :
			     : "r"(from + done), "r"(to + done)
			     : "memory");
	kernel_fpu_end();
	memcpy(to + done, from + done, length - done);
}
#else
void u4r_memcpy_streaming(void *to, const void *from, size_t length)
{
	memcpy(to, from, length);
}
#endif
