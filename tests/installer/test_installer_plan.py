# SPDX-License-Identifier: GPL-2.0-only
"""usb4-rdma-install without root: its command line, and its plans for other systems."""

import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pytest

from tests.abi.releases import RELEASES
from tests.installer.installer_trees import (FINGERPRINT, SHELLS, URL, Plan, dpkg_status, make_tree,
                                             run_script, write_standalone)
from tests.lab.usb4lab import CHECKOUT, cache
from tests.support.product import INSTALLER, PACKAGES, VERSION

DEPENDENCIES = "install the dependencies"
OURS = "install the packages and build the kernel module"
DEBIAN_KERNEL = "6.12.57+deb13-amd64"
NEWEST_FEDORA = max(int(row.release) for row in RELEASES if row.system == "fedora")
FEDORA_HEADERS = "kernel-devel-{} kernel-devel-matched-{}"
MACHINE = os.uname().machine


@pytest.fixture(scope="module")
def script() -> Iterator[Path]:
    """The published script, in a directory that everybody can read."""
    directory = Path(tempfile.mkdtemp())
    directory.chmod(0o755)
    yield write_standalone(directory / "usb4-rdma-install")
    shutil.rmtree(directory)


@pytest.fixture
def root(script: Path) -> Iterator[Path]:
    directory = script.with_name("a tree")
    directory.mkdir()
    yield directory
    shutil.rmtree(directory)


def plan(script: Path, root: Path, *options: str | Path, shell: str = "sh") -> Plan:
    done = run_script(script, "--dry-run", "--root", root, *options, shell=shell)
    assert (done.returncode, done.stderr) == (0, b"")
    return Plan(done.stdout.decode())


def failure_message(script: Path, root: Path, *options: str | Path) -> str:
    done = run_script(script, "--dry-run", "--root", root, *options)
    assert (done.returncode, done.stdout) == (1, b"")
    assert done.stderr.startswith(b"usb4-rdma-install: step 'check the system' failed: ")
    return done.stderr.decode()


@pytest.mark.parametrize(("system", "kernel", "manager", "headers"), [
    ("debian-12", "6.1.0-40-amd64", "apt-get", "linux-headers-{} linux-headers-amd64"),
    ("debian-12", "6.1.0-40-rt-arm64", "apt-get", "linux-headers-{} linux-headers-rt-arm64"),
    ("debian-13", DEBIAN_KERNEL, "apt-get", "linux-headers-{} linux-headers-amd64"),
    ("debian-sid", "7.2.13+deb14-amd64", "apt-get", "linux-headers-{} linux-headers-amd64"),
    ("debian-13", "6.14.11-4-pve", "apt-get", "proxmox-headers-{} proxmox-default-headers"),
    ("debian-11", "6.2.11-2-pve", "apt-get", "pve-headers-{}"),
    ("ubuntu-22.04", "6.8.0-87-generic", "apt-get",
     "linux-headers-{} linux-headers-generic-hwe-22.04"),
    ("ubuntu-24.04", "6.8.0-87-generic", "apt-get", "linux-headers-{} linux-headers-generic"),
    ("ubuntu-24.04", "6.14.0-35-generic", "apt-get",
     "linux-headers-{} linux-headers-generic-hwe-24.04"),
    ("ubuntu-26.04", "7.0.0-14-generic", "apt-get", "linux-headers-{} linux-headers-generic"),
    ("mint-22", "6.8.0-51-generic", "apt-get", "linux-headers-{} linux-headers-generic"),
    ("pop-22.04", "6.16.3-76061603-generic", "apt-get", "linux-headers-{} linux-headers-generic"),
    ("fedora-43", "6.17.1-300.fc43.x86_64", "dnf", FEDORA_HEADERS),
    ("fedora-99", "7.4.1-200.fc99.x86_64", "dnf", FEDORA_HEADERS),
    ("rhel-10", "6.12.0-124.8.1.el10_1.x86_64", "dnf", FEDORA_HEADERS),
    ("centos-10", "6.12.0-150.el10.x86_64", "dnf", FEDORA_HEADERS),
    ("alma-10", "6.12.0-55.el10.aarch64+64k", "dnf",
     "kernel-64k-devel-6.12.0-55.el10.aarch64 kernel-64k-devel-matched-6.12.0-55.el10.aarch64"),
    ("oracle-10", "6.12.0-100.28.2.el10uek.x86_64", "dnf", "kernel-uek-devel-{}"),
    ("arch", "6.17.9-arch1-1", "pacman", "linux-headers"),
    ("arch", "6.17.9-zen1-1-zen", "pacman", "linux-zen-headers"),
    ("endeavouros", "6.12.59-1-lts", "pacman", "linux-lts-headers"),
    ("manjaro", "6.12.48-1-MANJARO", "pacman", "linux612-headers"),
    ("cachyos", "6.17.9-2-cachyos", "pacman", "linux-cachyos-headers clang lld llvm"),
])
def test_plan_for_each_distribution(script: Path, root: Path, system: str, kernel: str,
                                    manager: str, headers: str) -> None:
    made = plan(script, make_tree(root, system, kernel))
    wanted = headers.replace("{}", kernel).split()
    assert made.installs(DEPENDENCIES) == (manager, {"dkms", *wanted})
    assert made.installs(OURS) == (manager, {*PACKAGES, "usb4-rdma-keyring"})
    assert made.commands("set up") == [["usb4-rdma", "setup"]]
    assert ("upgrade the whole system" in made.summary) == (manager == "pacman")
    assert ("EPEL" in made.summary) == (".el10" in kernel)


@pytest.mark.parametrize(("system", "path", "line"), [
    ("mint-22", "/etc/apt/sources.list.d/usb4-rdma.sources", f"URIs: {URL}/deb"),
    ("fedora-43", "/etc/yum.repos.d/usb4-rdma.repo",
     f"baseurl={URL}/rpm/fedora/$releasever/$basearch"),
    ("fedora-99", "/etc/yum.repos.d/usb4-rdma.repo",
     f"        {URL}/rpm/fedora/{NEWEST_FEDORA}/$basearch"),
    ("alma-10", "/etc/yum.repos.d/usb4-rdma.repo", f"baseurl={URL}/rpm/el/$releasever/$basearch"),
    ("rocky-9", "/etc/yum.repos.d/usb4-rdma.repo", f"        {URL}/rpm/el/9/$basearch"),
    ("manjaro", "/etc/pacman.d/usb4-rdma.conf", f"Server = {URL}/arch/$arch"),
])
def test_provider_alone_from_the_right_directory(script: Path, root: Path, system: str, path: str,
                                                 line: str) -> None:
    made = plan(script, make_tree(root, system), "--provider-only")
    assert line in made.text.partition(f"cat >{path} <<'EOF'\n")[2].splitlines()
    assert made.installs("install the packages")[1] == {
        "usb4-rdma-keyring", "usb4-rdma-provider", "usb4-rdma-tools"}
    assert not re.search("dkms|headers|kernel-devel|setup", made.text)


@pytest.mark.parametrize(("system", "package"), [
    ("alma-10", "epel-release"), ("oracle-10", "oracle-epel-release-el10"),
    ("rhel-10", "https://dl.fedoraproject.org/pub/epel/epel-release-latest-10.noarch.rpm"),
])
def test_epel_comes_before_dkms(script: Path, root: Path, system: str, package: str) -> None:
    made = plan(script, make_tree(root, system, "6.12.0-55.el10.x86_64"))
    assert made.installs("add the EPEL repository") == ("dnf", {package})
    assert made.text.index(package) < made.text.index(DEPENDENCIES)


@pytest.mark.parametrize(("system", "kernel", "builder", "tools"), [
    ("debian-13", DEBIAN_KERNEL, "deb", {"build-essential", "cmake", "dh-dkms", "libibverbs-dev"}),
    ("pop-22.04", "6.8.0-87-generic", "deb", {"debhelper", "dkms"}),
    ("fedora-43", "6.17.1-300.fc43.x86_64", "rpm", {"rpm-build", "cmake", "rdma-core-devel"}),
    ("arch", "6.17.9-arch1-1", "arch", {"base-devel", "cmake", "rdma-core"}),
])
def test_plan_from_a_checkout(root: Path, system: str, kernel: str, builder: str,
                              tools: set[str]) -> None:
    make_tree(root, system, kernel)
    made = Plan(cache.tool(CHECKOUT / INSTALLER, "--dry-run", "--root", root))
    assert tools < made.installs(DEPENDENCIES)[1]
    assert ("dh-dkms" in made.text) == (system == "debian-13")
    [[command, *_]] = made.commands("build the packages")
    assert command == f"{CHECKOUT}/pkg-{builder}/build-packages"
    assert os.access(command, os.X_OK)


def test_folder_gives_the_newest_files_for_this_machine(script: Path, root: Path) -> None:
    wanted = [f"usb4-rdma-{name}-0.10.0-1.{MACHINE}.rpm" for name in ("provider", "tools")]
    others = [f"usb4-rdma-tools-0.9.0-1.{MACHINE}.rpm", "usb4-rdma-tools-0.11.0-1.s390x.rpm",
              f"usb4-rdma-tools-debuginfo-0.12.0-1.{MACHINE}.rpm", "usb4-rdma-0.10.0-1.src.rpm"]
    make_tree(root, "fedora-43", "6.17.1-300.fc43.x86_64",
              {f"my rpms/{name}": "" for name in wanted + others})
    made = plan(script, root, "--provider-only", "--from", root / "my rpms")
    assert [words[3] for words in made.commands("copy the packages")[1:]] == [
        f"{root}/my rpms/{name}" for name in wanted]
    assert "has no usb4-rdma-[0-9]*" in failure_message(script, root, "--from", root / "my rpms")


@pytest.mark.parametrize(("installed", "tracking"), [
    (["linux-image-generic-hwe-24.04", "linux-image-cloud-amd64", "linux-image-amd64-dbg",
      "linux-image-unsigned-6.8.0-31-generic"],
     {"linux-headers-generic-hwe-24.04", "linux-headers-cloud-amd64"}),
    (["proxmox-default-kernel", "proxmox-kernel-6.14", "proxmox-kernel-6.14.11-4-pve-signed",
      "proxmox-kernel-helper"], {"proxmox-default-headers", "proxmox-headers-6.14"}),
    (["pve-kernel-6.2", "pve-kernel-5.15", "pve-kernel-helper"], {"pve-headers-6.2"}),
    ([f"linux-image-{DEBIAN_KERNEL}"], set()),
    (["linux-image-amd64", "linux-headers-amd64"], set()),
])
def test_kernel_metapackage_gets_its_headers_twin(script: Path, root: Path, installed: list[str],
                                                  tracking: set[str]) -> None:
    made = plan(script, make_tree(root, "debian-13", DEBIAN_KERNEL, dpkg_status(*installed)))
    assert made.installs(DEPENDENCIES)[1] == {"dkms", f"linux-headers-{DEBIAN_KERNEL}", *tracking}


def test_newest_kernel_stands_in_for_the_running_one(script: Path, root: Path) -> None:
    make_tree(root, "arch", files={
        "usr/lib/modules/6.9.1-arch1-1/kernel/a": "", "usr/lib/modules/6.11.1-removed/extra": "",
        "usr/lib/modules/6.10.2-1-x/kernel/a": "",
        "usr/lib/modules/6.10.2-1-x/pkgbase": "linux-y\n",
        "boot/config-6.10.2-1-x": "CONFIG_CC_IS_CLANG=y\n"})
    assert plan(script, root).installs(DEPENDENCIES)[1] == {
        "dkms", "linux-y-headers", "clang", "lld", "llvm"}


def test_links_stay_inside_the_tree(script: Path, root: Path) -> None:
    make_tree(root, "", "6.17.0-mine", {
        "usr/lib/os-release": "ID=arch\n", "usr/src/mine/include/a": "",
        "lib/modules/6.17.0-mine/kernel/a": ""})
    (root / "etc/os-release").unlink()
    (root / "etc/os-release").symlink_to("/usr/lib/os-release")
    (root / "lib/modules/6.17.0-mine/build").symlink_to("/usr/src/mine")
    assert plan(script, root).installs(DEPENDENCIES) == ("pacman", {"dkms"})


@pytest.mark.parametrize("text", [
    'ID="fedora"\r\nVERSION_ID="43"\r', "ID='fedora'\nVERSION_ID='43'",
    "\ufeffID=fedora\nVERSION_ID=43", "# ID=arch\n\n  ID=fedora  \n\tVERSION_ID=43 # current",
    "ID=arch\nID=fedora\nVERSION_ID=43\nVARIANT_ID=server\nBUILD_ID=debian",
    "ID=nobara\nID_LIKE=other\\ fedora\nVERSION_ID=43",
    'NAME="$(echo executed >&2)"\nexit 7\nID=fedora\nVERSION_ID=43\nX=`echo executed >&2`',
])
def test_spellings_of_os_release(script: Path, root: Path, text: str) -> None:
    assert "/rpm/fedora/43/" in plan(script, make_tree(root, text), "--provider-only").text


@pytest.mark.parametrize(("system", "kernel", "files", "reason", "way_forward"), [
    ("ID=gentoo", "6.12.1", {}, "'gentoo', is not Debian", "CMake"),
    ("NAME=Linux", "6.12.1", {}, "no line with ID=", "unknown"),
    ("fedora-43", "6.17.1", {"run/ostree-booted": ""}, "immutable", "Containerfile"),
    ("ID=fedora\nVARIANT_ID=silverblue", "6.17.1", {}, "immutable", "image"),
    ("ID=bazzite\nID_LIKE=fedora", "6.17.1", {}, "immutable", "image"),
    ("ID=steamos\nID_LIKE=arch", "6.11.11", {}, "immutable", "image"),
    ("ID=nixos", "6.12.1", {}, "immutable", "image"),
    ("ubuntu-22.04", "5.15.0-91-generic", {}, "older than Linux 6.1", "linux-generic-hwe-22.04"),
    ("debian-12", "6.0.0-6-amd64", {}, "older than Linux 6.1", "newer one"),
    ("rocky-9", "5.14.0-611.el9.x86_64", {}, "older than Linux 6.1", "--provider-only"),
    ("arch", "6.17.8-arch1-1", {"usr/lib/modules/6.17.9-arch1-1/kernel/a": ""},
     "headers are gone", "Reboot"),
    ("arch", "6.17.0-mine", {}, "no package is known", "6.17.0-mine/build"),
    ("ubuntu-26.04", "7.0.0-14-generic", dpkg_status("boot-managed-by-snapd"), "from a snap",
     "without that option"),
    ("debian-13", DEBIAN_KERNEL, {"usr/src/thunderbolt-ibverbs-0.4.0/dkms.conf": ""},
     "another driver, such as donnerkeule", "Uninstall that one"),
    ("debian-13", DEBIAN_KERNEL, dpkg_status("usb4-rdma-provider"), "such as tbrxe", "Uninstall"),
    ("debian-13", "", {}, "no kernel is installed", "--provider-only"),
    ("debian-13", DEBIAN_KERNEL, {"var/lib/usb4-rdma-install/record": "format 2\n"},
     "a later installer", "delete the file"),
    ("arch", "6.17.9-arch1-1", {"etc/pacman.conf": "[usb4-rdma]\nServer = file:///srv/arch\n"},
     "at another URL", "--repo"),
])
def test_unfit_system_is_refused(script: Path, root: Path, system: str, kernel: str,
                                 files: dict[str, str], reason: str, way_forward: str) -> None:
    message = failure_message(script, make_tree(root, system, kernel, files))
    assert reason in message
    assert way_forward in message


@pytest.mark.parametrize(("system", "settings", "pair"), [
    ("debian-13", "# mok_signing_key=/a", ("var/lib/dkms/mok.key", "var/lib/dkms/mok.pub")),
    ("mint-22", "", ("var/lib/shim-signed/mok/MOK.priv", "var/lib/shim-signed/mok/MOK.der")),
    ("mint-22", "mok_signing_key=/old\r\nmok_signing_key='/my key'\r\n"
     ' export mok_certificate="/${kernelver}.der" # ours\r', ("my key", f"{DEBIAN_KERNEL}.der")),
    ("debian-13", "mok_signing_key=/a; mok_certificate=/b", ("a", "b")),
    ("debian-13", "x=1 mok_signing_key='/a;#'&&mok_certificate=/b\\ c;# mok_certificate=/d isn't",
     ("a;#", "b c")),
])
def test_half_a_key_pair_is_refused(script: Path, root: Path, system: str, settings: str,
                                    pair: tuple[str, str]) -> None:
    make_tree(root, system, DEBIAN_KERNEL, {"etc/dkms/framework.conf.d/keys.conf": settings,
                                            **dict.fromkeys(pair, "")})
    plan(script, root)
    for missing, present in (pair, pair[::-1]):
        (root / missing).unlink()
        assert f"has /{present} but not /{missing}," in failure_message(script, root)
        (root / missing).touch()


@pytest.mark.parametrize(("file", "text", "enforced"), [
    ("sys/kernel/security/lockdown", "none [integrity] confidentiality\n", True),
    ("sys/kernel/security/lockdown", "[none] integrity confidentiality\n", False),
    ("sys/module/module/parameters/sig_enforce", "Y\n", True),
    ("sys/module/module/parameters/sig_enforce", "N\n", False),
])
def test_enforced_signatures_need_mokutil(script: Path, root: Path, file: str, text: str,
                                          enforced: bool) -> None:
    made = plan(script, make_tree(root, "debian-13", DEBIAN_KERNEL, {file: text}))
    assert ("mokutil" in made.installs(DEPENDENCIES)[1]) == enforced
    assert ("takes a reboot" in made.summary) == enforced


def test_image_of_an_immutable_system_can_be_built(script: Path, root: Path) -> None:
    make_tree(root, "ID=fedora\nVERSION_ID=43\nVARIANT_ID=silverblue", "6.17.1-300.fc43.x86_64")
    assert plan(script, root, "--packages-only").commands("set up") == [
        ["usb4-rdma", "setup", "--config-only"]]


def test_repository_added_by_hand_is_used_and_kept(script: Path, root: Path) -> None:
    make_tree(root, "debian-13", DEBIAN_KERNEL, {
        "etc/apt/sources.list.d/usb4-rdma.sources": f"URIs: {URL}/deb\n",
        **dpkg_status(*PACKAGES, "usb4-rdma-keyring")})
    assert "usb4-rdma.sources" not in plan(script, root).text
    removal = plan(script, root, "--uninstall")
    assert removal.installs("remove the packages")[1] == set(PACKAGES)
    assert not re.search(r"usb4-rdma\.(sources|gpg)", removal.text)


@pytest.mark.parametrize(("arguments", "complaint"), [
    *(([argument], f"unknown option '{argument}'")
      for argument in ("--force", "--yes=no", "-", "install", "")),
    (["--repo"], "--repo needs a value"),
    (["--from", "/nonexistent"], "cannot enter"),
    (["--root", "/"], "needs --dry-run"),
    (["--repo", "example.org"], "is not an https://"),
    (["--repo", f"{URL}\nTrusted: yes"], "needs %-encoding"),
    (["--repo", "https://me:s3/cret@example.org/a"], "password has a '/'"),
    (["--repo", "https://me:s3%0Acret@example.org"], "control character"),
    (["--repo", "https://me:s3$cret@example.org"], "needs %-encoding"),
    (["-yx"], "unknown option '-yx'"),
    (["--fingerprint", FINGERPRINT[-16:]], "40 hexadecimal digits"),
    (["--fingerprint", "G" * 40], "40 hexadecimal digits"),
    (["--from", "/", "--repo", URL], "goes with neither"),
    (["--uninstall", "--provider-only"], "does not go with"),
])
def test_wrong_usage_exits_2(script: Path, arguments: list[str], complaint: str) -> None:
    done = run_script(script, *arguments)
    assert (done.returncode, done.stdout) == (2, b"")
    assert complaint in done.stderr.decode() and b"cret" not in done.stderr


@pytest.mark.parametrize("system", ["debian-13", "fedora-43", "arch"])
def test_plan_shows_no_password(script: Path, root: Path, system: str) -> None:
    made = plan(script, make_tree(root, system), "--provider-only",
                "--repo", "https://molly:s3cret@example.org/a")
    assert "https://example.org/a/" in made.text and "only root can read" in made.text
    assert not re.search("molly|s3cret", made.text)


def test_dnf_reads_the_password_from_where_it_is_stored(script: Path, root: Path) -> None:
    made = plan(script, make_tree(root, "fedora-43"), "--provider-only",
                "--repo", "https://molly:s3cret@example.org/a")
    assert re.findall(r"go to /etc/dnf/vars/(\w+)", made.text) == re.findall(
        r"^(?:username|password)=\$(\w+)$", made.text, re.MULTILINE) == [
        "usb4_rdma_user", "usb4_rdma_password"]


@pytest.mark.parametrize(("system", "kernel", "package"), [
    ("ubuntu-24.04", "6.8.0-87-generic", "linux-modules-extra-6.8.0-87-generic"),
    ("fedora-43", "6.17.1-300.fc43.x86_64", "kernel-modules-6.17.1-300.fc43.x86_64")])
def test_kernel_without_its_rdma_modules_gets_them(script: Path, root: Path, system: str,
                                                   kernel: str, package: str) -> None:
    index = f"lib/modules/{kernel}/modules.dep"
    make_tree(root, system, kernel, {index: "kernel/drivers/thunderbolt.ko.zst:\n"})
    assert package in plan(script, root).installs(DEPENDENCIES)[1]
    (root / index).write_text("a/thunderbolt.ko.zst:\nb/ib_uverbs.ko.zst: b/ib_core.ko.zst\n")
    assert package not in plan(script, root).text


def test_downgrade_has_to_be_asked_for(script: Path, root: Path) -> None:
    make_tree(root, "debian-13", DEBIAN_KERNEL, dpkg_status(*PACKAGES)
              | {f"debs/{name}_0.9.0_all.deb": "" for name in PACKAGES})
    assert "add --allow-downgrade" in failure_message(script, root, "--from", root / "debs")
    assert plan(script, root, "--from", root / "debs", "--allow-downgrade").commands(OURS)


def test_thunderbolt_ibverbs_0_3_is_upgraded_unless_its_provider_is_tbrxes(script: Path,
                                                                           root: Path) -> None:
    make_tree(root, "debian-13", DEBIAN_KERNEL, {
        "usr/src/thunderbolt-ibverbs-0.3.4/dkms.conf": "",
        "var/lib/dkms/thunderbolt-ibverbs/0.3.4/source/dkms.conf": "",
        "var/lib/dpkg/status":
            "Package: usb4-rdma-provider\nStatus: install ok installed\nVersion: 0.3.4-1\n"})
    assert plan(script, root).commands(OURS)
    (root / "usr/src/tbrxe-1").mkdir()
    assert "such as tbrxe" in failure_message(script, root)


def test_uninstall_leaves_another_projects_package(script: Path, root: Path) -> None:
    make_tree(root, "debian-13", DEBIAN_KERNEL, dpkg_status("usb4-rdma-provider"))
    assert "usb4-rdma-provider" not in plan(script, root, "--uninstall").text


def test_our_provider_without_the_tools_is_not_another_projects(script: Path, root: Path) -> None:
    make_tree(root, "debian-13", DEBIAN_KERNEL, {
        **dpkg_status("usb4-rdma-provider"), "usr/share/usb4-rdma/provider/qp.c": ""})
    assert plan(script, root).commands(OURS)
    assert plan(script, root, "--uninstall").installs("remove the packages")[1] == {
        "usb4-rdma-provider"}


def test_checkout_has_no_fingerprint_built_in() -> None:
    done = subprocess.run([CHECKOUT / INSTALLER, "--dry-run", "--repo", URL], capture_output=True)
    assert done.returncode == 2
    assert b"--repo needs the --fingerprint" in done.stderr


def test_options_replace_what_is_built_in(script: Path, root: Path) -> None:
    made = plan(script, make_tree(root, "arch"), "--provider-only", "--repo=http://[::1]:8/a/",
                "--fingerprint", "abcd " * 10)
    assert f"http://[::1]:8/a, and trust its key {'ABCD' * 10}" in made.summary
    assert URL not in made.text and FINGERPRINT not in made.text


def test_help_names_the_options_of_the_manual(script: Path) -> None:
    manual = (CHECKOUT / "docs/install.md").read_text().partition("## Options")[2].split("\n#")[0]
    table = "".join(row.split("|")[1] for row in manual.splitlines() if row.startswith("|"))
    option = r"--[a-z][a-z-]+"
    assert set(re.findall(option, run_script(script, "--help").stdout.decode())) == set(
        re.findall(option, table))
    assert run_script(script, "--version").stdout.decode() == f"usb4-rdma-install {VERSION}\n"


@pytest.mark.parametrize("shell", SHELLS)
@pytest.mark.parametrize(("system", "kernel"), [
    ("ubuntu-24.04", "6.14.0-35-generic"), ("alma-10", "6.12.0-55.el10.x86_64"),
    ("cachyos", "6.17.9-2-cachyos")])
@pytest.mark.needs_lab
def test_every_shell_plans_alike_from_a_pipe(script: Path, root: Path, shell: str, system: str,
                                             kernel: str) -> None:
    expected = plan(script, make_tree(root, system, kernel)).text
    done = run_script(script, "--dry-run", "--root", root, shell=shell, piped=script.read_bytes())
    assert (done.returncode, done.stderr, done.stdout.decode()) == (0, b"", expected)


@pytest.mark.parametrize("shell", SHELLS)
@pytest.mark.needs_lab
def test_download_that_was_cut_short_runs_nothing(script: Path, shell: str) -> None:
    text = script.read_bytes().rstrip()

    def traced_commands(length: int) -> list[bytes]:
        done = run_script(script, "--version", shell=f"{shell} -x", piped=text[:length])
        return re.findall(rb"^\+.*", done.stderr, re.MULTILINE)

    assert traced_commands(len(text))
    opening = text.index(b"\n{\n")
    for length in (*range(opening - 2, opening + 6), *range(1, len(text), 4999),
                   *range(len(text) - 56, len(text))):
        assert traced_commands(length) == [], length


@pytest.mark.needs_lab
def test_joined_program_has_no_unset_or_unused_variable(script: Path) -> None:
    program = script.read_text().split("END_OF_PROGRAM")[1].partition("\n")[2]
    cache.tool("shellcheck", "--shell=sh", "--include=SC2034,SC2154", "-", stdin=program)
