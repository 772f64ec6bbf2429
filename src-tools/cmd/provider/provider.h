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
/* Another root always gets copies. */
int provider_install(const char *root, const struct library *library, bool as_copies);
/* Has the libraries that read @config_dir load the providers behind PROVIDER_LINK. */
int provider_configure_link(const char *config_dir);
int provider_build_into(const char *root, const struct library *library, const char *directory);
int provider_refresh(const struct library *library);
int provider_clean(const struct library *library);

/* container.c */
int provider_print_container_flags(void);
int provider_write_cdi(void);

/* toolbox.c. The first runs on the host, and has the second run in the container. */
int provider_serve_toolbox(const char *name);
int provider_follow_host(void);
