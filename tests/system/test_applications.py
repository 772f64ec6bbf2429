# SPDX-License-Identifier: GPL-2.0-only
"""Models of real programs, and the device's limits."""

import pytest

from tests.support.product_hosts import DEVICE, INTERFACE, check_cases

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("quiet_log")]


@pytest.mark.parametrize("case", [
    pytest.param("ds4-uc", marks=pytest.mark.sample), "ds4-rc", "ds4-roce", "jaccl", "llama-rpc",
    "llama-long-computation", "nccl", "gufo-windows", "gufo-dma-buf"])
def test_pattern(lab, programs, case):
    for host in lab.hosts:
        host.run("chmod 666 /dev/udmabuf")
    check_cases(*lab.hosts, f"{programs}/applications --case {case}")


@pytest.mark.parametrize("cases", ["one-*", "longest-*", "deepest-*", "largest-*", "many-*",
                                   "most-*"])
def test_limits(lab, programs, cases):
    check_cases(*lab.hosts, f"{programs}/limits --case '{cases}'", timeout=1800)


def test_full_gid_table(lab, programs):
    host = lab.hosts[0]
    gids = f"cat /sys/class/infiniband/{DEVICE}/ports/1/gids/*"
    length = len(host.run(gids).stdout.split())
    for number in range(2, length):
        host.run(f"ip address add 192.0.2.{number}/32 dev {INTERFACE}")
    try:
        host.wait_until(f"! {gids} | grep -q '^[0:]*$'")
        command = f"{programs}/transfer --loopback --size 100003 --gid-index"
        assert "ok transfer" in host.run(f"{command} {length - 1}").stdout
        assert "ibv_query_gid" in host.run(f"{command} {length}", check=False).stdout
    finally:
        host.run(f"ip address flush dev {INTERFACE} to 192.0.2.0/24")


def test_parent_is_no_pci_device(lab):
    """RCCL resolves this link unchecked. udev, which has run, renames a PCI device's child."""
    for host in lab.hosts:
        parent = host.run(f"realpath -e /sys/class/infiniband/{DEVICE}/device").stdout.strip()
        assert parent == "/sys/devices/usb4_rdma"
        host.run(f"test ! -e {parent}/subsystem -a -d {parent}/infiniband_verbs/uverbs0")
        host.run("udevadm trigger --settle --action=add --subsystem-match=infiniband")
        assert host.run("ls /sys/class/infiniband").stdout.split() == [DEVICE]


def with_attribute(host, path, value, command):
    """Runs a command that alone sees another value in sysfs."""
    return host.run(f"echo {value} >/tmp/attribute && unshare --mount sh -ec "
                    f"'mount --bind /tmp/attribute /sys/class/{path}; {command}'", check=False)


@pytest.mark.parametrize("hca_type, claimed", [("usb4_rdma", True), ("usb4_rdma2", False),
                                               ("", False)])
def test_driver_id_alone_is_not_claimed(lab, hca_type, claimed):
    done = with_attribute(lab.hosts[0], f"infiniband/{DEVICE}/hca_type", hca_type, "ibv_devices")
    assert done.returncode == 0 and (DEVICE in done.stdout) == claimed


@pytest.mark.parametrize("version, fix", [(0, "upgrade usb4-rdma on the host"),
                                          (1000, "upgrade usb4-rdma-provider")])
def test_abi_mismatch_says_what_to_upgrade(lab, version, fix):
    done = with_attribute(lab.hosts[0], "infiniband_verbs/uverbs0/abi_version", version,
                          "ibv_devinfo")
    assert done.returncode != 0 and fix in done.stderr
