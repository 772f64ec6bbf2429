# SPDX-License-Identifier: GPL-2.0-only
"""A user's story with each of dnf, dnf5 and pacman. Each test goes on from the one before."""

import re
import shlex
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.lab.usb4lab import Lab
from tests.packages.manual import EXAMPLE_URL, documented_steps
from tests.packages.provider_alone import check_provider_alone
from tests.packages.rpm_arch_builds import OLDER_VERSION, older_packages, real_packages
from tests.packages.signing import make_key
from tests.packages.stand_in_systems import StandInSystem
from tests.support.installed import verbs_programs
from tests.support.product import LIMITS, MODULE, PACKAGES, VERSION
from tests.support.product_hosts import run_pair, wait_connected
from tests.support.sources import write_stand_in_module
from tests.support.systems import APT_INSTALL, Systems, dkms_status, files_of_ours, installed_for

pytestmark = pytest.mark.slow

LIBDIR = "/usr/lib/x86_64-linux-gnu"
DKMS_PACKAGE = "thunderbolt-ibverbs-dkms"
COMMANDS = {
    "rpm": {"install": "dnf -y --refresh install", "reinstall": "dnf -y reinstall",
            "upgrade": "dnf -y --refresh upgrade", "remove": "dnf -y remove",
            "forget": "dnf clean all"},
    "arch": {"install": "pacman --noconfirm -Syy", "reinstall": "pacman --noconfirm -S",
             "upgrade": "pacman --noconfirm -Syyu", "remove": "pacman --noconfirm -Rns",
             "forget": "rm -f /var/cache/pacman/pkg/*usb4-rdma* /var/lib/pacman/sync/usb4-rdma.*"},
}
ONE_FOR_EACH_FORMAT = ["dnf5", "pacman"]
# For the long steps that dnf 4 would only repeat.
once_for_each_format = pytest.mark.parametrize("story", ONE_FOR_EACH_FORMAT, indirect=True)


@dataclass
class Story:
    system: StandInSystem
    repository: Path
    url: str
    old_key: str
    new_key: str
    # The later kernel's headers are missing at first.
    first_kernel: str
    later_kernel: str

    def command(self, action: str, *names: str) -> str:
        return " ".join((COMMANDS[self.system.format][action], *names))

    def do(self, action: str, *names: str) -> str:
        return self.system.transact(self.command(action, *names))

    def follow(self, page: str, heading: str, replacements: dict[str, str]) -> str:
        """Types the documented steps, and agrees to each question."""
        steps = documented_steps(page, heading, replacements)
        return self.system.transact(f"yes | sh -c {shlex.quote(steps)}")

    def add_repository_and_install(self, key: str) -> str:
        return self.follow("repositories.md", "pacman" if self.system.format == "arch" else "dnf",
                           {EXAMPLE_URL: self.url, "FINGERPRINT": key})

    def ours(self) -> dict[str, str]:
        return {name: version for name, version in self.system.installed().items()
                if name in PACKAGES}

    def published(self, pattern: str) -> Path:
        [path] = [path for path in self.repository.rglob(pattern) if "source" not in path.parts]
        return path

    def left_behind(self) -> list[str]:
        """Our files, except the package manager's downloads and the test's stand-ins and builds."""
        return [path for path in files_of_ours(self.system.layer)
                if not re.match("/var/cache/|/var/lib/(dnf/repos|pacman/sync)/|/srv/|/tmp/"
                                "|/var/tmp/build/", path)]


@pytest.fixture(scope="module", params=[*ONE_FOR_EACH_FORMAT, "dnf"])
def story(request: pytest.FixtureRequest, scratch: Path, scratch_url: str) -> Iterator[Story]:
    with Systems() as systems:
        system = StandInSystem.create(systems, request.param)
        later, first = system.run("ls -v /lib/modules").stdout.split()
        system.run(f"dpkg --purge linux-headers-{later}")
        name = f"{system.manager}-repository"
        story = Story(system, scratch / name, f"{scratch_url}/{name}",
                      make_key(system.layer, "old"), make_key(system.layer, "new"), first, later)
        system.publish(story.repository, story.url, story.old_key, older_packages(system, scratch))
        yield story


@contextmanager
def changed(path: Path, content: bytes) -> Iterator[None]:
    original = path.read_bytes()
    assert content != original
    path.write_bytes(content)
    try:
        yield
    finally:
        path.write_bytes(original)


def rejection(story: Story) -> str:
    story.system.run(story.command("forget"))
    done = story.system.run(story.command("install", "usb4-rdma"), check=False)
    assert done.returncode == 1, done.stdout
    story.system.run(story.command("forget"))
    assert story.ours() == {}
    return done.stdout


def test_documented_steps_install(story: Story) -> None:
    assert "sudo usb4-rdma setup" in story.add_repository_and_install(story.old_key)
    assert story.ours() == dict.fromkeys(PACKAGES, OLDER_VERSION)
    assert dkms_status(story.system.layer) == installed_for(story.first_kernel,
                                                            version=OLDER_VERSION)


@once_for_each_format
def test_later_kernel_gets_the_module(story: Story) -> None:
    story.system.run(f"{APT_INSTALL} linux-headers-{story.later_kernel}")
    assert dkms_status(story.system.layer) == installed_for(
        story.first_kernel, story.later_kernel, version=OLDER_VERSION)


@once_for_each_format
def test_reinstall_builds_again_for_every_kernel(story: Story) -> None:
    story.system.run("touch /tmp/before")
    story.do("reinstall", *PACKAGES)
    assert dkms_status(story.system.layer) == installed_for(
        story.first_kernel, story.later_kernel, version=OLDER_VERSION)
    built = story.system.run(f"find /lib/modules/ -name '{MODULE}.ko*' -newer /tmp/before").stdout
    assert len(built.split()) == 2
    # The rest of the story is quicker with one kernel.
    story.system.run(f"dkms remove thunderbolt-ibverbs/{OLDER_VERSION} -k {story.later_kernel} &&"
                     f" dpkg --purge linux-headers-{story.later_kernel}")


@pytest.mark.parametrize("story", ["dnf5"], indirect=True)
@pytest.mark.parametrize("deleted", [OLDER_VERSION, "0.3.4"])
def test_version_deleted_from_dkms_by_hand_is_replaced(story: Story, deleted: str) -> None:
    """That leaves its module, and DKMS's link to the version that is active."""
    kernel, tree = story.first_kernel, "/var/lib/dkms/thunderbolt-ibverbs"
    story.system.run(f"""set -e
        rm -r {tree}/{OLDER_VERSION}
        ln -sfn {deleted}/{kernel}/x86_64 {tree}/kernel-{kernel}-x86_64
        touch /tmp/before""")
    story.do("reinstall", DKMS_PACKAGE)
    assert dkms_status(story.system.layer) == installed_for(kernel, version=OLDER_VERSION)
    find = f"find /lib/modules/ -name '{MODULE}.ko*'"
    assert story.system.run(f"{find} ! -newer /tmp/before").stdout == ""


def test_libibverbs_with_an_unknown_suffix_gets_a_provider(story: Story) -> None:
    system, newer = story.system, "/srv/newer-libibverbs"
    suffix = system.run(f"grep -aoh 'rdmav[0-9]*\\.so' {newer}{LIBDIR}/libibverbs.so.1"
                        " | sort -u").stdout.strip()
    find = f"find {LIBDIR} -name libusb4_rdma-{suffix}"
    assert system.run(find).stdout == ""
    if system.format == "rpm":
        system.offer("65", "libibverbs", files=newer, extra=system.run(
            f"realpath {newer}{LIBDIR}/libibverbs.so.1 | /usr/lib/rpm/elfdeps --provides"
            " | sed 's/^/Provides: /'").stdout)
        story.do("upgrade", "libibverbs")
    else:
        system.offer("65", "rdma-core", files=newer)
        story.do("upgrade", "--overwrite", f"'{LIBDIR}/libibverbs.so.1'")
    assert system.run(find).stdout == f"{LIBDIR}/libusb4_rdma-{suffix}\n"


def test_removal_takes_what_was_built_and_set_up(story: Story) -> None:
    story.system.run(f"usb4-rdma setup --config-only && test -f {LIMITS}")
    story.do("remove", *PACKAGES)
    assert dkms_status(story.system.layer) == []
    keyring_and_repository = "RPM-GPG-KEY|/yum.repos.d/|/keyrings/|/usb4-rdma-keyring-"
    assert [path for path in story.left_behind()
            if not re.search(keyring_and_repository, path)] == []
    # The library went as an unused dependency. Debian's ibv_devinfo needs the old one, so go back.
    story.system.run("cd /srv/distribution && find -name '*-65-1*' -delete && ldconfig && " + (
        "createrepo_c ." if story.system.format == "rpm" else
        "repo-add distribution.db.tar.gz rdma-core-56-*"))


def test_provider_package_lives_without_the_tools(story: Story) -> None:
    lean = ["--setopt=install_weak_deps=0"] if story.system.format == "rpm" else []
    check_provider_alone(lambda command: story.system.run(command).stdout,
                         lambda name: story.do("install", *lean, name),
                         lambda name: story.system.run(story.command("remove", name)).stdout)
    assert story.ours() == {}


def test_changed_package_is_refused(story: Story) -> None:
    package = story.published("usb4-rdma-tools-*[mt]")
    content = bytearray(package.read_bytes())
    content[-100] ^= 1
    with changed(package, bytes(content)):
        assert re.search("checksum doesn't match|invalid or corrupted package", rejection(story))


def test_package_signed_by_another_key_is_refused(story: Story, scratch: Path) -> None:
    """The metadata is right and trusted, so only the check of the package itself can tell."""
    package = story.published("usb4-rdma-tools-*[mt]")
    backup = shutil.copytree(package.parent, scratch / f"{story.system.manager}-backup")
    if story.system.format == "rpm":
        story.system.run(f"""set -e
            cd {package.parent}
            rpmsign --define '__gpg /usr/bin/gpg' --key-id {story.new_key} --resign {package}
            createrepo_c .
            gpg --yes --local-user {story.old_key} --armor --detach-sign repodata/repomd.xml""")
    else:
        story.system.run(f"gpg --yes --local-user {story.new_key} --detach-sign {package}")
    try:
        assert re.search("GPG check FAILED|Signature verification failed|key .* is unknown"
                         "|required key missing", rejection(story))
    finally:
        shutil.rmtree(package.parent)
        backup.rename(package.parent)


def test_changed_metadata_is_refused(story: Story) -> None:
    if story.system.format == "rpm":
        index = story.published("repomd.xml")
        content = index.read_bytes().replace(b"<revision>", b"<revision>1")
    else:
        # gzip's header has the time here.
        index = story.published("usb4-rdma.db")
        content = index.read_bytes()[:4] + b"\1\2\3\4" + index.read_bytes()[8:]
    with changed(index, content):
        assert re.search("Bad (GPG|PGP) signature|signature from .* is invalid", rejection(story))


def test_takeover_from_0_3_4(story: Story, scratch: Path) -> None:
    """The stand-in rpm does not tell DKMS of its removal, which is the harder case."""
    system, files = story.system, scratch / f"{story.system.manager}-0.3.4"
    source = files / "dkms/usr/src/thunderbolt-ibverbs-0.3.4"
    source.mkdir(parents=True)
    write_stand_in_module(source, "0.3.4")
    (source / "dkms.conf").write_text(
        f"PACKAGE_NAME=thunderbolt-ibverbs\nPACKAGE_VERSION=0.3.4\nBUILT_MODULE_NAME={MODULE}\n"
        "DEST_MODULE_LOCATION=/updates/dkms\nAUTOINSTALL=yes\n")
    for path in (f"{LIBDIR}/libibverbs/libusb4_rdma-rdmav34.so",
                 "/etc/libibverbs.d/usb4_rdma.driver"):
        (files / f"provider{path}").parent.mkdir(parents=True)
        (files / f"provider{path}").write_text("0.3.4\n")
    system.offer("0.3.4", "usb4-rdma-provider", files=files / "provider")
    if system.format == "rpm":
        system.offer("0.3.4", DKMS_PACKAGE, files=files / "dkms", extra=(
            f"%post\ndkms install thunderbolt-ibverbs/0.3.4 -k {story.first_kernel}"))
        story.do("install", f"{DKMS_PACKAGE}-0.3.4", "usb4-rdma-provider-0.3.4")
    else:
        system.offer("0.3.4", DKMS_PACKAGE, files=files / "dkms", extra="depend = dkms")
        story.do("install", DKMS_PACKAGE, "usb4-rdma-provider")
        # pacman takes a package from the first repository that has it.
        system.run("repo-remove /srv/distribution/distribution.db.tar.gz"
                   f" {DKMS_PACKAGE} usb4-rdma-provider")
    assert dkms_status(system.layer) == installed_for(story.first_kernel, version="0.3.4")
    if system.format == "rpm":
        # A version that was added by hand from a directory which is gone, parents and all.
        system.run(f"""set -e
            mkdir -p /opt/gone/src && cp -R {source} /opt/gone/src/thunderbolt-ibverbs-0.2.0
            sed -i s/0.3.4/0.2.0/ /opt/gone/src/*/dkms.conf
            dkms add --sourcetree /opt/gone/src thunderbolt-ibverbs/0.2.0
            rm -r /opt/gone""")

    story.do("install", "usb4-rdma")
    system.run("test ! -e /opt/gone && test -d /opt")
    assert [path for path in story.left_behind() if re.search(r"0\.[23]\.", path)] == []
    assert story.ours() == dict.fromkeys(PACKAGES, OLDER_VERSION)
    assert dkms_status(system.layer) == installed_for(story.first_kernel, version=OLDER_VERSION)
    assert system.run(f"modinfo -k {story.first_kernel} -F version {MODULE}").stdout == (
        f"{OLDER_VERSION}\n")
    assert "driver usb4_rdma" in system.run("cat /etc/libibverbs.d/usb4_rdma.driver").stdout


def test_upgrade_arrives_under_a_rotated_key(story: Story, scratch: Path) -> None:
    system = story.system
    system.publish(story.repository, story.url, story.old_key,
                   options=f"--also-trust {story.new_key}")
    story.do("upgrade")
    assert system.installed()["usb4-rdma-keyring"] == "2"

    system.publish(story.repository, story.url, story.new_key, real_packages(system, scratch))
    story.do("upgrade")
    assert system.installed()["usb4-rdma-keyring"] == "3"
    assert story.ours() == dict.fromkeys(PACKAGES, VERSION)
    assert dkms_status(system.layer) == installed_for(story.first_kernel)
    if system.format == "rpm":
        keys = system.run("gpg --show-keys /etc/pki/rpm-gpg/RPM-GPG-KEY-usb4-rdma").stdout
        assert story.new_key in keys and story.old_key not in keys
    else:
        listing = system.run("gpg --homedir /etc/pacman.d/gnupg --with-colons --list-keys "
                             + story.old_key).stdout
        assert re.search("^pub:(.*?:){10}[^:]*D", listing, re.MULTILINE), "not disabled"


@once_for_each_format
def test_module_and_provider_move_data(story: Story) -> None:
    programs = verbs_programs()
    story.system.run("usb4-rdma setup --config-only")
    with Lab(layer=story.system.layer.name, kernel="7") as lab:
        a, b = lab.hosts
        assert "bytes intact" in a.run("usb4-rdma setup", timeout=120).stdout
        wait_connected(lab)
        assert "ok transfer" in run_pair(a, b, f"{programs}/transfer --type rc --max-size 64K")


def test_documented_removal_leaves_nothing(story: Story) -> None:
    story.follow("packages.md", "Removing the rpms" if story.system.format == "rpm" else
                 "Removing the Arch packages", {})
    assert dkms_status(story.system.layer) == []
    assert story.left_behind() == []
    # The package manager still works, and knows nothing of our repository.
    assert "usb4-rdma" not in story.do("upgrade")
