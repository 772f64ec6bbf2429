// SPDX-License-Identifier: GPL-2.0-only
/* Puts a finding and its fix together. */
#include <stdarg.h>

#include "checks/check.h"

static char *format_clean(const char *format, va_list arguments)
{
	char *text = text_vallocate(format, arguments);

	text_clean(text);
	return text;
}

static void drop_fix(struct finding *finding)
{
	free(finding->fix.command);
	free(finding->fix.advice);
	finding->fix = (struct fix){ 0 };
}

void finding_free(struct finding *finding)
{
	drop_fix(finding);
	free(finding->summary);
}

void say(struct finding *finding, enum status status, const char *format, ...)
{
	va_list arguments;

	finding_free(finding);
	finding->status = status;
	finding->tip = NULL;
	va_start(arguments, format);
	finding->summary = format_clean(format, arguments);
	va_end(arguments);
}

void say_unknown(struct finding *finding, const char *why)
{
	say(finding, STATUS_SKIP, "%s", why);
	finding->is_unknown = true;
}

void say_needs_root(struct finding *finding, const char *what)
{
	say_unknown(finding, TEXT("needs root to read %s", what));
}

const char *fix_text(const struct finding *finding)
{
	return finding->fix.command ?: finding->fix.advice;
}

void advise(struct finding *finding, const char *format, ...)
{
	va_list arguments;

	drop_fix(finding);
	va_start(arguments, format);
	finding->fix.advice = format_clean(format, arguments);
	va_end(arguments);
}

const char *sudo(const struct finding *finding)
{
	static const char *const prefixes[] = {
		[ROOT_BY_SUDO] = "sudo ", [ROOT_BY_DOAS] = "doas ", [ROOT_ALREADY] = ""
	};

	return prefixes[finding->facts->host.way_to_root];
}

static bool keys_are_settled(const struct facts *facts)
{
	const struct secure_boot_state *state = &facts->secure_boot;

	return !state->is_enforced ||
	       (state->key.state == KEY_COMPLETE && state->is_enrolled &&
		!strcmp(facts->module.file.signer, state->key.certificate.serial));
}

void prescribe(struct finding *finding, unsigned int flags, const char *format, ...)
{
	struct fix *fix = &finding->fix;
	AUTO(free) char *earlier = fix->command, *step = NULL;
	va_list arguments;

	if (fix->advice)
		return;
	va_start(arguments, format);
	step = format_clean(format, arguments);
	va_end(arguments);
	fix->command = text_allocate("%s%s%s%s", earlier ?: "", earlier ? " && " : "",
				     flags & AS_ROOT ? sudo(finding) : "", step);
	fix->is_safe = (!earlier || fix->is_safe) && flags & SAFE &&
		       (!(flags & SIGNS) || keys_are_settled(finding->facts));
}
