// SPDX-License-Identifier: GPL-2.0-only
/* What a cluster promises besides routes: shares, limits, and whom it believes. */
#include "network.h"

static int tear_down(void **state)
{
	network_destroy();
	return 0;
}

static u64 forwarded_by(unsigned int node)
{
	return node_device(node)->stats.forwarded_frames;
}

TEST(equal_paths_share_the_load)
{
	network_create_chain(4, true, 0);
	flows_connect(0, 2);
	network.nodes[0].flows[2].wanted = 100;
	network_finish();
	assert_in_range(forwarded_by(1), forwarded_by(3) * 3 / 4, forwarded_by(3) * 4 / 3);
	assert_true(forwarded_by(1) > 300);
}

TEST(neighbours_use_no_tunnel)
{
	u64 before;

	network_create_chain(4, true, 0);
	before = forwarded_by(2) + forwarded_by(3);
	flows_connect(0, 1);
	network.nodes[0].flows[1].wanted = 20;
	network_finish();
	assert_int_equal(forwarded_by(2) + forwarded_by(3), before);
	assert_null(node_view(0, 1)->routed_peer);
}

/* The cable from 1 to 2 is the slow one. It carries through traffic, a tunnel of 1, and 1's own. */
TEST(through_traffic_and_a_transit_hosts_own_get_equal_shares)
{
	struct flow *flows[] = { &network.nodes[0].flows[2], &network.nodes[1].flows[2],
				 &network.nodes[1].flows[3] };

	network_create_chain(4, false, 0);
	flows_connect(0, 2);
	flows_connect(1, 2);
	flows_connect(1, 3);
	for (size_t i = 0; i < ARRAY_SIZE(flows); i++)
		flows[i]->wanted = 1000;
	while (flows[1]->completed < 100) {
		rail_set_quota(network.cables[1].rails[0], 4);
		network_run(100 * NSEC_PER_USEC);
	}
	assert_in_range(flows[0]->completed, 85, 115);
	assert_in_range(flows[2]->completed, 85, 115);
}

TEST(a_broadcast_reaches_each_host_once)
{
	struct sk_buff *skb = alloc_skb(ETH_HLEN, GFP_KERNEL);

	network_create_chain(6, true, 0);
	cable_add(0, 3);
	cable_add(0, 1);
	network_run(NSEC_PER_SEC);
	memset(skb_put(skb, ETH_HLEN), 0xff, ETH_HLEN);
	u4r_engine_enter(&node_device(1)->engine);
	u4r_packet_send_ethernet(node_device(1), skb);
	u4r_engine_run_and_leave(&node_device(1)->engine);
	network_run(NSEC_PER_SEC);
	for (unsigned int i = 0; i < network.node_count; i++)
		assert_int_equal(node_device(i)->netdev->stats.rx_packets, i != 1);
}

TEST(a_host_that_does_not_forward_is_only_reached)
{
	network_create_chain(3, false, 0);
	u4r_cluster_set_forwarding(node_device(1), false);
	network_run(NSEC_PER_SEC);
	assert_int_equal(node_view(0, 2)->state, U4R_HOST_NO_ROUTE);
	assert_true(node_peer(0, 1)->has_path);
	assert_false(node_peer(0, 2)->has_path);
}

TEST(a_host_beyond_the_limit_is_left_out_and_the_others_stay)
{
	const unsigned int last = U4R_MAX_HOSTS;

	network_create(last + 1, 0);
	for (unsigned int i = 1; i < last; i++)
		cable_add(i - 1, i);
	network_run(NSEC_PER_SEC);
	cable_add(last, 1);
	network_run(NSEC_PER_SEC);
	assert_int_equal(node_view(0, last)->state, U4R_HOST_TOO_MANY);
	assert_int_equal(node_view(last, last - 1)->state, U4R_HOST_TOO_MANY);
	for (unsigned int i = 1; i < last; i++)
		assert_true(node_peer(0, i)->has_path);

	node_power_off(last - 1);
	network_run(2 * NSEC_PER_SEC);
	assert_true(node_peer(0, last)->has_path);
}

TEST(a_clone_waits_until_the_host_with_its_id_has_gone)
{
	network_create(5, 0);
	for (unsigned int i = 1; i < 4; i++)
		cable_add(i - 1, i);
	network_run(NSEC_PER_SEC);
	flows_connect(0, 3);
	node_power_off(4);
	node_power_on(4, node_device(3)->identity.host_id);
	/* Its own neighbour has a route to the other already. */
	assert_null(cable_add(4, 1)->rails[0]);

	/* Two clusters that each have one meet. */
	cable_unplug(&network.cables[1]);
	network_run(NSEC_PER_SEC);
	cable_unplug(&network.cables[0]);
	network_run(NSEC_PER_SEC);
	cable_plug(&network.cables[3]);
	cable_add(0, 2);
	network_run(NSEC_PER_SEC);
	cable_plug(&network.cables[0]);
	network.nodes[0].flows[3].wanted = 8;
	network_run(NSEC_PER_SEC);
	assert_int_equal(node_view(0, 4)->state, U4R_HOST_DUPLICATE_ID);
	assert_int_equal(node_view(3, 4)->state, U4R_HOST_DUPLICATE_ID);
	assert_int_equal(network.nodes[0].flows[3].completed, 8);

	node_power_off(3);
	network_run(NSEC_PER_SEC);
	assert_int_equal(node_view(0, 4)->state, U4R_HOST_ADMITTED);
}

TEST(of_two_hosts_with_one_address_the_first_keeps_it)
{
	struct u4r_device *dev;

	network_create(3, 0);
	dev = node_device(0);
	cable_add(0, 2);
	network_run(NSEC_PER_MSEC);
	cable_add(0, 1);
	node_peer(0, 1)->identity.ipv4 = node_peer(0, 2)->identity.ipv4 = 1;
	for (unsigned int owner = 2; owner; owner--) {
		const struct u4r_peer *second = node_peer(0, 1);

		u4r_engine_lock(&dev->engine);
		assert_int_equal(u4r_peer_with_address(dev, 1)->nonce, node_device(owner)->nonce);
		assert_int_equal(u4r_peer_has_duplicate_address(second), owner == 2);
		u4r_engine_unlock(&dev->engine);
		cable_unplug(&network.cables[0]);
	}
}

/* The list of hosts still has it until the next update, and would warn of a clash. */
TEST(a_host_that_has_just_left_has_no_duplicate_address)
{
	struct u4r_peer *peer;
	bool is_duplicate;

	network_create(2, 0);
	cable_add(0, 1);
	network_run(NSEC_PER_MSEC);
	peer = node_peer(0, 1);
	peer->identity.ipv4 = 1;
	cable_unplug(&network.cables[0]);
	u4r_engine_lock(&peer->dev->engine);
	is_duplicate = u4r_peer_has_duplicate_address(peer);
	u4r_engine_unlock(&peer->dev->engine);
	assert_false(is_duplicate);
}

/* As if @from had sent it to its neighbour @to. */
static void forge_advert(unsigned int from, unsigned int to, const struct u4r_wire_advert *advert)
{
	struct u4r_peer *peer = node_peer(to, from);

	u4r_engine_lock(&peer->dev->engine);
	u4r_advert_receive(peer, advert);
	u4r_engine_unlock(&peer->dev->engine);
	network_run(NSEC_PER_SEC);
}

static void forge_frame(unsigned int from, unsigned int to, struct u4r_wire_route route)
{
	struct u4r_peer *peer = node_peer(to, from);
	struct u4r_wire_routed *wire = calloc(1, sizeof(*wire) + sizeof(struct u4r_wire_frame));

	assert_non_null(wire);
	wire->total = cpu_to_le16(sizeof(struct u4r_wire_frame));
	wire->route = route;
	u4r_engine_lock(&peer->dev->engine);
	u4r_forwarding_receive(peer, wire, sizeof(struct u4r_wire_frame));
	u4r_engine_unlock(&peer->dev->engine);
	free(wire);
	u4r_engine_run(&peer->dev->engine);
	network_run(NSEC_PER_SEC);
}

/* In the line 0-1-2-3-4, host 0 wants to be taken for host 4. */
TEST(a_host_off_the_path_cannot_draw_traffic_or_pose_as_another)
{
	struct u4r_wire_advert advert;

	network_create_chain(5, false, 0);
	flows_connect(1, 4);

	advert = node_view(0, 0)->advert;
	le32_add_cpu(&advert.serial, 1);
	advert.links[1] = (struct u4r_wire_link){ cpu_to_le64(node_device(4)->nonce), .rails = 1 };
	forge_advert(0, 1, &advert);
	advert = node_view(4, 4)->advert;
	le32_add_cpu(&advert.serial, 1);
	advert.links[1] = (struct u4r_wire_link){ cpu_to_le64(node_device(0)->nonce), .rails = 1 };
	forge_advert(0, 1, &advert);
	assert_int_equal(node_view(1, 4)->hops, 3);

	/* A later session would end the stream, and its QPs. */
	forge_frame(0, 1,
		    (struct u4r_wire_route){ cpu_to_le64(node_device(1)->nonce),
					     cpu_to_le64(node_device(4)->nonce),
					     cpu_to_le32(node_peer(4, 1)->local_session + 2) });
	network.nodes[1].flows[4].wanted = 8;
	network_finish();
	assert_int_equal(network.nodes[1].flows[4].completed, 8);
}

static bool accepts_cable(struct u4r_peer *peer, u32 session)
{
	bool is_accepted;

	u4r_engine_lock(&peer->dev->engine);
	is_accepted = u4r_peer_accept_cable(peer, session);
	u4r_engine_unlock(&peer->dev->engine);
	return is_accepted;
}

TEST(a_cable_cannot_take_the_place_of_a_distant_host)
{
	struct u4r_peer *peer;

	network_create_chain(3, false, 0);
	flows_connect(0, 2);
	peer = node_peer(0, 2);
	assert_ptr_equal(u4r_peer_attach(node_device(0), 99, peer->nonce), ERR_PTR(-EEXIST));

	assert_false(accepts_cable(peer, peer->remote_session + 2));
	assert_false(accepts_cable(peer, peer->remote_session));
	network.nodes[0].flows[2].wanted = 8;
	network_run(2 * NSEC_PER_SEC);
	assert_int_equal(network.nodes[0].flows[2].completed, 8);
	assert_non_null(cable_add(0, 2)->rails[0]);
}

TEST(an_advert_forged_during_an_outage_does_not_outlast_it)
{
	struct u4r_wire_advert advert;

	network_create_chain(4, false, 0);
	cable_unplug(&network.cables[2]);
	network_run(NSEC_PER_SEC);
	advert = node_view(3, 3)->advert;
	le32_add_cpu(&advert.serial, 1 << 30);
	forge_advert(0, 1, &advert);
	cable_plug(&network.cables[2]);
	network_run(NSEC_PER_SEC);
	assert_true(node_peer(1, 3)->has_path && node_peer(0, 3)->has_path);
}

/* In the ring 0-1-2-3-4, host 6 is a clone of 1, and nearer to 0 than 1 is the long way round. */
TEST(a_pulled_cable_does_not_hand_a_neighbour_to_its_clone)
{
	struct cable *direct;

	network_create(7, 0);
	node_power_off(6);
	node_power_on(6, node_device(1)->identity.host_id);
	direct = cable_add(0, 1);
	for (unsigned int i = 1; i < 5; i++)
		cable_add(i, (i + 1) % 5);
	cable_add(5, 6);
	network_run(NSEC_PER_SEC);
	cable_add(0, 5);
	network_run(NSEC_PER_SEC);
	assert_int_equal(node_view(0, 6)->state, U4R_HOST_DUPLICATE_ID);
	cable_unplug(direct);
	network_run(NSEC_PER_SEC);
	assert_int_equal(node_peer(0, 1)->nonce, node_device(1)->nonce);
	assert_true(node_peer(0, 1)->has_path);
}

TEST(frequent_updates_do_not_hide_a_tunnel_that_carries_nothing)
{
	network_create_chain(3, false, 0);
	flows_connect(0, 2);
	/* Host 1 has said that it forwards, and drops every frame. */
	node_view(1, 1)->advert.flags = 0;
	network.nodes[0].flows[2].wanted = 1;
	for (unsigned int i = 0; i < 50; i++) {
		u4r_cluster_update(node_device(0));
		network_run(10 * NSEC_PER_MSEC);
	}
	assert_int_equal(node_view(0, 2)->hops, 2);
	assert_false(node_peer(0, 2)->has_path);
}

TEST(a_transit_host_polls_for_a_job_and_does_not_pass_that_off_as_its_own)
{
	struct u4r_engine *transit;

	network_create_chain(3, false, 0);
	transit = &node_device(1)->engine;
	flows_connect(0, 2);
	network.nodes[0].flows[2].wanted = 4;
	network_run(NSEC_PER_MSEC);
	assert_true(u4r_engine_has_job(&node_device(0)->engine));
	assert_true(u4r_engine_expects_traffic(transit));
	assert_false(u4r_engine_has_job(transit));
}

TEST(a_frame_goes_no_further_than_its_hops)
{
	u64 before[5];

	network_create_chain(5, false, 0);
	for (unsigned int i = 0; i < 5; i++)
		before[i] = forwarded_by(i);
	forge_frame(0, 1,
		    (struct u4r_wire_route){ cpu_to_le64(node_device(4)->nonce),
					     cpu_to_le64(node_device(0)->nonce), .hops_left = 2 });
	for (unsigned int i = 1; i < 4; i++)
		assert_int_equal(forwarded_by(i) - before[i], i < 3);
}

TEST(made_up_hosts_push_out_none_that_is_there)
{
	struct u4r_wire_advert advert = { 0 };
	struct u4r_peer *peer;

	network_create_chain(4, false, 0);
	peer = node_peer(1, 0);
	u4r_engine_lock(&peer->dev->engine);
	for (u64 nonce = 1; nonce < 4 * U4R_HOST_SLOTS; nonce++) {
		advert.nonce = advert.host_id = cpu_to_le64(nonce << 8);
		u4r_advert_receive(peer, &advert);
	}
	u4r_engine_unlock(&peer->dev->engine);
	node_power_off(3);
	node_power_on(3, 4);
	cable_plug(&network.cables[2]);
	network_run(NSEC_PER_SEC);
	assert_true(node_peer(0, 3)->has_path && node_peer(1, 3)->has_path);
	assert_in_range(node_device(2)->cluster->slots, 4, 5);
}

#define CLUSTER_TEST(name) cmocka_unit_test_teardown(name, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		CLUSTER_TEST(equal_paths_share_the_load),
		CLUSTER_TEST(neighbours_use_no_tunnel),
		CLUSTER_TEST(through_traffic_and_a_transit_hosts_own_get_equal_shares),
		CLUSTER_TEST(a_broadcast_reaches_each_host_once),
		CLUSTER_TEST(a_host_that_does_not_forward_is_only_reached),
		CLUSTER_TEST(a_host_beyond_the_limit_is_left_out_and_the_others_stay),
		CLUSTER_TEST(a_clone_waits_until_the_host_with_its_id_has_gone),
		CLUSTER_TEST(of_two_hosts_with_one_address_the_first_keeps_it),
		CLUSTER_TEST(a_host_that_has_just_left_has_no_duplicate_address),
		CLUSTER_TEST(a_host_off_the_path_cannot_draw_traffic_or_pose_as_another),
		CLUSTER_TEST(a_cable_cannot_take_the_place_of_a_distant_host),
		CLUSTER_TEST(an_advert_forged_during_an_outage_does_not_outlast_it),
		CLUSTER_TEST(a_pulled_cable_does_not_hand_a_neighbour_to_its_clone),
		CLUSTER_TEST(frequent_updates_do_not_hide_a_tunnel_that_carries_nothing),
		CLUSTER_TEST(a_transit_host_polls_for_a_job_and_does_not_pass_that_off_as_its_own),
		CLUSTER_TEST(a_frame_goes_no_further_than_its_hops),
		CLUSTER_TEST(made_up_hosts_push_out_none_that_is_there),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
