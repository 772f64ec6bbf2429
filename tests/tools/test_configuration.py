# SPDX-License-Identifier: GPL-2.0-only
"""Configuration as people type it means to the doctor what it means to the tool that owns it."""

import subprocess

import pytest

from tests.support.product import MODULE
from tests.tools.command import doctor
from tests.tools.tree import CERTIFICATE, DRIVER_FILE, KEY, LIMITS

CONF = "etc/modprobe.d/a.conf"


def apply(tree, fix):
    subprocess.run(fix.removeprefix("sudo ").replace(f"/{CONF}", CONF), shell=True, cwd=tree.path,
                   check=True)


def modprobe_blacklists(tree):
    rules = subprocess.run(["modprobe", "-C", tree.path / CONF, "--showconfig"],
                           capture_output=True).stdout
    return f"blacklist {MODULE}".encode() in rules.split(b"\n")


@pytest.mark.parametrize(("text", "counts"), [
    ("blacklist thunderbolt-ibverbs", True),
    (f"  blacklist \t {MODULE}   # too slow\n", True),
    (f"# why\r\nblacklist {MODULE} \r\n", True),
    (f"blacklist {MODULE}\r\n", False),
    (f'blacklist "{MODULE}"\n', False),
    (f"#blacklist {MODULE}\n", False),
    (f"# joined \\\nblacklist {MODULE}\n", False),
    (f"Blacklist {MODULE}\n", False),
    (f"blacklist {MODULE}2\nblacklist thunderbolt\n", False),
])
@pytest.mark.needs_lab
def test_blacklist_counts_as_for_modprobe_and_the_fix_ends_it(tree, text, counts):
    tree.change({CONF: text})
    assert modprobe_blacklists(tree) == counts
    report = doctor("--root", tree.path)
    assert report.troubles() == ({"module.blacklist": "warn"} if counts else {})
    if counts:
        apply(tree, report["module.blacklist"].fix)
        assert not modprobe_blacklists(tree)


@pytest.mark.parametrize(("before", "after"), [
    ("options thunderbolt host_reset=0 xdomain=0 clx=0\n",
     "options thunderbolt host_reset=0 clx=0\n"),
    ("options thunderbolt xdomain=N\r\noptions other xdomain=0\n", "options other xdomain=0\n"),
])
def test_fix_removes_only_the_option_that_is_wrong(tree, before, after):
    tree.change({CONF: before})
    apply(tree, doctor("--root", tree.path)["link.xdomain"].fix)
    assert (tree.path / CONF).read_text() == after


@pytest.mark.parametrize(("files", "stale"), [
    ({CONF: "options thunderbolt-ibverbs  profile=a\r\n"}, "profile=a"),
    ({CONF: f"options {MODULE} exclusive=1 \\\n\tprofile=a\n"}, "profile=a"),
    ({CONF: f'options {MODULE} dyndbg="file qp.c +p" async_probe=1\n'}, None),
    ({CONF: f"options {MODULE} forwarding=0 max_pollers=2\n"}, None),
    ({CONF: f"options {MODULE} exclusive=Y\r\n"}, None),
    ({CONF: f'options {MODULE} exclusive="on" # all rings\n'}, None),
    ({CONF: f"options {MODULE} exclusive\noptions thunderbolt_net e2e=0\n"}, None),
    ({"etc/modprobe.d/a.conf.bak": f"options {MODULE} profile=a\n"}, None),
    ({"usr/lib/modprobe.d/a.conf": f"options {MODULE} profile=a\n"}, "profile=a"),
    ({"usr/lib/modprobe.d/a.conf": f"options {MODULE} profile=a\n", CONF: ""}, None),
    ({CONF: f"install {MODULE} /sbin/modprobe --ignore-install {MODULE}\n"}, None),
])
def test_options(tree, files, stale):
    tree.change(files)
    report = doctor("--root", tree.path)
    assert report.troubles() == ({"module.options": "warn"} if stale else {})
    assert not stale or report["module.options"].summary.endswith(f": {stale}")


@pytest.mark.parametrize(("text", "is_enough"), [
    ("  *   -   memlock   unlimited   # for RDMA\r\n", True),
    ("* SOFT MEMLOCK Infinity\r\n* hard memlock -1", True),
    ("* - memlock 64\n* - memlock 1048576\n", True),
    ("* - memlock unlimited\n* soft memlock 1048575\n", False),
    ("@1000:65533 - memlock unlimited\n* - memlock 64\n", True),
    ("#* - memlock unlimited\n", False),
    ('* - memlock "unlimited"\n', False),
    ("root - memlock unlimited\n* - nofile unlimited\n", False),
    ("@rdma - memlock unlimited\n", True),
])
def test_limits(tree, text, is_enough):
    tree.change({LIMITS: text})
    assert doctor("--root", tree.path).troubles() == ({} if is_enough else
                                                      {"limits.memlock": "warn"})


@pytest.mark.parametrize(("text", "counts"), [
    ("# ours\n\t driver \t usb4_rdma", True), ("driver usb4_rdma\r\n", False),
    ("#driver usb4_rdma\n", False), ("driver usb4-rdma\n", False),
])
def test_driver_file(tree, text, counts):
    tree.change({DRIVER_FILE: text})
    assert doctor("--root", tree.path).troubles() == ({} if counts else {"provider.driver": "fail"})


def test_framework_conf(tree):
    tree.change({"my keys/a.key": "", "my keys/a.der": tree.keys.ours, KEY: None, CERTIFICATE: None,
                 "etc/dkms/framework.conf.d/a.conf": '# mok_certificate=/old\r\n mok_signing_key='
                 '"/my keys/a.key"\r\nexport mok_certificate=/my\\ keys/a.der # new\r\n'})
    report = doctor("--root", tree.path)
    assert report.troubles() == {}
    assert report["secureboot.enrolled"].summary == "/my keys/a.der is enrolled"
