// SPDX-License-Identifier: GPL-2.0-only
#include <arpa/inet.h>
#include <ctype.h>
#include <err.h>

#include "system/cluster_names.h"

/* No plain label has it, so that no host can name itself as another's tagged label. */
#define TAG_MARK "+"
#define GUID_TAG_LENGTH 4
/* Leaves room for the longest tag. */
#define MAX_TAGGED_NAME 48

static bool is_address(const char *text)
{
	struct in_addr address;

	return inet_pton(AF_INET, text, &address) > 0;
}

static void set_plain_label(struct cluster_host *host)
{
	SET_TEXT(host->label, "%s", *host->name ? host->name : "unnamed");
	for (char *at = host->label; *at; at++)
		if (!isalnum((unsigned char)*at) && (at == host->label || !strchr(".-", *at)))
			*at = '_';
}

static bool is_ambiguous(const struct cluster_state *cluster, const struct cluster_host *host)
{
	FOR_EACH_HOST(other, cluster)
		if (other != host && !strcasecmp(other->label, host->label))
			return true;
	return is_address(host->label);
}

static const char *guid_tag(const struct cluster_host *host)
{
	size_t length = strlen(host->guid);

	return host->guid + (length > GUID_TAG_LENGTH ? length - GUID_TAG_LENGTH : 0);
}

static const char *id_tag(const struct cluster_host *host)
{
	return host->id + strlen("host-");
}

static void tag_namesakes(struct cluster_state *cluster,
			  const char *(*tag)(const struct cluster_host *host))
{
	bool needs_tag[MAX_HOSTS] = { 0 };

	for (size_t i = 0; i < cluster->host_count; i++)
		needs_tag[i] = is_ambiguous(cluster, &cluster->hosts[i]);
	for (size_t i = 0; i < cluster->host_count; i++) {
		struct cluster_host *host = &cluster->hosts[i];

		if (!needs_tag[i])
			continue;
		set_plain_label(host);
		host->label[MAX_TAGGED_NAME] = '\0';
		text_append(host->label, sizeof(host->label), TAG_MARK "%s", tag(host));
	}
}

void cluster_label_hosts(struct cluster_state *cluster)
{
	for (size_t i = 0; i < cluster->host_count; i++)
		set_plain_label(&cluster->hosts[i]);
	/* The GUID outlasts a reboot. Clones share it, and differ only in their ids. */
	tag_namesakes(cluster, guid_tag);
	tag_namesakes(cluster, id_tag);
}

/* Of two hosts with one address, packets reach the usable one. */
static const struct cluster_host *find_address(const struct cluster_state *cluster,
					       const char *address)
{
	const struct cluster_host *found = NULL;

	FOR_EACH_HOST(host, cluster)
		if (!strcmp(host->ipv4, address) && (!found || host_is_usable(host)))
			found = host;
	return found;
}

const struct cluster_host *cluster_choose(const struct cluster_state *cluster, const char *wanted)
{
	char choices[MAX_HOSTS * (TEXT_SIZE + sizeof(", "))] = "";
	const struct cluster_host *found = NULL;
	size_t count = 0;

	if (is_address(wanted))
		return find_address(cluster, wanted);
	FOR_EACH_HOST(host, cluster) {
		if (!strcasecmp(host->label, wanted))
			return host;
		if (*wanted && !strcasecmp(host->name, wanted)) {
			ADD_TO_LIST(choices, host->label);
			found = host;
			count++;
		}
	}
	if (!count)
		errx(EXIT_FAILURE, "no host is called '%s'; see: usb4-rdma status", wanted);
	if (count > 1)
		errx(EXIT_FAILURE, "%zu hosts are called '%s'; say which: %s", count, wanted,
		     choices);
	return found;
}
