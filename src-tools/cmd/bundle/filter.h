/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

/*
 * All text passes this filter on its way into a bundle. It lets through the words of words.txt,
 * small numbers, and what a collector has marked as allowed. Everything else gets a pseudonym.
 */

#include <json.h>

#include "util/root.h"

/*
 * Collectors put MARK_ALLOWED or MARK_HOST before a span of text, and MARK_END after it. Text from
 * outside is cleaned of control characters, so it cannot forge a mark.
 */
#define MARK_ALLOWED '\1'
#define MARK_HOST '\2'
#define MARK_END '\3'

/* One filter gives one value the same pseudonym in every text. */
struct filter {
	struct json_object *words;
	struct json_object *pseudonyms;
};

void filter_init(struct filter *filter);
void filter_free(struct filter *filter);

/* Frees @text->bytes, and replaces it with the filtered text. */
void filter_text(struct filter *filter, struct contents *text);
