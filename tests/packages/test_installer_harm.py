# SPDX-License-Identifier: GPL-2.0-only
"""usb4-rdma-install on a system that has a life of its own, with real apt, dnf, dnf5 and pacman."""

from urllib.parse import quote

import pytest

from tests.installer.installer_state import LOG
from tests.packages.debs import NEXT_VERSION
from tests.packages.installer_client import (SUDOER, UNATTENDED, Client, assert_installed,
                                             every_format, every_manager, new_client, only)
from tests.packages.rpm_arch_builds import LATER_VERSION, later_packages
from tests.packages.web_server import PASSWORD, PRIVATE, USER
from tests.packages.whole_tree import added, changed, whole_tree
from tests.support.product import LIMITS, MODULE, PACKAGES
from tests.support.sources import copy_sources, write_stand_in_module
from tests.support.systems import Systems

pytestmark = pytest.mark.slow

TRIAL = "build the new module on trial"
ASK_FOR = {"apt": "apt-get install --yes", "dnf": "dnf -y --refresh install",
           "pacman": "pacman --noconfirm --needed -Syy"}
REMOVE = {"apt": "apt-get purge --yes", "pacman": "pacman --noconfirm -Rn",
          "dnf": "dnf -y --setopt=clean_requirements_on_remove=0 remove"}
UPGRADE = {"apt": "apt-get update && apt-get --yes upgrade", "dnf": "dnf -y --refresh upgrade",
           "pacman": "pacman --noconfirm -Syyu"}
DEPENDS = {"apt": "Depends: ", "dnf": "Requires: ", "pacman": "depend = "}


@pytest.fixture
def later(request, client, scratch):
    """The version and the folder of an upgrade."""
    if client.manager == "apt":
        return NEXT_VERSION, request.getfixturevalue("next_debs")
    return LATER_VERSION, later_packages(client.system, scratch)


@pytest.fixture
def own_client(request, client, scratch, scratch_url):
    """Like `client`, for a test that leaves its system and its repository changed."""
    name = f"own-{request.function.__name__[5:20]}-{request.node.callspec.id}"
    with Systems() as systems:
        yield new_client(request, request.node.callspec.params["client"], systems, scratch / name,
                         f"{scratch_url}/{name}")


def module_version(client: Client) -> str:
    return client.shell(f"modinfo -k {client.kernel} -F version {MODULE}").strip()


def break_build(client: Client, version: str, condition: str = "true") -> str:
    path = f"/etc/dkms/thunderbolt-ibverbs-{version}.conf"
    client.shell(f"""echo 'if {condition}; then MAKE[0]="echo error: made to fail; false"; fi' \
                     >{path}""")
    return path


def give_it_a_life(client: Client, scratch) -> None:
    source = scratch / f"{client.repository.name}-module"
    source.mkdir()
    write_stand_in_module(source, "1")
    client.shell(f"""set -e
        {ASK_FOR[client.manager]} dkms
        echo '* - memlock 262144' >/etc/security/limits.d/10-site.conf
        echo 'options {MODULE} dyndbg=+p' >/etc/modprobe.d/site.conf
        mkdir /root/keys; cd /root/keys
        openssl req -new -x509 -nodes -subj /CN=site -newkey rsa:2048 -keyout key -outform DER \
            -out cert
        echo 'mok_signing_key=/root/keys/key; mok_certificate=/root/keys/cert' \
            >>/etc/dkms/framework.conf
        cp -R {source} /usr/src/site-1; cd /usr/src/site-1
        mv {MODULE}.c site.c; echo obj-m := site.o >Kbuild
        printf '%s\\n' PACKAGE_NAME=site PACKAGE_VERSION=1 BUILT_MODULE_NAME=site \
            DEST_MODULE_LOCATION=/updates/dkms >dkms.conf
        dkms install site/1 -k {client.kernel}""")


@every_manager
def test_administrators_tree_outlasts_every_run(own_client, later, scratch):
    client, (version, packages) = own_client, later
    give_it_a_life(client, scratch)
    layer = client.system.layer
    original, original_packages = whole_tree(layer), client.installed()

    def assert_untouched():
        assert changed(original, whole_tree(layer)) == ["/etc/pacman.conf"] * (
            client.manager == "pacman")
        assert client.installed().items() >= original_packages.items()
        assert client.shell("runuser -l user -c 'ulimit -l'") != "unlimited\n"
        assert client.shell(f"modinfo -k {client.kernel} -F signer {MODULE}") == "site\n"

    client.install()
    assert_untouched()

    client.publish(packages)
    override = break_build(client, version)
    before, before_packages = whole_tree(layer), client.installed()
    for options in ("", f"--from {packages}"):
        assert "made to fail" in client.failure(TRIAL, options)
        assert whole_tree(layer) == before
        assert client.installed() == before_packages

    client.shell(f"rm {override}")
    assert TRIAL in client.install()
    assert module_version(client) == version
    assert_untouched()

    client.uninstall()
    after = whole_tree(layer)
    assert (changed(original, after), added(original, after)) == ([], [])
    # The other module needs the headers that follow the kernel.
    assert [name for name in client.installed().keys() ^ original_packages.keys()
            if not name.startswith(("kernel-devel", "linux-", "openssl-devel"))] == []


@every_format
def test_package_managers_own_upgrade_keeps_the_module_if_the_build_fails(own_client, later):
    client, (version, packages) = own_client, later
    client.install()
    client.publish(packages)
    override = break_build(client, version)
    assert "keeps its previous one" in client.shell(UPGRADE[client.manager])
    assert module_version(client) == client.version
    client.exercise_package_manager()

    client.shell(f"rm {override}")
    client.install()
    assert module_version(client) == version
    assert len(client.shell(f"find /lib/modules/ /var/lib -name '{MODULE}.ko*'").split()) == 2
    client.uninstall()
    assert client.files() == []


@every_manager
def test_failure_after_the_trial_keeps_the_module_and_a_downgrade_is_asked_for(client, later):
    version, packages = later
    client.install()
    override = break_build(client, version, "[ $dkms_tree = /var/lib/dkms ]")
    assert "made to fail" in client.failure("check the kernel module", f"--from {packages}")
    client.shell(f"rm {override}")
    assert module_version(client) == client.version
    client.exercise_package_manager()

    client.install(f"--from {packages}")
    assert "--allow-downgrade" in client.failure("check the system", f"--from {client.packages}")
    assert "--allow-downgrade" in client.failure("look for a new version")
    assert module_version(client) == version
    client.install("--allow-downgrade")
    assert_installed(client)


@only("apt")
def test_full_disk_in_an_upgrade_keeps_the_module(client, later):
    version, packages = later
    source = f"/usr/src/thunderbolt-ibverbs-{version}"
    client.install()
    assert "A disk is full" in client.failure(
        "install the packages and build the kernel module", f"--from {packages}",
        before=f"mkdir {source} && mount -t tmpfs -o size=8k none {source}")
    client.shell(f"rmdir {source}")
    assert module_version(client) == client.version
    assert "served" in client.shell("usb4-rdma provider")
    client.exercise_package_manager()


@every_manager
def test_uninstall_spares_what_the_users_package_needs(client, scratch):
    files = scratch / f"{client.repository.name}-site"
    (files / "etc").mkdir(parents=True)
    (files / "etc/site.conf").write_text("as shipped\n")
    client.install()
    client.system.offer("1", "site", files=files,
                        extra=DEPENDS[client.manager] + "usb4-rdma-provider")
    client.shell(f"{ASK_FOR[client.manager]} site && echo edited >/etc/site.conf")

    assert "needed by: site" in client.uninstall()
    assert client.installed().keys() & {*PACKAGES, "site"} == {"site", "usb4-rdma-provider"}
    assert client.shell("cat /etc/site.conf") == "edited\n"
    client.shell(f"{REMOVE[client.manager]} site; rm -f /etc/site.conf*")


@every_manager
@pytest.mark.parametrize("adoption", ["{ask_for} dkms", "echo '# mine' >>/etc/dkms/framework.conf"],
                         ids=["asked", "edited"])
def test_uninstall_spares_what_the_user_has_adopted(own_client, adoption):
    client = own_client
    assert "dkms" not in client.installed()
    client.install()
    client.shell(adoption.format(ask_for=ASK_FOR[client.manager]))
    settings = client.shell("cat /etc/dkms/framework.conf")
    client.uninstall()
    assert client.installed().keys() & {*PACKAGES, "dkms"} == {"dkms"}
    assert client.shell("cat /etc/dkms/framework.conf") == settings


@every_manager
def test_password_is_for_root_alone(client, scratch_url):
    url = client.url.replace(scratch_url, scratch_url + PRIVATE)
    assert "401" in client.failure("check the repository", f"--repo {url}")
    url = url.replace("//", f"//{USER}:{quote(PASSWORD, safe='')}@")
    output = client.shell(f"""{SUDOER}; echo 'Defaults logfile=/var/log/sudo.log' >>/etc/sudoers
        runuser -u user -- sh {client.installer} {UNATTENDED} --repo {url}""")
    assert_installed(client)
    client.shell(UPGRADE[client.manager])

    secret = PASSWORD.partition("@")[0]
    assert secret not in output + client.shell(f"cat {LOG} /var/log/sudo.log")
    holders = client.shell(f"grep -rlaD skip {secret} /etc /var/log /var/lib /var/cache /tmp"
                           " --exclude=*.deb")
    assert len(holders.split()) == 1
    client.shell(f"! runuser -u user -- cat {holders}")
    client.shell("runuser -u user -- " + {"apt": "apt-cache policy dkms", "pacman": "pacman -Q",
                                          "dnf": "dnf -y repoquery dkms"}[client.manager])
    client.shell("rm -rf /var/tmp/dnf-user-* /home/user/.cache/libdnf5")
    client.uninstall()
    client.shell(f"test ! -e {holders}")


@only("apt")
def test_password_works_with_wget(client, scratch_url):
    url = client.url.replace(scratch_url, scratch_url + PRIVATE).replace(
        "//", f"//{USER}:{quote(PASSWORD, safe='')}@")
    client.shell(f"""mount --bind /dev/null /usr/bin/curl
        sh {client.installer} --yes --provider-only --repo {url} && grep '^. wget' {LOG}""")


@every_format
def test_deleted_limits_stay_deleted(client, later):
    client.install()
    client.shell(f"rm {LIMITS}")
    client.install(f"--from {later[1]}")
    client.shell(f"usb4-rdma doctor --fix; test ! -e {LIMITS}")


@only("pacman")
def test_new_soname_holds_up_the_system_but_not_the_installer(own_client, scratch):
    client = own_client
    client.install()
    client.system.offer("2", "json-c", extra="provides = libjson-c.so=99-64")
    done = client.system.run(UPGRADE["pacman"], check=False)
    assert done.returncode and "required by usb4-rdma-tools" in done.stdout

    sources = copy_sources(scratch / "soname-sources", version=client.version, stand_in_module=True)
    client.shell(f"PKGREL=2 {sources}/pkg-arch/build-packages /var/tmp/build {sources}/dist")
    assert len(list(sources.glob(f"dist/*-{client.version}-2-*"))) == len(PACKAGES)
    # The rebuilt package needs the library's real soname, so another stands in for that.
    client.system.offer("1", "json-c-compat", extra="provides = libjson-c.so=5-64")
    client.install(f"--from {sources}/dist")
    assert client.installed()["json-c"] == "2"
