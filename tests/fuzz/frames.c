// SPDX-License-Identifier: GPL-2.0-only
/* Frames from a peer that says anything, in between the doings of a program. */
#include "scene.h"
#include "transport/cluster.h"

#define TAG 5

/* Host 1 is ours, and 2 and 3 are its neighbours. The others are what adverts make of them. */
#define NEIGHBOUR 2
#define OTHER_NEIGHBOUR 3
#define HOSTS 6

static void take_frame(struct input *input, const struct scene *scene, struct u4r_wire_frame *wire,
		       const struct u4r_stream *stream, const struct u4r_stream_rail *member,
		       u32 room);

/* What a correct peer would send is the starting point for every field. */
static void take_message(struct input *input, struct u4r_wire_message *message,
			 const struct u4r_qp *qp, u32 epoch, u32 msn)
{
	message->dest_qpn = take_near(input, qp->ibqp.qp_num);
	message->src_qpn = take_near(input, qp->attr.dest_qp_num);
	message->epoch = take_near(input, epoch);
	message->msn = take_near(input, msn);
}

static void take_request(struct input *input, const struct scene *scene,
			 struct u4r_wire_request *request, u32 payload)
{
	const struct u4r_qp *qp = take_qp(input, scene);
	const struct u4r_responder *responder = &qp->responder;

	take_message(input, &request->message, qp, responder->epoch, responder->msn);
	request->offset = take_near(input, responder->offset);
	request->total = responder->offset    ? take_near(input, responder->total) :
			 take_byte(input) % 2 ? take_length(input) :
						payload;
	request->rkey = take_key(input, scene);
	request->remote_addr = take_near(input, 0);
	if (take_byte(input) % 16 == 15) {
		request->message.dest_qpn = USB4_RDMA_ECHO_QPN;
		request->rkey = USB4_RDMA_ECHO_RKEY;
	}
}

static void take_response(struct input *input, const struct scene *scene,
			  struct u4r_wire_response *response)
{
	const struct u4r_qp *qp = take_qp(input, scene);

	take_message(input, &response->message, qp, qp->requester.epoch,
		     take_byte(input) % 2 ? qp->sq.index : qp->requester.cursor);
	response->operand = take_near(input, qp->requester.read_offset);
}

static void take_packet(struct input *input, const struct scene *scene,
			struct u4r_wire_packet *packet, u32 payload)
{
	struct u4r_wire_datagram *datagram = (void *)packet->payload;

	packet->total = take_near(input, payload);
	packet->offset = take_near(input, 0);
	if (payload < sizeof(*datagram))
		return;
	datagram->dest_qpn = take_qp(input, scene)->ibqp.qp_num;
	datagram->qkey = take_near(input, HOST_QKEY);
	datagram->flags = take_byte(input);
	datagram->dgid[0] = take_byte(input);
	memset(&datagram->dgid[10], take_byte(input), 2);
}

static u64 take_host(struct input *input)
{
	return take_near(input, 1 + take_byte(input) % HOSTS);
}

static void take_advert(struct input *input, const struct scene *scene,
			struct u4r_wire_advert *advert)
{
	const u64 nonce = take_host(input);
	const struct u4r_host *known = u4r_cluster_find(scene->host->dev.cluster, nonce);

	advert->nonce = nonce;
	advert->host_id = take_near(input, nonce);
	advert->serial = take_near(input, known ? known->advert.serial + 1 : 1);
	advert->flags = take_near(input, U4R_WIRE_ADVERT_FORWARDS);
	for (u8 i = take_byte(input) % 4; i; i--)
		advert->links[i] = (struct u4r_wire_link){ take_host(input), .rails = 1 };
}

/* Returns the length of the frame inside, which may have tunnels' frames of its own. */
static u32 take_routed(struct input *input, const struct scene *scene,
		       struct u4r_wire_routed *routed, u32 room)
{
	struct u4r_wire_frame *inner = (void *)routed->payload;
	struct u4r_wire_route *route = &routed->route;
	const struct u4r_host *sender;
	const struct u4r_peer *peer;

	route->to = take_near(input, take_byte(input) % 2 ? 1 : OTHER_NEIGHBOUR);
	route->from = take_host(input);
	route->tunnel = take_byte(input);
	route->hops_left = take_near(input, 1);
	route->flags = take_byte(input);
	sender = u4r_cluster_find(scene->host->dev.cluster, route->from);
	peer = sender && sender->routed_peer ? sender->routed_peer : scene->peer;
	route->session = take_near(input, peer->remote_session ?: 1);
	if (room < sizeof(*inner))
		return 0;
	take_frame(input, scene, inner, &peer->stream,
		   &peer->tunnels[route->tunnel % U4R_TUNNELS].member, room - sizeof(*inner));
	routed->total = take_near(input, sizeof(*inner) + inner->length);
	routed->offset = take_near(input, 0);
	return min_t(u32, take_near(input, sizeof(*inner) + inner->length), room);
}

static void take_record(struct input *input, const struct scene *scene, struct u4r_records *records)
{
	const u8 type = take_byte(input) % (U4R_WIRE_ASK_ADVERTS + 2), flags = take_byte(input);
	const u32 header = u4r_record_header_size(type);
	struct u4r_wire_record *record = (void *)records->next;
	u32 payload = take_length(input);

	if (records->room < header)
		return;
	payload = min(payload, records->room - header);
	if (type == U4R_WIRE_ROUTED)
		payload = take_routed(input, scene, (void *)record, records->room - header);
	else if (type == U4R_WIRE_ADVERT)
		take_advert(input, scene, (void *)record);
	else if (header == sizeof(struct u4r_wire_request))
		take_request(input, scene, (void *)record, payload);
	else if (header == sizeof(struct u4r_wire_response))
		take_response(input, scene, (void *)record);
	else if (header == sizeof(struct u4r_wire_packet))
		take_packet(input, scene, (void *)record, payload);
	u4r_records_add(records, type, flags, header + payload);
	record->length = take_near(input, record->length);
}

static void take_frame(struct input *input, const struct scene *scene, struct u4r_wire_frame *wire,
		       const struct u4r_stream *stream, const struct u4r_stream_rail *member,
		       u32 room)
{
	struct u4r_records records = { wire->records, room };

	for (u8 count = take_byte(input) % 4; count; count--)
		take_record(input, scene, &records);
	wire->tag = take_near(input, member->tag);
	wire->seq = take_near(input, stream->rx_next);
	wire->ack = take_near(input, stream->tx_next);
	wire->rail_seq = take_near(input, member->rx_next);
	wire->rail_ack = take_near(input, member->tx_next);
	wire->rail_run = take_near(input, U16_MAX);
	wire->length = take_near(input, room - records.room);
	wire->flags = take_near(input, 0);
}

static void inject_frame(struct input *input, const struct scene *scene,
			 const struct u4r_peer *peer, struct u4r_rail *rail)
{
	_Alignas(U4R_WIRE_RECORD_ALIGN) u8 bytes[U4R_WIRE_FRAME_SIZE] = { 0 };
	struct u4r_wire_frame *wire = (void *)bytes;
	u32 size;

	take_frame(input, scene, wire, &peer->stream, rail_member(rail), U4R_WIRE_RECORDS_SIZE);
	size = take_near(input, sizeof(*wire) + wire->length);
	rail_inject(rail, wire, clamp_t(u32, size, 1, sizeof(bytes)));
	u4r_engine_schedule(&scene->host->dev.engine);
	native_wait(NSEC_PER_USEC, 10);
}

/* The line 4-2-1-3, so that few bytes lead to a tunnel and to through traffic. */
static void hear_of_cluster(const struct scene *scene, struct u4r_peer *peers[],
			    struct u4r_rail *rails[])
{
	static const struct u4r_wire_advert adverts[] = {
		{ .nonce = 2, .host_id = 2, 1, .links = { { 1, .rails = 1 }, { 4, .rails = 1 } } },
		{ .nonce = 4, .host_id = 4, 1, .links = { { 2, .rails = 1 } } },
		{ .nonce = 3, .host_id = 3, 1, .links = { { 1, .rails = 1 } } },
	};
	struct u4r_engine *engine = &scene->host->dev.engine;

	for (size_t i = 0; i < ARRAY_SIZE(adverts); i++) {
		/* With no input, it only acknowledges the rail's probe. */
		inject_frame(&(struct input){ (const u8 *)"", 0 }, scene, peers[i], rails[i]);
		u4r_engine_lock(engine);
		u4r_advert_receive(peers[i], &adverts[i]);
		u4r_engine_unlock(engine);
	}
	native_wait(10 * NSEC_PER_MSEC, U32_MAX);
	BUG_ON(!u4r_cluster_find(scene->host->dev.cluster, 4)->routed_peer);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct input input = { data, size };
	struct u4r_peer *peers[3];
	struct u4r_rail *rails[3];
	struct scene scene;

	scene_create(&scene, NEIGHBOUR);
	peers[0] = peers[1] = scene.peer;
	peers[2] = u4r_peer_attach(&scene.host->dev, OTHER_NEIGHBOUR, OTHER_NEIGHBOUR);
	for (size_t i = 0; i < ARRAY_SIZE(rails); i++)
		rails[i] = rail_to(scene.host, peers[i], TAG);
	if (take_byte(&input) % 2)
		hear_of_cluster(&scene, peers, rails);
	while (input.size) {
		const u8 choice = take_byte(&input), which = choice % ARRAY_SIZE(rails);

		if (choice < 0xa0) {
			inject_frame(&input, &scene, peers[which], rails[which]);
		} else if (choice < 0xf8) {
			act_as_program(&input, &scene);
		} else {
			rail_remove(scene.host, rails[which]);
			rails[which] = rail_to(scene.host, peers[which], TAG);
		}
	}
	for (size_t i = 0; i < ARRAY_SIZE(rails); i++)
		rail_remove(scene.host, rails[i]);
	scene_destroy(&scene);
	return 0;
}
