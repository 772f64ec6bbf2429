# SPDX-License-Identifier: GPL-2.0-only
"""Host b runs a driver that sends what it is told, at host a, which runs the debug kernel."""

import itertools
import random
import re
import struct
import time
from pathlib import Path

import pytest

from tests.lab.usb4lab import Lab
from tests.support.product_hosts import (MODULE, address, rail_warnings, reload, run_pair,
                                         start_long_transfer, statistics, wait_connected)
from tests.system import checked_hosts
from tests.system.variants import build_variant, load_variant

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("quiet_log")]

PARAMETERS = f"/sys/module/{MODULE}/parameters"
ETHERNET, SEND, WRITE, READ, COMPARE_SWAP, FETCH_ADD, DATAGRAM = 1, 2, 3, 4, 9, 10, 11
START, INVALIDATE = 0x01, 0x20
GRANT_SIZE = 4096


@pytest.fixture(scope="module")
def load():
    return checked_hosts.load_command()


@pytest.fixture(scope="module")
def misbehaving(lab):
    header = Path(__file__).parent / "guest/misbehave.h"
    return build_variant(lab.hosts[1], "misbehaving", "transport/stream.c",
                         '#include "stream.h"', f'#include "{header}"')


@pytest.fixture(scope="module")
def lab(layer, load):
    with Lab(layer=layer, kernel="debug-fixed,7", cpus=2,
             cmdline=checked_hosts.CMDLINE) as lab:
        checked_hosts.start_checks(lab.hosts[0])
        lab.hosts[0].run(load, timeout=120)
        yield lab


class Peer:
    """The misbehaving host, which has been told the other's QPs, addresses and keys."""

    def __init__(self, host, facts):
        self.host = host
        (self.own_qp, self.qp, self.grant, self.key, self.local_key, self.third_qp,
         self.third_memory, self.third_key) = facts
        self._epochs = itertools.count(1)

    def request(self, kind, qp, address, key, length, flags=0):
        payload = b"" if kind == READ else b"\xee" * length
        header = struct.pack("<BBH9IQ", kind, START | flags, 48 + len(payload), qp, self.own_qp,
                             next(self._epochs), 0, length, 0, 0, key, 0, address)
        return header + payload + bytes(-len(payload) % 8)

    def send(self, *frames, times=1):
        """Pauses after each, for the other end to reconnect its QP."""
        script = "\n".join(f"echo {times} {frame.hex()} >{PARAMETERS}/records; sleep 0.12; "
                           f"until grep -qx 0 {PARAMETERS}/records; do sleep 0.1; done"
                           for frame in frames)
        self.host.run(f"set -e\n{script}\nsleep 1", timeout=600)

    def count(self, name):
        return int(self.host.run(f"cat {PARAMETERS}/{name}").stdout)


def available_kib(host):
    return int(re.search(r"MemAvailable: +(\d+)", host.run("cat /proc/meminfo").stdout)[1])


@pytest.fixture
def peer(lab, programs, misbehaving):
    """At its end, checks that nothing but the one granted page has changed, and at what cost."""
    a, b = lab.hosts
    load_variant(b, misbehaving)
    wait_connected(lab)
    ends = [a.start(f"{programs}/guarded", user="user"), b.start(f"{programs}/guarded a")]
    while not (facts := re.search(r"facts (.*)\n", ends[1].stdout)):
        assert ends[1].running, ends[1].stdout
        time.sleep(0.2)
    lines, memory = len(a.dmesg().splitlines()), available_kib(a)
    peer = Peer(b, map(int, facts[1].split()))
    yield peer
    memory -= available_kib(a)
    try:
        for host in lab.hosts:
            # If it has ended early, waiting for it says why.
            host.run("pkill -USR1 -x guarded", check=False)
        assert "ok guard" in ends[0].wait().stdout
        ends[1].wait(check=False)
        # Each stall of the only cable logs four link events, which have a rate limit of their own.
        assert len([line for line in a.dmesg().splitlines()[lines:]
                    if not line.endswith(", named b")]) < 20
        assert peer.count("stale_bytes") == 0
    finally:
        reload(b)
    # KASAN keeps up to a 32nd of the memory in quarantine.
    assert memory < 200 * 1024
    # Garbled frames and floods keep probes from being answered.
    assert all("has stalled" in line for host in lab.hosts for line in rail_warnings(host))


def test_what_is_granted_works(peer):
    peer.send(peer.request(WRITE, peer.qp, peer.grant, peer.key, 100),
              peer.request(READ, peer.qp, peer.grant, peer.key, GRANT_SIZE - 3))
    assert peer.count("read_bytes") == GRANT_SIZE - 3


def test_other_keys_and_ranges(lab, peer):
    guesses = random.Random(1)
    targets = [(peer.grant - 8, peer.key), (peer.grant + GRANT_SIZE, peer.key),
               (2**64 - 8, peer.key), (peer.grant + 2**32, peer.key),
               (peer.grant - 64, peer.local_key), (peer.third_memory, peer.third_key),
               (peer.grant, 0),
               *((peer.grant - 64, peer.key ^ 1 << bit) for bit in range(0, 32, 3)),
               *((peer.grant - 64, guesses.getrandbits(32)) for _ in range(10))]
    before = statistics(lab.hosts[0])
    for kind in (WRITE, READ, COMPARE_SWAP, FETCH_ADD):
        peer.send(*(peer.request(kind, peer.qp, address, key, 16) for address, key in targets))
    after = statistics(lab.hosts[0])
    assert after["refusals_sent"] - before["refusals_sent"] == 4 * len(targets)
    assert (peer.count("read_bytes"), after["rdma_rx_bytes"]) == (0, before["rdma_rx_bytes"])


def test_qp_of_another_peer(lab, peer):
    before = statistics(lab.hosts[0])["refusals_sent"]
    peer.send(*(peer.request(kind, peer.third_qp, peer.third_memory, peer.third_key, 16, flags)
                for kind in (SEND, WRITE, READ, FETCH_ADD) for flags in (0, INVALIDATE)))
    assert statistics(lab.hosts[0])["refusals_sent"] - before == 8
    assert peer.count("read_bytes") == 0


def test_malformed_records(lab, peer):
    dice = random.Random(1)
    frames = []
    for _ in range(100):
        frame = bytearray(peer.request(dice.randrange(13), peer.qp, peer.grant, peer.key, 64))
        for _ in range(3):
            frame[dice.choice([1, 2, 2, 3, dice.randrange(48)])] = dice.getrandbits(8)
        frames.append(frame[:dice.choice([None, dice.randrange(1, len(frame))])])
    before = statistics(lab.hosts[0])["malformed_records"]
    peer.send(*frames)
    assert statistics(lab.hosts[0])["malformed_records"] - before > 20


def test_floods(lab, peer):
    def packet(kind, total, data):
        return struct.pack("<BBHHH", kind, 0, 8 + len(data), total, 0) + data

    def to_qp1(start):
        data = struct.pack("<3I", 1, 1, 0x80010000) + bytes(44) + start.ljust(256, b"\0")
        return packet(DATAGRAM, len(data), data)

    connection_request = bytes([1, 7, 2, 3]).ljust(17, b"\0") + b"\x10"
    floods = [
        b"".join(peer.request(WRITE, 2**23 + number, 0, 0, 0) for number in range(40)),
        b"".join(peer.request(READ, peer.qp, peer.grant, peer.key, GRANT_SIZE) for _ in range(40)),
        packet(ETHERNET, 65535, b"") * 250,
        packet(ETHERNET, 65535, bytes(512)) * 3,
        packet(ETHERNET, 16, b"\xff" * 16) * 80,
        (to_qp1(b"") + to_qp1(bytes([1, 4, 1, 1])) + to_qp1(connection_request)) * 2,
    ]
    before = statistics(lab.hosts[0])["rx_frames"]
    peer.send(*floods, times=1000)
    assert statistics(lab.hosts[0])["rx_frames"] - before >= 1000 * len(floods)
    lab.hosts[0].run(f"ping -c 1 -W 20 {address(lab.hosts[1])}")


@pytest.mark.parametrize("one_in", [1, 30])
def test_garbled_frames(lab, programs, peer, one_in):
    """The traffic of the same host may well be wrong, since that host is the one who lies."""
    a, b = lab.hosts
    before = statistics(a)["rejected_frames"]
    ends = start_long_transfer(lab, programs, 600, "--type rc --max-size 64K --nap --port 18601")
    b.run(f"echo {one_in} >{PARAMETERS}/garble")
    peer.host.run(f"echo 5000 {peer.request(READ, peer.qp, peer.grant, peer.key, 99).hex()} "
                  f">{PARAMETERS}/records")
    a.wait_until(f"test $(cat /sys/class/infiniband/*/ports/1/hw_counters/rejected_frames) "
                 f"-gt {before + 5}")
    for host, end in zip(lab.hosts, ends):
        host.run("pkill -x transfer", check=False)
        end.wait(check=False)


def test_an_honest_peer_is_served_afterwards(lab, programs, load):
    wait_connected(lab)
    assert "ok transfer" in run_pair(*lab.hosts, f"{programs}/transfer --size 100003")
    checked_hosts.assert_nothing_leaked(lab.hosts[0], load)
