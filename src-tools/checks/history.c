// SPDX-License-Identifier: GPL-2.0-only
/* What has gone or failed since the driver was loaded? */
#include "checks/check.h"

/* Returns false, having skipped the check, if the driver keeps no history. */
static bool begin(const struct history_state *history, struct finding *finding,
		  const char *ok_summary)
{
	if (history->is_kept)
		say(finding, STATUS_OK, "%s", ok_summary);
	else
		say(finding, STATUS_SKIP, "the loaded driver keeps no history");
	return history->is_kept;
}

/* What is down is a warning, since it may be meant. What has come back is only worth a tip. */
static void check_records(const struct link_record *records, size_t count, struct finding *finding,
			  const char *fix, const char *tip)
{
	char all[PATH_MAX] = "", text[SENTENCE_SIZE];
	bool is_down = false;

	for (size_t i = 0; i < count; i++) {
		is_down |= !records[i].is_up;
		if (records[i].drops)
			text_append(all, sizeof(all), "%s%s", *all ? "; " : "",
				    link_record_text(&records[i], text));
	}
	if (!*all)
		return;
	say(finding, is_down ? STATUS_WARN : STATUS_OK, "%s", all);
	if (is_down)
		advise(finding, "%s If it is meant to be gone: echo 1 | %stee " HISTORY "/clear",
		       fix, sudo(finding));
	else
		finding->tip = tip;
}

static void check_hosts(const struct facts *facts, struct finding *finding)
{
	const struct history_state *history = &facts->network.history;

	if (begin(history, finding, "no host has gone since the driver was loaded"))
		check_records(history->hosts, history->host_count, finding,
			      "Start that host, or check the cables to it.",
			      "A host drops when it restarts or sleeps, or with its last cable.");
}

static void check_cables(const struct facts *facts, struct finding *finding)
{
	const struct history_state *history = &facts->network.history;

	if (begin(history, finding, "no cable has dropped since the driver was loaded"))
		check_records(history->cables, history->cable_count, finding,
			      "Plug it in again, or start the host at its end.",
			      "If nobody has pulled it or restarted a host, try another cable.");
}

static void check_qps(const struct facts *facts, struct finding *finding)
{
	const struct history_state *history = &facts->network.history;
	char all[PATH_MAX] = "", text[SENTENCE_SIZE];

	if (!begin(history, finding, "no QP has failed since the driver was loaded") ||
	    !history->failure_count)
		return;
	for (size_t i = 0; i < history->failure_count && i < SHOWN_FAILURES; i++)
		text_append(all, sizeof(all), "%s%s", i ? "; " : "",
			    qp_failure_text(history, &history->failed_qps[i], text));
	say(finding, STATUS_OK, "%s", all);
	finding->tip = "A QP also fails when the program at its other end stops. Look there too.";
}

const struct check history_checks[] = {
	{ "history.hosts", "No host that was connected has gone", check_hosts,
	  .reads = READS(NETWORK), .scope = WITH_MODULE },
	{ "history.cables", "No cable that was connected is down", check_cables,
	  .reads = READS(NETWORK), .scope = WITH_MODULE },
	{ "history.qps", "Which QPs have failed last", check_qps, .reads = READS(NETWORK),
	  .scope = WITH_MODULE },
	{ 0 },
};
