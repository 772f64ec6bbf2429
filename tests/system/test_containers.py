# SPDX-License-Identifier: GPL-2.0-only
"""Containers and environments whose rdma-core has another suffix, before and after an upgrade.

Host b has them, and an ordinary user does everything. Host a runs the other end natively.
"""

import json
import re
import tempfile
from pathlib import Path

import pytest

from tests.lab.usb4lab import CHECKOUT, Lab
from tests.packages.debs import NEXT_VERSION
from tests.support.findings import Report
from tests.support.product import MODULE, VERSION
from tests.support.product_hosts import DEVICE, address, moved_by_rdma, wait_connected
from tests.support.systems import Systems
from tests.system.containers import (IMAGE, NEXT_DEBS, as_user, conda_prefix, containers_layer,
                                     prepare_docker, prepare_podman, stop)

pytestmark = pytest.mark.slow

CDI = "--device usb4-rdma/device=all"
SPECIFICATION = "/run/cdi/usb4-rdma.json"
FROM_HOST = "/run/host/usr/lib/usb4-rdma/from-host"
HOST_SUFFIX = "34"


@pytest.fixture(scope="module")
def lab():
    (CHECKOUT / "build").mkdir(exist_ok=True)
    with Systems() as systems, tempfile.TemporaryDirectory(dir=CHECKOUT / "build") as scratch:
        with Lab(layer=containers_layer(systems, Path(scratch)).name) as lab:
            wait_connected(lab)
            yield lab


@pytest.fixture(scope="module")
def host(lab):
    prepare_podman(lab.hosts[1])
    return lab.hosts[1]


# The fixtures of PLACES take the one step, and return the words that run a command there.

@pytest.fixture(scope="module")
def podman(host):
    return f"podman run --rm {CDI} --network host {IMAGE}"


@pytest.fixture(scope="module")
def podman_exec(host):
    """It runs throughout the upgrade."""
    as_user(host, f"podman run --detach --name plain {CDI} --network host {IMAGE} sleep inf")
    return "podman exec plain"


@pytest.fixture(scope="module")
def docker(host):
    prepare_docker(host)
    return f"docker run --rm {CDI} --network host --ulimit memlock=-1 {IMAGE}"


def doctor_in(host, enter, command):
    done = as_user(host, f"{enter} {command} doctor --json", check=False)
    assert done.stdout, done.stderr
    return Report(done.stdout, done.returncode)


def serve_as_the_doctor_says(host, name, enter):
    report = doctor_in(host, enter, FROM_HOST)
    assert report.troubles() == {"provider.abi": "fail"}
    advice, command = report["provider.abi"].fix.split(": ")
    assert advice.startswith("On the host")
    assert command == f"usb4-rdma provider install --container {name}"
    stop(host, name)
    assert as_user(host, command).stdout.endswith(" is served\n")
    return enter


@pytest.fixture(scope="module")
def distrobox(host):
    volume = f"--volume {conda_prefix()}:{conda_prefix()}" if conda_prefix().exists() else ""
    as_user(host, f"distrobox create --yes --no-entry --name my-box --image {IMAGE} {volume}")
    enter = "distrobox enter --no-tty my-box --"
    as_user(host, f"{enter} true")
    return serve_as_the_doctor_says(host, "my-box", enter)


@pytest.fixture(scope="module")
def toolbox(host):
    as_user(host, f"toolbox create --image {IMAGE} my-toolbox")
    return serve_as_the_doctor_says(host, "my-toolbox", "toolbox run --container my-toolbox")


@pytest.fixture(scope="module")
def conda(host):
    if not conda_prefix().exists():
        pytest.skip("fetching rdma-core 61 from conda-forge needs micromamba")
    as_user(host, f"usb4-rdma provider install {conda_prefix()}")
    return f"env LD_PRELOAD={conda_prefix()}/lib/libibverbs.so.1"


@pytest.fixture(scope="module")
def conda_in_distrobox(conda, distrobox):
    return f"{distrobox} {conda}"


PLACES = ("podman", "podman_exec", "docker", "distrobox", "toolbox", "conda", "conda_in_distrobox")


def move_data(lab, programs, enter):
    """Returns the release of the provider that has moved checked data."""
    a, b = lab.hosts
    options = "--size 100003"
    script = (f"LD_DEBUG=files transfer {options} {address(a)} 2>/tmp/loaded || tail /tmp/loaded; "
              'file=$(sed -n "s/.*calling init: \\(.*libusb4_rdma.*\\)/\\1/p" /tmp/loaded); '
              'grep Warning /tmp/loaded; grep -aoH "provider, release [0-9.]*" $file')
    server = a.start(f"{programs}/transfer {options}", user="user")
    try:
        with moved_by_rdma(a, b, at_least=100003):
            output = as_user(b, f"{enter} sh -c 'PATH=$PATH:/usr/local/bin:{programs}; {script}'")
        assert "ok transfer" in output.stdout and "ok transfer" in server.wait().stdout
    finally:
        server.kill()
    assert "Warning" not in output.stdout
    [(suffix, release)] = re.findall(r"-rdmav(\d+)\.so:provider, release (.*)", output.stdout)
    assert suffix != HOST_SUFFIX
    return release


@pytest.mark.parametrize("place", PLACES)
def test_moves_data(lab, programs, request, place):
    assert move_data(lab, programs, request.getfixturevalue(place)) == VERSION


def test_device_flag_is_what_brings_the_device(host):
    def devices(flags):
        return as_user(host, f"podman run --rm --network host {flags} {IMAGE} ibv_devices").stdout

    assert DEVICE not in devices("") and DEVICE in devices(CDI)


def test_served_distrobox_has_the_command_and_is_healthy(host, distrobox):
    report = doctor_in(host, distrobox, "usb4-rdma")
    assert report.troubles() == {} and report["device.open"].status == "ok"
    assert "/run/host" not in report["provider.library"].summary
    assert "wrote" not in as_user(host, "usb4-rdma provider install --container my-box").stdout


def test_distrobox_has_the_memlock_limit_of_the_login(host, distrobox):
    report = doctor_in(host, f"prlimit --memlock=65536 {distrobox}", "usb4-rdma")
    assert report.troubles() == {"limits.memlock": "warn"}
    assert report["limits.memlock"].fix.endswith("On the host, run: usb4-rdma doctor")


@pytest.mark.parametrize(("name", "complaint"), [
    ("plain", "neither a toolbox nor a distrobox"), ("absent", "found no container called absent")])
def test_other_container_is_refused(host, podman_exec, name, complaint):
    done = as_user(host, f"usb4-rdma provider install --container {name}", check=False)
    assert done.returncode == 1 and complaint in done.stderr


def test_specification_comes_and_goes_with_the_device(lab):
    a = lab.hosts[0]
    a.run(f"rmmod {MODULE} && udevadm settle && test ! -e {SPECIFICATION}")
    a.run(f"modprobe {MODULE} && udevadm settle")
    [device] = json.loads(a.run(f"cat {SPECIFICATION}").stdout)["devices"]
    assert [node["path"] for node in device["containerEdits"]["deviceNodes"]] == [
        "/dev/infiniband/uverbs0", "/dev/infiniband/rdma_cm"]
    wait_connected(lab)


@pytest.fixture(scope="module")
def upgraded(host, request):
    """The module stays, since building one in a guest is slow. Nothing here depends on it."""
    for place in PLACES:
        if "conda" not in place or conda_prefix().exists():
            request.getfixturevalue(place)
    host.run(f"""set -e; rm {SPECIFICATION}; cd {NEXT_DEBS}; dpkg --remove usb4-rdma
        dpkg --install usb4-rdma-tools_*.deb usb4-rdma-provider_*.deb""", timeout=600)


@pytest.mark.parametrize("place", PLACES)
def test_moves_data_after_an_upgrade(lab, programs, request, upgraded, place):
    assert move_data(lab, programs, request.getfixturevalue(place)) == NEXT_VERSION
