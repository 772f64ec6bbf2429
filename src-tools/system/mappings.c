// SPDX-License-Identifier: GPL-2.0-only
#include <fnmatch.h>

#include "system/mappings.h"
#include "util/root.h"

/* A static build has only its program's name. */
#define LLAMA "libggml*|llama-*|*rpc-server"
#define OTHERS "ds4*|libibverbs*|lib[nr]ccl*|libtorch*|libmpi.*|libmpich*|libucp*|libfabric*"

static bool maps_any(pid_t pid, const char *pattern)
{
	AUTO(fclose) FILE *maps = root_fopen("", PATH("/proc/%d/maps", pid));

	for (char line[LINE_SIZE]; read_line(maps, line);)
		if (strchr(line, '/') && !fnmatch(pattern, basename(line), FNM_EXTMATCH))
			return true;
	return false;
}

bool process_is_llama(pid_t pid)
{
	return maps_any(pid, "@(" LLAMA ")");
}

bool process_could_use_rdma(pid_t pid)
{
	return maps_any(pid, "@(" LLAMA "|" OTHERS ")");
}
