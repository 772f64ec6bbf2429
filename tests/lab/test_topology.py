# SPDX-License-Identifier: GPL-2.0-only
"""How hosts are cabled, without booting any."""

from pathlib import Path
from typing import Any
from unittest.mock import Mock

import pytest

from tests.lab.usb4lab import Cable, Host, Lab, LabError, Options, Port, topology
from tests.lab.usb4lab.emulator import Emulator
from tests.lab.usb4lab.options import HOST_NAMES, TOPOLOGIES


@pytest.mark.parametrize("options, cables, routers", [
    ({"hosts": 1, "cables": 2}, "", [2]),
    ({}, "a0-b0", [1, 1]),
    ({"hosts": 3}, "a0-b0 a1-c0 b1-c1", [2, 2, 2]),
    ({"hosts": 4, "router": "intel"}, "a0-b0 a1-c0 a2-d0 b1-c1 b2-d1 c2-d2", [2, 2, 2, 2]),
    ({"hosts": 4, "topology": "line"}, "a0-b0 b1-c0 c1-d0", [1, 2, 2, 1]),
    ({"hosts": 4, "topology": "ring"}, "a0-b0 b1-c0 c1-d0 d1-a1", [2, 2, 2, 2]),
    ({"hosts": 3, "topology": "ring", "cables": 2, "router": "amd,intel,amd"},
     "a0-b0 a1-b1 b2-c0 b3-c1 c2-a2 c3-a3", [4, 2, 4]),
])
def test_cables_and_routers(options: dict[str, Any], cables: str, routers: list[int]) -> None:
    assert ["-".join(f"{HOST_NAMES[host]}{port}" for host, port in wire)
            for wire in topology.wires(Options(**options))] == cables.split()
    assert [len(numbers) for numbers in topology.router_numbers(Options(**options))] == routers


@pytest.mark.parametrize("router", ["amd", "intel"])
@pytest.mark.parametrize("name, cables", zip(TOPOLOGIES, (56, 16, 14)))
def test_emulator_takes_the_largest_labs(tmp_path: Path, name: str, cables: int,
                                         router: str) -> None:
    options = Options(hosts=len(HOST_NAMES), topology=name, cables=2, router=router)
    emulator = Emulator(topology.emulator_arguments(options, tmp_path), tmp_path / "log")
    try:
        assert emulator.ask("plug", cables - 1) == {}
        with pytest.raises(LabError, match="no such cable"):
            emulator.ask("plug", cables)
    finally:
        emulator.stop()


def test_finding_cables_and_neighbours(tmp_path: Path) -> None:
    lab = Lab(hosts=4, topology="ring", cables=2)
    a, b, c, d = lab.hosts = [Host(name, "", "", "amd", range(0), Mock(), [], tmp_path)
                              for name in "abcd"]
    lab.cables = [Cable(index, (Port(lab.hosts[x], x_port), Port(lab.hosts[y], y_port)), Mock())
                  for index, ((x, x_port), (y, y_port)) in enumerate(topology.wires(lab.options))]
    assert lab.cables_between(a, d) == lab.cables_between(d, a) == lab.cables[6:]
    assert lab.neighbours(a) == lab.neighbours(c) == [b, d]
    for other in (a, c):
        with pytest.raises(LabError, match=f"no cable joins a and {other.name}"):
            lab.cables_between(a, other)
