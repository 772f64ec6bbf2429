# SPDX-License-Identifier: GPL-2.0-only
"""The cases that the data path is judged by. The published figures are neuhaus/donnerkeule's."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from tests.benchmarks.sim import limits
from tests.sim.simulator import OLD_KERNEL, Simulator

SHORT, DECODE = 64, 16384
BULK = "bulk --size 1048576"
# Long enough that the poller has woken for nearly all of it.
PING_PONG = "ping-pong --h2h --count 2000"
SHARE_OF_LIMIT = 0.95


@dataclass(frozen=True)
class Result:
    """A figure, and `run`, which is all that the simulator has printed with it."""

    title: str
    unit: str
    value: float
    run: dict[str, float]
    limit: float | None = None
    published: float | None = None
    at_most: float | None = None
    at_least: float | None = None
    most_cores: float | None = None

    @property
    def is_met(self) -> bool | None:
        if self.at_most is not None:
            return self.value <= self.at_most
        if self.at_least is None:
            return None
        has_cores = self.most_cores is None or self.run["cores"] <= self.most_cores
        return self.value >= self.at_least and has_cores


def model_of(simulator: Simulator, arguments: str) -> dict[str, float]:
    return simulator.run("parameters --h2h" if "--h2h" in arguments else "parameters")


def latencies(simulator: Simulator) -> Iterator[Result]:
    def latency(title: str, arguments: str, size: int, at_most: float | None,
                published: float | None = None, figure: str = "median_us") -> Result:
        run = simulator.run(f"{arguments} --size {size}")
        limit = limits.latency_us(model_of(simulator, arguments), size)
        return Result(title, "us", run[figure], run, limit, published, at_most)

    yield latency("64 B, back to back, H2H", PING_PONG, SHORT, 5, 7.1)
    for title, pause in ("350 us", 350), ("5 ms", 5000):
        arguments = f"after-pause --h2h --pause {pause}"
        yield latency(f"64 B after {title}, median", arguments, SHORT, 6)
        yield latency(f"64 B after {title}, 99th percentile", arguments, SHORT, 10, figure="p99_us")
    yield latency("64 B WRITE after 5 ms, spinning on memory",
                  "after-pause --h2h --pause 5000 --write", SHORT, 6)
    exchange = "exchange --pause 350 --memory cold"
    yield latency("16 KiB exchange after 350 us", exchange, DECODE, 11, 23.5)
    yield latency("16 KiB exchange after 350 us, H2H", f"{exchange} --h2h", DECODE, 9, 12.1)


def bandwidths(simulator: Simulator) -> Iterator[Result]:
    def bulk(title: str, options: str, published: float | None = None) -> Result:
        run = simulator.run(f"{BULK} {options}")
        ways = 2 if "--both-ways" in options else 1
        limit = ways * limits.bandwidth_gbps(model_of(simulator, options))
        return Result(title, "Gb/s", run["gbps"], run, limit, published)

    for result in bulk("Bulk one way", "", 44.9), bulk("Bulk one way, H2H", "--h2h", 74.8):
        yield replace(result, at_least=SHARE_OF_LIMIT * (result.limit or 0), most_cores=2.5)
    yield bulk("The same between cold buffers", "--h2h --memory cold")
    yield bulk("The same between write-combined buffers", "--h2h --memory write-combined")
    yield bulk("The same in WRITEs of 16 KiB, 64 at a time",
               f"--h2h --size {DECODE} --depth 64 --duration 5")
    alone = bulk("Bulk both ways, H2H", "--h2h --both-ways", 116)
    yield replace(alone, at_least=min(120, SHARE_OF_LIMIT * (alone.limit or 0)), most_cores=4)

    # With awaited WRITEs only one host sends short requests, so the other need not hold back.
    quiet = simulator.run(f"{PING_PONG} --size {SHORT}")
    for title, options in ("64 B ping-pongs", ""), ("awaited 64 B WRITEs", "--write"):
        run = simulator.run(f"{BULK} --h2h --both-ways --dialogue {options}")
        yield Result(f"What its slower way keeps beside {title}", "%",
                     100 * run["slowest_flow_gbps"] / (alone.value / 2), run, at_least=70)
        yield Result("Their latency, against back to back", "times",
                     run["median_us"] / quiet["median_us"], run, at_most=3)


def on_one_kernel(simulator: Simulator) -> list[Result]:
    idle = simulator.run("idle --count 1")
    return [*latencies(simulator), *bandwidths(simulator),
            Result("Wake-ups with no job running", "/s", idle["wakeups_per_s"], idle, at_most=10)]


def throttle_cost(simulator: Simulator) -> Result:
    pairs = zip(latencies(replace(simulator, kernel=OLD_KERNEL)), latencies(simulator))
    old, new = max(pairs, key=lambda pair: pair[0].value - pair[1].value)
    # The published latency rises from 7.1 to 65.
    return Result("The most that Linux before 7.2 adds to a latency", "us", old.value - new.value,
                  old.run, published=65 - 7.1, at_most=1)


def results(simulator: Simulator) -> list[Result]:
    return [*on_one_kernel(simulator), throttle_cost(simulator)]
