/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

/* Our kernel module, on the disk and in the kernel. */

#include "system/module_file.h"
#include "system/setup_state.h"

#define MODULE_NAME "thunderbolt_ibverbs"
#define DKMS_NAME "thunderbolt-ibverbs"
#define DKMS_BUILD_LOG "/var/lib/dkms/" DKMS_NAME "/%s/build/make.log"

/**
 * struct module_state - the module for the running kernel
 * @kernel: The running kernel's release.
 * @file: The installed build.
 * @is_loaded: A build is loaded. @build, @was_verified, @exclusive and @is_foreign describe it.
 * @build: The version of the loaded build.
 * @was_verified: The kernel has accepted the loaded build's signature.
 * @exclusive: The value of the parameter "exclusive".
 * @is_foreign: The loaded module lacks "exclusive", and so is another driver with our name.
 * @setup_file: The condition of setup.json. Only the doctor reads this.
 */
struct module_state {
	char kernel[TEXT_SIZE];
	struct module_file file;
	bool is_loaded;
	struct module_build build;
	bool was_verified;
	bool exclusive;
	bool is_foreign;
	enum state_condition setup_file;
};

extern const struct field module_fields[];

/* Where modprobe finds a module, or "". */
void module_locate(const char *root, const char *kernel, const char *name, char path[PATH_MAX]);

void module_read_file(const char *root, const char *kernel, struct module_file *file);
void module_read(const char *root, struct module_state *module);

bool module_is_current(const struct module_state *module);
