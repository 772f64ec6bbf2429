# SPDX-License-Identifier: GPL-2.0-only
"""status, hosts and ip on made-up clusters."""

import gzip
import itertools
import json
import random
import re

import pytest

from tests.tools.bundles import collect, unpack
from tests.tools.clusters import HOSTS, address, cluster, host_id, line, ring
from tests.tools.command import doctor, run
from tests.tools.tree import ADDRESS, PEER, ROUTES

GRID = [(a, b) for a, b in itertools.combinations(range(32), 2)
        if b - a == 4 or (b - a == 1 and b % 4)]
# No path passes each host once, and a search for one does not end by itself.
LOPSIDED = list(itertools.product(range(8), range(8, 32)))


def ask(tree, *arguments):
    return run(*arguments, "--root", tree.path)


def names(tree):
    return [row.split(" ", 1)[1] for row in ask(tree, "hosts").stdout.splitlines()]


def drawing(tree):
    return re.search(r"(?ms)^Cluster.*?(?=^Traffic|^Used by)", ask(tree, "status").stdout)[0]


@pytest.mark.parametrize(("cables", "gaps", "closes"), [
    (ring(3), 0, True), (ring(32), 0, True), (line(9), 0, False), (GRID, 0, True),
    ([*ring(6), (0, 3), (1, 4), (0, 1)], 0, True), ([*ring(5), (2, 5), (5, 6)], 0, False),
    ([(0, 1), (0, 2), (0, 3), (3, 4)], 1, False), (LOPSIDED, 15, False),
], ids="triangle ring line grid chords tail star lopsided".split())
def test_every_host_lists_neighbours_together_in_one_order(tree, cables, gaps, closes):
    count = max(map(max, cables)) + 1
    number = random.Random(count).sample(range(count), count)
    cables = [(number[a], number[b]) for a, b in cables]
    orders = []
    for local in (0, count - 1):
        tree.change(cluster(cables[::-1] if local else cables, local))
        orders.append([int(name[1:]) for name in names(tree)])
    order, joined = orders[0], set(map(frozenset, cables))
    assert order == orders[1] and sorted(order) == list(range(count))
    assert sum({a, b} not in joined for a, b in zip(order, order[1:])) == gaps
    assert not closes or {order[0], order[-1]} in joined


def test_formats(tree):
    tree.change(cluster(ring(4), local=1))
    assert ask(tree, "hosts").stdout == "".join(f"{address(n)} n{n}\n" for n in range(4))
    assert ask(tree, "hosts", "--format", "mpi").stdout == "".join(
        f"{address(n)} slots=1 # n{n}\n" for n in range(4))
    servers = ",".join(f"{address(n)}:50052" for n in (0, 2, 3)) + "\n"
    assert ask(tree, "hosts", "--format", "llama").stdout == servers
    assert f"--rpc {servers}" in ask(tree, "status").stdout
    hosts = json.loads(ask(tree, "hosts", "--json").stdout)["hosts"]
    assert [host["hops"] for host in hosts] == [1, 0, 1, 2]
    assert hosts == json.loads(ask(tree, "status", "--json").stdout)["hosts"]
    assert [ask(tree, "ip", *host).stdout for host in ([], ["N3"], [address(2)])] == [
        f"{address(n)}\n" for n in (1, 3, 2)]


def test_drawing_shows_what_either_end_of_a_cable_sees(tree):
    seen = f"{host_id(1)} 10 2 2\n{host_id(3)} 20 1 2\n{host_id(9)} 0 0 0\nnonsense\n"
    tree.change(cluster([*ring(4), (0, 1)], cables={2: seen}, forwarding={3: "0"}))
    assert drawing(tree) == """\
Cluster  4 hosts in a ring
  n0  169.254.10.20    this host
  |  40 Gb/s + 40 Gb/s
  n1  169.254.30.40    1 hop
  |  20 Gb/s (slow lanes)
  n2  169.254.50.2     2 hops
  +- unknown speed (no rail works) to an unknown host
  |  20 Gb/s (one lane of two)
  n3  169.254.50.3     1 hop; forwarding off
  +- 40 Gb/s to n0
"""


def test_only_a_line_is_told_to_close(tree):
    tree.change(cluster([(0, 1), (1, 3), (0, 2)]))
    assert "A cable from n3 to n2 would close the ring" in drawing(tree)
    tree.change(cluster([(0, 1), (0, 3), (0, 2)]))
    assert drawing(tree).startswith("Cluster  4 hosts\n") and "close" not in drawing(tree)


def test_pair_reads_the_same_with_the_driver_of_0_4_0(tree):
    tree.change({"proc/sys/kernel/hostname": "n0"})
    commands = [["status", "--wait", "0"], ["hosts"], ["hosts", "--format", "llama"], ["ip", "far"]]
    old = [ask(tree, *command) for command in commands]
    assert [done.returncode for done in old] == [0] * 4 and old[3].stdout == f"{PEER}\n"
    tree.change(cluster(line(2), name={1: "far"}))
    new = [re.sub("Traffic .*\n", "", ask(tree, *command).stdout) for command in commands]
    assert new == [done.stdout for done in old]


def test_namesakes_stay_apart(tree):
    tree.change(cluster(line(4), name={0: "node", 1: "Node", 2: "node+4454", 3: ADDRESS}))
    labels = ["node+4454", "Node+4455", "node_4454", f"{ADDRESS}+4457"]
    assert names(tree) == labels and "Peer     Node+4455," in ask(tree, "status").stdout
    assert [ask(tree, "ip", label).stdout.strip() for label in labels] == [*map(address, range(4))]
    done = ask(tree, "ip", "node")
    assert (done.returncode, done.stdout) == (1, "")
    assert "2 hosts are called 'node'; say which: node+4454, Node+4455" in done.stderr


def test_clone_is_shown_and_not_used(tree):
    tree.change(cluster(line(4), name={3: "n2"}, ipv4={3: address(2)}, state={3: "duplicate-id"},
                        guid={3: "0011:22ff:fe33:4456"}))
    original, clone = (host_id(n).replace("host-", "n2+") for n in (2, 3))
    assert names(tree) == ["n0", "n1", original] and clone in drawing(tree)
    assert f"{clone} has the machine id of another host" in ask(tree, "hosts").stderr
    assert ask(tree, "ip", clone).returncode == 1
    assert ask(tree, "ip", address(2)).returncode == 0


def test_names_stay_one_harmless_word(tree):
    hostile = ["", "-oProxyCommand=x", "a slots=9 #", "$(x)`y`;'\"\\", "%s%n", "\x1b[2J", "x" * 64,
               "x" * 64]
    tree.change(cluster(ring(8), name=dict(enumerate(hostile))))
    assert len(set(names(tree))) == 8
    assert all(re.fullmatch(r"\w[\w.+-]*", name, re.ASCII) for name in names(tree))
    assert ask(tree, "status").stdout.replace("\n", "").isprintable()
    assert json.loads(ask(tree, "hosts", "--json").stdout)["hosts"][3]["name"] == hostile[3]
    assert ask(tree, "ip", hostile[2]).stdout == f"{address(2)}\n"


def test_host_that_leaves_while_it_is_read_is_left_out(tree):
    tree.change(cluster(ring(4), state={2: None}, ipv4={3: None}))
    assert names(tree) == ["n0", "n1"]


def test_wait_counts_hosts_that_are_connected_and_routed(tree):
    tree.change(cluster(ring(4), state={2: "connecting"}))
    assert ask(tree, "status", "--wait", "0", "--peers", "2").returncode == 0
    done = ask(tree, "status", "--wait", "0", "--peers", "3")
    assert done.returncode == 1 and "only 2 of 3 peers" in done.stderr
    tree.change({"proc/net/route": ROUTES})
    assert "no peer can be reached" in ask(tree, "status", "--wait", "0").stderr


@pytest.mark.parametrize(("files", "arguments", "complaint"), [
    ({}, "ip n7", "no host is called 'n7'"), ({}, "ip 192.0.2.1", "no host has the address"),
    ({}, "hosts --format llama", "no peer is connected"),
    ({HOSTS: None, "sys/class": None}, "hosts", "no device"),
    ({HOSTS: None, "sys/class": None}, "ip", "no device"),
])
def test_nothing_to_print_exits_1(tree, files, arguments, complaint):
    tree.change(cluster([]))
    tree.change(files)
    done = ask(tree, *arguments.split())
    assert (done.returncode, done.stdout) == (1, "") and complaint in done.stderr


def test_bundle_has_the_cabling_and_no_name_or_address(tree):
    tree.change(cluster(ring(32), name={2: "wintermute", 3: "wintermute", 4: "server"}))
    bundle = collect(tree)
    everything = gzip.decompress(bundle.read_bytes()).decode()
    secrets = ["wintermute", '"server"', "169.254", "fe33:", host_id(2)[5:]]
    assert [secret for secret in secrets if secret in everything] == []
    hosts = json.loads(unpack(bundle)["facts.json"])["network"]["cluster"]["hosts"]
    assert len({host["label"] for host in hosts}) == 32
    for host, following in zip(hosts, hosts[1:]):
        assert following["id"] in [cable["neighbour"] for cable in host["cables"]]
    assert doctor("--bundle", bundle).troubles() == {}
