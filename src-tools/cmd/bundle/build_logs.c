// SPDX-License-Identifier: GPL-2.0-only
/* The lines that a bundle takes from the logs of DKMS and of the installer. */
#include <errno.h>
#include <stdio.h>

#include "cmd/bundle/items.h"
#include "cmd/bundle/output.h"
#include "util/macros.h"

static struct pattern known_line = PATTERN(
	"^(DKMS .*make\\.log|# (exit code|command)|[0-9-]+ [0-9:]+ UTC: usb4-rdma-install |==> |\\$ |"
	"exit status |usb4-rdma-install: step |[EW]: |Err:|(dpkg: |CMake )?([Ee]rror|ERROR)[:! ]|"
	"make(\\[[0-9]+])?: \\*\\*\\*|[^ ]+: ([0-9]+: )?.*(not found|No such file|No space left)|"
	"[^ ]+: (fatal )?(error|warning): )");
static struct pattern diagnostic =
	PATTERN("^[^ ]+\\.[ch]:[0-9]+(:[0-9]+)?: ((fatal )?error|warning|note): ");
/* The compiler quotes only our source and the kernel's headers. */
static struct pattern in_diagnostic = PATTERN(
	"(^|/| )([a-z0-9_-]+\\.[ch]:|('|\xe2\x80\x98)[A-Za-z_][A-Za-z0-9_ *]*('|\xe2\x80\x99)|"
	"\\[-W[a-z=-]+])");

static void print_line(const char *line)
{
	if (pattern_length(&diagnostic, line))
		print_allowing(&in_diagnostic, line);
	else if (pattern_length(&known_line, line))
		print_filtered(line);
	else
		return;
	putchar('\n');
}

static bool print_log(const char *root, const char *path)
{
	AUTO(fclose) FILE *log = NULL;

	fputs("==> ", stdout);
	print_filtered(path);
	putchar('\n');
	log = root_fopen(root, path);
	for (char line[LINE_SIZE]; read_line(log, line);)
		print_line(line);
	return item_succeeded(log ? 0 : errno, "the log");
}

bool collect_logs(const char *root, const struct facts *facts UNUSED, const char *const *words)
{
	bool has_tried = false, has_found = false;

	FOR_EACH_PATH(path, root, "", *words) {
		has_found |= print_log(root, path);
		has_tried = true;
	}
	return item_is_present(has_tried) && has_found;
}
