# SPDX-License-Identifier: GPL-2.0-only
"""usb4-rdma provider, as the package installs it, under chroot."""

import json

import pytest

from tests.abi.releases import SUFFIXES
from tests.support.installed import installed_layer
from tests.support.systems import Systems

LIBDIR = "/usr/lib/x86_64-linux-gnu"
LIBRARY = f"{LIBDIR}/libibverbs.so.1"
NAME = "libusb4_rdma-rdmav34.so"
SHIPPED = f"{LIBDIR}/libibverbs/{NAME}"
BESIDE = f"{LIBDIR}/{NAME}"
LINKED = f"/usr/lib/usb4-rdma/providers/{NAME}"
# Another system, which has the same libibverbs behind an absolute link.
OTHER_ROOT = f"""mkdir -p /mnt/root{LIBDIR}; cp -a {LIBRARY}.* /mnt/root{LIBDIR}
    ln -s {LIBRARY}.* /mnt/root{LIBRARY}"""
# As conda does it: the compiled-in directories are overwritten in place.
PREFIX = rf"""mkdir -p /mnt/e/lib; perl -0777 -pe '
    s|{LIBDIR}/libibverbs/(lib%s[^\0]*)|pack "a" . length $&, "/mnt/e/lib/libibverbs/$1"|e;
    s|/etc/libibverbs.d|/mnt/libibverbs.d|g' {LIBRARY} >/mnt/e/lib/libibverbs.so.1"""


@pytest.fixture(scope="module")
def run():
    """Runs a script in a system whose changes to /mnt, /etc and the libraries do not last."""
    def run(script, status=0):
        done = layer.run(f"""set -e; mount -t tmpfs none /mnt; mount -t tmpfs none /media
            for lower in /etc {LIBDIR}; do
                mkdir -p /media/upper$lower /media/work$lower
                mount -t overlay -o lowerdir=$lower,upperdir=/media/upper$lower \\
                    -o workdir=/media/work$lower none $lower
            done
            {script}""", check=False)
        assert done.returncode == status, done.stdout
        return done.stdout

    with Systems() as systems:
        layer = systems.copy(installed_layer())
        yield run


def listed(run, preparation, arguments="", status=0):
    return json.loads(run(f"{{ {preparation}\n}} >/dev/null\nusb4-rdma provider --json {arguments}",
                          status))["libraries"]


def test_lists_the_system_library_for_any_user(run):
    release = run("dpkg-query -W -f '${Version}' libibverbs1").split("-")[0]
    path = run(f"readlink -f {LIBRARY}").strip()
    assert run("runuser -u user -- usb4-rdma provider").splitlines()[1].split() == [
        release, "34", "served", path]
    assert listed(run, ":") == [{
        "path": path, "release": release, "suffix": 34, "state": "served", "provider": SHIPPED,
        "provider_dir": f"{LIBDIR}/libibverbs", "config_dir": "/etc/libibverbs.d"}]


@pytest.mark.parametrize(("preparation", "state"), [
    (f"rm {SHIPPED}", "no-provider"),
    (f"cp {LIBDIR}/libibverbs/librxe-rdmav34.so {SHIPPED}", "foreign-provider"),
    ("rm /etc/libibverbs.d/usb4_rdma.driver", "not-configured"),
    (r"printf 'driver usb4_rdma\r\n' >/etc/libibverbs.d/usb4_rdma.driver", "not-configured"),
    (r"printf '#driver usb4_rdma\n' >/etc/libibverbs.d/usb4_rdma.driver", "not-configured"),
    (r"printf '# a\n\n \tdriver\t usb4_rdma ' >/etc/libibverbs.d/usb4_rdma.driver", "served"),
])
def test_tells_why_a_library_is_not_served(run, preparation, state):
    [library] = listed(run, preparation, status=int(state != "served"))
    assert library["state"] == state


@pytest.mark.parametrize(("command", "state"), [
    (r"sed 's/\(PRIVATE_\|driver_\|rdmav\)34/\125/g'", "too-old"),
    ("sed 's/PRIVATE_34/PRIVATE_57/'", "unreadable"),
    (r"sed 's/libibverbs\.so\.1/libibverbs-1.so/'", "renamed"),
    ("head -c 5000", "unreadable"),
    ("head -c 0", "unreadable"),
])
def test_unfit_library_is_named_and_not_installed_for(run, command, state):
    preparation = f"LC_ALL=C {command} <{LIBRARY} >/mnt/copy"
    [library] = listed(run, preparation, "/mnt/copy", status=1)
    assert library["state"] == state
    error = run(f"{preparation}; usb4-rdma provider install /mnt/copy", 1)
    assert "cannot serve /mnt/copy" in error


def test_finds_the_copies_of_environments_and_wheels(run):
    wheel = "/mnt/v/lib/python3.13/site-packages/nixl.libs/libibverbs-0f1e.so.1.14.56.1"
    libraries = listed(run, f"""{PREFIX}; install -D {LIBRARY} {wheel}; mkdir /mnt/.conda
        printf '/mnt/gone\\r\\n/mnt/e\\r\\n' >/mnt/.conda/environments.txt
        export HOME=/mnt VIRTUAL_ENV=/mnt/v""", status=1)
    assert [library["path"] for library in libraries[1:]] == [wheel, "/mnt/e/lib/libibverbs.so.1"]


def test_pid_shows_the_copy_that_the_process_loaded(run):
    [library] = listed(run, f"""{PREFIX}; mkfifo /mnt/ready
        LD_PRELOAD=/mnt/e/lib/libibverbs.so.1 sh -c 'echo >/mnt/ready; read x </mnt/ready' &
        read x </mnt/ready; trap 'echo >/mnt/ready' EXIT""", "--pid $!", status=1)
    assert (library["path"], library["state"]) == ("/mnt/e/lib/libibverbs.so.1", "no-provider")


@pytest.mark.parametrize(("preparation", "target", "directory", "config"), [
    pytest.param(OTHER_ROOT, "--root /mnt/root/", f"/mnt/root{LIBDIR}/libibverbs",
                 "/mnt/root/etc/libibverbs.d", id="root"),
    pytest.param(f"{PREFIX}; cd /mnt", "--copy e", "/mnt/e/lib/libibverbs", "/mnt/libibverbs.d",
                 id="prefix"),
])
def test_installs_every_suffix_once(run, preparation, target, directory, config):
    install = f"usb4-rdma provider install {target}"
    first, second = run(f"""{preparation}; umask 077; {install}; echo ===; {install}
        usb4-rdma provider {target.removeprefix("--copy")} >/dev/null
        runuser -u user -- cmp {SHIPPED} {directory}/{NAME}""").split("===\n")
    assert first.splitlines()[:-1] == [
        *(f"wrote {directory}/libusb4_rdma-rdmav{suffix}.so" for suffix in SUFFIXES),
        f"wrote {config}/usb4_rdma.driver"]
    assert second == first.splitlines(keepends=True)[-1]


def test_environment_gets_one_line_that_outlasts_a_change_of_its_suffix(run):
    install = f"{PREFIX}; usb4-rdma provider install /mnt/e"
    assert run(f"{install}; usb4-rdma provider install /mnt/e; ls /mnt/e/lib").splitlines() == [
        "wrote /mnt/libibverbs.d/usb4_rdma.driver", *["/mnt/e/lib/libibverbs.so.1 is served"] * 2,
        "libibverbs.so.1"]
    [library] = listed(run, rf"""{install}
        LC_ALL=C sed -i 's/\(PRIVATE_\|driver_\|rdmav\)34/\159/g' /mnt/e/lib/libibverbs.so.1""",
                       "/mnt/e")
    assert library["provider"] == LINKED.replace("v34", "v59")


@pytest.mark.parametrize(("first", "second", "provider"), [
    ("--copy", "", LINKED), ("", "--copy", f"/mnt/e/lib/libibverbs/{NAME}")])
def test_environment_changes_between_copies_and_the_package(run, first, second, provider):
    [library] = listed(run, f"""{PREFIX}; usb4-rdma provider install {first} /mnt/e
        usb4-rdma provider install {second} /mnt/e""", "/mnt/e")
    assert library["provider"] == provider


def test_environment_with_an_unknown_suffix_gets_a_build_and_is_told_so(run):
    assert "repeat this after upgrading" in run(f"""{PREFIX}; rm {SHIPPED}
        usb4-rdma provider install /mnt/e; test -f /mnt/e/lib/libibverbs/{NAME}""")


def test_toolbox_with_packages_of_its_own_is_left_alone(run):
    assert "packages of its own" in run("""mount -t tmpfs none /run
        mount --mkdir --rbind / /run/host
        /run/host/usr/lib/usb4-rdma/from-host provider follow-host ||
            { grep -qx 'driver usb4_rdma' /etc/libibverbs.d/usb4_rdma.driver && exit 1; }""", 1)


def test_links_in_another_root_do_not_lead_out(run):
    links = f"""{OTHER_ROOT}; mkdir /mnt/outside /mnt/root/etc
        ln -s /mnt/outside /mnt/root/etc/libibverbs.d
        ln -s ../../../../../../mnt/outside /mnt/root{LIBDIR}/libibverbs"""
    install = "usb4-rdma provider install --root /mnt/root"
    assert "No such file" in run(f"{links}; {install} || {{ rmdir /mnt/outside && exit 1; }}", 1)
    run(f"""{links}; mkdir -p /mnt/root/mnt/outside; {install}
        rmdir /mnt/outside; cd /mnt/root/mnt/outside; ls usb4_rdma.driver {NAME}""")


def test_another_root_without_our_proc_is_refused(run):
    assert "needs /proc" in run(f"""{OTHER_ROOT}; mount -t tmpfs none /proc
        usb4-rdma doctor --root /mnt/root""", 1)


def test_root_writes_only_through_its_own_links(run):
    links = "mkdir /mnt/target; ln -s target /mnt/inner; ln -s /mnt/inner /mnt/outer"
    build = "usb4-rdma provider build --output /mnt/outer/new"
    run(f"{links}; {build}; ls /mnt/target/new/{NAME}")
    assert "not permitted" in run(f"""{links}; chown -h user /mnt/inner
        {build} || {{ rmdir /mnt/target && exit 1; }}""", 1)


def test_foreign_provider_is_kept_as_a_backup(run):
    old = f"/mnt/root{SHIPPED}"
    assert run(f"""{OTHER_ROOT}; echo theirs | install -D /dev/stdin {old}
        usb4-rdma provider install --root /mnt/root >/dev/null
        cmp {SHIPPED} {old}; cat {old}.replaced""") == "theirs\n"


@pytest.mark.parametrize("owner", ["root", "user"])
@pytest.mark.parametrize("link", ["ln -s", "ln"])
def test_link_to_a_secret_is_not_copied(run, owner, link):
    run(f"""{PREFIX}; mkdir /mnt/e/lib/libibverbs /mnt/libibverbs.d
        chown -R {owner} /mnt/e /mnt/libibverbs.d
        (umask 077; echo secret >/mnt/secret)
        {link} /mnt/secret /mnt/e/lib/libibverbs/{NAME}
        usb4-rdma provider install --copy /mnt/e
        cmp {SHIPPED} /mnt/e/lib/libibverbs/{NAME}; grep -x secret /mnt/secret
        ! runuser -u user -- grep -Rsx secret /mnt/e""")


@pytest.mark.parametrize("owner", ["root", "user"])
def test_linked_directory_does_not_lead_out_of_an_environment(run, owner):
    assert "leads" in run(f"""{PREFIX}; mkdir /mnt/outside; chown -R {owner} /mnt/e
        ln -s /mnt/outside /mnt/e/lib/libibverbs
        usb4-rdma provider install --copy /mnt/e || {{ rmdir /mnt/outside && exit 1; }}""", 1)


def test_users_library_cannot_have_root_write_where_it_says(run):
    assert "as the library's owner" in run(f"""{PREFIX}; chown -R user /mnt/e; chmod 755 /mnt
        usb4-rdma provider install /mnt/e || {{ test ! -e /mnt/libibverbs.d && exit 1; }}""", 1)


def test_loader_of_a_users_image_runs_as_that_user(run):
    """Without a shipped provider, one is built and then tested with the image's own loader."""
    assert set(run(f"""{OTHER_ROOT}; rm {SHIPPED}; mkdir /mnt/root/lib64; : >/mnt/ids
        chmod 666 /mnt/ids; chmod 755 /mnt
        printf '#!/bin/sh\\nid -un >>/mnt/ids\\n' | tee /mnt/root{LIBDIR}/ld-linux-x86-64.so.2 \\
            >/mnt/root/lib64/ld-linux-x86-64.so.2
        chmod +x /mnt/root/lib64/* /mnt/root{LIBDIR}/ld-*; chown -R user /mnt/root
        usb4-rdma provider install --root /mnt/root >/dev/null 2>&1 || :
        cat /mnt/ids""").split()) == {"user"}


def test_refresh_builds_an_unknown_suffix_offline_and_clean_removes_it(run):
    assert run(f"""usb4-rdma provider refresh; mv {SHIPPED} /mnt
        unshare --net usb4-rdma provider refresh
        usb4-rdma provider --json | grep -q '"provider": "{BESIDE}"'
        usb4-rdma provider refresh
        echo theirs >{LIBDIR}/libusb4_rdma-rdmav59.so
        usb4-rdma provider clean; ls {LIBDIR}/libusb4*; find /var/lib -name 'usb4-rdma-build*'
        """) == f"wrote {BESIDE}\n{LIBDIR}/libusb4_rdma-rdmav59.so\n"


def test_refresh_drops_its_build_once_the_package_has_the_suffix(run):
    run(f"cp {SHIPPED} {BESIDE}; usb4-rdma provider refresh; test ! -e {BESIDE}")


@pytest.mark.parametrize(("preparation", "step", "fix"), [
    pytest.param("export CC=absent", "build", "needs gcc", id="no compiler"),
    pytest.param("""gcc -shared -fPIC -D_GNU_SOURCE -o /mnt/disguise.so tests/provider/disguise.c
                    export LD_PRELOAD=/mnt/disguise.so DISGUISE=swapped""",
                 "self-test", "needs a newer usb4-rdma-provider", id="unknown layout"),
])
def test_failed_refresh_installs_nothing_and_names_the_fix(run, preparation, step, fix):
    output = run(f"""rm {SHIPPED}; {preparation}
        usb4-rdma provider refresh || {{ status=$?; test -e {BESIDE} || exit $status; }}""", 1)
    assert f"step '{step}' failed" in output
    assert fix in output
    assert "sudo usb4-rdma provider refresh" in output


def test_build_only_writes_to_its_output(run):
    assert run("""chmod 777 /mnt; cd /mnt
        runuser -u user -- usb4-rdma provider build --output out; find /media/upper -type f
        """) == f"wrote /mnt/out/{NAME}\n"


@pytest.mark.parametrize(("arguments", "status", "complaint"), [
    ("--all", 2, "unrecognized option '--all'"),
    ("--root", 2, "requires an argument"),
    ("install --root ''", 2, "a value is missing"),
    ("install --json", 2, "does not take"),
    ("refresh /usr", 2, "unexpected argument '/usr'"),
    ("build", 2, "needs '--output'"),
    ("--pid 1x", 2, "--pid takes a number"),
    ("--pid 1 --root /mnt", 2, "does not go with"),
    ("--pid 2147483647", 1, "No such process"),
    ("--pid $$", 1, "has loaded no libibverbs"),
    ("instal", 1, "no libibverbs is at instal"),
    ("--root /absent", 1, "No such file"),
    ("install --root /mnt", 1, "no libibverbs is under /mnt/"),
    ("container-flags", 1, "no device yet"),
    ("--container a", 2, "does not take '--container'"),
    ("install --container a /usr", 2, "unexpected argument '/usr'"),
    ("install --container a --copy", 2, "does not go with '--copy'"),
    ("install --container a --root /mnt", 2, "does not go with '--root'"),
    ("install --container 'a;id'", 1, "not the name of a container"),
    ("install --container=--all", 1, "not the name of a container"),
    ("install --container a", 1, "neither podman nor docker"),
    ("follow-host", 1, "/run/host has no providers"),
])
def test_bad_request_is_explained(run, arguments, status, complaint):
    assert complaint in run(f"usb4-rdma provider {arguments}", status)
