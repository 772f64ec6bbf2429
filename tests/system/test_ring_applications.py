# SPDX-License-Identifier: GPL-2.0-only
"""Unmodified programs on four hosts in a ring, by the docs' commands and with no setting."""

import re

import pytest

from tests.lab.usb4lab import Lab
from tests.packages.manual import documented_steps
from tests.support.product_hosts import (CM_LISTENS, address, listens, run_ends, statistics,
                                         wait_for_cluster)
from tests.support.systems import Systems
from tests.system import llama, mpi
from tests.system.llama_runs import (REPEATABLE, REQUEST, RUN_SECONDS, generate_locally,
                                     model_sent_by_rdma, server_on)
from tests.system.storage import check_nvme_volume, remove_nvme_target

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("quiet_log")]

MIB = 2**20


@pytest.fixture(scope="module")
def lab():
    with Systems() as systems:
        layer = llama.llama_layer(systems)
        mpi.install(layer, "netcat-openbsd")
        with Lab(layer=layer.name, hosts=4, topology="ring", kernel="7,6.12,7,7") as lab:
            wait_for_cluster(lab.hosts)
            yield lab


@pytest.fixture
def opposite(lab):
    """Two hosts with no cable between them. The other two have to forward for them."""
    a, b, c, d = lab.hosts

    def forwarded():
        return sum(statistics(host)["forwarded_frames"] for host in (b, d))

    before = forwarded()
    yield a, c
    assert forwarded() > before


def test_commands_agree_on_the_ring(lab):
    [listing] = {host.run("usb4-rdma hosts", user="user").stdout for host in lab.hosts}
    order = "".join(line.split()[1] for line in listing.splitlines())
    assert len(order) == 4 and (order in "abcdabc" or order in "dcbadcb")
    a = lab.hosts[0]
    status = a.run("usb4-rdma status", user="user").stdout
    assert "4 hosts in a ring" in status and re.search(r"^  c .* 2 hops$", status, re.MULTILINE)
    assert a.run("usb4-rdma ping", user="user", timeout=300).stdout.count("intact") == 3
    assert "intact" in a.run("usb4-rdma ping a", user="user", timeout=300).stdout
    a.run("usb4-rdma doctor", timeout=120)


def test_mpi_by_the_readme(lab):
    steps = documented_steps("../README.md", "An MPI job on four hosts",
                             {"PROGRAM": f"python3 {mpi.COLLECTIVES}"})
    mpi.check_job(lab.hosts, f"cd /tmp\n{steps}")


def test_mpi_with_the_variables_of_env(lab):
    mpi.check_job(lab.hosts, f"""set -e; cd /tmp
        usb4-rdma hosts --format mpi >hostfile
        eval "$(usb4-rdma env)"
        mpirun --hostfile hostfile -x UCX_NET_DEVICES python3 {mpi.COLLECTIVES}""")


def test_llama_with_three_servers(lab):
    a, *servers = lab.hosts
    for host in lab.hosts:
        llama.share_devices(host)
    expected = generate_locally(a)
    serve = llama.documented_command("Start the server", {})
    connect = llama.documented_command("Run the model", REQUEST)
    b, c, d = (server_on(host, serve) for host in servers)
    with b, c, d, model_sent_by_rdma(a, *servers):
        client = llama.start(a, f"{connect} {REPEATABLE}")
        assert client.wait(RUN_SECONDS).stdout.split() == expected


def test_nvme(opposite):
    check_nvme_volume(*opposite, 32 * MIB)
    remove_nvme_target(opposite[0])


def test_rping(opposite):
    a, c = opposite
    options = f"-a {address(a)} -V -v -C 10"
    output = run_ends(a, f"rping -s {options}", CM_LISTENS, c, f"rping -c {options}")
    assert output.count("ping data: rdma-ping-") == 20


def test_tcp(opposite):
    a, c = opposite
    c.run(f"head -c {16 * MIB} /dev/urandom >/dev/shm/sent")
    output = run_ends(a, "nc -dl 5001 | md5sum", listens(5001),
                      c, f"nc -N {address(a)} 5001 </dev/shm/sent && md5sum </dev/shm/sent")
    sent, received = output.splitlines()
    assert sent == received


def test_status_shows_a_missing_cable_from_afar(lab):
    a = lab.hosts[0]
    [cable] = lab.cables_between(*lab.hosts[1:3])
    cable.unplug()
    try:
        a.wait_until("usb4-rdma status | grep -E 'A cable from (b to c|c to b) would close'")
    finally:
        cable.plug()
