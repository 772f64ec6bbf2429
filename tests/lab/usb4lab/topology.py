# SPDX-License-Identifier: GPL-2.0-only
"""Which port of which host each cable joins. Hosts are known by their index."""

import itertools
import math
from pathlib import Path

from .options import PORTS_PER_ROUTER, Options

# A host, and the number of one of its ports.
End = tuple[int, int]


def links(options: Options) -> list[tuple[int, int]]:
    """The pairs of neighbours: ab, ac, bc in a mesh; ab, bc in a line; ab, bc, ca in a ring."""
    hosts = range(options.hosts)
    if options.topology == "mesh":
        return list(itertools.combinations(hosts, 2))
    return list(itertools.pairwise([*hosts, 0] if options.topology == "ring" else hosts))


def wires(options: Options) -> list[tuple[End, End]]:
    """The ends of each cable, link by link."""
    ports = [itertools.count() for _ in range(options.hosts)]
    return [((a, next(ports[a])), (b, next(ports[b])))
            for a, b in links(options) for _ in range(options.cables)]


def router_numbers(options: Options) -> list[range]:
    """For each host, the emulator's numbers for its routers. A lone host has some too."""
    pairs = links(options)
    ports = (options.cables * max(sum(host in pair for pair in pairs), 1)
             for host in range(options.hosts))
    counts = (math.ceil(count / PORTS_PER_ROUTER[model])
              for count, model in zip(ports, options.routers()))
    return list(itertools.starmap(range, itertools.pairwise([0, *itertools.accumulate(counts)])))


def router_sockets(options: Options, directory: Path) -> list[list[Path]]:
    return [[directory / f"router{number}" for number in numbers]
            for numbers in router_numbers(options)]


def emulator_arguments(options: Options, directory: Path) -> list[str]:
    models, routers = options.routers(), router_numbers(options)

    def plug(end: End) -> str:
        router, port = divmod(end[1], PORTS_PER_ROUTER[models[end[0]]])
        return f"{routers[end[0]][router]}.{port}"

    return ([f"-r{model}:{path}" for model, paths in zip(models, router_sockets(options, directory))
             for path in paths] + [f"-c{plug(a)}:{plug(b)}" for a, b in wires(options)])
