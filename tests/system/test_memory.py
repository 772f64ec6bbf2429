# SPDX-License-Identifier: GPL-2.0-only
"""The limit on locked memory, and the memory of a GPU."""

import time

import pytest

from tests.support.product_hosts import (MODULE, STOCK_PORT, address, check_cases, run_pair,
                                         wait_connected)
from tests.system.gpu_exporter import gpu_exporter

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("quiet_log")]

USUAL_LIMIT = "prlimit --memlock=8388608"


@pytest.mark.sample
def test_queues_count_against_memlock(lab, programs):
    check_cases(*lab.hosts, f"{programs}/memlock --case 'charge-*'")


def test_cap_ipc_lock_lifts_the_limit(lab, programs):
    lab.hosts[0].run(f"prlimit --memlock=0 {programs}/limits --loopback --case deepest-queues")


def test_usual_limit_is_enough(lab, programs):
    a, b = lab.hosts
    check_cases(a, b, f"{USUAL_LIMIT} {programs}/applications --case llama-rpc")
    output = run_pair(a, b, f"{USUAL_LIMIT} ibv_rc_pingpong -g 1 -n 10", port=STOCK_PORT)
    assert "10 iters" in output


def test_queues_take_no_huge_page_each(lab, programs):
    host, setting = lab.hosts[1], "/sys/kernel/mm/transparent_hugepage/shmem_enabled"
    host.run(f"echo always >{setting}")
    try:
        check_cases(*lab.hosts, f"{programs}/memlock --case 'charge-*'")
    finally:
        host.run(f"echo never >{setting}")


def test_gpu_buffers(lab, programs):
    with gpu_exporter(*lab.hosts):
        check_cases(*lab.hosts, f"{programs}/gpu")


@pytest.mark.parametrize("server, client", ["ab", "ba"])
def test_unload_gives_the_charge_back(lab, programs, server, client):
    server, client = lab.host(server), lab.host(client)
    command = f"{programs}/memlock --case unloaded"
    serving = server.start(command, user="user")
    program = client.start(f"{command} {address(server)}", user="user")
    while program.running and "ready" not in program.stderr:
        time.sleep(0.1)
    try:
        client.run(f"rmmod {MODULE} && test ! -e /sys/devices/usb4_rdma")
        assert program.wait().stdout == "ok unloaded\n"
    finally:
        serving.kill()
        client.run(f"modprobe {MODULE}")
        wait_connected(lab)
