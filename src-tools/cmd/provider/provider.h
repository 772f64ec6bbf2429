/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

/* The parts of "usb4-rdma provider". Those that return an int give 0, or report and give -1. */

#include "system/libibverbs.h"

/* list.c */
void provider_print_table(const struct library_list *list);
void provider_print_json(const struct library_list *list);

/* build.c */
int provider_self_test(const char *root, const struct library *library, const char *provider);
/* Gives the bytes of a provider that has passed its self-test on @library. */
int provider_build(const char *root, const struct library *library, struct contents *provider);

/* install.c */
int provider_install(const char *root, const struct library *library);
int provider_build_into(const char *root, const struct library *library, const char *directory);
int provider_refresh(const struct library *library);
int provider_clean(const struct library *library);

/* container.c */
int provider_print_container_flags(void);
