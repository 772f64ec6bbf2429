/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

#include "system/host.h"

/* The columns of abi-matrix/kernels. */
enum kernel_package {
	PACKAGE_HEADERS = 2,
	PACKAGE_MODULES,
};

/* Names the package with a kernel's headers or modules. Gives "" if there is none. */
void kernel_package_name(enum family family, const char *release, enum kernel_package which,
			 char name[SENTENCE_SIZE]);
