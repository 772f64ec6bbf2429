// SPDX-License-Identifier: GPL-2.0-only
#include "system/history.h"

/* A column of at most TEXT_SIZE - 1 bytes. */
#define COLUMN "%71[^\t]"
#define DURATION(seconds) format_duration((char[TEXT_SIZE]){ 0 }, seconds)

/* A name may be empty, which scanf() cannot read. */
static bool parse_record(char *line, struct link_record *record)
{
	char state[TEXT_SIZE];
	int end = 0;

	*record = (struct link_record){ 0 };
	if (sscanf(line, COLUMN "%9d%9d %15[0-9.]%n", state, &record->seconds, &record->drops,
		   record->ipv4, &end) != 4 ||
	    line[end] != '\t')
		return false;
	line += end + 1;
	record->is_up = !strcmp(state, "up");
	SET_TEXT(record->name, "%s", strsep(&line, "\t"));
	SET_TEXT(record->cable, "%s", line ?: "");
	return true;
}

static size_t read_records(const char *root, const char *path, struct link_record *records)
{
	AUTO(fclose) FILE *file = root_fopen(root, path);
	size_t count = 0;

	for (char line[LINE_SIZE]; count < MAX_LINK_RECORDS && read_line(file, line);)
		count += parse_record(line, &records[count]);
	return count;
}

static bool parse_failure(char *line, struct qp_failure *failure)
{
	int end = 0;

	*failure = (struct qp_failure){ 0 };
	if (sscanf(line, "%9d%9d%9d %15[0-9.]%9d%n", &failure->seconds, &failure->count,
		   &failure->qpn, failure->peer_ipv4, &failure->pid, &end) != 5 ||
	    line[end] != '\t')
		return false;
	line += end + 1;
	if (!strcmp(failure->peer_ipv4, "0.0.0.0"))
		*failure->peer_ipv4 = '\0';
	SET_TEXT(failure->program, "%s", strsep(&line, "\t"));
	SET_TEXT(failure->cause, "%s", line ?: "");
	return true;
}

void history_read(const char *root, struct history_state *history)
{
	AUTO(fclose) FILE *file = root_fopen(root, HISTORY "/failed_qps");
	size_t count = 0;

	history->is_kept = file;
	history->host_count = read_records(root, HISTORY "/hosts", history->hosts);
	history->cable_count = read_records(root, HISTORY "/cables", history->cables);
	for (char line[LINE_SIZE]; count < MAX_QP_FAILURES && read_line(file, line);)
		count += parse_failure(line, &history->failed_qps[count]);
	history->failure_count = count;
}

static const char *format_duration(char text[TEXT_SIZE], int seconds)
{
	const int minutes = seconds / 60, hours = minutes / 60;

	if (minutes < 2)
		return text_append(text, TEXT_SIZE, "%d s", seconds);
	if (hours < 2)
		return text_append(text, TEXT_SIZE, "%d min", minutes);
	if (hours < 48)
		return text_append(text, TEXT_SIZE, "%d h %d min", hours, minutes % 60);
	return text_append(text, TEXT_SIZE, "%d days", hours / 24);
}

const char *link_record_text(const struct link_record *record, char text[SENTENCE_SIZE])
{
	const char *down = *record->cable ? "down" : "gone";

	*text = '\0';
	if (*record->cable)
		text_append(text, SENTENCE_SIZE, "cable %s to ", record->cable);
	return text_append(text, SENTENCE_SIZE, "%s (%s) has been %s for %s, after %d drop%s",
			   record->name, record->ipv4, record->is_up ? "up" : down,
			   DURATION(record->seconds), record->drops, record->drops == 1 ? "" : "s");
}

static const char *name_of(const struct history_state *history, const char *ipv4)
{
	for (size_t i = 0; i < history->host_count; i++)
		if (!strcmp(history->hosts[i].ipv4, ipv4))
			return history->hosts[i].name;
	return ipv4;
}

const char *qp_failure_text(const struct history_state *history, const struct qp_failure *failure,
			    char text[SENTENCE_SIZE])
{
	*text = '\0';
	if (failure->count > 1)
		text_append(text, SENTENCE_SIZE, "%d QPs", failure->count);
	else
		text_append(text, SENTENCE_SIZE, "QP %d", failure->qpn);
	if (failure->pid)
		text_append(text, SENTENCE_SIZE, " of %s (%d)", failure->program, failure->pid);
	else
		text_append(text, SENTENCE_SIZE, " of %s",
			    strcmp(failure->program, "?") ? failure->program : "another user");
	if (*failure->peer_ipv4)
		text_append(text, SENTENCE_SIZE, " to %s", name_of(history, failure->peer_ipv4));
	return text_append(text, SENTENCE_SIZE, " failed %s ago: %s", DURATION(failure->seconds),
			   failure->cause);
}

static const struct field record_fields[] = {
	TEXT_FIELD(link_record, cable),
	TEXT_FIELD(link_record, name),
	TEXT_FIELD(link_record, ipv4),
	BOOL_FIELD(link_record, is_up),
	NUMBER_FIELD(link_record, seconds),
	NUMBER_FIELD(link_record, drops),
	{ 0 },
};

static const struct field failure_fields[] = {
	NUMBER_FIELD(qp_failure, seconds), NUMBER_FIELD(qp_failure, count),
	NUMBER_FIELD(qp_failure, qpn),	   TEXT_FIELD(qp_failure, peer_ipv4),
	NUMBER_FIELD(qp_failure, pid),	   TEXT_FIELD(qp_failure, program),
	TEXT_FIELD(qp_failure, cause),	   { 0 },
};

const struct field history_fields[] = {
	BOOL_FIELD(history_state, is_kept),
	ARRAY_FIELD(history_state, hosts, host_count, record_fields),
	ARRAY_FIELD(history_state, cables, cable_count, record_fields),
	ARRAY_FIELD(history_state, failed_qps, failure_count, failure_fields),
	{ 0 },
};
