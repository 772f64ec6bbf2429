# SPDX-License-Identifier: GPL-2.0-only
"""Builds and runs the simulator."""

import functools
import os
from dataclasses import dataclass
from pathlib import Path

from tests.lab.usb4lab import CHECKOUT, cache

# That of test_cmake.py, so that a test run compiles the simulator once.
BUILD = cache.NATIVE_BUILD / "ctest"
NEW_KERNEL, OLD_KERNEL = "7.3", "6.12"
# With tb_ring_notify, which is proposed for after 7.3.
NEXT_KERNEL = "next"


@functools.cache
def program(name: str) -> Path:
    cache.tool("cmake", f"-S{CHECKOUT}", f"-B{BUILD}", "-DUSB4_RDMA_WERROR=ON")
    cache.tool("cmake", "--build", BUILD, f"-j{os.cpu_count()}", "--target", name)
    return BUILD / "tests/sim" / name


def figures(output: str) -> dict[str, float]:
    """Reads lines that start with a name and a number."""
    return {words[0]: float(words[1]) for words in map(str.split, output.splitlines())}


@dataclass(frozen=True)
class Simulator:
    """A kernel, the parameters that are scaled, each as NAME=FACTOR, and options for each case."""

    kernel: str = NEW_KERNEL
    scales: tuple[str, ...] = ()
    defaults: str = ""

    def output(self, arguments: str) -> str:
        return cache.tool(program(f"sim-{self.kernel}"), *f"{self.defaults} {arguments}".split(),
                          *(f"--scale={scale}" for scale in self.scales))

    @functools.cache
    def run(self, arguments: str) -> dict[str, float]:
        return figures(self.output(arguments))
