# SPDX-License-Identifier: GPL-2.0-only
"""The Debian packages: how they build, what DKMS makes of them, and how they go."""

import re
import subprocess
from pathlib import Path

import pytest

from tests.lab.usb4lab import CHECKOUT, cache
from tests.packages.debs import LINTIAN, deb_of
from tests.packages.provider_alone import check_provider_alone
from tests.support.installed import installed_layer
from tests.support.product import LIMITS, MODULE, PACKAGES, VERSION
from tests.support.systems import APT_INSTALL, Systems, files_of_ours

MAINTAINER = "Test Builder <builder@example.org>"


@pytest.fixture(scope="module")
def build(scratch: Path) -> Path:
    directory = scratch / "deb-contents"
    cache.tool("cmake", "-S", CHECKOUT, "-B", directory, f"-DUSB4_RDMA_MAINTAINER={MAINTAINER}")
    cache.tool("cmake", "--build", directory, "--target", "deb")
    return directory


def test_deb_target_writes_the_four_packages(build: Path) -> None:
    assert {tuple(deb.name.split("_")[:2]) for deb in (build / "dist").iterdir()} == {
        (package, VERSION) for package in PACKAGES}


def test_packages_name_the_maintainer_that_was_set(build: Path) -> None:
    for deb in (build / "dist").iterdir():
        assert cache.tool("dpkg-deb", "--field", deb, "Maintainer") == f"{MAINTAINER}\n"


def test_lintian_is_content(build: Path) -> None:
    cache.tool(*LINTIAN, *(build / "dist").iterdir())


def files_in(build: Path, package: str) -> str:
    return cache.tool("dpkg-deb", "--contents", deb_of(build / "dist", package))


def test_provider_package_has_every_suffix_and_is_tied_to_none(build: Path) -> None:
    rows = (CHECKOUT / "abi-matrix/distributions").read_text().splitlines()
    assert set(re.findall(r"/libusb4_rdma-rdmav(\d+)\.so", files_in(build, "usb4-rdma-provider"))
               ) == {row.split()[3] for row in rows if row and not row.startswith("#")}
    depends = cache.tool("dpkg-deb", "--field", deb_of(build / "dist", "usb4-rdma-provider"),
                         "Depends")
    assert re.fullmatch(r"libibverbs1 \(>= 33\), libc6 \([^,]*\n", depends)


def test_provider_package_lives_without_the_tools(build: Path, systems: Systems) -> None:
    system = systems.new("gcc", "libc6-dev")

    def run(command: str) -> str:
        return system.run(command).stdout

    check_provider_alone(run, lambda name: run(f"{APT_INSTALL} {deb_of(build / 'dist', name)}"),
                         lambda name: run(f"apt-get purge --yes {name}"))
    assert files_of_ours(system) == []


def test_packages_carry_licences_and_manual_pages(build: Path) -> None:
    for package in PACKAGES:
        assert f"/usr/share/doc/{package}/copyright\n" in files_in(build, package)
    assert "/man8/usb4-rdma.8.gz\n" in files_in(build, "usb4-rdma-tools")
    assert f"/man4/{MODULE}.4.gz\n" in files_in(build, "thunderbolt-ibverbs-dkms")


def test_repo_target_refuses_to_run_without_a_key(build: Path) -> None:
    done = subprocess.run(["cmake", "--build", build, "--target", "repo"], capture_output=True,
                          text=True)
    assert done.returncode != 0
    assert "USB4_RDMA_REPO_KEY" in done.stderr
    assert not (build / "dist/repo").exists()


@pytest.mark.parametrize(("kernel", "builds"), [
    ("4.19.0-27-amd64", False), ("5.15.0-91-generic", False), ("5.16.1-6.1", False),
    ("6.0.19", False), ("6.1.0-50-amd64", True), ("6.2.0-39-generic", True),
    ("6.10.14", True), ("6.12.117+deb13-amd64", True), ("6.20-rc1", True),
    ("7.0.0-14-generic", True), ("9.9.9", True), ("10.0.1", True), ("20.0.1", True),
])
def test_dkms_builds_from_6_1_on(build: Path, kernel: str, builds: bool) -> None:
    # The test that DKMS itself makes.
    done = subprocess.run(["bash", "-c", '. "$0" && [[ $1 =~ $BUILD_EXCLUSIVE_KERNEL ]]',
                           build / "pkg-common/dkms.conf", kernel])
    assert done.returncode == (0 if builds else 1)


def test_dkms_installs_for_both_kernels_and_a_purge_leaves_nothing(systems: Systems) -> None:
    system = systems.copy(installed_layer())
    kernels = system.run("ls /lib/modules").stdout.split()
    assert len(kernels) == 2
    for kernel in kernels:
        assert system.run(f"dkms status -k {kernel}").stdout == (
            f"thunderbolt-ibverbs/{VERSION}, {kernel}, x86_64: installed\n")
        assert system.run(f"modinfo -k {kernel} -F version {MODULE}").stdout == f"{VERSION}\n"
    system.run(f"test -f {LIMITS}")

    system.run(f"apt-get purge --yes {' '.join(PACKAGES)}")
    assert system.run("dkms status").stdout == ""
    # The installer's log and notes belong to no package.
    assert [path for path in files_of_ours(system) if "/usb4-rdma-install" not in path] == []
