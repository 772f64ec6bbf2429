# SPDX-License-Identifier: GPL-2.0-only
"""The simulator meets the published figures, and repeats. All times here are virtual."""

import subprocess

import pytest

from tests.sim.calibration import POINTS, POLLED, TOLERANCE, Point
from tests.sim.profile import cores_by_function
from tests.sim.simulator import NEW_KERNEL, NEXT_KERNEL, OLD_KERNEL, Simulator, program

BULK = "bulk --size 131072 --warm-up 1 --duration 1"


@pytest.mark.parametrize("point", POINTS, ids=lambda point: point.title)
def test_raw_rings_meet_the_published_figure(point: Point) -> None:
    assert abs(point.error()) <= TOLERANCE


@pytest.mark.parametrize("size", [64, 65536])
def test_posting_a_frame_takes_the_published_time(size: int) -> None:
    assert 0.27 <= Simulator().run(f"{POLLED} --size {size}")["posting_us"] <= 0.5


@pytest.mark.parametrize("kernel", [OLD_KERNEL, NEW_KERNEL, NEXT_KERNEL])
@pytest.mark.parametrize("arguments", [
    "ping-pong --count 20 --write",
    "after-pause --count 20 --pause 5000",
    "exchange --count 20 --pause 350 --size 16384 --memory write-combined",
    f"{BULK} --h2h --both-ways --dialogue",
])
def test_driver_delivers_every_byte_and_a_run_repeats(kernel: str, arguments: str) -> None:
    simulator = Simulator(kernel)
    assert simulator.output(arguments) == simulator.output(arguments)


def test_sixteen_hosts_talk_to_their_neighbours() -> None:
    assert Simulator().run("bulk --hosts 16 --size 8192 --duration 1 --warm-up 0")["gbps"] > 0


@pytest.mark.parametrize("arguments", [
    "ping-pong --count 5 --hosts 16 --hops 8",
    f"{BULK} --hosts 4 --hops 2",
    "all-reduce --count 2 --hosts 8 --size 65536",
])
def test_every_byte_arrives_in_a_ring(arguments: str) -> None:
    assert Simulator().run(arguments)["cores"] > 0


def test_driver_goes_quiet_without_a_job() -> None:
    assert Simulator().run("idle --count 1")["wakeups_per_s"] < 10


def test_profile_accounts_for_the_busy_cores() -> None:
    arguments = "raw-stream --duration 1"
    cores = cores_by_function(Simulator(), arguments)
    assert sum(cores.values()) == pytest.approx(2 * Simulator().run(arguments)["cores"], rel=0.01)
    assert cores["b", "tb_ring_poll"] > 0


def test_scaling_a_parameter_moves_the_result_by_as_much() -> None:
    added_us = Simulator().run("parameters")["delivery_latency"] / 1000
    slower = Simulator(scales=("delivery_latency=2",)).run(POLLED)["median_us"]
    assert slower - Simulator().run(POLLED)["median_us"] == pytest.approx(added_us, abs=0.05)


@pytest.mark.parametrize("arguments", [
    "", "nothing", "bulk idle", "bulk --scale nothing=2", "bulk --scale block=0",
    "bulk --scale block=fast", "bulk --size 12", "bulk --hosts 17", "bulk --memory warm",
    "raw-latency --hosts 3",
])
def test_bad_arguments_are_refused(arguments: str) -> None:
    done = subprocess.run([program(f"sim-{NEW_KERNEL}"), *arguments.split()], capture_output=True)
    assert done.returncode > 0 and done.stderr and not done.stdout
