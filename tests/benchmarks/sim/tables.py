# SPDX-License-Identifier: GPL-2.0-only
"""The reports, as Markdown tables that also read well on a terminal."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from tests.benchmarks.sim import rings
from tests.benchmarks.sim.goals import Result, on_one_kernel, results
from tests.lab.usb4lab import cache
from tests.sim.calibration import POINTS, TOLERANCE
from tests.sim.profile import cores_by_function
from tests.sim.simulator import OLD_KERNEL, Simulator, figures, program

FACTORS = (0.75, 1.25)
BRIEF = "--count 40 --warm-up 3 --duration 6"
# A parameter that moves a figure by less is not named.
NOTABLE_CHANGE = 0.03
NOTABLE_CORES = 0.01
VERDICTS = {True: "met", False: "MISSED", None: ""}


def table(rows: Sequence[Sequence[str]]) -> str:
    """The first row is the heading."""
    widths = [max(map(len, column)) for column in zip(*rows)]
    ruled = [rows[0], ["-" * width for width in widths], *rows[1:]]
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in ruled)


def number(value: float | None) -> str:
    if value is None:
        return ""
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.1f}"


def goal(result: Result) -> str:
    if result.at_most is not None:
        return f"<= {number(result.at_most)}"
    cores = f", {result.most_cores:g} cores" if result.most_cores else ""
    return "" if result.at_least is None else f">= {number(result.at_least)}{cores}"


def calibration(scales: tuple[str, ...]) -> str:
    return table([("Raw rings", "Published", "Simulated", "Error", "")] + [
        (point.title, f"{point.published:g}", f"{point.simulated(scales):.3g}",
         f"{point.error(scales):+.0%}", VERDICTS[abs(point.error(scales)) <= TOLERANCE])
        for point in POINTS])


def driver(simulator: Simulator) -> str:
    heading = ("The driver", f"Linux {simulator.kernel}", OLD_KERNEL, "Limit", "Published", "Goal",
               "", "Cores", "Wake-ups/s")
    old_values = [result.value for result in on_one_kernel(replace(simulator, kernel=OLD_KERNEL))]
    pairs = zip(results(simulator), [*old_values, None])
    return table([heading] + [
        (f"{new.title}, {new.unit}", number(new.value), number(old), number(new.limit),
         number(new.published), goal(new), VERDICTS[new.is_met], f"{new.run['cores']:.2f}",
         f"{new.run['wakeups_per_s']:,.0f}")
        for new, old in pairs])


def in_rings(simulator: Simulator) -> str:
    return table([("In a ring", f"Linux {simulator.kernel}", "Limit", "Goal", "", "Cores")] + [
        (f"{result.title}, {result.unit}", number(result.value), number(result.limit),
         goal(result), VERDICTS[result.is_met], f"{result.run['cores']:.2f}")
        for result in rings.results(simulator)])


def sensitivity_row(base: Result, scaled: dict[str, Result]) -> tuple[str, ...]:
    """`scaled` has the same result for each NAME=FACTOR."""
    changes: dict[str, float] = {}
    for scale, result in scaled.items():
        name = scale.partition("=")[0]
        change = abs(result.value - base.value) / max(abs(base.value), 1)
        changes[name] = max(changes.get(name, 0), change)
    largest = sorted(changes, key=lambda name: -changes[name])[:3]
    values = [result.value for result in scaled.values()]
    flips = [scale for scale, result in scaled.items() if result.is_met != base.is_met]
    return (f"{base.title}, {base.unit}", number(base.value),
            f"{number(min(values))} to {number(max(values))}",
            ", ".join(f"{name} {changes[name]:.0%}" for name in largest
                      if changes[name] >= NOTABLE_CHANGE),
            VERDICTS[base.is_met], " ".join(flips) if len(flips) <= 3 else f"{len(flips)} runs")


def sensitivity(simulator: Simulator, names: Sequence[str]) -> str:
    """Scales each of the named parameters in turn, or without names each of all."""
    simulator = replace(simulator, defaults=BRIEF)
    base = results(simulator)
    steps = [f"{name}={factor}" for name in names or Simulator().run("parameters")
             for factor in FACTORS]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        runs = list(pool.map(results, [replace(simulator, scales=(*simulator.scales, step))
                                       for step in steps]))
    heading = ("Each parameter 25% lower and higher", "Unscaled", "Range", "Largest changes",
               "Goal", "Otherwise with")
    return table([heading] + [sensitivity_row(result, dict(zip(steps, scaled)))
                              for result, scaled in zip(base, zip(*runs))])


def profile(simulator: Simulator, arguments: str) -> str:
    cores = cores_by_function(simulator, arguments)
    return table([("Host", "Function", "Cores")] + [
        (*key, f"{cores[key]:.3f}") for key in sorted(cores, key=lambda key: (key[0], -cores[key]))
        if cores[key] >= NOTABLE_CORES])


def measurements() -> str:
    measured = figures(cache.tool(program("sim-measure")))
    blocks = figures(cache.tool(program("sim-count-blocks")))["awaited_write_blocks"]
    measured["block"] = measured.pop("awaited_write") / blocks
    model = Simulator().run("parameters")
    return table([("Parameter", "Frozen, ns", "This machine, ns")] + [
        (name, f"{model[name]:g}", f"{value:.3g}") for name, value in measured.items()])
