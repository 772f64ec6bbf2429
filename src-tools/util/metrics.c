// SPDX-License-Identifier: GPL-2.0-only
#include <fnmatch.h>
#include <inttypes.h>

#include "util/metrics.h"
#include "util/text.h"

#define PREFIX "usb4_rdma_"

void metric_begin(const char *name, const char *help)
{
	printf("# HELP " PREFIX "%s %s\n# TYPE " PREFIX "%s %s\n", name, help, name,
	       fnmatch("*_total", name, 0) ? "gauge" : "counter");
}

void metric_sample(const char *name, const char *const *labels, uint64_t value)
{
	printf(PREFIX "%s", name);
	for (const char *const *label = labels; label && *label; label += 2)
		printf("%c%s=\"%s\"", label == labels ? '{' : ',', label[0],
		       ESCAPED(label[1], "\\\""));
	printf("%s %" PRIu64 "\n", labels ? "}" : "", value);
}
