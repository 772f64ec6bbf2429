# SPDX-License-Identifier: GPL-2.0-only
"""Hosts and cables that come and go. Host a runs Linux 6.12, and b runs 7."""

import pytest

from tests.support.findings import doctor
from tests.support.product_hosts import (CABLES, DEVICE, MODULE, address, cable_values,
                                         finish_transfer, new_warnings, rail_warnings, reload,
                                         run_pair, start_long_transfer, statistics,
                                         stop_thunderbolt_net, suspend_under_traffic,
                                         wait_connected, wait_for_cables, wait_for_traffic,
                                         wedged_rings)
from tests.system.variants import build_release, build_variant, load_variant

pytestmark = pytest.mark.usefixtures("quiet_log")
each_host = pytest.mark.parametrize("index", [0, 1], ids=["a", "b"])

OLD_PARAMETERS = ("profile=linux_perf bind_services=1 allocate_rings=1 start_rings=1 "
                  "negotiate_native=1 enable_tunnels=1 register_verbs=1")


@pytest.fixture
def full_rings(lab):
    """Keeps frames waiting in every transmit ring, and fails a test that wedges one."""
    before = wedged_rings(lab)
    lab.set_faults(rate_mib=8)
    yield
    lab.set_faults()
    assert wedged_rings(lab) == before


@each_host
def test_either_host_loads_first(lab, programs, check_data, index):
    first, second = lab.hosts[index], lab.hosts[1 - index]
    for host in lab.hosts:
        host.run(f"rmmod {MODULE}")
    first.run(f"modprobe {MODULE} && udevadm settle")
    assert "ok transfer" in first.run(f"{programs}/transfer --loopback --size 100003").stdout
    second.run(f"modprobe {MODULE}")
    check_data()


@each_host
def test_reload_keeps_the_addresses(lab, check_data, index):
    host = lab.hosts[index]
    identity = f"cat /sys/class/infiniband/{DEVICE}/node_guid"
    before = address(host), host.run(identity).stdout
    reload(host)
    assert (address(host), host.run(identity).stdout) == before
    check_data()


@each_host
def test_reload_under_traffic_fails_both_programs(lab, programs, check_data, full_rings, index):
    ends = start_long_transfer(lab, programs, 600)
    reload(lab.hosts[index])
    for end in ends:
        result = end.wait(check=False)
        assert result.returncode == 1 and "FAIL" in result.stdout
    check_data()


def test_parameters_of_the_old_driver_are_ignored(lab, check_data):
    for host in lab.hosts:
        reload(host, OLD_PARAMETERS)
        warnings = new_warnings(host)
        assert len(warnings) == 7 and all("unknown parameter" in line for line in warnings)
        assert "PORT_ACTIVE" in host.run("ibv_devinfo -v", user="user").stdout
    check_data()


def test_replug(lab, check_data):
    for cable in lab.cables:
        cable.unplug()
    for host in lab.hosts:
        assert cable_values(host, "state") == []
        assert "PORT_ACTIVE" in host.run("ibv_devinfo").stdout
    for cable in lab.cables:
        cable.plug(wait=False)
    check_data()


def test_transfer_survives_losing_one_cable_and_then_both(lab, programs):
    ends = start_long_transfer(lab, programs, 25)
    lab.cables[0].unplug()
    wait_for_traffic(lab.hosts[0])
    lab.cables[1].unplug()
    assert all(end.running for end in ends)
    for cable in lab.cables:
        cable.plug(wait=False)
    for end in ends:
        assert "ok transfer" in end.wait(180).stdout
    wait_connected(lab)


def wait_for_faults(host, faults):
    """Waits until the host's rails have these faults, in any order, and no others."""
    host.wait_until(f'now=$(echo $(grep -hvx none {CABLES}_rail*/fault | sort)); echo "$now"; '
                    f'test "$now" = "{" ".join(faults)}"', timeout=30)


def test_dead_cable_is_reported_and_left_out_until_it_answers(lab, programs, check_data):
    a = lab.hosts[0]
    ends = start_long_transfer(lab, programs, 600)
    before = sum(statistics(host)["resent_frames"] for host in lab.hosts)
    lab.cables[0].set_faults(loss=1)
    try:
        wait_for_traffic(a)
        for host in lab.hosts:
            wait_for_faults(host, ["stalled"] * 2)
        finish_transfer(lab, ends)
        a.wait_until(f"grep -qx stalled {CABLES}/state")
        assert sorted(cable_values(a, "rails")) == ["0", "2"]
        assert sum(statistics(host)["resent_frames"] for host in lab.hosts) > before
        a.wait_until("usb4-rdma status | grep -q 'rail 1  has stalled'")
        a.wait_until("usb4-rdma doctor | grep -q 'has stalled: its probes get no answer'")
    finally:
        lab.cables[0].set_faults()
    check_data()
    for host in lab.hosts:
        wait_for_faults(host, [])
        assert rail_warnings(host) == [f"rail {index} has stalled: its probes get no answer"
                                       for index in (0, 1)]


@pytest.mark.slow
def test_dead_ring_is_restarted_under_a_running_job(lab, programs, full_rings):
    a = lab.hosts[0]
    ends = start_long_transfer(lab, programs, 600)
    a.set_faults(dead_ring=1)
    wait_for_cables(a, "rails", ["1", "1"])
    a.wait_until(f"test $(cat {CABLES}/rails | grep -cx 2) = 2", timeout=30)
    wait_connected(lab)
    finish_transfer(lab, ends)
    for host in lab.hosts:
        wait_for_faults(host, [])
        assert rail_warnings(host) == ["rail 0 has stalled: its probes get no answer"] * 2


@pytest.mark.slow
def test_stuck_ring_is_reported_and_never_restarted(lab, programs, full_rings):
    a, b = lab.hosts
    ends = start_long_transfer(lab, programs, 600)
    a.set_faults(stuck_ring=2)
    wait_for_faults(a, ["stuck"] * 2)
    wait_for_faults(b, ["stalled"] * 2)
    assert "its transmit ring is stuck" in doctor(a)["link.handshake"].summary
    a.run("sleep 5")
    assert not any("restarting" in host.dmesg() for host in lab.hosts)
    a.set_faults()
    wait_connected(lab)
    finish_transfer(lab, ends)
    for host, problem in ((a, "its transmit ring is stuck"), (b, "its probes get no answer")):
        wait_for_faults(host, [])
        assert rail_warnings(host) == [f"rail 1 has stalled: {problem}"] * 2


def test_rails_without_interrupts_are_reported_and_polled(lab, programs):
    a, b = lab.hosts
    a.set_faults(interrupt_loss=1)
    try:
        assert "ok transfer" in run_pair(a, b, f"{programs}/transfer --max-size 64K")
        a.wait_until(f"ping -c 20 -i 0.05 {address(b)}; ! grep -qx none {CABLES}_rail*/fault")
        assert "gets no interrupts" in a.run("usb4-rdma status").stdout
        assert "gets no interrupts" in doctor(a)["link.handshake"].summary
    finally:
        a.set_faults()
    b.run(f"ping -c 20 -i 0.05 {address(a)}")
    wait_for_faults(a, [])
    assert rail_warnings(a) == sorted([f"rail {index} gets no interrupts; polling it instead"
                                       for index in (0, 1)] * 2)


def test_thunderbolt_net_gets_a_ring_only_when_it_comes_up(lab, programs, check_data, full_rings):
    a = lab.hosts[0]
    ends = start_long_transfer(lab, programs, 600)
    try:
        for host in lab.hosts:
            host.run("modprobe thunderbolt_net")
        for host in lab.hosts:
            host.wait_until("ip link show thunderbolt0 && ip link show thunderbolt1")
            assert cable_values(host, "rails") == ["2", "2"]
        far_ends = [cable.start_thunderbolt_net()[1] for cable in lab.cables]
        wait_connected(lab, rails=1)
        finish_transfer(lab, ends)
        for host in lab.hosts:
            reload(host)
        check_data(rails=1)
        for far_end in far_ends:
            a.run(f"ping -c 1 -W 10 {far_end}")
        reason = "short of a rail: thunderbolt-net keeps a ring on thunderbolt0, for an address"
        assert reason in a.run("usb4-rdma status").stdout
        assert doctor(a).troubles() == {"link.rings": "warn"}
    finally:
        stop_thunderbolt_net(lab)
    check_data(rails=2)


@pytest.mark.slow
def test_thunderbolt_net_waits_for_both_rings_of_a_pair(lab, check_data):
    a = lab.hosts[0]
    anchor = '#include "rings.h"\n'
    pause = "#define tb_ring_free(ring) (tb_ring_free(ring), msleep(500))\n"
    load_variant(a, build_variant(a, "slow-ring-free", "tb/rail.c", anchor, anchor + pause))
    try:
        wait_connected(lab)
        for host in lab.hosts:
            host.run("modprobe thunderbolt_net")
        a.wait_until("ip link show thunderbolt0 && ip link show thunderbolt1")
        a.run("ip link set thunderbolt0 up")
    finally:
        stop_thunderbolt_net(lab)
        reload(a)
    check_data()


def test_exclusive_leaves_no_ring(lab, check_data):
    a = lab.hosts[0]
    try:
        reload(a, "exclusive=1")
        wait_connected(lab)
        for host in lab.hosts:
            host.run("modprobe thunderbolt_net")
        a.wait_until("ip link show thunderbolt0")
        assert "Cannot allocate memory" in a.run("! ip link set thunderbolt0 up").stderr
        assert "failed to allocate Tx ring" in new_warnings(a)[-1]
        check_data(rails=2)
    finally:
        stop_thunderbolt_net(lab)
        reload(a)
    wait_connected(lab)


def test_cloned_machine_id_is_named(lab, check_data):
    a, b = lab.hosts
    clone = a.run("cat /etc/machine-id").stdout.strip()
    b.run(f"echo {clone} >/run/clone-id && mount --bind /run/clone-id /etc/machine-id")
    try:
        reload(b)
        for host in lab.hosts:
            wait_for_cables(host, "state", ["duplicate-id"] * 2)
            warnings = new_warnings(host)
            assert warnings and all("same /etc/machine-id" in line for line in warnings)
    finally:
        b.run("umount /etc/machine-id")
        reload(b)
    check_data()


@pytest.mark.slow
@pytest.mark.parametrize("thunderbolt_net", [False, True])
@pytest.mark.parametrize("length", [1, 4, 52, 60, 64])
def test_any_host_name_is_found(lab, check_data, length, thunderbolt_net):
    """The name is among the properties, and the core cannot read every size of those."""
    for host in lab.hosts:
        host.run(f"echo {'n' * length} >/proc/sys/kernel/hostname")
        host.run("modprobe thunderbolt_net" if thunderbolt_net else "true")
    try:
        for cable in lab.cables:
            cable.unplug()
        for cable in lab.cables:
            cable.plug(wait=False)
        check_data()
    finally:
        if thunderbolt_net:
            stop_thunderbolt_net(lab)


@pytest.mark.slow
@each_host
def test_transfer_survives_a_suspend(lab, programs, full_rings, index):
    suspend_under_traffic(lab.hosts[index], lab.hosts[1 - index], programs)
    wait_connected(lab)


@pytest.mark.slow
@each_host
def test_reload_of_the_thunderbolt_core_too(lab, check_data, index):
    host = lab.hosts[index]
    host.run(f"modprobe -r {MODULE} && test ! -e /sys/module/thunderbolt && modprobe {MODULE}")
    check_data()


@pytest.mark.slow
@each_host
def test_power_cut(lab, check_data, index):
    host = lab.hosts[index]
    host.power_off()
    host.power_on()
    host.wait_booted()
    check_data()


@pytest.mark.slow
def test_peer_reboots_under_traffic(lab, programs, check_data, full_rings):
    b = lab.hosts[1]
    ours, _ = start_long_transfer(lab, programs, 600)
    b.reboot()
    b.wait_booted()
    ours.kill()
    ours.wait(check=False)
    check_data()


@pytest.mark.slow
def test_peer_of_the_last_release_gets_no_traffic_and_is_named(lab, check_data):
    a, b = lab.hosts
    load_variant(b, build_release(b))
    try:
        wait_for_cables(a, "state", ["incompatible"] * 2)
        before = a.counters()
        a.run(f"! ping -c 2 -W 1 {address(b)}")
        assert (a.counters() - before).frames.tx_frames == 0
        assert "upgrade the other host" in a.run("usb4-rdma status").stdout
        assert "upgrade the other host" in doctor(a)["link.version"].summary
        for host, advice in ((a, "upgrade the other host"), (b, "update this one")):
            assert [line.endswith(advice) for line in new_warnings(host)] == [True] * 2
    finally:
        reload(b)
    check_data()


@pytest.mark.slow
def test_dead_cable_does_not_keep_the_other_from_a_reloaded_peer(lab, programs):
    a, b = lab.hosts
    driver = "/sys/bus/pci/drivers/thunderbolt"
    b.run(f"set -- {driver}/0000:* && echo ${{1##*/}} >{driver}/unbind")
    try:
        reload(b)
        wait_for_cables(a, "state", ["connecting", "connected"])
        wait_for_cables(b, "rails", ["2"])
        b.wait_until(f"ping -c 1 {address(a)}")
        assert "ok transfer" in run_pair(a, b, f"{programs}/transfer --size 100003")
    finally:
        # An unbind closes paths without a word, which may have wedged the other host too.
        for host in lab.hosts:
            host.power_off()
            host.power_on()
        for host in lab.hosts:
            host.wait_booted()
    wait_connected(lab)
