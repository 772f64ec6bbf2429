# SPDX-License-Identifier: GPL-2.0-only
"""Late and slow receivers, and a peer that is away for a while."""

import time
from contextlib import contextmanager

import pytest

from tests.support.product_hosts import (INTERFACE, address, rail_warnings, run_pair, statistics,
                                         wait_connected)

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("quiet_log")]

OUTAGE_SECONDS = 5
WAITING_QPS = 2000


def run_case(lab, programs, case):
    """Returns what the case has added to the counters of the server and of the client."""
    before = [statistics(host) for host in lab.hosts]
    assert f"ok {case}" in run_pair(*lab.hosts, f"{programs}/waiting --case {case}", timeout=200)
    return [{name: count - start[name] for name, count in statistics(host).items()}
            for host, start in zip(lab.hosts, before)]


@contextmanager
def unplugged(lab):
    for cable in lab.cables:
        cable.unplug()
    try:
        yield
    finally:
        for cable in lab.cables:
            cable.plug(wait=False)
        wait_connected(lab)


@contextmanager
def silent(lab):
    """The link is up, and no frame crosses it."""
    lab.set_faults(loss=1)
    try:
        yield
    finally:
        lab.set_faults()
        wait_connected(lab)
    assert all("has stalled" in line for host in lab.hosts for line in rail_warnings(host))


def test_uc_waits_for_a_late_worker(lab, programs):
    assert run_case(lab, programs, "uc-late-worker")[1]["uc_dropped"] == 0


def test_uc_fails_if_the_other_qp_never_connects(lab, programs):
    assert run_case(lab, programs, "uc-never-rtr")[1]["uc_dropped"] == 1


def test_few_rnr_retries_outlast_a_late_receiver(lab, programs):
    assert "ok " in run_pair(*lab.hosts, f"{programs}/semantics --case rc-rnr-retry-3-late")


@pytest.mark.parametrize("kind", [pytest.param("rc", marks=pytest.mark.sample), "uc", "srq"])
def test_slow_receiver_is_not_flooded(lab, programs, kind):
    server, client = run_case(lab, programs, f"{kind}-slow-receiver")
    ratio = client["rdma_tx_bytes"] / server["rdma_rx_bytes"]
    print(f"{ratio:.2f} times the delivered bytes")
    assert ratio < 1.5


def test_waiting_qps_do_not_retry(lab, programs):
    naks = run_case(lab, programs, "many-waiting")[1]["refusals_received"]
    print(f"{naks} NAKs")
    assert naks <= WAITING_QPS


@pytest.mark.parametrize("outage", [unplugged, silent])
def test_busy_qp_outlasts_an_outage(lab, programs, outage):
    command = f"{programs}/waiting --case outage"
    ends = [lab.hosts[0].start(command), lab.hosts[1].start(f"{command} a")]
    while not all("connected" in end.stdout for end in ends):
        assert all(end.running for end in ends), [end.stdout for end in ends]
        time.sleep(0.2)
    with outage(lab):
        time.sleep(OUTAGE_SECONDS)
    assert all("ok outage" in end.wait().stdout for end in ends)


def test_qps_connect_during_a_replug(lab, programs):
    command = f"{programs}/semantics --case rc-fence"
    with unplugged(lab):
        for host in lab.hosts:
            host.run(f"ip neighbour flush dev {INTERFACE}")
        ends = [lab.hosts[0].start(command), lab.hosts[1].start(f"{command} a")]
        time.sleep(OUTAGE_SECONDS)
    assert all("ok rc-fence" in end.wait().stdout for end in ends)


@pytest.mark.parametrize("neighbour", ["known", "forgotten"])
def test_frozen_peer_blocks_no_udp_socket(lab, neighbour):
    a, b = lab.hosts
    peer = address(b)
    a.run(f"ping -c 1 -W 10 {peer}")
    with silent(lab):
        if neighbour == "forgotten":
            a.run(f"ip neighbour flush dev {INTERFACE}")
        # Many times the socket's buffer.
        a.run(f"timeout 30 bash -c 'dd if=/dev/zero bs=1400 count=5000 >/dev/udp/{peer}/9'")
    a.wait_until(f"ping -c 1 -W 10 {peer}")
