# SPDX-License-Identifier: GPL-2.0-only
"""Real programs under usb4-rdma run: what it counts, and each way in which llama.cpp falls back."""

import json
import re
from contextlib import contextmanager

import pytest

from tests.lab.usb4lab import Lab, cache
from tests.support.product_hosts import (STOCK_PORT, address, counted_by_run, listens, statistics,
                                         verdict_of_run, wait_connected)
from tests.support.systems import Systems
from tests.system import llama, mpi
from tests.system.containers import conda_prefix
from tests.system.llama_runs import (REPEATABLE, REQUEST, RUN_SECONDS, generate_locally,
                                     model_sent_by_rdma, server_on)

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("quiet_log")]

RUN = "usb4-rdma run --require-rdma"
UNMET = 125


@pytest.fixture(scope="module")
def lab():
    with Systems() as systems:
        layer = llama.llama_layer(systems)
        mpi.install(layer, "libfabric-bin")
        if conda_prefix().exists():
            cache.tool("cp", "-a", "--parents", conda_prefix(), f"{layer.files}{llama.ROOT}")
        with Lab(layer=layer.name, hosts=3, kernel="7,6.12,7") as lab:
            wait_connected(lab)
            for host in lab.hosts:
                llama.share_devices(host)
            yield lab


@pytest.fixture(scope="module")
def tokens(lab):
    return generate_locally(lab.hosts[0])


@contextmanager
def beside_another_job(host, other):
    """Yields a list, which gets what the device has moved meanwhile less that job's share."""
    def pause_and_count():
        host.run("pkill -STOP -x ibv_rc_pingpong; sleep 1")
        listing = host.run("rdma -dd resource show qp").stdout
        [share] = re.findall(r"ibv_rc_pingpong\s+\S+ \d+ drv_tx_bytes (\d+) drv_rx_bytes (\d+)",
                             listing)
        counts = statistics(host)
        host.run("pkill -CONT -x ibv_rc_pingpong")
        return counts["rdma_tx_bytes"] + counts["rdma_rx_bytes"], sum(map(int, share))

    command = "exec ibv_rc_pingpong --events --gid-idx 1 --size 16384 --iters 100000000"
    ends = [other.start(command, user="user")]
    try:
        other.wait_until(listens(STOCK_PORT))
        ends.append(host.start(f"{command} {other.name}", user="user"))
        host.wait_until("rdma resource show qp | grep -q 'RTS.*ibv_rc_pingpong'")
        moved, (device_before, share_before) = [], pause_and_count()
        yield moved
        device, share = pause_and_count()
        moved.append(device - device_before - (share - share_before))
        assert share - share_before > moved[0] / 5, "the other job was too slow to matter"
    finally:
        for end in ends:
            end.kill()
            end.wait(check=False)


def check_count(errors, moved):
    print(verdict_of_run(errors), "; the device, less the other job:", *moved)
    assert [sum(counted_by_run(errors))] == pytest.approx(moved, rel=0.05)


def serve(host, options=""):
    return server_on(host, f"{llama.documented_command('Start the server', {})} {options}")


def generate(host, servers, before=""):
    command = f"{RUN} llama-completion --rpc {servers} -ngl 99 -m {llama.MODEL} -p hello"
    return llama.start(host, f"{before} {command} {REPEATABLE}").wait(RUN_SECONDS, check=False)


def test_llama_by_the_page(lab, tokens):
    a, b, c = lab.hosts
    command = llama.documented_command("Run the model", REQUEST)
    with serve(b) as server, serve(c), model_sent_by_rdma(a, b, c):
        done = llama.start(a, f"{command} {REPEATABLE}").wait(RUN_SECONDS)
    assert done.stdout.split() == tokens
    assert min(counted_by_run(done.stderr) + counted_by_run(server.stderr)) > 0


def test_llama_is_counted(lab):
    a, b, c = lab.hosts
    with serve(b), beside_another_job(a, c) as moved:
        done = generate(a, f"{address(b)}:50052")
    assert done.returncode == 0
    check_count(done.stderr, moved)


def test_mpi_is_counted(lab):
    a, b, c = lab.hosts
    b.run("systemctl start ssh")
    with beside_another_job(a, c) as moved:
        done = a.run(f"{RUN} mpirun --host a,b python3 {mpi.COLLECTIVES}", user="user", timeout=600)
    assert done.stdout.count("agrees") == 2 and moved[0] > 2**21
    check_count(done.stderr, moved)


def test_libfabric_is_counted(lab):
    a, b, c = lab.hosts
    command = f"{RUN} fi_pingpong -e msg -c -I 100 -S 16384"
    server = b.start(command, user="user")
    b.wait_until(listens(47592))
    with beside_another_job(a, c) as moved:
        done = a.run(f"{command} {address(b)}", user="user", timeout=300)
    server.wait()
    check_count(done.stderr, moved)


def test_debians_build_is_named_and_so_is_its_other_end(lab, tokens):
    a, b, _ = lab.hosts
    command = llama.documented_command("Start the server", {})
    with server_on(b, command, uses_rdma=False) as server:
        done = generate(a, f"{address(b)}:50052", f"GGML_BACKEND_PATH={llama.DEBIAN_PLUG_IN}")
    assert done.stdout.split() == tokens and done.returncode == UNMET
    assert re.search("built without RDMA.*-DGGML_RPC_RDMA=ON", verdict_of_run(done.stderr))
    assert re.search("nothing went by RDMA.* other end", verdict_of_run(server.stderr))


def test_host_name_in_place_of_the_address_uses_rdma(lab):
    a, b, _ = lab.hosts
    with serve(b, "-H 0.0.0.0"), model_sent_by_rdma(a, b):
        assert generate(a, "b:50052").returncode == 0


def test_conda_environment_uses_rdma_and_is_left_as_it_was(lab):
    if not conda_prefix().exists():
        pytest.skip("fetching rdma-core 61 from conda-forge needs micromamba")
    a, b, _ = lab.hosts
    activate = f"export LD_LIBRARY_PATH={conda_prefix()}/lib;"
    with serve(b), model_sent_by_rdma(a, b):
        assert generate(a, f"{address(b)}:50052", activate).returncode == 0
    assert "usb4_rdma0" not in llama.start(a, f"{conda_prefix()}/bin/ibv_devices").wait().stdout


def test_library_that_cannot_load_the_provider_is_named(lab):
    if not conda_prefix().exists():
        pytest.skip("fetching rdma-core 61 from conda-forge needs micromamba")
    command = f"env -u RDMAV_DRIVERS LD_PRELOAD={conda_prefix()}/lib/libibverbs.so.1 sleep 3"
    done = llama.start(lab.hosts[0], f"{RUN} {command}").wait(check=False)
    assert done.returncode == UNMET and f"provider install {conda_prefix()}/lib/" in done.stderr


@pytest.mark.parametrize(("limit", "status"), [("-Sl", 0), ("-l", UNMET)])
def test_memlock_of_8_mib_is_raised_or_named(lab, tokens, limit, status):
    a, b, c = lab.hosts
    command = llama.documented_command("Start the server", {})
    with server_on(b, command), server_on(c, command):
        done = generate(a, f"{address(b)}:50052,{address(c)}:50052", f"ulimit {limit} 8192;")
    assert (done.stdout.split(), done.returncode) == (tokens, status)
    assert ("locked memory was too low" in verdict_of_run(done.stderr)) == bool(status)


def test_watch_flags_tcp_only_of_a_program_that_could_use_rdma(lab):
    a, b, _ = lab.hosts
    command = "exec fi_pingpong -p tcp -e msg -I 100000000 -S 262144"
    sink = ("exec perl -MIO::Socket::INET -e '$from = IO::Socket::INET->new(LocalPort => 5001, "
            "Listen => 1)->accept; 1 while sysread $from, $data, 1 << 20'")
    ends = [b.start(f"{command} -s {address(b)}", user="user"), b.start(sink, user="user")]
    try:
        b.wait_until(f"{listens(47592)} && {listens(5001)}")
        ends += [a.start(f"{command} -s {address(a)} {address(b)}", user="user"),
                 a.start(f"bash -c 'exec cat /dev/zero >/dev/tcp/{address(b)}/5001'", user="user")]
        a.wait_until("usb4-rdma status --watch | head -n 60 | grep -A1 'fi_pingpong.*TCP' | "
                     "grep -q 'could be RDMA'", timeout=120)
        looks = a.run("usb4-rdma status --watch --json | head -n 3").stdout.splitlines()
    finally:
        for end in ends:
            end.kill()
    cats = [process for look in looks for process in json.loads(look)["activity"]["processes"]
            if process["name"] == "cat"]
    assert max(cat["tcp_bits_per_second"] for cat in cats) > 8e6
    assert not any(cat["misses_rdma"] for cat in cats)
