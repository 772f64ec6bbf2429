# SPDX-License-Identifier: GPL-2.0-only
"""Bandwidth and latency in guests: against RXE and thunderbolt-net, and under faults."""

import json
import re
from collections.abc import Iterator
from functools import partial

from tests.benchmarks.rows import Row, in_turns
from tests.lab.usb4lab import Lab, LabError
from tests.support.product_hosts import (DEVICE, address, listens, run_ends, run_perftest,
                                         stop_thunderbolt_net, wait_connected)

RXE = "rxe0"
# With two CPUs in a guest, the baseline's link can stall for good.
RXE_RESTARTS, RXE_SECONDS = 3, 30
# The median of perftest's latency table, and the averages of its bandwidth table.
COLUMNS = {"us": 4, "MiB/s": 3, "M/s": 4}
# Low enough for four rails to leave the emulated CPUs some time.
RAIL_MIB = 16

# Bandwidth runs by count: perftest's timed mode needs a steadier clock than guests have.
WRITE_BANDWIDTH = "ib_write_bw -s 1M -t 16 -n"
SEND_LATENCY = "ib_send_lat -s 64 -n 1000"


def perftest(lab: Lab, command: str, unit: str, device: str = DEVICE,
             timeout: float = 600) -> float:
    a, b = lab.hosts
    return run_perftest(a, b, f"{command} -d {device} -x 1", timeout=timeout)[COLUMNS[unit]]


def own_bench(lab: Lab, device: str) -> dict[str, float]:
    a, b = lab.hosts
    command = f"usb4-rdma bench --device {device}"
    listener = a.start(f"exec {command} --listen")
    try:
        a.wait_until(listens(18520))
        output = b.run(f"{command} --runs 1 --json", timeout=300).stdout
    finally:
        listener.kill()
    return {row["id"]: row["median"] for row in json.loads(output)["results"]}


def tcp_bandwidth(lab: Lab, target: str) -> float:
    a, b = lab.hosts
    send = "dd if=/dev/zero bs=1M count=128 status=none"
    output = run_ends(a, "systemd-socket-activate -l 18600 --inetd --accept -E LANG=C sh -c "
                         "'dd of=/dev/null bs=1M 2>/tmp/tcp; kill $PPID' & wait; cat /tmp/tcp",
                      listens(18600), b, f"bash -c '{send} >/dev/tcp/{target}/18600'")
    [(size, seconds)] = re.findall(r"(\d+) bytes .* copied, ([\d.]+) s", output)
    return int(size) / 2**20 / float(seconds)


def start_rxe(lab: Lab) -> str:
    """Returns the first host's address on thunderbolt-net."""
    net_address, _ = lab.cables[0].start_thunderbolt_net()
    for host in lab.hosts:
        # With the default of 1500, RXE would have to make do with packets of 1 KiB.
        host.run("ip link set thunderbolt0 mtu 9000")
        host.run(f"modprobe rdma_rxe && rdma link add {RXE} type rxe netdev thunderbolt0")
    wait_connected(lab, rails=1)
    return net_address


def perftest_of_rxe(lab: Lab, command: str, unit: str) -> float:
    for _ in range(RXE_RESTARTS):
        try:
            return perftest(lab, command, unit, RXE, RXE_SECONDS)
        except LabError as error:
            if "did not end within" not in str(error):
                raise
        print(f"  The baseline has stalled, and starts again: {command}", flush=True)
        for host in lab.hosts:
            host.run(f"pkill -KILL -x {command.split()[0]}; rdma link delete {RXE}")
        stop_thunderbolt_net(lab)
        start_rxe(lab)
    return perftest(lab, command, unit, RXE)


def against_rxe(lab: Lab, runs: int) -> Iterator[Row]:
    net_address = start_rxe(lab)

    def compare(title: str, command: str, unit: str, at_least: float | None = None,
                at_most: float | None = None) -> Row:
        ours, baseline = (partial(each, lab, command, unit) for each in (perftest, perftest_of_rxe))
        return Row(title, unit, *in_turns(runs, ours, baseline), at_least, at_most)

    yield compare("WRITE bandwidth, 1 MiB", f"{WRITE_BANDWIDTH} 60", "MiB/s", at_least=6)
    yield compare("READ bandwidth, 1 MiB", "ib_read_bw -s 1M -n 60 -t 4", "MiB/s", at_least=6)
    yield compare("SEND bandwidth, 1 MiB", "ib_send_bw -s 1M -n 60 -t 16", "MiB/s", at_least=6)
    yield compare("WRITE latency, 64 B", "ib_write_lat -s 64 -n 1000", "us", at_most=0.2)
    yield compare("SEND latency, 64 B", SEND_LATENCY, "us", at_most=0.2)
    yield compare("SEND latency, 16 KiB", "ib_send_lat -s 16K -n 300", "us", at_most=0.2)
    yield compare("WRITE rate, 64 B", "ib_write_bw -s 64 -n 20000", "M/s", at_least=10)
    yield Row("TCP, against thunderbolt-net", "MiB/s",
              *in_turns(runs, partial(tcp_bandwidth, lab, address(lab.hosts[0])),
                        partial(tcp_bandwidth, lab, net_address)), at_least=1)
    pairs = [(own_bench(lab, DEVICE), own_bench(lab, RXE)) for _ in range(runs)]
    for title, name, unit in (("ds4: 86 exchanges of 16 KiB", "ds4_token", "ms"),
                              ("llama.cpp: an awaited tiny SEND", "llama_send", "us")):
        yield Row(title, unit, [ours[name] for ours, _ in pairs], [rxe[name] for _, rxe in pairs])


def under_strain(lab: Lab, runs: int) -> Iterator[Row]:
    def measure(command: str, unit: str, **faults: float) -> float:
        lab.set_faults(seed=1, **faults)
        return perftest(lab, command, unit)

    latency = partial(measure, SEND_LATENCY, "us")
    ten_round_trips = round(20 * latency())
    yield Row("Latency with interrupts throttled to ten round trips", "us",
              *in_turns(runs, partial(latency, throttle_us=ten_round_trips), latency), at_most=1.2)
    bandwidth = partial(measure, f"{WRITE_BANDWIDTH} 500", "MiB/s")
    yield Row("Bandwidth with 0.1% of frames lost", "MiB/s",
              *in_turns(runs, partial(bandwidth, loss=0.001), bandwidth), at_least=0.9)
    results = [own_bench(lab, DEVICE) for _ in range(runs)]
    yield Row("64 B latency beside a bulk QP", "us",
              [result["latency_beside_bulk"] for result in results],
              [result["send_latency"] for result in results], at_most=3)
    yield Row("That bulk QP's bandwidth meanwhile", "Gb/s",
              [result["bulk_beside_latency"] for result in results],
              [result["write_bandwidth"] for result in results])


def over_rails(lab: Lab, runs: int) -> Iterator[Row]:
    """For a lab with two cables. thunderbolt-net takes one ring of the cable that is left."""
    def bandwidth(rails: int) -> float:
        (lab.cables[1].plug if rails == 4 else lab.cables[1].unplug)()
        if rails == 1:
            lab.cables[0].start_thunderbolt_net()
        for host in lab.hosts if rails == 4 else []:
            host.run("modprobe -r thunderbolt_net")
        wait_connected(lab, rails=min(rails, 2))
        return perftest(lab, f"{WRITE_BANDWIDTH} {3 * RAIL_MIB * rails}", "MiB/s")

    lab.set_faults(rate_mib=RAIL_MIB)
    yield Row(f"Four rails against one, of {RAIL_MIB} MiB/s each", "MiB/s",
              *in_turns(runs, partial(bandwidth, 4), partial(bandwidth, 1)), at_least=3.7)
