# SPDX-License-Identifier: GPL-2.0-only
"""status --prometheus on made-up machines."""

import json
import os
import re
import subprocess

import pytest

from tests.lab.usb4lab import CHECKOUT
from tests.support.systems import Systems
from tests.tools.clusters import HOSTS, address, cluster, line, ring
from tests.tools.command import program, run
from tests.tools.tree import BUS, CABLE, PORT, SERVICE

COUNTERS = re.findall(r"(?m)^\t\w+_COUNTER\((\w+)\),",
                      (CHECKOUT / "src-kernel/core/counters.c").read_text())
LABEL = r'(\w+)="((?:[^"\\\n]|\\["\\])*)"'
UNRULY = 'a"} 1 \\ \\n é\\'
NO_DEVICE = {HOSTS: None, "sys/class": None, BUS: None}
MANUAL = (CHECKOUT / "docs/monitoring.md").read_text()


def scrape(tree):
    done = run("status", "--prometheus", "--root", tree.path)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def samples(tree):
    """By the metric's name and its labels' values. No metric is split, and no series doubled."""
    found, metrics = {}, []
    for row in scrape(tree).splitlines():
        if row.startswith("# TYPE"):
            metrics.append(row.split()[2])
        elif not row.startswith("# HELP"):
            match = re.fullmatch(rf"(\w+)(?:\{{{LABEL}(?:,{LABEL})*\}})? (?P<value>\d+)", row)
            assert match and match[1] == metrics[-1], row
            series = (match[1].removeprefix("usb4_rdma_"),
                      *(json.loads(f'"{value}"') for _, value in re.findall(LABEL, row)))
            assert series not in found
            found[series] = int(match["value"])
    assert len(set(metrics)) == len(metrics)
    return found


@pytest.fixture
def busy(tree):
    """Every counter, namesakes, a clone, and a second cable whose host has no driver."""
    tree.change({
        **cluster(ring(5), name={1: UNRULY, 2: UNRULY, 3: "x\nusb4_rdma_forged 1", 4: UNRULY},
                  guid={4: "0011:22ff:fe33:4456"}, state={4: "duplicate-id"}, hops={4: "0"}),
        **{f"{PORT}/hw_counters/{name}": str(2**64 - 1 - n) for n, name in enumerate(COUNTERS)},
        f"{HOSTS}/history/cables": "down\t5\t1\t169.254.1.1\tgone\t2-2\n",
        f"{BUS}/1-2/uevent": "DEVTYPE=thunderbolt_xdomain",
        f"{BUS}/1-2/device_name": UNRULY.encode() + b"\xff\r\nusb4_rdma_forged 1"})
    return tree


def test_values(tree):
    counts = ["tx_bytes", "rx_bytes", "tx_frames", "rx_frames", "resent_frames", "missed_frames"]
    rail = f"{SERVICE}/usb4_rdma_rail1"
    tree.change({**cluster(line(4), state={3: "no-route"}, hops={3: "0"}, forwarding={2: "0"}),
                 **{f"{rail}/{name}": str(10 + n) for n, name in enumerate(counts)},
                 f"{rail}/state": "silent", f"{rail}/fault": "stalled", f"{CABLE}/tx_lanes": "1"})
    found = samples(tree)
    assert found.items() >= {
        ("device_present",): 1, ("device_port_active",): 1, ("connected_hosts",): 2,
        ("device_info", "usb4_rdma0", "usb4rdma0", address(0), ""): 1,
        ("host_info", "n2", "n2", address(2), "0011:22ff:fe33:4456"): 1,
        ("host_state", "n3", "no-route"): 1, ("host_state", "n3", "connected"): 0,
        ("host_hops", "n0"): 0, ("host_hops", "n2"): 2,
        ("host_forwarding", "n1"): 1, ("host_forwarding", "n2"): 0,
        ("cable_info", "0-2", "n1"): 1, ("cable_state", "0-2", "connected"): 1,
        ("cable_lane_speed_bytes_per_second", "0-2"): 20 * 10**9 // 8,
        ("cable_lanes", "0-2", "rx"): 2, ("cable_lanes", "0-2", "tx"): 1,
        ("cable_working_rails", "0-2"): 1,
        ("rail_working", "0-2", "n1", "0"): 1, ("rail_working", "0-2", "n1", "1"): 0,
        ("rail_faulty", "0-2", "n1", "0"): 0, ("rail_faulty", "0-2", "n1", "1"): 1,
        **{(f"rail_{name}_total", "0-2", "n1", "1"): 10 + n for n, name in enumerate(counts)},
    }.items()
    assert ("host_hops", "n3") not in found


def test_counters_are_the_drivers_and_no_other_file(busy):
    busy.change({f"{PORT}/hw_counters/{name}": text for name, text in
                 (("lifespan", "10"), ("unreadable", ""), ("odd name", "1"))})
    assert "rdma_tx_bytes" in COUNTERS
    assert {name: value for (name, *_), value in samples(busy).items()
            if re.fullmatch("device_.*_total", name)} == {
        f"device_{name}_total": 2**64 - 1 - n for n, name in enumerate(COUNTERS)}


def test_names_stay_text_and_namesakes_apart(busy):
    found = samples(busy)
    assert sorted(series[2] for series in found if series[0] == "host_info") == [
        UNRULY, UNRULY, UNRULY, "n0", "x"]
    assert len([series for series in found if series[0] == "host_forwarding"]) == 5
    assert ("cable_info", "1-2", f"{UNRULY}??") in found and "forged" not in scrape(busy)
    assert ("cable_lane_speed_bytes_per_second", "1-2") not in found


def test_missing_device_is_a_metric_and_a_timeout_a_failure(tree):
    tree.change(NO_DEVICE)
    assert samples(tree) == {("device_present",): 0, ("connected_hosts",): 0}
    assert run("status", "--prometheus", "--wait", "0", "--root", tree.path).returncode == 1


@pytest.mark.parametrize("option", ["--json", "--watch"])
def test_other_formats_are_refused(option):
    done = run("status", "--prometheus", option)
    assert (done.returncode, done.stdout) == (2, "") and option in done.stderr


def test_manual_names_each_metric(busy):
    names = {re.sub("device_.*_total", "device_COUNTER_total", name) for name, *_ in samples(busy)}
    rows = re.findall(r"(?m)^\| (`.*?) \|", MANUAL)
    assert set(re.findall(r"`(\w+)`", "".join(rows))) == names


def test_command_of_the_manual_replaces_the_file_only_with_a_whole_one(tree, tmp_path):
    def write(root):
        wrapper = tmp_path / "usb4-rdma"
        wrapper.write_text(f'#!/bin/sh\nexec {program()} "$@" --root {root}\n')
        wrapper.chmod(0o755)
        return subprocess.run(re.search("(?m)^ExecStart=(.*)", MANUAL)[1], shell=True, cwd=tmp_path,
                              env={"PATH": f"{tmp_path}:{os.defpath}"}).returncode

    assert write(tree.path) == 0 and write(tmp_path / "absent") != 0
    assert [file.read_text() for file in tmp_path.glob("*.prom")] == [scrape(tree)]


@pytest.mark.slow
def test_promtool_accepts_it(busy):
    def check(text):
        (layer.files / "metrics").write_text(text)
        done = layer.run("promtool check metrics </metrics", check=False)
        return done.returncode, done.stdout

    with Systems() as systems:
        layer = systems.new("promtool")
        assert check(scrape(busy)) == (0, "")
        assert check(scrape(busy).replace('\\"', '"'))[0] != 0
        busy.change(NO_DEVICE)
        assert check(scrape(busy)) == (0, "")
