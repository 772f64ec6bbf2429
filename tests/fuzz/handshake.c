// SPDX-License-Identifier: GPL-2.0-only
/* Any messages on two cables, with rings and paths that come and go. Each ring has to come back. */
#include "net/history.h"
#include "tb/cable.h"
#include "tb/rail.h"
#include "scene.h"

#define RINGS 3

/* These stand for handshake.c, which only checks a message's length and address. */

void u4r_mailbox_init(struct u4r_mailbox *mailbox, struct tb_xdomain *xd, work_func_t func)
{
	mailbox->work.work.function = func;
}

void u4r_mailbox_open(struct u4r_mailbox *mailbox)
{
	mailbox->full = false;
}

void u4r_mailbox_close(struct u4r_mailbox *mailbox)
{
}

bool u4r_mailbox_take(struct u4r_mailbox *mailbox, struct u4r_wire_handshake *handshake)
{
	*handshake = mailbox->handshake;
	return xchg(&mailbox->full, false);
}

void u4r_handshake_send(struct tb_xdomain *xd, const struct u4r_wire_handshake *handshake)
{
}

/* These stand for the history, which gets nothing of a message but the host's id. */

unsigned int u4r_link_gbps(const struct tb_xdomain *xd)
{
	return 0;
}

void u4r_history_cable_up(const char *cable, const struct u4r_identity *peer, unsigned int gbps)
{
}

void u4r_history_cable_down(const char *cable, bool is_unplugged)
{
}

/* These stand for tbnet.c, which acts on no more of a message than one number. */

static bool tbnet_wants_ring;

void u4r_tbnet_start(struct u4r_tbnet *tbnet, struct tb_service *service)
{
}

void u4r_tbnet_stop(struct u4r_tbnet *tbnet)
{
}

void u4r_tbnet_update(struct u4r_tbnet *tbnet, u32 peer_use, bool lacks_rings)
{
}

int u4r_tbnet_begin_ring_change(struct u4r_tbnet *tbnet)
{
	return tbnet_wants_ring;
}

void u4r_tbnet_end_ring_change(struct u4r_tbnet *tbnet)
{
}

enum u4r_wire_network_use u4r_tbnet_use(struct u4r_tbnet *tbnet)
{
	return tbnet_wants_ring ? U4R_WIRE_NETWORK_ADDRESS : U4R_WIRE_NETWORK_NONE;
}

/* What a correct peer would answer is the starting point for every field. */
static void take_handshake(struct input *input, struct u4r_cable *cable)
{
	const struct u4r_wire_handshake *ours = &cable->local;
	struct u4r_wire_handshake *handshake = &cable->mailbox.handshake;

	handshake->min_version = take_near(input, U4R_WIRE_VERSION);
	handshake->max_version = take_near(input, U4R_WIRE_VERSION);
	handshake->flags = take_byte(input);
	handshake->echo_serial = take_near(input, ours->serial);
	handshake->serial += take_byte(input) % 2;
	handshake->host_id[0] = take_near(input, 2);
	handshake->host_id[1] = take_near(input, 0);
	handshake->nonce[0] = take_near(input, 2);
	handshake->echo_nonce[0] = take_near(input, ours->nonce[0]);
	handshake->session = take_near(input, 1);
	handshake->rails_offered = take_near(input, U4R_CABLE_RAILS);
	handshake->stuck_rails = take_near(input, 0);
	for (size_t i = 0; i < U4R_CABLE_RAILS; i++) {
		handshake->rails[i].generation = take_near(input, handshake->rails[i].generation);
		handshake->rails[i].tx_hopid = take_near(input, 9 + i);
		handshake->rails[i].rx_hopid = take_near(input, ours->rails[i].tx_hopid);
	}
	cable->mailbox.full = true;
}

static void act(struct input *input, struct scene *scene, struct u4r_cable *cable)
{
	switch (take_byte(input) % 12) {
	case 0:
		if (cable->running)
			u4r_cable_stop(cable);
		else
			u4r_cable_start(cable);
		break;
	case 1:
		paths_fail = !paths_fail;
		break;
	case 2:
		tbnet_wants_ring = !tbnet_wants_ring;
		break;
	case 3:
		take_byte(input) % 2 ? u4r_cables_pause() : u4r_cables_unpause();
		break;
	case 4:
		native_wait(BIT_ULL(take_byte(input) % 37), 20);
		break;
	case 5:
		act_as_program(input, scene);
		break;
	default:
		take_handshake(input, cable);
	}
	if (cable->running)
		cable->mailbox.work.work.function(&cable->mailbox.work.work);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct input input = { data, size };
	struct u4r_cable cables[2] = { 0 };
	struct tb_service services[2];
	struct tb domain = { 0 };
	struct scene scene;

	free_rings = RINGS;
	paths_fail = false;
	tbnet_wants_ring = false;
	u4r_cables_unpause();
	scene_create(&scene, 2);
	u4r_peer_detach(scene.peer);
	for (size_t i = 0; i < ARRAY_SIZE(cables); i++) {
		services[i] = (struct tb_service){ .xd.tb = &domain };
		u4r_cable_init(&cables[i], &scene.host->dev, &services[i]);
		u4r_cable_start(&cables[i]);
	}
	while (input.size)
		act(&input, &scene, &cables[take_byte(&input) % ARRAY_SIZE(cables)]);
	for (size_t i = 0; i < ARRAY_SIZE(cables); i++)
		u4r_cable_stop(&cables[i]);
	BUG_ON(free_rings != RINGS);
	for (size_t i = 0; i < scene.host->dev.peer_count; i++)
		BUG_ON(scene.host->dev.peers[i]->cables ||
		       scene.host->dev.peers[i]->silent_cables ||
		       scene.host->dev.peers[i]->stream.rails);
	scene_destroy(&scene);
	return 0;
}
