# SPDX-License-Identifier: GPL-2.0-only
"""Measures the driver in the lab and on this machine's CPU, and what the tools cost."""

import argparse
import json
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from tests.benchmarks.counts import counts
from tests.benchmarks.dkms import bench_dkms
from tests.benchmarks.doctor import bench_doctor
from tests.benchmarks.installer_time import time_installer_from_checkout
from tests.benchmarks.native import native
from tests.benchmarks.rows import Row
from tests.benchmarks.run_overhead import run_in_guest, run_natively
from tests.benchmarks.scaling import scaling
from tests.benchmarks.speed import against_rxe, over_rails, under_strain
from tests.lab.usb4lab import CHECKOUT, Lab, LabError
from tests.support.installed import installed_layer
from tests.support.product_hosts import wait_connected

SCHEMA = 1
# Each in guests of its own, with this many cables.
IN_GUESTS = {"rxe": (against_rxe, 1), "strain": (under_strain, 1), "rails": (over_rails, 2),
             "counts": (counts, 1), "scaling": (scaling, 1), "run-guest": (run_in_guest, 1)}


def installer(runs: int) -> Iterator[Row]:
    yield Row("The installer's own work", "s", [time_installer_from_checkout().own_seconds],
              at_most=3)


NATIVE: dict[str, Callable[[int], Iterator[Row]]] = {
    "native": native, "doctor": bench_doctor, "run": run_natively, "dkms": bench_dkms,
    "installer": installer}


def in_guests(part: str, kernel: str, cpus: int, runs: int) -> Iterator[Row]:
    measure, cables = IN_GUESTS[part]
    with Lab(layer=installed_layer().name, kernel=kernel, cables=cables, cpus=cpus) as lab:
        wait_connected(lab)
        yield from measure(lab, runs)


def main() -> None:
    parts = [*IN_GUESTS, *NATIVE]
    parser = argparse.ArgumentParser(prog="tests/bench", description=__doc__,
                                     epilog="`tests/bench sim` runs the simulator instead.")
    parser.add_argument("--kernel", choices=("6.12", "7"), default="7")
    parser.add_argument("--cpus", type=int, choices=(1, 2), default=1, help="of each guest")
    parser.add_argument("--runs", type=int, choices=range(1, 10), default=5, metavar="1-9")
    parser.add_argument("--only", choices=parts, action="append", help="may be repeated")
    parser.add_argument("--json", type=Path, default=CHECKOUT / "build/bench.json", metavar="FILE",
                        help="in the checkout; default: build/bench.json")
    arguments = parser.parse_args()

    print("None of this is from USB4 hardware. Figures are medians, with their range.")
    arguments.json.parent.mkdir(parents=True, exist_ok=True)
    rows = []
    for part in arguments.only or parts:
        print(f"{part}: {'in emulated hosts' if part in IN_GUESTS else 'on this machine'}")
        measure = NATIVE.get(part, partial(in_guests, part, arguments.kernel, arguments.cpus))
        for row in measure(arguments.runs):
            print(row)
            rows.append({"part": part, **row.as_json()})
            arguments.json.write_text(json.dumps(
                {"schema": SCHEMA, "kernel": arguments.kernel, "cpus": arguments.cpus,
                 "rows": rows}, indent=1) + "\n")


if __name__ == "__main__":
    try:
        main()
    except LabError as error:
        sys.exit(f"bench: {error}")
