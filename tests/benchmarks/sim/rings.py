# SPDX-License-Identifier: GPL-2.0-only
"""The cases that forwarding is judged by. Each host of a ring has one cable to each neighbour."""

from collections.abc import Iterator

from tests.benchmarks.sim import limits
from tests.benchmarks.sim.goals import BULK, DECODE, SHORT, Result, model_of
from tests.sim.simulator import Simulator

# In a ring of five, there is one shortest path to each host.
ONE_PATH = "--hosts 5"
ONE_FLOW = f"{BULK} --one-flow --duration 10"
PREFILL = 4 * 2**20


def hops(simulator: Simulator) -> Iterator[Result]:
    limit = limits.latency_us(model_of(simulator, "--h2h"), SHORT, cables=1)
    for title, case in ("back to back", "ping-pong"), ("after 5 ms", "after-pause --pause 5000"):
        near, far = (simulator.run(f"{case} --h2h --count 50 {ONE_PATH} --hops {count}")
                     for count in (1, 2))
        yield Result(f"What a hop adds to 64 B, {title}", "us",
                     far["median_us"] - near["median_us"], far, limit, at_most=6)
    run = simulator.run("ping-pong --h2h --count 50 --hosts 16")
    yield Result("64 B to a neighbour, among 16 hosts", "us", run["median_us"], run, limit,
                 at_most=5)


def transit(simulator: Simulator) -> Iterator[Result]:
    for title, options in ("", ""), (", H2H", "--h2h"):
        near, far = (simulator.run(f"{ONE_FLOW} {options} {ONE_PATH} --hops {count}")
                     for count in (1, 2))
        yield Result(f"Bulk across a host, against one cable{title}", "%",
                     100 * far["gbps"] / near["gbps"], far, at_least=85)
    run = simulator.run(f"{ONE_FLOW} --h2h --hosts 4 --hops 2")
    yield Result("Bulk to the opposite of 4 hosts, H2H", "Gb/s", run["gbps"], run,
                 limits.bandwidth_gbps(model_of(simulator, "--h2h")))


def all_reduces(simulator: Simulator) -> Iterator[Result]:
    model = model_of(simulator, "--h2h")
    for title, size, count in ("16 KiB", DECODE, 100), ("4 MiB", PREFILL, 3):
        for hosts in 4, 8:
            run = simulator.run(f"all-reduce --h2h --hosts {hosts} --size {size} --count {count}")
            yield Result(f"All-reduce of {title} on {hosts} hosts, H2H", "us", run["median_us"],
                         run, limits.all_reduce_us(model, size, hosts))


def results(simulator: Simulator) -> list[Result]:
    return [*hops(simulator), *transit(simulator), *all_reduces(simulator)]
