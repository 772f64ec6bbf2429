# SPDX-License-Identifier: GPL-2.0-only
"""The faults of real hardware, between stock kernels."""

import re
import time

import pytest

from tests.lab.usb4lab import Lab, LabError
from tests.support.product_hosts import (DEVICE, EVERY_FAULT, MODULE, cable_values,
                                         finish_transfer, new_warnings, run_pair,
                                         start_long_transfer, statistics, wait_connected,
                                         wait_for_cables, wait_for_traffic)
from tests.system.variants import build_variant, load_variant

pytestmark = pytest.mark.slow


@pytest.fixture(scope="class")
def lab(layer, request):
    with Lab(layer=layer, **{"kernel": "6.12,7", "cables": 2, **request.cls.LAB}) as lab:
        wait_connected(lab)
        yield lab


@pytest.fixture(autouse=True)
def no_fault_outlasts_its_test(lab):
    yield
    lab.set_faults()


def replug(lab):
    for cable in lab.cables:
        cable.unplug()
    for cable in lab.cables:
        cable.plug(wait=False)


def forget_the_cores_complaints(lab, stalls=False):
    """It warns of each control packet that it misses, and the watchdog of each dead rail."""
    lines = [line for host in lab.hosts for line in new_warnings(host)]
    expected = r"\] thunderbolt [\d:.-]+: " + (r"|rail \d has stalled" if stalls else "")
    assert [line for line in lines if not re.search(expected, line)] == []


def check_data(lab, programs, options="--max-size 1M"):
    assert "ok transfer" in run_pair(*lab.hosts, f"{programs}/transfer {options}", timeout=600)


@pytest.mark.usefixtures("quiet_log")
class TestFaults:
    LAB = {}

    def test_ten_gibibytes_with_every_fault(self, lab, programs):
        a, b = lab.hosts
        lab.set_faults(**EVERY_FAULT)
        # That leaves two rails which work both ways, with a ring of each cable out of use.
        lab.hosts[0].set_faults(one_tunnel=1, interrupt_loss=0.5, throttle_us=128)
        replug(lab)
        wait_connected(lab, rails=1)
        assert "20 Gb/sec" in a.run(f"cat /sys/class/infiniband/{DEVICE}/ports/1/rate").stdout
        before = [host.counters() for host in lab.hosts], statistics(a)
        ends = start_long_transfer(lab, programs, 7200, "--qps 16 --max-size 4M")

        def wait_for_gibibytes(count):
            while sum(statistics(a)[name] - before[1][name]
                      for name in ("rdma_tx_bytes", "rdma_rx_bytes")) < count * 2**30:
                wait_for_traffic(a)
                time.sleep(2)

        wait_for_gibibytes(3)
        a.set_faults(interrupt_loss=0.5, throttle_us=128)
        wait_for_gibibytes(6)
        assert cable_values(a, "rails") == ["2", "2"]
        b.set_faults(stuck_ring=1, interrupt_loss=0.5, throttle_us=128)
        wait_for_gibibytes(10.1)
        size = finish_transfer(lab, ends)
        frames = [(host.counters() - start).frames for host, start in zip(lab.hosts, before[0])]
        print(f"{size / 2**30:.1f} GiB;", *frames)
        assert size >= 10 * 2**30
        assert all(min(each.lost, each.damaged, each.cut) > 1000 for each in frames)
        assert [statistics(host)["uc_dropped"] for host in lab.hosts] == [0, 0]
        lab.set_faults()
        replug(lab)
        wait_connected(lab)
        forget_the_cores_complaints(lab, stalls=True)

    @pytest.mark.parametrize("index", [0, 1], ids=["a", "b"])
    def test_stalled_rail_is_taken_out_and_retried(self, lab, programs, index):
        ends = start_long_transfer(lab, programs, 600)
        lab.hosts[index].set_faults(stuck_ring=2)
        for host in lab.hosts:
            wait_for_cables(host, "rails", ["1", "1"])
        wait_for_traffic(lab.hosts[0])
        lab.set_faults()
        wait_connected(lab)
        finish_transfer(lab, ends)
        forget_the_cores_complaints(lab, stalls=True)

    def test_handshake_with_control_packets_lost_and_repeated(self, lab, programs):
        for seed in range(4):
            lab.set_faults(control_loss=0.2, control_repeat=0.5, seed=seed)
            lab.hosts[seed % 2].run(f"rmmod {MODULE} && modprobe {MODULE} && udevadm settle")
            wait_connected(lab)
            check_data(lab, programs, "--size 100003")
        lab.set_faults()
        forget_the_cores_complaints(lab)

    def test_without_a_cable_qps_fail_in_their_time(self, lab, programs):
        a, b = lab.hosts
        ends = [a.start(f"{programs}/outage"), b.start(f"{programs}/outage a")]

        def wait_for(word):
            while not all(word in end.stdout for end in ends):
                assert all(end.running for end in ends), [end.stdout for end in ends]
                time.sleep(0.2)

        wait_for("connected")
        for cable in lab.cables:
            cable.unplug(wait=False)
        try:
            wait_for("failed")
        finally:
            for cable in lab.cables:
                cable.plug(wait=False)
        assert all("ok cut-off" in end.wait(180).stdout for end in ends)
        wait_connected(lab)


@pytest.mark.usefixtures("quiet_log")
@pytest.mark.sample
class TestBehindAnIommu:
    LAB = {"iommu": True, "cables": 1}

    def test_transfer_and_replug(self, lab, programs):
        for host in lab.hosts:
            assert host.run("cat /sys/bus/pci/drivers/thunderbolt/0*/iommu_group/type").stdout in (
                "DMA\n", "DMA-FQ\n")
        lab.set_faults(loss=0.01)
        ends = start_long_transfer(lab, programs, 600)
        replug(lab)
        wait_connected(lab)
        wait_for_traffic(lab.hosts[0])
        finish_transfer(lab, ends)
        assert [host.counters().dma_faults for host in lab.hosts] == [0, 0]


class TestThatTestsCanFail:
    """Each takes one safeguard out of the driver, and repeats the check that is there for it."""

    LAB = {"kernel": "7", "cables": 1}

    @pytest.mark.parametrize("name, file, old, new, faults, command, complaint", [
        ("crc", "tb/rings.c", "RING_DESC_CRC_ERROR | RING_DESC_BUFFER_OVERRUN", "0",
         {"damage": 0.01}, "transfer --max-size 1M --time-limit 60", r"byte \d+ of segment"),
        ("key", "verbs/span.c", "!u4r_key_grants(key, span->access, addr, sge->length)", "0", {},
         "semantics --case rc-write-no-mr-right", "expected 'remote access error'"),
        ("retransmit", "transport/stream.c", "sent->rail == rail && sent->rail_seq - first < count",
         "0", {"loss": 0.01}, "transfer --type rc --max-size 1M --time-limit 60", "retr"),
    ], ids=["crc", "key", "retransmit"])
    def test_without(self, lab, programs, name, file, old, new, faults, command, complaint):
        module = build_variant(lab.hosts[0], f"without-{name}", file, old, new)
        for host in lab.hosts:
            load_variant(host, module)
        wait_connected(lab)
        lab.set_faults(**faults)
        with pytest.raises(LabError, match=f"FAIL .*({complaint})"):
            run_pair(*lab.hosts, f"{programs}/{command}")
