# SPDX-License-Identifier: GPL-2.0-only
"""Runs the driver on simulated hosts. docs/simulator.md describes the model."""

import argparse
import sys

from tests.benchmarks.sim import tables
from tests.lab.usb4lab import LabError
from tests.sim.simulator import NEW_KERNEL, NEXT_KERNEL, OLD_KERNEL, Simulator


def main() -> None:
    parser = argparse.ArgumentParser(prog="tests/bench sim", description=__doc__)
    parser.add_argument("--scale", action="append", default=[], metavar="NAME=FACTOR",
                        help="multiply a parameter of tests/sim/parameters.def; may be repeated")
    parser.add_argument("--kernel", choices=(OLD_KERNEL, NEW_KERNEL, NEXT_KERNEL),
                        default=NEW_KERNEL, help="next has one doorbell for a batch of frames")
    instead = parser.add_mutually_exclusive_group()
    instead.add_argument("--sensitivity", nargs="*", metavar="NAME",
                         help="make these parameters, or all, 25%% lower and higher in turn")
    instead.add_argument("--profile", metavar="CASE",
                         help="show the busy functions of a case, such as 'bulk --size 65536'")
    instead.add_argument("--measure", action="store_true",
                         help="compare the measured parameters with this machine's CPU")
    arguments = parser.parse_args()
    simulator = Simulator(arguments.kernel, tuple(arguments.scale))

    if arguments.measure:
        print(tables.measurements())
        return
    print("All of this is simulated, apart from what others have published.\n")
    if arguments.sensitivity is not None:
        print(tables.sensitivity(simulator, arguments.sensitivity))
    elif arguments.profile:
        print(tables.profile(simulator, arguments.profile))
    else:
        print(tables.calibration(simulator.scales), end="\n\n")
        print(tables.driver(simulator), end="\n\n")
        print(tables.in_rings(simulator))


if __name__ == "__main__":
    try:
        main()
    except LabError as error:
        sys.exit(f"bench: {error}")
