# SPDX-License-Identifier: GPL-2.0-only
"""Debian's builds of what sits on top of verbs: libraries, MPI, storage, and rdma-core's tests."""

import json
import re
from pathlib import Path

import pytest

from tests.lab.usb4lab import Lab
from tests.support.installed import installed_layer
from tests.support.product_hosts import (DEVICE, address, listens, moved_by_rdma, run_ends,
                                         run_pair, wait_connected)
from tests.support.systems import Systems
from tests.system import mpi
from tests.system.storage import check_nvme_volume, check_storage, remove_nvme_target

pytestmark = pytest.mark.slow

GUEST = Path(__file__).parent / "guest"
PACKAGES = "libfabric-bin nfs-kernel-server nvme-cli python3-pyverbs qperf ucx-utils"
UCX = f"UCX_NET_DEVICES={DEVICE}:1"
MIB = 2**20

# Why RXE passes a test that we skip, by the test's name.
NOT_OFFERED = {
    r"test_odp\.": "on-demand paging",
    r"_flush|_atomic_write": "the FLUSH and ATOMIC WRITE operations, for persistent memory",
}


@pytest.fixture(scope="module")
def layer():
    with Systems() as systems:
        layer = systems.copy(installed_layer())
        mpi.install(layer, PACKAGES)
        layer.run("systemctl disable nfs-server nvmf-autoconnect")
        yield layer.name


@pytest.fixture(scope="class")
def lab(layer, request):
    with Lab(layer=layer, **request.cls.LAB) as lab:
        wait_connected(lab)
        yield lab


@pytest.mark.usefixtures("quiet_log")
class TestTwoHosts:
    LAB = {"kernel": "6.12,7", "cables": 2}

    @pytest.mark.parametrize("case", ["rc_bw", "rc_lat", "rc_bi_bw", "rc_rdma_read_bw",
                                      "rc_rdma_write_poll_lat", "ver_rc_compare_swap",
                                      "ver_rc_fetch_add"])
    def test_qperf(self, lab, case):
        a, b = lab.hosts
        server = a.start("exec qperf", user="user")
        a.wait_until(listens(19765))
        with moved_by_rdma(a, b, at_least=10):
            # Its server names a port before it listens there, and the client may be quicker.
            for _ in range(10):
                result = b.run(f"qperf {address(a)} -cm1 -t 1 {case}", user="user", check=False)
                if "Event rejected" not in result.stdout + result.stderr:
                    break
        b.run(f"qperf {address(a)} quit")
        server.wait(check=False)
        assert result.returncode == 0 and re.match(rf"{case}:\n +\w+ += ", result.stdout)

    @pytest.mark.parametrize("transport", ["rc_verbs", "ud_verbs"])
    @pytest.mark.parametrize("size, options", [
        (1024, "-t am_bw -D bcopy -d {device}:1 -x {transport}"), (262144, "-t tag_bw")])
    def test_ucx(self, lab, transport, size, options):
        # UCX needs UD to connect RC, and then prefers RC.
        command = (f"{UCX} UCX_TLS={transport},ud_verbs ucx_perftest -P 0 -s {size} -n 100 "
                   + "-w 10 " + options.format(device=DEVICE, transport=transport))
        with moved_by_rdma(*lab.hosts, at_least=100 * size):
            assert re.search(r"Final: +100 ", run_pair(*lab.hosts, command, port=13337))

    @pytest.mark.parametrize("endpoint", ["msg", "rdm", "dgram"])
    def test_libfabric(self, lab, endpoint):
        a, b = lab.hosts
        command = f"fi_pingpong -p verbs -e {endpoint} -c -I 100 -S 1024"
        with moved_by_rdma(a, b, at_least=2 * 100 * 1024):
            output = run_ends(a, command, listens(47592), b, f"{command} {address(a)}")
        assert len(re.findall(r"^1k +100 +=100 ", output, re.M)) == 2

    @pytest.mark.parametrize("server, client", ["ab", "ba"])
    def test_nvme(self, lab, server, client):
        check_nvme_volume(lab.host(server), lab.host(client), 256 * MIB)
        remove_nvme_target(lab.host(server))

    @pytest.mark.parametrize("server, client", ["ab", "ba"])
    def test_nfs(self, lab, server, client):
        server, client = lab.host(server), lab.host(client)
        server.run(f"""set -e
            mkdir -p /srv/volume && mount -t tmpfs none /srv/volume
            nfsconf --set nfsd rdma y && nfsconf --set nfsd rdma-port 20049
            systemctl start nfs-server
            exportfs -o rw,insecure,no_root_squash,fsid=0 {address(client)}:/srv/volume""",
                   timeout=120)
        client.run(f"mount -t nfs4 -o proto=rdma,port=20049 {address(server)}:/ /mnt", timeout=180)
        check_storage(server, "/srv/volume/file", client, "/mnt/file", 256 * MIB)
        client.run("umount /mnt")
        server.run("systemctl stop nfs-server && umount /srv/volume")


@pytest.mark.usefixtures("quiet_log")
class TestThreeHosts:
    LAB = {"hosts": 3, "kernel": "6.12,7,7"}

    def test_collectives(self, lab):
        mpi.check_collectives(lab.hosts, "--host a,b,c")


class TestAgainstRxe:
    LAB = {"kernel": "7"}

    def test_rdma_core_suite(self, lab):
        a, b = lab.hosts
        b.run("modprobe rdma_rxe && rdma link add rxe0 type rxe netdev side")
        runs = [host.start(f"python3 {GUEST}/rdma_core_suite.py {device}")
                for host, device in ((a, DEVICE), (b, "rxe0"))]
        ours, rxe = ({result["test"]: result for result in map(json.loads, filter(
            lambda line: line.startswith('{"test"'), run.wait(3000).stdout.splitlines()))}
            for run in runs)

        def having(results, outcome):
            return {test for test, result in results.items() if result["outcome"] == outcome}

        for name, results in (("ours", ours), ("RXE", rxe)):
            print(name, {outcome: len(having(results, outcome))
                         for outcome in ("pass", "skip", "fail", "crash")})
        missing = having(rxe, "pass") - having(ours, "pass")
        print("Only RXE passes:", *sorted(missing), sep="\n")
        assert [ours[test] for test in having(ours, "fail") | having(ours, "crash")] == []
        assert [ours[test] for test in missing
                if not any(re.search(name, test) for name in NOT_OFFERED)] == []
        assert len(having(ours, "pass")) >= 110
