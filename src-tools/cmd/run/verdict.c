// SPDX-License-Identifier: GPL-2.0-only
/* Says what a job has moved by RDMA, or else the likeliest cause and its fix. */
#include <err.h>

#include "cmd/run/verdict.h"

#define MEMLOCK_CAUSE "the limit on locked memory was too low"
#define MEMLOCK_FIX \
	"Raise it as 'usb4-rdma doctor' says: mostly with 'sudo usb4-rdma setup' and a new login"

static void explain_unserved(const struct library *library, char text[PATH_MAX])
{
	text_append(text, PATH_MAX, "%s cannot load our provider: %s", library->path,
		    library_explain(library->state));
	if (library->state < LIBRARY_TOO_OLD)
		text_append(text, PATH_MAX, ". Run: usb4-rdma provider install %s",
			    QUOTED(library->path));
}

static const char *explain_unopened(const struct sightings *sightings)
{
	if (sightings->has_library)
		return "it never opened the device. Turn on its RDMA option, and start its other "
		       "end with 'usb4-rdma run' too";
	if (sightings->has_llama)
		return "this llama.cpp loaded no libibverbs, so it was built without RDMA, as "
		       "Debian's is. Build it with -DGGML_RPC=ON -DGGML_RPC_RDMA=ON";
	return "it was not seen to load libibverbs. Use a build with RDMA, and turn that on";
}

static void explain_nothing_moved(const struct evidence *evidence, char text[PATH_MAX])
{
	const struct usb4_rdma_job_usage *usage = &evidence->usage;
	const char *cause;

	if (usage->memlock_refusals) {
		cause = MEMLOCK_CAUSE ". " MEMLOCK_FIX;
	} else if (!evidence->had_peer) {
		cause = "no other host could be reached. See: usb4-rdma doctor";
	} else if (!usage->contexts && evidence->sightings.has_unserved) {
		explain_unserved(&evidence->sightings.unserved, text);
		return;
	} else if (!usage->contexts) {
		cause = explain_unopened(&evidence->sightings);
	} else if (usage->failed_qps) {
		cause = "its QPs failed. For the cause, see: usb4-rdma status";
	} else if (!usage->connections) {
		cause = "it opened the device, but no other end connected. Start that with "
			"'usb4-rdma run' too, which says why";
	} else {
		cause = "it set up QPs, but sent its data another way. Give it the addresses of "
			"'usb4-rdma hosts'";
	}
	text_append(text, PATH_MAX, "%s", cause);
	if (*evidence->overruled)
		text_append(text, PATH_MAX, " (you have set %s yourself)", evidence->overruled);
}

bool verdict_print(const struct evidence *evidence)
{
	const struct usb4_rdma_job_usage *usage = &evidence->usage;
	char text[PATH_MAX] = "";

	if (!usage->tx_bytes && !usage->rx_bytes) {
		explain_nothing_moved(evidence, text);
		warnx("nothing went by RDMA: %s", text);
		return false;
	}
	if (usage->memlock_refusals)
		SET_TEXT(text, ", but a part may have used TCP: " MEMLOCK_CAUSE ". " MEMLOCK_FIX);
	else if (usage->failed_qps)
		SET_TEXT(text, ", and a QP failed. For the cause, see: usb4-rdma status");
	warnx("sent %s and received %s by RDMA%s", AMOUNT(usage->tx_bytes, "B"),
	      AMOUNT(usage->rx_bytes, "B"), text);
	return !usage->memlock_refusals;
}
