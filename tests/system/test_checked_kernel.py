# SPDX-License-Identifier: GPL-2.0-only
"""The driver under KASAN, lockdep, kmemleak and DMA checks, on two CPUs, with frames bounced."""

import random
import time

import pytest

from tests.lab.usb4lab import Lab
from tests.support.product_hosts import (CABLES, MODULE, check_cases, counted_by_run,
                                         finish_transfer, new_warnings, run_pair,
                                         start_long_transfer, stop_thunderbolt_net,
                                         suspend_under_traffic, wait_connected, wait_for_cables,
                                         wedged_rings)
from tests.system import checked_hosts
from tests.system.checked_hosts import LIGHT
from tests.system.storage import check_nvme_volume, remove_nvme_target

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("quiet_log")]


@pytest.fixture
def repeats(pytestconfig):
    return pytestconfig.getoption("repeats")


@pytest.fixture(scope="module")
def load():
    return checked_hosts.load_command()


@pytest.fixture(scope="module")
def lab(layer, load):
    with Lab(layer=layer, kernel="debug-fixed,7", cables=2, cpus=2,
             cmdline=f"swiotlb=65536,force {checked_hosts.CMDLINE}") as lab:
        checked_hosts.start_checks(lab.hosts[0])
        lab.hosts[0].run(load, timeout=120)
        wait_connected(lab)
        yield lab


def test_transfer_with_faults(lab, programs):
    lab.set_faults(loss=0.01, damage=0.01)
    try:
        output = run_pair(*lab.hosts, f"{programs}/transfer --max-size 128K", timeout=600)
    finally:
        lab.set_faults()
    assert "ok transfer" in output


def test_semantics_on_both_sides(lab, programs):
    output = lab.hosts[0].run(f"{programs}/semantics --loopback", timeout=900).stdout
    assert output.startswith("ok ") and "FAIL" not in output


def test_applications_and_kernel_users(lab, programs):
    a, b = lab.hosts
    for host in lab.hosts:
        host.run("chmod 666 /dev/udmabuf")
    check_cases(a, b, f"{programs}/applications --case gufo-dma-buf --case nccl")
    # Its port stays, until the driver is unloaded under it. Lockdep objects to nvmet's own locks
    # when a port is removed, since it takes a listener's lock for that of a connection.
    check_nvme_volume(a, b, 8 * 2**20)
    check_nvme_volume(b, a, 8 * 2**20)
    remove_nvme_target(b)


def test_replugs_under_traffic(lab, programs, repeats):
    checked_hosts.replug_under_traffic(lab, programs, repeats)


def test_killed_programs(lab, programs, repeats):
    a, b = lab.hosts
    ends = start_long_transfer(lab, programs, 7200, LIGHT)
    victim = "/run/victim --port 18600 --max-size 256K --seconds 60 --nap"
    for host in lab.hosts:
        host.run(f"cp {programs}/transfer /run/victim")
    pauses = random.Random(1)
    for number in range(repeats):
        server = b.start(victim)
        client = a.start(f"exec {victim} b")
        # Most die at work, and the others anywhere on the way there.
        while number % 4 and "connected" not in client.stdout:
            assert client.running, client.stdout
            time.sleep(0.05)
        time.sleep(pauses.random())
        a.wait_until("pkill -KILL -x victim")
        b.run("pkill -KILL -x victim", check=False)
        for process in (server, client):
            assert process.wait(check=False).returncode
    finish_transfer(lab, ends)
    a.wait_until("rdma resource | grep -w 'qp 1 .*mr 0 ctx 0'")


def test_reloads_under_traffic(lab, programs, check_data, load, repeats):
    for _ in range(repeats):
        ends = start_long_transfer(lab, programs, 600, LIGHT)
        lab.hosts[0].run(f"rmmod {MODULE} && {load}", timeout=120)
        for end in ends:
            assert end.wait(120, check=False).returncode == 1
        wait_connected(lab)
    check_data()


def test_jobs_and_their_history_end_in_any_order(lab, programs, load):
    a = lab.hosts[0]
    job = "usb4-rdma run usb4-rdma run"
    # The inner job ends first, and the last program's QP outlives both jobs.
    stray = f"setsid {programs}/transfer --loopback --seconds 600 {LIGHT} >/dev/null 2>&1 &"
    done = a.run(f"{job} sh -c '{stray} usb4-rdma ping'", user="user", timeout=300)
    assert min(counted_by_run(done.stderr)) > 0
    waiting = a.start(f"{job} sh -c 'echo started; while test -e /sys/module/{MODULE}; do sleep 1; "
                      "done'")
    a.wait_until("rdma -dd resource show qp | grep drv_process && usb4-rdma status")
    while "started" not in waiting.stdout:
        assert waiting.running, waiting.stderr
        time.sleep(0.1)
    a.run(f"echo 1 >/sys/devices/usb4_rdma/history/clear && rmmod {MODULE}", timeout=120)
    assert "unloaded meanwhile" in waiting.wait(120).stderr
    a.run(f"pkill -x transfer; {load}", timeout=120)
    wait_connected(lab)


def test_peer_resets_under_traffic(lab, programs, check_data, repeats):
    b = lab.hosts[1]
    for number in range(max(repeats // 10, 2)):
        ours, _ = start_long_transfer(lab, programs, 600, LIGHT)
        if number % 2:
            b.reboot()
        else:
            b.power_off()
            b.power_on()
        b.wait_booted()
        wait_connected(lab)
        # It may be waiting for TCP, which does not notice.
        ours.kill()
        assert " of segment " not in ours.wait(check=False).stdout
        check_data()


def test_giving_way_to_thunderbolt_net(lab, check_data):
    lab.cables[0].start_thunderbolt_net()
    for host in lab.hosts:
        host.wait_until(f"test $(cat {CABLES}/rails | sort | tr -d '\\n') = 12")
    stop_thunderbolt_net(lab)
    check_data()


def test_no_ring_has_wedged(lab):
    assert wedged_rings(lab) == 0


def test_nothing_has_leaked(lab, check_data, load):
    checked_hosts.assert_nothing_leaked(lab.hosts[0], load)
    check_data()


def test_suspend_under_traffic(lab, programs, check_data, load):
    a, b = lab.hosts
    suspend_under_traffic(a, b, programs,
                          f"{checked_hosts.FIND_LEAKS} && ! grep . {checked_hosts.KMEMLEAK}")
    a.run(load, timeout=120)
    check_data()


def test_controller_unbound_under_traffic(lab, programs, load):
    driver = "/sys/bus/pci/drivers/thunderbolt"
    ends = start_long_transfer(lab, programs, 10)
    lab.hosts[0].run(f"set -- {driver}/0000:* && echo ${{1##*/}} >{driver}/unbind")
    for end in ends:
        assert "ok transfer" in end.wait(180).stdout
    lab.hosts[0].run(f"rmmod {MODULE} && {load}", timeout=120)
    wait_for_cables(lab.hosts[0], "rails", ["2"])
    # The core keeps the service of the unbound controller, and then cannot bind it.
    assert [line for line in new_warnings(lab.hosts[0]) if "driver_sysfs_add" not in line] == []
