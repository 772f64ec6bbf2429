// SPDX-License-Identifier: GPL-2.0-only
/* The lines of the kernel's log that a bundle takes: those of our subsystems, and whole oopses. */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "cmd/bundle/items.h"
#include "cmd/bundle/output.h"
#include "util/macros.h"

/* How many other lines are kept after a trace line: lockdep and KASAN put prose between traces. */
#define PROSE_LINES 25

/* The driver ends a link event with this, and the other host's name. */
#define NAMED ", named "

#define WORD "[A-Za-z0-9_]+"
#define X "[0-9a-f]"
#define SYMBOL "[A-Za-z_][A-Za-z0-9_.$]*\\+0x" X "+/0x" X "+( \\[" WORD "( " X "+)?])?"
#define REGISTER \
	"(R[A-Z0-9]{1,2}|E[A-Z]{2}|ORIG_RAX|EFLAGS|[C-GS]S|knlGS|[CD]R[0-7]|PKRU|x[0-9 ]{1,2}|sp|lr|pc)"
#define VALUE "((" X "{4}:)?" X "{16}(\\(" X "{4}\\))?|" X "{4}:0x" X "+|" X "{8}|" X "{4})"
#define MODULES "( " WORD "(\\([A-Z+-]+\\))?)+( \\[last unloaded: " WORD "(\\([A-Z]+\\))?])?"
#define SOURCE_FILE \
	"(\\./)?(arch|block|drivers|fs|include|io_uring|kernel|lib|mm|net|security|sound)/[a-z0-9_/-]+\\.[chS]"

static struct pattern timestamp = PATTERN("^\\[ *[0-9]+\\.[0-9]+] ?");

static struct pattern ours = PATTERN(
	"^(thunderbolt|infiniband |ib_core|ib_uverbs|rdma_cm|ACPI: USB4|([^ ]+ ){0,2}usb4_?rdma[0-9]|"
	"([^ ]+ [^ ]+ )?AMD-Vi:|DMAR|iommu:|software IO TLB|PCI-DMA|secureboot:|Secure boot|Lockdown:|"
	"Kernel is locked down|Loading of .* is rejected|decompression failed)");
static struct pattern symbol_error =
	PATTERN("^" MODULE_NAME
		": (Unknown|disagrees about version of|no symbol version for)( symbol)? " WORD
		"( \\(err -[0-9]+\\))?$");
static struct pattern bus_device = PATTERN("^thunderbolt [0-9a-f-]+: ");
static struct pattern host_vendor = PATTERN("^(Linux|Intel Corp\\.) ");

static struct pattern oops_start = PATTERN(
	"^((watchdog: )?BUG:|WARNING:|Oops|kernel BUG|UBSAN:|ODEBUG:|Kernel panic|Internal error|"
	"Unable to handle|general protection|invalid opcode|INFO: task|rcu: INFO|-+\\[ cut here)");
static struct pattern oops_end = PATTERN("^---\\[ end ");
/* Lines that hold nothing but the kernel's symbols and numbers, and the machine's model. */
static struct pattern trace_line = PATTERN(
	"^(Call [Tt]race:| *</?(TASK|IRQ|NMI)>| *(\\? |RIP: " X "{4}:|pc : |lr : )?" SYMBOL "|"
	"( *" REGISTER " ?: *" VALUE ")+|Code:( <?" X "{2}>?)+|Modules linked in:" MODULES "|"
	"Workqueue: [a-z_-]+ " WORD "( \\[" WORD "])?|Hardware name: " MODEL ")$");
static struct pattern more_modules = PATTERN("^" MODULES "$");
/* What passes unfiltered in the other lines of an oops, including the program's name. */
static struct pattern in_prose = PATTERN("(^| |\\(|<|:)(" SYMBOL "|" SOURCE_FILE "\\b|" X
					 "{16}\\b|" X "{8}( |$)|Comm: [A-Za-z][^ ]{0,14} |"
					 "\\([a-z&(][a-z0-9_&>.#()-]*\\)\\{)");

struct reader {
	int prose_left;
	bool is_in_module_list;
	bool expects_host_name;
};

/* The Thunderbolt core logs the peer's "VENDOR NAME" on the line after "new host found". */
static void print_own_line(struct reader *reader, const char *text)
{
	const size_t prefix = pattern_length(&bus_device, text);
	const size_t vendor = prefix ? pattern_length(&host_vendor, text + prefix) : 0;
	const char *named = strstr(text, NAMED);

	if (vendor || (prefix && reader->expects_host_name)) {
		print_allowed(text, prefix + vendor);
		print_host_name(text + prefix + vendor);
	} else if (named) {
		print_filtered(TEXT("%.*s" NAMED, (int)(named - text), text));
		print_host_name(named + strlen(NAMED));
	} else if (pattern_length(&symbol_error, text)) {
		print_allowed(text, strlen(text));
	} else {
		print_allowed(text, prefix);
		print_filtered(text + prefix);
	}
	reader->expects_host_name = strstr(text, "new host found");
}

static void print_line(struct reader *reader, const char *line)
{
	const char *after_host = strstr(line, " kernel: "), *start, *text;
	bool is_trace, is_ours;

	start = after_host && *line != '[' ? after_host + strlen(" kernel: ") : line;
	text = start + pattern_length(&timestamp, start);
	is_trace = pattern_length(
		reader->is_in_module_list && *text == ' ' ? &more_modules : &trace_line, text);
	reader->is_in_module_list = is_trace && (text_begins_with(text, "Modules") ||
						 (reader->is_in_module_list && *text == ' '));
	is_ours = !is_trace && pattern_length(&ours, text);
	if (is_trace || pattern_length(&oops_start, text))
		reader->prose_left = PROSE_LINES;
	else if (!is_ours && !reader->prose_left)
		return;

	print_allowed(start, text - start);
	if (is_trace) {
		print_allowed(text, strlen(text));
	} else if (is_ours) {
		print_own_line(reader, text);
	} else {
		print_allowing(&in_prose, text);
		reader->prose_left = pattern_length(&oops_end, text) ? 0 : reader->prose_left - 1;
	}
	putchar('\n');
}

bool collect_kernel_log(const char *root, const struct facts *facts UNUSED,
			const char *const *words UNUSED)
{
	AUTO(fclose) FILE *log = kernel_log_open(root);
	struct reader reader = { 0 };

	for (char line[LINE_SIZE]; read_line(log, line);)
		print_line(&reader, line);
	return item_succeeded(log ? 0 : errno, "the kernel's log");
}
