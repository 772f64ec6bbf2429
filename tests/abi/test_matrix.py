# SPDX-License-Identifier: GPL-2.0-only
"""Real releases of rdma-core on our device, with the providers of the installed package."""

import json
import re
from pathlib import Path

import pytest

from tests.abi.releases import RUN, SUFFIXES
from tests.lab.usb4lab import Lab, cache
from tests.support.installed import installed_layer, verbs_programs
from tests.support.product_hosts import DEVICE, run_pair, statistics, wait_connected
from tests.support.systems import APT_INSTALL, Systems

pytestmark = pytest.mark.slow

TRIPLET = "x86_64-linux-gnu"
NEWEST = f"/usr/lib/{TRIPLET}/libibverbs/libusb4_rdma-rdmav{SUFFIXES[-1]}.so"
# A copy of sid that gets its provider as if we had never heard of its suffix.
UNKNOWN = Path("/srv/unknown")


def place_of(release):
    """Where guests find the release. A conda environment has its path built in."""
    if release.system == "conda":
        return cache.directory() / f"conda/rdma-core-{release.rdma_core}"
    return Path("/srv") / release.source


def selection(release):
    if release.system != "conda":
        return f"--root {place_of(release)}"
    if not Path(f"{place_of(release)}.complete").exists():
        pytest.skip("fetching from conda-forge needs micromamba")
    return place_of(release)


@pytest.fixture(scope="module")
def lab():
    with Systems() as systems:
        layer = systems.copy(installed_layer())
        layer.run(f"{APT_INSTALL} podman crun")

        def add(tree, place):
            (layer.files / place.parent.relative_to("/")).mkdir(parents=True, exist_ok=True)
            cache.tool("cp", "-al", tree, layer.files / place.relative_to("/"))

        for release in RUN:
            if release.system != "conda":
                add(cache.entry(f"verbs-{release.source}-amd64"), place_of(release))
            elif place_of(release).exists():
                add(place_of(release), place_of(release))
        add(cache.entry("verbs-bullseye-amd64"), Path("/srv/container"))
        add(cache.entry("verbs-sid-amd64"), UNKNOWN)
        layer.run(f"mount --bind /dev/null {NEWEST}; usb4-rdma provider install --root {UNKNOWN}")
        with Lab(layer=layer.name) as lab:
            wait_connected(lab)
            yield lab


def describe(host, release):
    output = host.run(f"usb4-rdma provider --json {selection(release)}", check=False).stdout
    [library] = json.loads(output)["libraries"]
    return library


def serve(lab, release):
    for host in lab.hosts:
        host.run(f"usb4-rdma provider install {selection(release)}")
    return describe(lab.hosts[0], release)


def own_devinfo(release):
    place = place_of(release)
    if release.system == "conda":
        return f"{place}/bin/ibv_devinfo -v"
    return devinfo_in_root(place)


def devinfo_in_root(place):
    return f"""unshare --mount sh -ec '
        for name in dev sys proc; do mount --mkdir --rbind /$name {place}/$name; done
        chroot {place} /usr/bin/ibv_devinfo -v'"""


def transfer(lab, release, library):
    """Returns the provider that moved the data."""
    path = library["path"] if release.system == "conda" else f"{place_of(release)}{library['path']}"
    before = statistics(lab.hosts[0])["rx_frames"]
    output = run_pair(*lab.hosts, f"exec 2>&1; LD_DEBUG=files LD_PRELOAD={path} "
                                  f"{verbs_programs()}/transfer --max-size 256K")
    assert statistics(lab.hosts[0])["rx_frames"] > before + 1000
    assert set(re.findall(r"calling init: (.*/libibverbs\.so.*)", output)) == {path}
    [provider] = set(re.findall(r"calling init: (.*/libusb4_rdma.*)", output))
    return provider


@pytest.mark.parametrize("release", RUN, ids=str)
def test_release_moves_data(lab, release):
    def directory(pattern):
        return pattern.replace("TRIPLET", TRIPLET).replace("PREFIX", str(place_of(release)))

    library = serve(lab, release)
    assert library["state"] == "served"
    assert library["release"].split(".")[0] == release.rdma_core
    assert library["suffix"] == int(release.suffix)
    assert library["provider_dir"] == f"{directory(release.libdir)}/libibverbs"
    assert library["config_dir"] == f"{directory(release.etcdir)}/libibverbs.d"

    report = lab.hosts[0].run(own_devinfo(release))
    assert report.stderr == ""
    assert DEVICE in report.stdout and "PORT_ACTIVE" in report.stdout
    assert transfer(lab, release, library) == library["provider"]


def test_one_file_serves_both_layouts_of_rdmav59(lab):
    digests = set()
    for release in (release for release in RUN if release.rdma_core in ("61", "63")):
        provider = transfer(lab, release, serve(lab, release))
        digests.add((release.rdma_core, lab.hosts[0].run(f"sha256sum <{provider}").stdout))
    shipped = lab.hosts[0].run(f"sha256sum </usr/lib/{TRIPLET}/libibverbs/libusb4_rdma-rdmav59.so")
    assert digests == {("61", shipped.stdout), ("63", shipped.stdout)}


def test_unknown_layout_is_refused_in_one_line(lab):
    disguise = verbs_programs().parent / "provider"
    cache.tool("make", "-C", disguise, "disguise")
    done = lab.hosts[0].run(f"DISGUISE=missing LD_PRELOAD={disguise}/libdisguise.so ibv_devinfo",
                            check=False)
    assert done.returncode != 0
    assert done.stderr.splitlines() == [
        f"usb4_rdma: cannot open {DEVICE}: cannot tell where this libibverbs keeps reg_mr; "
        "upgrade usb4-rdma-provider",
        "Failed to open device"]


def test_provider_built_for_another_root_works_there(lab):
    host = lab.hosts[0]
    assert host.run(f"cmp {NEWEST} {UNKNOWN}{NEWEST}", check=False).returncode == 1
    assert "PORT_ACTIVE" in host.run(devinfo_in_root(UNKNOWN)).stdout


def test_container_flags_are_enough_for_podman(lab):
    def devinfo(flags):
        return lab.hosts[0].run(f"podman --storage-driver=vfs --cgroup-manager=cgroupfs run --rm "
                                f"--cgroups=disabled {flags} "
                                "--rootfs /srv/container /usr/bin/ibv_devinfo -v", check=False)

    assert "No IB devices found" in devinfo("--network=host").stderr
    done = devinfo("$(usb4-rdma provider container-flags)")
    assert "PORT_ACTIVE" in done.stdout and "::ffff:169.254." in done.stdout, done.stderr
