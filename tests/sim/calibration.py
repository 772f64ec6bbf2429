# SPDX-License-Identifier: GPL-2.0-only
"""Figures that others have published for AMD Strix Halo, and the raw-ring runs that match them.

HY is hyukudan/strix-halo-usb4-driver, whose figures are of raw rings. DK is neuhaus/donnerkeule,
whose figures are of its RDMA driver. That its short messages use one ring is our inference.
"""

from dataclasses import dataclass

from tests.sim.simulator import NEW_KERNEL, OLD_KERNEL, Simulator

TOLERANCE = 0.15
POLLED = "raw-latency --count 10"
INTERRUPT = f"{POLLED} --receive napi"
STREAM = "raw-stream --duration 1"


@dataclass(frozen=True)
class Point:
    title: str
    published: float
    arguments: str
    figure: str = "median_us"
    kernel: str = NEW_KERNEL

    def simulated(self, scales: tuple[str, ...] = ()) -> float:
        return Simulator(self.kernel, scales).run(self.arguments)[self.figure]

    def error(self, scales: tuple[str, ...] = ()) -> float:
        return self.simulated(scales) / self.published - 1


POINTS = [
    Point("HY: 64 B, polled, us", 4.1, POLLED),
    Point("HY: 4 KiB, polled, us", 7.85, f"{POLLED} --size 4096"),
    Point("HY: 64 KiB, polled, us", 68.5, f"{POLLED} --size 65536"),
    Point("DK: 64 B, H2H, us", 7.1, f"{INTERRUPT} --h2h"),
    Point("DK: the same by the core's callback, us", 7.1, f"{POLLED} --receive callback --h2h"),
    Point("DK: 16 KiB, H2H, us", 12.1, f"{INTERRUPT} --h2h --size 16384"),
    Point("DK: 16 KiB, us", 23.5, f"{INTERRUPT} --size 16384"),
    Point("DK: 1 MiB over four rings, us", 218.5, f"{INTERRUPT} --size 1048576 --rings 4"),
    Point("DK: 64 B, throttled, us", 65, INTERRUPT, kernel=OLD_KERNEL),
    Point("DK: four rings streaming, Gb/s", 44.9, f"{STREAM} --rings 4", "gbps"),
    Point("DK: the same with H2H, Gb/s", 74.8, f"{STREAM} --rings 4 --h2h", "gbps"),
]
