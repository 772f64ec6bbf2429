# SPDX-License-Identifier: GPL-2.0-only
"""Building the rpm and Arch packages, and what their repositories take and refuse."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.lab.usb4lab import CHECKOUT, LabError
from tests.packages.rpm_arch_builds import (OLDER_VERSION, build_as_documented, older_packages,
                                            real_packages, unchanged_sources)
from tests.packages.signing import make_key
from tests.packages.stand_in_systems import StandInSystem
from tests.support.product import PACKAGES, VERSION
from tests.support.systems import Systems

pytestmark = pytest.mark.slow

URL = "http://127.0.0.1/unused"
MAINTAINER = "Test Builder <builder@example.org>"


@dataclass
class Publisher:
    system: StandInSystem
    key: str
    repository: Path

    def publish(self, *packages: Path, options: str = "--test-packages") -> None:
        self.system.publish(self.repository, URL, self.key, *packages, options=options)

    def refuses(self, reason: str, *packages: Path, options: str = "--test-packages") -> None:
        before = contents(self.repository)
        with pytest.raises(LabError, match=reason):
            self.publish(*packages, options=options)
        assert contents(self.repository) == before


def contents(directory: Path, pattern: str = "*") -> dict[str, bytes]:
    return {str(path.relative_to(directory)): path.read_bytes()
            for path in directory.rglob(pattern) if path.is_file()}


def packages_in(directory: Path) -> dict[str, bytes]:
    return contents(directory, "*.rpm") | contents(directory, "*.pkg.tar.zst*")


@pytest.fixture(scope="module")
def fedora(systems: Systems) -> StandInSystem:
    return StandInSystem.create(systems, "dnf")


@pytest.fixture(scope="module")
def arch(systems: Systems) -> StandInSystem:
    return StandInSystem.create(systems, "pacman")


@pytest.fixture(params=["fedora", "arch"])
def system(request: pytest.FixtureRequest) -> StandInSystem:
    return request.getfixturevalue(request.param)


@pytest.fixture
def room(scratch: Path, tmp_path: Path) -> Path:
    """A new directory that the systems have too."""
    return scratch / f"rpm-arch-{tmp_path.name}"


@pytest.fixture
def publisher_on(room: Path) -> Callable[[StandInSystem], Publisher]:
    return lambda system: Publisher(system, make_key(system.layer, room.name), room / "repository")


@pytest.fixture
def publisher(system: StandInSystem, publisher_on: Callable[..., Publisher]) -> Publisher:
    return publisher_on(system)


def test_target_writes_the_same_packages_twice(system: StandInSystem, scratch: Path) -> None:
    # Not `real_packages`, which another module may have built on a system with other packages.
    sources = unchanged_sources(scratch)
    first, second = (
        contents(build_as_documented(system, sources, scratch / f"{system.format}-{which}"))
        for which in ("first", "second"))
    assert sorted(name.split(f"-{VERSION}-")[0] for name in first) == sorted(
        [*PACKAGES, "usb4-rdma"] if system.format == "rpm" else PACKAGES)
    assert [name for name in first if first[name] != second[name]] == []


def test_packages_carry_licences_and_manual_pages(system: StandInSystem, scratch: Path) -> None:
    lister = "rpm -qlp" if system.format == "rpm" else "bsdtar -tf"
    files = system.run(f"for package in {real_packages(system, scratch)}/*; do "
                       f"{lister} $package; done").stdout
    for path in ("man8/usb4-rdma.8.gz", "man4/thunderbolt_ibverbs.4.gz",
                 "licenses/usb4-rdma-provider/BSD-2-Clause.txt",
                 *(f"licenses/{name}/COPYING" for name in PACKAGES)):
        assert f"/{path}\n" in files


def test_packages_of_a_build_without_the_setting_name_no_maintainer(
        system: StandInSystem, scratch: Path) -> None:
    reader = "rpm -qp --changelog {}" if system.format == "rpm" else "bsdtar -xOf {} .PKGINFO"
    for package in real_packages(system, scratch).iterdir():
        assert "Local build <" in system.run(reader.format(package)).stdout


def test_rpmlint_is_content(fedora: StandInSystem, scratch: Path,
                            publisher_on: Callable[..., Publisher]) -> None:
    publisher = publisher_on(fedora)
    publisher.publish(real_packages(fedora, scratch))
    [keyring] = publisher.repository.rglob("usb4-rdma-keyring-*.rpm")
    fedora.run(f"rpm --import {publisher.repository}/usb4-rdma.asc")
    assert " 0 errors, 0 warnings" in fedora.run(
        f"rpmlint --config pkg-rpm/rpmlint.toml {real_packages(fedora, scratch)} {keyring}").stdout


def test_each_rpmlint_filter_has_its_reason() -> None:
    lines = [line.strip() for line in (CHECKOUT / "pkg-rpm/rpmlint.toml").read_text().splitlines()]
    before_filters = [lines[i - 1] for i, line in enumerate(lines) if line.startswith(("'", '"'))]
    assert before_filters and all(line.startswith("# ") for line in before_filters)


def test_rhel_9_gets_no_module_and_a_directory_of_its_own(
        fedora: StandInSystem, scratch: Path, room: Path,
        publisher_on: Callable[..., Publisher]) -> None:
    fedora.run(f"""set -e
        export HOME=$(mktemp -d) USB4_RDMA_MAINTAINER='{MAINTAINER}'
        printf '%s\\n' '%rhel 9' '%dist .el9' >~/.rpmmacros
        {unchanged_sources(scratch)}/pkg-rpm/build-packages ~/build {room}/packages""")
    assert "dkms" not in fedora.run(f"rpm -qp --requires {room}/packages/*.x86_64.rpm").stdout
    assert MAINTAINER in fedora.run(f"rpm -qp --changelog {room}/packages/*.src.rpm").stdout
    publisher = publisher_on(fedora)
    publisher.publish(room / "packages", options="")
    assert set(packages_in(publisher.repository / "rpm/el/9")) == {
        f"source/usb4-rdma-{VERSION}-1.el9.src.rpm", "x86_64/usb4-rdma-keyring-1-1.noarch.rpm",
        *(f"x86_64/usb4-rdma{part}-{VERSION}-1.el9.x86_64.rpm"
          for part in ("", "-provider", "-tools"))}


def test_packages_from_debian_need_the_test_flag(publisher: Publisher, scratch: Path) -> None:
    publisher.refuses("was not built on .* needs --test-packages",
                      real_packages(publisher.system, scratch), options="")


def test_package_from_arch_needs_no_flag(arch: StandInSystem, room: Path,
                                         publisher_on: Callable[..., Publisher]) -> None:
    room.mkdir()
    (room / "PKGBUILD").write_text("pkgname=usb4-rdma-tools pkgver=1 pkgrel=1\narch=(x86_64)\n"
                                   "package() { :; }\n")
    arch.offer("1", "filesystem")
    arch.run(f"pacman --noconfirm -Syy filesystem && pkg-arch/run-makepkg {room} &&"
             " pacman --noconfirm -R filesystem")
    # This error shows that the package passed the check of its origin, which comes first.
    publisher_on(arch).refuses("lacks the package", room, options="")


def test_published_packages_are_never_replaced(publisher: Publisher, scratch: Path,
                                               room: Path) -> None:
    system = publisher.system
    publisher.publish(real_packages(system, scratch))
    before = packages_in(publisher.repository)
    publisher.publish(real_packages(system, scratch), older_packages(system, scratch))
    after = packages_in(publisher.repository)
    assert before.items() < after.items()
    assert any(OLDER_VERSION in name for name in after)
    if system.format == "arch":
        database = system.run(f"bsdtar -tf {publisher.repository}/arch/x86_64/usb4-rdma.db").stdout
        assert f"usb4-rdma-{VERSION}-1/" in database and OLDER_VERSION not in database

    system.offer(VERSION, "usb4-rdma-tools")
    [other] = system.layer.files.glob(f"srv/distribution/**/usb4-rdma-tools-{VERSION}-*")
    publisher.refuses("already published with other contents", Path(shutil.copy(other, room)))

    [published] = publisher.repository.rglob(f"usb4-rdma-provider-{VERSION}-*[mt]")
    shutil.copy(other, published)
    publisher.refuses("has changed since it was published")


def test_unfit_packages_are_refused(publisher: Publisher, scratch: Path, room: Path) -> None:
    system = publisher.system
    built = {path.name.split(f"-{VERSION}-")[0]: path
             for path in real_packages(system, scratch).iterdir() if ".src." not in path.name}
    tools = built["usb4-rdma-tools"]
    publisher.refuses("lacks the package", tools)
    publisher.refuses("needs the other packages of its build", built["thunderbolt-ibverbs-dkms"])

    room.mkdir(exist_ok=True)
    (room / tools.name).write_bytes(tools.read_bytes()[:-200])
    publisher.refuses("is damaged", room / tools.name)

    system.run("install -D /usr/bin/ls /srv/new-glibc/usr/lib/libusb4_rdma-rdmav34.so")
    system.offer("9", "usb4-rdma-provider", "stranger", files="/srv/new-glibc")
    for name, reason in (("usb4-rdma-provider", "do not load with glibc 2.28"),
                         ("stranger", "is not a package of usb4-rdma")):
        [package] = system.layer.files.glob(f"srv/distribution/**/{name}-9-*")
        publisher.refuses(reason, Path(shutil.copy(package, room)))
