# SPDX-License-Identifier: GPL-2.0-only
"""Four hosts in a ring, under checked traffic between every two of them, with every fault on."""

import itertools
import re

import pytest

from tests.lab.usb4lab import Lab
from tests.support.product_hosts import (EVERY_FAULT, HOSTS, MODULE, address, new_warnings,
                                         run_pair, statistics, wait_connected, wait_for_cluster)
from tests.system import checked_hosts

pytestmark = pytest.mark.slow

TRANSFER = "transfer --type rc --qps 1 --nap --seconds 3600"
FIRST_PORT = 18600
# An emulated debug kernel has no time left for its tasks if others keep it forwarding.
MAX_SIZE, DEBUG_MAX_SIZE = 2**18, 2**13


@pytest.fixture(scope="module", params=["7", "debug-fixed"])
def is_debug(request):
    return request.param != "7"


@pytest.fixture(scope="module")
def lab(layer, is_debug):
    """The debug kernel's host is the first. It ends tunnels, and others pass through it."""
    load = is_debug and checked_hosts.load_command()
    with Lab(layer=layer, hosts=4, topology="ring", cmdline=checked_hosts.CMDLINE,
             kernel="debug-fixed,7,7,7" if is_debug else "7,6.12,7,7") as lab:
        if load:
            checked_hosts.start_checks(lab.hosts[0])
            lab.hosts[0].run(load, timeout=120)
        wait_for_cluster(lab.hosts)
        yield lab
        if load:
            checked_hosts.assert_nothing_leaked(lab.hosts[0], load)


@pytest.fixture(autouse=True)
def only_the_core_complains(lab):
    yield
    for host in reversed(lab.hosts):
        host.run("pkill -x transfer", check=False)
    lab.set_faults()
    lines = [line for host in lab.hosts for line in new_warnings(host)]
    assert [line for line in lines if not re.search(r"\] thunderbolt [\d:.-]+: ", line)] == []


class AllToAll:
    """A transfer between every two hosts. Their TCP connections take the side network."""

    def __init__(self, lab, programs, max_size):
        self.max_size = max_size
        self.ends = {}
        for port, pair in enumerate(itertools.combinations(lab.hosts, 2), FIRST_PORT):
            server, client = pair
            command = f"exec {programs}/{TRANSFER} --max-size {max_size} --port {port}"
            self.ends[pair] = (server.start(command, user="user"),
                               client.start(f"{command} {server.name}", user="user"))
        for pair, (_, client) in self.ends.items():
            while "connected" not in client.stdout:
                assert client.running, client.stdout + client.stderr
                pair[1].run("sleep 0.2")

    def among(self, hosts):
        return [end for pair, ends in self.ends.items() if set(pair) <= set(hosts) for end in ends]

    def assert_goes_on(self, hosts, transit):
        """Until `transit` has forwarded more, and each host has received more."""
        for host in hosts:
            wait_for_growth(host, "rdma_rx_bytes", 4 * self.max_size)
        wait_for_growth(transit, "forwarded_frames", self.max_size // 1024)
        assert [end.stdout for end in self.among(hosts) if not end.running] == []

    def finish(self, hosts):
        for host in hosts:
            host.run("pkill -USR1 -x transfer")
        for end in self.among(hosts):
            assert "ok transfer" in end.wait(600).stdout


def wait_for_growth(host, counter, growth):
    goal = statistics(host)[counter] + growth
    host.wait_until(f"test $(cat /sys/class/infiniband/*/ports/1/hw_counters/{counter}) -gt {goal}",
                    timeout=300)


def host_file(host, other, name):
    return host.run(f"cat $(dirname $(grep -lx {address(other)} {HOSTS}/ipv4))/{name}").stdout


def test_each_host_knows_the_ring(lab):
    for host, (number, other) in itertools.product(lab.hosts[:2], enumerate(lab.hosts)):
        assert host_file(host, other, "name") == f"{other.name}\n"
        assert int(host_file(host, other, "hops")) == (0, 1, 2, 1)[number - lab.hosts.index(host)]
    wait_connected(lab)
    a, _, c, _ = lab.hosts
    a.wait_until(f"test $(cat {HOSTS}/cables | grep -c ' 20 2 2$') = 8")
    a.run(f"ping -c 1 -W 10 -s 60000 {address(c)}")


def test_no_host_can_claim_anothers_address(lab):
    a, b, c, _ = lab.hosts
    a.run(f"ping -c 1 -W 10 {address(c)}")
    mac = c.run("cat /sys/class/net/usb4rdma0/address").stdout.strip()
    dropped = "cat /sys/class/net/usb4rdma0/statistics/rx_dropped"
    before = int(a.run(dropped).stdout)
    b.run(f"ip address add {address(c)}/32 dev usb4rdma0 && ip neighbour flush dev usb4rdma0")
    try:
        b.run(f"ping -c 2 -W 1 -I {address(c)} {address(a)}", check=False)
    finally:
        b.run(f"ip address del {address(c)}/32 dev usb4rdma0 && ip neighbour flush dev usb4rdma0")
    assert int(a.run(dropped).stdout) > before
    assert mac in a.run(f"ip neighbour show {address(c)}").stdout


def test_forwarding_can_be_turned_off(lab, programs):
    a, b, c, d = lab.hosts
    setting = f"/sys/module/{MODULE}/parameters/forwarding"
    b.run(f"echo 0 >{setting}")
    a.wait_until(f"grep -x 0 {HOSTS}/forwarding")
    c.wait_until(f"grep -x 0 {HOSTS}/forwarding")
    before = statistics(b)["forwarded_frames"]
    assert "ok transfer" in run_pair(a, c, f"{programs}/transfer --size 100003 --nap", timeout=300)
    assert statistics(b)["forwarded_frames"] == before

    d.run(f"echo 0 >{setting}")
    a.wait_until(f"grep -x no-route {HOSTS}/state")
    for host in b, d:
        host.run(f"echo 1 >{setting}")
    wait_for_cluster(lab.hosts)


def test_no_cable_and_no_transit_host_is_needed(lab, programs, is_debug):
    a, b, c, d = lab.hosts
    lab.set_faults(**EVERY_FAULT)
    traffic = AllToAll(lab, programs, DEBUG_MAX_SIZE if is_debug else MAX_SIZE)
    traffic.assert_goes_on(lab.hosts, transit=a)
    for number, cable in enumerate(lab.cables):
        cable.unplug()
        traffic.assert_goes_on(lab.hosts, transit=lab.hosts[(number + 2) % 4])
        cable.plug()
        wait_connected(lab)

    d.power_off()
    traffic.assert_goes_on([a, b, c], transit=b)
    for host in a, b, c:
        host.wait_until(f"test $(ls -d {HOSTS} | wc -l) = 3")
    traffic.finish([a, b, c])
    d.power_on()
    d.wait_booted()
    wait_for_cluster(lab.hosts)
    for pair, ends in traffic.ends.items():
        if d in pair:
            ends[0].kill()
            assert "ok transfer" not in ends[0].wait(check=False).stdout
    assert "ok transfer" in run_pair(b, d, f"{programs}/transfer --size 100003 --nap", timeout=300)
