# SPDX-License-Identifier: GPL-2.0-only
"""What the doctor says would make a healthy link faster."""

from pathlib import Path

import pytest

from tests.tools.bundles import collect
from tests.tools.clusters import cluster, line
from tests.tools.command import doctor, run
from tests.tools.tree import BUS, CABLE, SERVICE


def controller(domain, vendor, device):
    """The bus links to a domain, which lies below its PCI device."""
    parent = f"sys/devices/pci0000:00/0000:c5:00.{domain}"
    return {f"{parent}/vendor": f"{vendor:#x}\n", f"{parent}/device": f"{device:#x}\n",
            f"{parent}/domain{domain}/uevent": "DEVTYPE=thunderbolt_domain",
            f"{BUS}/domain{domain}": Path(f"../../../../{parent}/domain{domain}")}


STRIX_HALO = {**controller(0, 0x1022, 0x158d), **controller(1, 0x1022, 0x158e)}
INTEL = controller(0, 0x8086, 0x158d)
PAIR = cluster(line(2))
SECOND_CABLE = {f"{BUS}/1-2/uevent": "DEVTYPE=thunderbolt_xdomain",
                f"{BUS}/1-2.1/key": "usb4rdma", f"{BUS}/1-2.1/usb4_rdma/state": "connected"}
SLOW = {f"{CABLE}/rx_speed": "10.0 Gb/s"}


def tips(report):
    return {name for name, finding in report.items() if finding.tip}


@pytest.mark.parametrize(("files", "expected"), [
    (PAIR, set()), ({**PAIR, **INTEL}, set()),
    ({**PAIR, **controller(0, 0x1022, 0x1668)}, set()),
    ({**PAIR, **STRIX_HALO}, {"link.firmware", "cluster.pair"}),
    (STRIX_HALO, {"link.firmware", "cluster.pair"}),
    ({**PAIR, **STRIX_HALO, **INTEL}, {"cluster.pair"}),
    ({**cluster(line(3)), **STRIX_HALO}, {"link.firmware"}),
    ({**PAIR, **STRIX_HALO, **INTEL, **SECOND_CABLE}, {"link.firmware"}),
], ids=["unknown", "intel", "other amd", "strix halo", "driver of 0.4.0", "cable elsewhere",
        "end of a line", "two cables"])
def test_tips_fit_the_hardware_and_are_no_trouble(tree, files, expected):
    tree.change(files)
    for report in (doctor("--root", tree.path), doctor("--bundle", collect(tree))):
        assert (tips(report), report.troubles()) == (expected, {})


def test_tips_are_shown_without_verbose_and_leave_the_verdict(tree):
    tree.change({**PAIR, **STRIX_HALO})
    done = run("doctor", "--root", tree.path)
    details = [row.split()[:2] for row in done.stdout.splitlines() if row.startswith(" ")]
    assert details == [["ok", "link.firmware"], ["tip:", "If"], ["ok", "cluster.pair"],
                       ["tip:", "A"]]
    assert "USB4 H2H Enhancement" in done.stdout and "second cable" in done.stdout
    assert done.returncode == 0 and done.stdout.endswith("\nNo problem found.\n")


def test_slow_lanes_come_before_the_firmware_and_strix_halo_has_its_own_fix(tree):
    tree.change({**PAIR, **SLOW})
    assert "both ends" not in doctor("--root", tree.path)["link.speed"].fix
    tree.change(STRIX_HALO)
    report = doctor("--root", tree.path)
    assert "both ends" in report["link.speed"].fix and "link.firmware" not in tips(report)


def test_cable_that_does_not_work_gets_no_tip(tree):
    tree.change({**PAIR, **STRIX_HALO, f"{SERVICE}/usb4_rdma/state": "connecting"})
    report = doctor("--root", tree.path)
    assert (tips(report), report.troubles()) == (set(), {"link.handshake": "fail"})
