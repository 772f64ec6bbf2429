/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

/* A bundle is a .tar.gz with one directory. docs/troubleshooting.md describes what is in it. */

#include "facts/facts.h"

#define BUNDLE_SCHEMA 1
#define BUNDLE_DIRECTORY "usb4-rdma-bundle/"
#define MANIFEST_NAME "manifest.json"
#define FACTS_NAME "facts.json"
/* The output path that stands for standard output. */
#define STANDARD_OUTPUT "-"

/* A file of a bundle. If it could not be collected, @problem says why. */
struct bundle_file {
	const char *name;
	struct contents contents;
	bool is_cut;
	char problem[SENTENCE_SIZE];
};

/* Both print the reason for a failure, and touch no file other than @path. */
bool bundle_write(const char *path, const struct bundle_file *files, size_t count);
struct facts *bundle_load(const char *path);
