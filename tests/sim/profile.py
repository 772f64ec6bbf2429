# SPDX-License-Identifier: GPL-2.0-only
"""Which functions keep each simulated host's cores busy."""

from tests.lab.usb4lab import cache
from tests.sim.simulator import Simulator, program


def cores_by_function(simulator: Simulator, arguments: str) -> dict[tuple[str, str], float]:
    """By host and function. One that was inlined counts by itself."""
    blocks = [line.split()[1:] for line in simulator.output(f"{arguments} --profile").splitlines()
              if line.startswith("block ")]
    places = cache.tool("addr2line", "--functions", "--exe", program(f"sim-{simulator.kernel}"),
                        stdin="".join(f"{offset}\n" for _, offset, _ in blocks))
    cores: dict[tuple[str, str], float] = {}
    for (host, _, share), function in zip(blocks, places.splitlines()[::2]):
        cores[host, function] = cores.get((host, function), 0) + float(share)
    return cores
