# SPDX-License-Identifier: GPL-2.0-only
"""The verbs of the `lab` command that concern running guests."""

import argparse
import dataclasses
import functools
import os
import shlex
import signal
import sys
import threading
import time

from . import server
from .cable import Cable
from .counters import Frames
from .errors import LabError
from .faults import CABLE_FAULTS, ROUTER_FAULTS
from .lab import Lab
from .options import Options
from .server import Client

POLL_SECONDS = 0.02


def add_up_options(up: argparse.ArgumentParser) -> None:
    up.add_argument("--hosts", type=int, help="1 to 8, called a, b, c and so on")
    up.add_argument("--topology", help="mesh, ring or line")
    up.add_argument("--cables", type=int, help="for each link: 1 or 2")
    up.add_argument("--router", help="amd or intel; or one for each host, as in amd,intel")
    up.add_argument("--kernel", help="6.12, 7, debug or debug-fixed; or one for each host")
    up.add_argument("--layer", help="boot from this layer over the guest tree")
    up.add_argument("--cpus", type=int, help="of each guest")
    up.add_argument("--memory", type=int, dest="memory_mib", metavar="MIB", help="of each guest")
    up.add_argument("--cmdline", help="more for the kernel's command line")
    up.add_argument("--iommu", action="store_true", help="give each guest one, in strict mode")
    up.add_argument("--plugged", action=argparse.BooleanOptionalAction, help="the cables, at boot")
    up.add_argument("--minutes", type=float, default=30, help="stop after that long")
    up.add_argument("-d", "--detach", action="store_true", help="return once the guests are up")
    up.set_defaults(**dataclasses.asdict(Options()))


def add_ctl_actions(ctl: argparse.ArgumentParser) -> None:
    actions = ctl.add_subparsers(dest="action", required=True)
    actions.add_parser("status", help="list the hosts and cables")
    plug = actions.add_parser("plug", help="and wait until the hosts have found each other")
    unplug = actions.add_parser("unplug", help="and wait until the hosts have detected it")
    faults = actions.add_parser("faults", help="set them everywhere; those not named are ended")
    for action in (plug, unplug):
        action.add_argument("cable", type=int, nargs="?", help="default: all")
    for name, meaning in (CABLE_FAULTS | ROUTER_FAULTS).items():
        faults.add_argument(f"--{name.replace('_', '-')}", type=float, default=0, metavar="N",
                            help=meaning)
    faults.add_argument("--seed", type=int, default=1)
    counters = actions.add_parser("counters", help="frames, interrupts and register accesses")
    counters.add_argument("host", nargs="?", help="default: all")
    actions.add_parser("net", help="bring thunderbolt-net up").add_argument(
        "cable", type=int, nargs="?", help="default: all")


def parse(arguments: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="lab")
    verbs = parser.add_subparsers(dest="verb", required=True)
    add_up_options(verbs.add_parser("up", formatter_class=argparse.ArgumentDefaultsHelpFormatter))
    run = verbs.add_parser("exec")
    run.add_argument("--user", default="root", help="root, or the ordinary user `user`")
    run.add_argument("--timeout", type=float, default=300, metavar="SECONDS")
    run.add_argument("host")
    run.add_argument("command", help="a line for the shell, or a program and its arguments")
    run.add_argument("arguments", nargs=argparse.REMAINDER)
    add_ctl_actions(verbs.add_parser("ctl"))
    verbs.add_parser("down")
    return parser.parse_args(arguments)


def status(lab: Lab) -> str:
    return "\n".join(
        [f"host {host.name}: {host.address}, {host.router}, Linux {host.release}"
         for host in lab.hosts]
        + [f"{repr(cable)[1:-1]}, {'plugged' if cable.plugged else 'unplugged'}"
           for cable in lab.cables]
        + [f"logs: {lab.logs}"])


def execute(lab: Lab, args: argparse.Namespace, client: Client) -> int:
    command = shlex.join([args.command, *args.arguments]) if args.arguments else args.command
    process = lab.host(args.host).start(command, user=args.user, on_output=client.write)
    deadline = time.monotonic() + args.timeout
    while process.running and time.monotonic() < deadline:
        if client.hangs_up_within(POLL_SECONDS):
            break
    if process.running:
        process.kill()
        raise LabError(f"`{command}` did not end within {args.timeout:g} s")
    return process.wait(check=False).returncode


def chosen_cables(lab: Lab, index: int | None) -> list[Cable]:
    if index is None:
        return lab.cables
    if not 0 <= index < len(lab.cables):
        raise LabError(f"there is no cable {index}")
    return [lab.cables[index]]


def control(lab: Lab, args: argparse.Namespace, client: Client) -> None:
    hosts = [lab.host(args.host)] if getattr(args, "host", None) else lab.hosts
    cables = chosen_cables(lab, getattr(args, "cable", None))
    match args.action:
        case "status":
            client.print(status(lab))
        case "plug" | "unplug":
            for cable in cables:
                getattr(cable, args.action)(wait=False)
            for cable in cables:
                cable.wait()
        case "faults":
            lab.set_faults(seed=args.seed, **{name: getattr(args, name)
                                              for name in CABLE_FAULTS | ROUTER_FAULTS})
        case "net":
            for cable in cables:
                client.print(f"cable {cable.index}: {' - '.join(cable.start_thunderbolt_net())}")
        case "counters":
            for host in hosts:
                counters = host.counters()
                rows = {host.name: counters.totals()} | {
                    f"{host.name} port {port} ring {ring}": dataclasses.asdict(frames)
                    for (port, ring), frames in counters.rings.items() if frames != Frames()}
                for title, row in rows.items():
                    client.print(f"{title}: " + " ".join(f"{k}={v}" for k, v in row.items()))


def handle(lab: Lab, arguments: list[str], client: Client) -> int:
    args = parse(arguments)
    if args.verb == "exec":
        return execute(lab, args, client)
    if args.verb == "down":
        signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)
        threading.Event().wait()  # The client's answer is this process's exit.
    control(lab, args, client)
    return 0


def up(args: argparse.Namespace) -> int:
    lab = Lab(**{field.name: getattr(args, field.name) for field in dataclasses.fields(Options)})
    is_up, announce = os.pipe()
    if args.detach and os.fork():
        os.close(announce)
        return 0 if os.read(is_up, 1) else 1

    def on_ready() -> None:
        print(status(lab), flush=True)
        if args.detach:
            os.setsid()
            nowhere = os.open(os.devnull, os.O_RDWR)
            for fd in range(3):
                os.dup2(nowhere, fd)
            os.write(announce, b"1")

    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: sys.exit(0))
    with lab:
        server.serve(functools.partial(handle, lab), args.minutes * 60, on_ready)
    return 0


def main(arguments: list[str]) -> int:
    args = parse(arguments)
    if args.verb == "up":
        return up(args)
    answer = server.request(arguments)
    if answer is None and args.verb != "down":
        raise LabError("the lab has stopped")
    return answer or 0


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except LabError as error:
        sys.exit(f"lab: {error}")
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
