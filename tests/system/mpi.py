# SPDX-License-Identifier: GPL-2.0-only
"""Debian's Open MPI in guests."""

from pathlib import Path

from tests.lab.usb4lab import Host, Layer
from tests.support.product_hosts import DEVICE, moved_by_rdma
from tests.support.systems import APT_INSTALL

PACKAGES = "openmpi-bin openssh-client openssh-server python3-mpi4py"
# Open MPI starts its ranks by ssh. All hosts boot from one layer, and so have the one key.
TRUST_EACH_OTHER = """su user -c 'cd && mkdir .ssh &&
    ssh-keygen -q -t ed25519 -N "" -f .ssh/id_ed25519 &&
    cp .ssh/id_ed25519.pub .ssh/authorized_keys && echo StrictHostKeyChecking no >.ssh/config'"""
COLLECTIVES = Path(__file__).parent / "guest/collectives.py"
OVER_RDMA = (f"-x UCX_NET_DEVICES={DEVICE}:1 -x UCX_TLS=rc_verbs,ud_verbs,self "
             "--mca pml ucx --mca pml_ucx_tls any --mca pml_ucx_devices any")


def install(layer: Layer, more_packages: str) -> None:
    """sshd is left to the tests that need it, since it slows a boot."""
    layer.run(f"{APT_INSTALL} {PACKAGES} {more_packages} && systemctl disable ssh")
    layer.run(TRUST_EACH_OTHER)


def check_job(hosts: list[Host], command: str) -> None:
    """`command` runs COLLECTIVES from the first host, with a rank on each."""
    for host in hosts:
        host.run("systemctl start ssh")
    with moved_by_rdma(*hosts, at_least=2**21):
        output = hosts[0].run(command, user="user", timeout=600).stdout
    ranks = sorted(line for line in output.splitlines() if line.startswith("rank "))
    assert ranks == [f"rank {rank} of {len(hosts)} agrees" for rank in range(len(hosts))], output


def check_collectives(hosts: list[Host], placement: str) -> None:
    check_job(hosts, f"mpirun {placement} {OVER_RDMA} python3 {COLLECTIVES}")
