# SPDX-License-Identifier: GPL-2.0-only
"""What a lab consists of."""

from dataclasses import dataclass
from pathlib import Path

from .errors import LabError
from .machine import Machine

HOST_NAMES = "abcdefgh"
TOPOLOGIES = ("mesh", "ring", "line")
KERNELS = ("6.12", "7", "debug", "debug-fixed")
PORTS_PER_ROUTER = {"amd": 1, "intel": 2}
MIN_MEMORY_MIB = 512


@dataclass(frozen=True)
class Options:
    """`router` and `kernel` are one value for all hosts, or one for each, joined by commas."""

    hosts: int = 2
    topology: str = "mesh"
    cables: int = 1
    router: str = "amd"
    kernel: str = "7"
    layer: str | None = None
    cpus: int = 1
    memory_mib: int = 4096
    cmdline: str = ""
    iommu: bool = False
    plugged: bool = True
    # An initramfs that dracut has made for the kernel, to boot through.
    initramfs: Path | None = None
    # Empty, or one Machine for each host.
    machines: tuple[Machine, ...] = ()

    def __post_init__(self) -> None:
        if not 1 <= self.hosts <= len(HOST_NAMES):
            raise LabError(f"a lab has 1 to {len(HOST_NAMES)} hosts, not {self.hosts}")
        if self.topology not in TOPOLOGIES:
            raise LabError(f"no topology is called {self.topology!r}; "
                           f"there are {', '.join(TOPOLOGIES)}")
        if self.topology == "ring" and self.hosts < 3:
            raise LabError(f"a ring has at least 3 hosts, not {self.hosts}")
        if self.cables not in (1, 2):
            raise LabError(f"a link has 1 or 2 cables, not {self.cables}")
        if self.cpus < 1 or self.memory_mib < MIN_MEMORY_MIB:
            raise LabError(f"a guest needs at least one CPU and {MIN_MEMORY_MIB} MiB")
        if len(self.machines) not in (0, self.hosts):
            raise LabError(f"{len(self.machines)} machines for {self.hosts} hosts")
        self.routers()
        self.kernels()

    def routers(self) -> list[str]:
        return self._per_host("router", self.router, tuple(PORTS_PER_ROUTER))

    def kernels(self) -> list[str]:
        return self._per_host("kernel", self.kernel, KERNELS)

    def _per_host(self, what: str, text: str, known: tuple[str, ...]) -> list[str]:
        values = text.split(",")
        for value in values:
            if value not in known:
                raise LabError(f"no {what} is called {value!r}; there are {', '.join(known)}")
        if len(values) not in (1, self.hosts):
            raise LabError(f"{len(values)} {what}s for {self.hosts} hosts")
        return values * (self.hosts // len(values))
