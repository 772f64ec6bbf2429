# SPDX-License-Identifier: GPL-2.0-only
"""Working with guests that run the product."""

import json
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tests.lab.usb4lab import Host, Lab, LabError, Process

MODULE = "thunderbolt_ibverbs"
DEVICE = "usb4_rdma0"
INTERFACE = "usb4rdma0"
CABLES = f"/sys/bus/thunderbolt/drivers/{MODULE}/*/usb4_rdma"
HOSTS = "/sys/devices/usb4_rdma/host-*"
# Where perftest and the pingpong programs listen.
STOCK_PORT = 18515
CM_LISTENS = "rdma resource show cm_id | grep -q LISTEN"
# perftest gives up if a guest loses its CPU while it calibrates the clock. With -R its client
# may also connect before its server listens, and can crash as it tries again.
PERFTEST_RACES = re.compile(r"Correlation coefficient"
                            r"|RDMA_CM_EVENT_(UNREACHABLE; error: 1|REJECTED; error: 8)\.")
PERFTEST_ATTEMPTS = 5
EVERY_FAULT = dict(loss=0.001, damage=0.001, cut=0.001, burst=16, control_loss=0.1,
                   control_repeat=0.2, skew_us=1000, slow=1, interrupt_loss=0.5, throttle_us=128)

# What the stock core, the module loader, NVMe and UCX's shared memory say, whatever our module
# does. A notification fails when a cable is pulled just after any service was loaded or unloaded,
# and a timer is late when a guest loses its core.
EXPECTED_WARNINGS = re.compile(r"device links to tunneled native ports are missing"
                               r"|failed to send properties changed notification"
                               r"|hrtimer: interrupt took|mlock ulimits for SHM_HUGETLB"
                               r"|loading out-of-tree module taints kernel"
                               r"|module verification failed|enable CONFIG_NVME_MULTIPATH")


def address(host: Host) -> str:
    return host.run(f"cat /sys/class/net/{INTERFACE}/usb4_rdma/ipv4").stdout.strip()


def cable_values(host: Host, name: str) -> list[str]:
    return host.run(f"cat {CABLES}/{name}", check=False).stdout.split()


def wait_for_cables(host: Host, name: str, values: list[str]) -> None:
    host.wait_until(f'now=$(echo $(cat {CABLES}/{name})); echo "$now"; '
                    f'test "$now" = "{" ".join(values)}"', timeout=120)


def reload(host: Host, parameters: str = "") -> None:
    host.run(f"rmmod {MODULE} && modprobe {MODULE} {parameters} && udevadm settle")


def stop_thunderbolt_net(lab: Lab) -> None:
    for host in lab.hosts:
        host.run("rmmod thunderbolt_net")


def wedged_rings(lab: Lab) -> int:
    return sum(host.counters().wedged_rings for host in lab.hosts)


def wait_connected(lab: Lab, rails: int = 2) -> None:
    """Waits until each plugged cable has that many working rails, and udev has set the routes."""
    # Where one host has the debug kernel it is the first, and is best left alone meanwhile.
    for host in reversed(lab.hosts):
        ends = [end for cable in lab.cables if cable.plugged for end in cable.ends
                if end.host is host]
        wait_for_cables(host, "rails", [str(rails)] * len(ends))
        host.wait_until(f"for peer in $(cat {CABLES}/peer_ipv4); do "
                        f"ip route show $peer dev {INTERFACE} | grep -q src || exit; done")
        # An event that is still queued would undo what the test does to the routes next.
        host.run("udevadm settle", timeout=150)


def wait_for_cluster(hosts: list[Host]) -> None:
    """Waits until each of these hosts reaches the others and no more, and has their routes."""
    for host in reversed(hosts):
        host.wait_until(f'test "$(grep -cx connected {HOSTS}/state | grep -c :1)" = '
                        f'{len(hosts) - 1} && for each in $(cat {HOSTS}/ipv4); do '
                        f'ip route get $each | grep -Eq "^local|dev {INTERFACE}" || exit; done',
                        timeout=120)


def statistics(host: Host) -> dict[str, int]:
    [link] = json.loads(host.run(f"rdma -j statistic show link {DEVICE}/1").stdout)
    return {name: value for name, value in link.items() if name not in ("ifname", "port")}


def verdict_of_run(errors: str) -> str:
    """The last line of `usb4-rdma run`. A shell may add its own, about a signal."""
    return [line for line in errors.splitlines() if line.startswith("usb4-rdma: ")][-1]


def counted_by_run(errors: str) -> list[float]:
    """The bytes sent and received."""
    amounts = re.findall(r"(?:sent|received) ([\d.]+) (\w?)B", verdict_of_run(errors))
    assert len(amounts) == 2, errors
    return [float(number) * 1000 ** ["", *"kMG"].index(prefix) for number, prefix in amounts]


@contextmanager
def moved_by_rdma(*hosts: Host, at_least: int) -> Iterator[None]:
    """Fails unless each host's device sends or receives that many bytes of verbs meanwhile."""
    def payload(host: Host) -> int:
        counts = statistics(host)
        return counts["rdma_tx_bytes"] + counts["rdma_rx_bytes"]

    before = [payload(host) for host in hosts]
    yield
    for host, start in zip(hosts, before):
        assert payload(host) - start >= at_least, host


def run_ends(server: Host, serve: str, ready: str | None, client: Host, connect: str, *,
             timeout: float = 120) -> str:
    """Runs two commands as an ordinary user, the second once the command `ready` succeeds.

    Returns both outputs, the client's first.
    """
    serving = server.start(serve, user="user")
    try:
        if ready:
            server.wait_until(ready)
        output = client.run(connect, user="user", timeout=timeout).stdout
        return output + serving.wait().stdout
    except BaseException as error:
        error.add_note(f"{server.name}: {serving.stdout}{serving.stderr}")
        serving.kill()
        raise


def listens(port: int) -> str:
    return f"ss -ltn | grep -q :{port}"


def run_pair(server: Host, client: Host, command: str, *, timeout: float = 120,
             port: int | None = None) -> str:
    """Runs a program on both, and gives the client the server's name.

    The programs of tests/verbs wait for their server. For others, give the server's `port`.
    """
    return run_ends(server, command, listens(port) if port else None, client,
                    f"{command} {server.name}", timeout=timeout)


def check_cases(server: Host, client: Host, command: str, *, timeout: float = 600) -> None:
    """Runs a program of named cases, with our interface for its TCP connection too."""
    cases = server.run(f"{command} --list").stdout.split()
    output = run_ends(server, command, None, client, f"{command} {address(server)}",
                      timeout=timeout)
    assert cases and output.splitlines() == [f"ok {case}" for case in cases] * 2


def start_long_transfer(lab: Lab, programs: Path, seconds: int,
                        options: str = "--type rc --max-size 2M") -> list[Process]:
    """Returns both ends of a checked transfer, once data is flowing."""
    a, b = lab.hosts[:2]
    command = f"{programs}/transfer {options} --seconds {seconds}"
    ends = [a.start(command, user="user"), b.start(f"{command} {a.name}", user="user")]
    try:
        wait_for_traffic(b)
    except LabError as error:
        error.add_note("".join(end.stdout + end.stderr for end in ends))
        raise
    return ends


def finish_transfer(lab: Lab, ends: list[Process]) -> int:
    """Lets a long transfer end early. Returns the bytes that it has moved and checked."""
    lab.hosts[1].run("pkill -USR1 -x transfer")
    sizes = [re.findall(r"ok transfer: .* (\d+) bytes", end.wait(300).stdout) for end in ends]
    assert sizes[0] == sizes[1] != []
    return int(sizes[0][0])


def wait_for_traffic(host: Host) -> None:
    count = f"$(cat /sys/class/infiniband/{DEVICE}/ports/1/hw_counters/rx_frames)"
    start = int(host.run(f"echo {count}").stdout)
    host.wait_until(f"test {count} -gt {start + 500}", timeout=120)


def suspend_under_traffic(sleeper: Host, other: Host, programs: Path, then: str = "true") -> None:
    """The emulator has no power management, so this stops short of the controller's suspend.

    The lab's agent and its shared directories do not outlast it. So the sleeper runs `then` by
    itself once the transfer is over, and is booted again.
    """
    options = "--type rc --max-size 256K --seconds 20"
    server = other.start(f"{programs}/transfer {options}")
    script = f"/opt/transfer {options} {other.name} && {then} && echo all is well >/dev/kmsg"
    sleeper.run(f"cp {programs}/transfer /opt && systemd-run sh -c '{script}'")
    wait_for_traffic(other)
    start = len(sleeper.console.read_text())
    try:
        sleeper.start("echo devices >/sys/power/pm_test; dmesg -n 7; echo freeze >/sys/power/state")
        assert "ok transfer" in server.wait(180).stdout
        deadline = time.monotonic() + 300
        while "all is well" not in sleeper.console.read_text()[start:]:
            assert time.monotonic() < deadline, sleeper.console.read_text()[-2000:]
            time.sleep(0.5)
        assert "PM: suspend exit" in sleeper.console.read_text()[start:]
    finally:
        sleeper.power_off()
        sleeper.power_on()
        sleeper.wait_booted()


def run_perftest(server: Host, client: Host, command: str, *, timeout: float = 120) -> list[float]:
    """Returns the numbers under the header of perftest's table."""
    ready, target = listens(STOCK_PORT), server.name
    if " -R" in command:
        ready, target = CM_LISTENS, address(server)
    for attempts_left in reversed(range(PERFTEST_ATTEMPTS)):
        try:
            output = run_ends(server, command, ready, client, f"{command} {target}",
                              timeout=timeout)
            break
        except LabError as error:
            said = " ".join([str(error), *error.__notes__])
            if not attempts_left or not PERFTEST_RACES.search(said):
                raise
    row = re.search(r"^ #bytes.*\n(.*)", output, re.MULTILINE)
    assert row, output
    return [float(number) for number in row[1].split()]


def new_warnings(host: Host) -> list[str]:
    """The kernel's warnings and errors since the last call, from the thunderbolt core's start."""
    lines = host.dmesg("warn", clear=True).splitlines()
    starts = [i for i, line in enumerate(lines) if "tunneled native ports" in line]
    return [line for line in lines[min(starts, default=0):] if not EXPECTED_WARNINGS.search(line)]


def rail_warnings(host: Host) -> list[str]:
    """What the watchdog has logged since the last call, which is all that may have been."""
    lines = new_warnings(host)
    found = [re.search(rf"{MODULE} \S+: (rail \d .*)", line) for line in lines]
    assert all(found), lines
    return sorted(match[1] for match in found if match)
