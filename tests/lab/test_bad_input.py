# SPDX-License-Identifier: GPL-2.0-only
"""What is refused before any guest boots."""

import subprocess
from pathlib import Path
from typing import Any

import pytest

from tests.lab.usb4lab import Lab, LabError, Layer, emulator


@pytest.mark.parametrize("options, message", [
    ({"hosts": 0}, "1 to 8 hosts"),
    ({"hosts": 9}, "1 to 8 hosts"),
    ({"topology": "star"}, "no topology is called 'star'; there are mesh, ring, line"),
    ({"topology": "ring"}, "a ring has at least 3 hosts, not 2"),
    ({"cables": 3}, "1 or 2 cables"),
    ({"router": "asmedia"}, "no router is called 'asmedia'"),
    ({"kernel": "7,7,7"}, "3 kernels for 2 hosts"),
    ({"memory_mib": 64}, "512 MiB"),
    ({"layer": "never-made"}, "no layer is called never-made"),
])
def test_lab_options(options: dict[str, Any], message: str) -> None:
    with pytest.raises(LabError, match=message), Lab(**options):
        pass


def test_layer_name() -> None:
    with pytest.raises(LabError, match="letters, digits"):
        Layer.create("two words")


@pytest.mark.parametrize("arguments, message", [
    ("", "usage"),
    ("-r asmedia:a", "no router model is called asmedia"),
    ("-r amd:a -c 0.0:1.0", "there is no router 1"),
    ("-r amd:a -r amd:b -c 0.0:1.1", "there is no port 1"),
    ("-r intel:a -r amd:b -c 0.0:1.0 -c 0.1:1.0", "a port takes one plug"),
])
def test_emulator_wiring(tmp_path: Path, arguments: str, message: str) -> None:
    done = subprocess.run([emulator.program(), *arguments.split()], cwd=tmp_path,
                          stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert done.returncode == 2
    assert message in done.stderr
