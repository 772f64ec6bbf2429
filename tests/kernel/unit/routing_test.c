// SPDX-License-Identifier: GPL-2.0-only
/* Seeded properties of clusters: random cabling that changes, with and without traffic. */
#include "network.h"

#define UNREACHABLE 1000U

static unsigned int seeds = 12;

static u32 pick(u32 bound)
{
	return random_below(&network.seed, bound);
}

/* Cables may be doubled, and @ring adds those that keep the hosts together. */
static void create_random(u64 seed, unsigned int nodes, unsigned int chords, bool ring)
{
	network_create(nodes, seed);
	for (unsigned int i = 0; ring && i < nodes; i++)
		cable_add(i, (i + 1) % nodes);
	while (chords--) {
		unsigned int a = pick(nodes);

		cable_add(a, (a + 1 + pick(nodes - 1)) % nodes);
	}
}

/* By Floyd and Warshall, through the hosts that forward. */
static void measure_distances(unsigned int distance[FLOW_NODES][FLOW_NODES])
{
	const unsigned int count = network.node_count;

	for (unsigned int i = 0; i < count * count; i++)
		distance[i / count][i % count] = i / count == i % count ? 0 : UNREACHABLE;
	for (const struct cable *cable = network.cables;
	     cable < network.cables + network.cable_count; cable++)
		for (int i = 0; i < 2 && cable->rails[0]; i++)
			distance[cable->ends[i]][cable->ends[!i]] = 1;
	for (unsigned int via = 0; via < count; via++)
		for (unsigned int i = 0; i < count * count && node_device(via)->cluster->forwards;
		     i++)
			distance[i / count][i % count] =
				min(distance[i / count][i % count],
				    distance[i / count][via] + distance[via][i % count]);
}

static void assert_routes_are_shortest(void)
{
	unsigned int distance[FLOW_NODES][FLOW_NODES] = { 0 };

	measure_distances(distance);
	for (unsigned int from = 0; from < network.node_count; from++) {
		for (unsigned int to = 0; to < network.node_count; to++) {
			const struct u4r_host *view = node_view(from, to);
			const struct u4r_peer *peer = node_peer(from, to);
			bool is_reachable = distance[from][to] < UNREACHABLE;

			assert_int_equal(view ? view->hops : 0,
					 is_reachable ? distance[from][to] : 0);
			assert_int_equal(peer && peer->has_path, is_reachable);
		}
	}
}

static void change_something(void)
{
	struct cable *cable = &network.cables[pick(network.cable_count)];
	unsigned int node = pick(network.node_count);

	switch (pick(8)) {
	case 0:
		node_power_off(node);
		node_power_on(node, node + 1);
		break;
	case 1:
		u4r_cluster_set_forwarding(node_device(node),
					   !node_device(node)->cluster->forwards);
		break;
	case 2 ... 3:
		cable_unplug(cable);
		break;
	default:
		for (cable_plug(cable); pick(3); cable_plug(cable))
			cable = &network.cables[pick(network.cable_count)];
	}
}

TEST(routes_converge_to_shortest_paths_and_the_cluster_goes_quiet)
{
	for (u64 seed = 0; seed < seeds; seed++) {
		const unsigned int nodes = FLOW_NODES - seed * 5 % (FLOW_NODES - 2);
		u64 sent;

		create_random(seed, nodes, seed % 2 ? seed % 4 : nodes + seed % 8, seed % 2);
		for (int round = 0; round < 6; round++) {
			/* Most changes come before the last has been heard of everywhere. */
			for (u32 changes = pick(12); changes; changes--) {
				change_something();
				network_run(pick(10) * NSEC_PER_MSEC);
			}
			network_run(NSEC_PER_SEC);
			assert_routes_are_shortest();
		}
		sent = network_frames_sent();
		network_run(2 * NSEC_PER_SEC);
		assert_int_equal(network_frames_sent(), sent);
		network_destroy();
	}
}

static void start_all_to_all(u32 requests)
{
	for (unsigned int a = 0; a < network.node_count; a++)
		for (unsigned int b = 0; b < a; b++)
			flows_connect(a, b);
	for (unsigned int a = 0; a < network.node_count; a++)
		for (unsigned int b = 0; b < network.node_count; b++)
			network.nodes[a].flows[b].wanted = a == b ? 0 : requests;
}

static void assert_only_flows_failed_of(unsigned int dead)
{
	for (unsigned int a = 0; a < network.node_count; a++)
		for (unsigned int b = 0; b < network.node_count && a != dead; b++)
			assert_int_equal(network.nodes[a].flows[b].has_failed, b == dead);
}

static void disturb(struct cable *cable)
{
	struct u4r_rail *rail = cable->rails[pick(2)];

	if (!rail)
		cable_plug(cable);
	else if (pick(3))
		rail_set_loss(rail, pick(4) ? pick(5) : 100);
	else
		cable_unplug(cable);
}

static void repair_cables(void)
{
	for (struct cable *cable = network.cables; cable < network.cables + network.cable_count;
	     cable++) {
		cable_plug(cable);
		for (int i = 0; i < 2; i++)
			rail_set_loss(cable->rails[i], 0);
	}
}

TEST(no_request_fails_while_cables_come_go_and_lose_frames)
{
	for (u64 seed = 0; seed < seeds; seed++) {
		const unsigned int nodes = seed % 6 ? 3 + seed % 6 : FLOW_NODES;

		create_random(seed, nodes, seed % 3, true);
		network_run(NSEC_PER_SEC);
		start_all_to_all(0);
		for (int round = 0; round < 12; round++) {
			for (unsigned int i = 0; i < 3 * nodes; i++) {
				struct flow *flow = &network.nodes[pick(nodes)].flows[pick(nodes)];

				flow->wanted += flow->qp ? 4 : 0;
			}
			network_run(pick(4) * 30 * NSEC_PER_USEC);
			disturb(&network.cables[pick(network.cable_count)]);
			network_run(pick(4) ? pick(5000) * NSEC_PER_USEC : 400 * NSEC_PER_MSEC);
		}
		repair_cables();
		network_finish();
		assert_only_flows_failed_of(MAX_NODES);
		network_destroy();
	}
}

TEST(a_ring_survives_the_loss_of_any_cable_for_good)
{
	for (unsigned int lost = 0; lost < 5; lost++) {
		network_create_chain(5, true, lost);
		start_all_to_all(16);
		network_run(40 * NSEC_PER_USEC);
		if (lost % 2)
			cable_unplug(&network.cables[lost]);
		else
			rail_set_loss(network.cables[lost].rails[0], 100);
		network_finish();
		assert_only_flows_failed_of(MAX_NODES);
		network_destroy();
	}
}

TEST(a_host_that_dies_fails_only_the_qps_that_end_there)
{
	network_create_chain(6, true, 0);
	start_all_to_all(24);
	network_run(40 * NSEC_PER_USEC);
	node_power_off(2);
	network_finish();
	assert_only_flows_failed_of(2);
	network_destroy();
}

/* Every cable stands still at once, so every queue for through traffic overflows. */
TEST(a_ring_whose_queues_are_all_full_does_not_deadlock)
{
	u64 drops = 0;

	network_create_chain(FLOW_NODES, true, 0);
	start_all_to_all(8);
	for (int round = 0; round < 2 * FLOW_NODES; round++) {
		for (unsigned int i = 0; i < FLOW_NODES; i++)
			for (int end = 0; end < 2; end++)
				rail_set_taken(network.cables[i].rails[end], (i + round) % 2);
		network_run(200 * NSEC_PER_USEC);
	}
	for (unsigned int i = 0; i < FLOW_NODES; i++) {
		for (int end = 0; end < 2; end++) {
			assert_in_range(network.cables[i].peers[end]->forwarding.through.count, 0,
					640);
			rail_set_taken(network.cables[i].rails[end], false);
		}
		drops += node_device(i)->stats.forward_drops;
	}
	assert_true(drops > 0);
	network_finish();
	assert_only_flows_failed_of(MAX_NODES);
	network_destroy();
}

/* An argument is the number of seeds. */
int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(routes_converge_to_shortest_paths_and_the_cluster_goes_quiet),
		cmocka_unit_test(no_request_fails_while_cables_come_go_and_lose_frames),
		cmocka_unit_test(a_ring_survives_the_loss_of_any_cable_for_good),
		cmocka_unit_test(a_host_that_dies_fails_only_the_qps_that_end_there),
		cmocka_unit_test(a_ring_whose_queues_are_all_full_does_not_deadlock),
	};

	if (argc > 1)
		seeds = strtoul(argv[1], NULL, 10);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
