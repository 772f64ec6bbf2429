# SPDX-License-Identifier: GPL-2.0-only
"""A whole lab: wires up the emulator and the guests, and takes them down again."""

import contextlib
import fcntl
import os
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from . import cache, qemu, topology
from .boot import System
from .cable import Cable, Port
from .emulator import Emulator
from .errors import LabError
from .faults import ROUTER_FAULTS
from .host import Host
from .options import HOST_NAMES, Options

LOGS = cache.CHECKOUT / "build/lab"
LOCK = Path("/run/lock/usb4-rdma-lab")


class Lab:
    """A context manager; its keyword arguments are those of Options."""

    _running = False

    def __init__(self, **options: Any) -> None:
        self.options = Options(**options)
        self.hosts: list[Host] = []
        self.cables: list[Cable] = []
        self._cleanup = contextlib.ExitStack()

    def __enter__(self) -> "Lab":
        systems = [System.prepare(kernel, self.options.layer) for kernel in self.options.kernels()]
        with contextlib.ExitStack() as cleanup:
            cleanup.enter_context(self._only_lab())
            self.logs = _new_log_directory()
            self.share = self.logs / "share"
            scratch = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="usb4-lab.")))
            self._assemble(systems, scratch, cleanup)
            self._boot()
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._cleanup.close()
        for host in self.hosts:
            if report := host.new_report():
                raise LabError(f"the kernel of host {host.name} has reported a bug:\n{report}")

    def host(self, name: str) -> Host:
        for host in self.hosts:
            if host.name == name:
                return host
        raise LabError(f"no host is called {name!r}")

    def cables_between(self, one: Host, other: Host) -> list[Cable]:
        """The one or two cables of a link, whether they are plugged in or not."""
        cables = [cable for cable in self.cables
                  if {end.host for end in cable.ends} == {one, other}]
        if not cables:
            raise LabError(f"no cable joins {one.name} and {other.name}")
        return cables

    def neighbours(self, host: Host) -> list[Host]:
        """The hosts that it has a cable to, in the order of their names."""
        links = [{end.host for end in cable.ends} for cable in self.cables]
        return [other for other in self.hosts if {host, other} in links]

    def set_faults(self, *, seed: int = 1, **faults: float) -> None:
        """Sets faults of either kind everywhere, and ends the others."""
        of_routers = {name: faults.pop(name) for name in ROUTER_FAULTS if name in faults}
        for cable in self.cables:
            cable.set_faults(seed=seed, **faults)
        for host in self.hosts:
            host.set_faults(seed=seed, **of_routers)

    @classmethod
    @contextlib.contextmanager
    def _only_lab(cls) -> Iterator[None]:
        """Guests starve each other of CPU, so labs take turns."""
        if cls._running:
            raise LabError("this process already runs a lab, and would wait for it forever")
        with LOCK.open("w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                print("lab: waiting for another lab to end", file=sys.stderr, flush=True)
                fcntl.flock(lock, fcntl.LOCK_EX)
            cls._running = True
            try:
                yield
            finally:
                cls._running = False

    def _assemble(self, systems: list[System], scratch: Path,
                  cleanup: contextlib.ExitStack) -> None:
        options, models = self.options, self.options.routers()
        routers = topology.router_numbers(options)
        sockets = topology.router_sockets(options, scratch)

        emulator = Emulator(topology.emulator_arguments(options, scratch), self.logs / "emulator")
        cleanup.callback(emulator.stop)
        emulator.ask("counters", 0)  # It answers once its sockets are there for QEMU.

        addresses = {HOST_NAMES[i]: f"192.0.2.{i + 1}" for i in range(options.hosts)}
        self.hosts = []
        for index, (name, system) in enumerate(zip(addresses, systems)):
            initramfs = scratch / f"{name}.cpio"
            uefi = options.machines[index] if options.machines else None
            system.write_initramfs(initramfs, name, addresses, keeps_changes=bool(uefi),
                                   inside=options.initramfs)
            command = (qemu.machine(options, system, initramfs, uefi) + qemu.routers(sockets[index])
                       + qemu.side_network(index, options.hosts, scratch))
            self.hosts.append(Host(name, addresses[name], system.release, models[index],
                                   routers[index], emulator, command, self.logs))
            cleanup.callback(self.hosts[-1].power_off)
        self.cables = [
            Cable(index, (Port(self.hosts[a[0]], a[1]), Port(self.hosts[b[0]], b[1])), emulator)
            for index, (a, b) in enumerate(topology.wires(options))]

    def _boot(self) -> None:
        plugged = self.cables if self.options.plugged else []
        for cable in plugged:
            cable.plug(wait=False)
        for host in self.hosts:
            host.power_on()
        for host in self.hosts:
            host.wait_booted()
        for cable in plugged:
            cable.wait()


def _new_log_directory() -> Path:
    LOGS.mkdir(parents=True, exist_ok=True)
    logs = Path(tempfile.mkdtemp(prefix=time.strftime("%Y%m%d-%H%M%S-"), dir=LOGS))
    (logs / "share").mkdir()
    os.chmod(logs / "share", 0o1777)
    (LOGS / "latest").unlink(missing_ok=True)
    (LOGS / "latest").symlink_to(logs.name)
    return logs
