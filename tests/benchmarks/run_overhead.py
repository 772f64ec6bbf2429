# SPDX-License-Identifier: GPL-2.0-only
"""What usb4-rdma run adds to a command's start."""

import shlex
import statistics
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from tests.benchmarks.rows import Row
from tests.lab.usb4lab import Lab
from tests.tools.clusters import cluster, ring
from tests.tools.command import program
from tests.tools.tree import Keys, Tree

STARTS = 20
# Prints the time just before each start, and has the command print its own.
SCRIPT = f"for _ in $(seq {STARTS}); do echo $EPOCHREALTIME; \"$@\" date +%s.%N; done"


def added_milliseconds(shell: Callable[[list[str]], str], prefix: list[str]) -> float:
    def delay(words: list[str]) -> float:
        times = [float(word) for word in shell(["bash", "-c", SCRIPT, "bash", *words]).split()]
        return statistics.median(end - start for start, end in zip(times[::2], times[1::2]))

    return 1000 * (delay(prefix) - delay([]))


def run_natively(runs: int) -> Iterator[Row]:
    def shell(words: list[str]) -> str:
        return subprocess.run(words, check=True, capture_output=True, text=True).stdout

    with tempfile.TemporaryDirectory() as name:
        tree = Tree(Path(name, "tree"), Keys(Path(name)))
        tree.change(dict(cluster(ring(4))))
        prefix = [str(program(sanitized=False)), "run", "--root", str(tree.path)]
        yield Row("Added to a start, on a made-up host among four", "ms",
                  [added_milliseconds(shell, prefix) for _ in range(runs)], at_most=50)


def run_in_guest(lab: Lab, runs: int) -> Iterator[Row]:
    def shell(words: list[str]) -> str:
        return lab.hosts[0].run(shlex.join(words), user="user", timeout=300).stdout

    for title, prefix in (("usb4-rdma run", ["usb4-rdma", "run"]), ("env", ["env"])):
        yield Row(f"Added to a start by {title}", "ms",
                  [added_milliseconds(shell, prefix) for _ in range(runs)])
