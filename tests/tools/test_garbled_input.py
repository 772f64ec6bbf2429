# SPDX-License-Identifier: GPL-2.0-only
"""Damaged files and unruly text, under ASan and UBSan. `run` fails on any report or crash."""

import os
import pty
import random
import re
import subprocess
from pathlib import Path

import pytest

from tests.tools.command import doctor, program, run
from tests.tools.efi_fixture import SHIM
from tests.tools.tree import (BUILD_LOG, CABLE, CERTIFICATE, KERNEL, LIBRARY, LOADED, MODULE_FILE,
                              SERVICE)

MOK_LIST = f"sys/firmware/efi/efivars/MokListRT-{SHIM}"
UNRULY = b"a\x1b]0;b\x07\rc\x9b\xc2\x9b\xe2\x80\xae\xff\"\\ \xc3\xa9"
TAMED = 'a?]0;b??c???????"\\ é'


def damaged_copies(original, seed, span=None):
    """Cut off at five lengths, and then with bytes changed within `span` of either end."""
    dice = random.Random(seed)
    for length in (0, 5, 40, len(original) // 2, len(original) - 1):
        yield original[:length]
    for _ in range(15):
        copy = bytearray(original)
        for _ in range(dice.choice((1, 4, 40))):
            copy[dice.randrange(-(span or len(copy)), span or len(copy))] = dice.choice(
                (0, 0x7f, 0xff, dice.randrange(256)))
        yield bytes(copy)


@pytest.mark.parametrize(("name", "area", "span"), [
    (MOK_LIST, "secureboot", 100), (CERTIFICATE, "secureboot", None),
    (MODULE_FILE, "dkms|secureboot", None), (LIBRARY, "provider", 2000),
])
def test_damaged_file_is_blamed(tree, name, area, span):
    original = tree.keys.signed if name == MODULE_FILE else (tree.path / name).read_bytes()
    for number, copy in enumerate(damaged_copies(original, name, span)):
        tree.change({name: copy})
        troubles = doctor("--root", tree.path).troubles()
        assert all(re.match(area, trouble) for trouble in troubles), number
        # A changed byte can be one that nothing reads.
        assert troubles or len(copy) == len(original), number


def test_damaged_bundle_is_refused_or_unharmed(tree, tmp_path):
    bundle = tmp_path / "bundle"
    run("bundle", "--root", tree.path, "-o", bundle)
    intact = run("doctor", "--bundle", bundle).stdout
    refused = 0
    for copy in damaged_copies(bundle.read_bytes(), 1):
        bundle.write_bytes(copy)
        done = run("doctor", "--bundle", bundle)
        refused += done.returncode
        assert (done.stdout, "cannot use" in done.stderr) == (
            ("", True) if done.returncode else (intact, False))
    assert refused >= 10


def test_fifo_and_loop_of_links_are_passed_over(tree):
    tree.change({"etc/modprobe.d/loop.conf": Path("loop.conf"),
                 "proc/cmdline": None})
    os.mkfifo(tree.path / "etc/modprobe.d/fifo.conf")
    os.mkfifo(tree.path / "proc/cmdline")
    assert doctor("--root", tree.path).troubles() == {}


@pytest.mark.parametrize(("name", "files"), [
    ("link.peer", {f"{CABLE}/device_name": UNRULY, SERVICE: None}),
    ("dkms.build", {MODULE_FILE: None, LOADED: None, BUILD_LOG:
                    b"make.log for kernel %s (x)\nerror: %s\n" % (KERNEL.encode(), UNRULY)}),
])
def test_control_characters_stay_text(tree, name, files):
    tree.change(files)
    expected = TAMED if name == "link.peer" else "error: a?]0;b?"
    assert expected in doctor("--root", tree.path)[name].summary
    text = run("doctor", "--root", tree.path).stdout
    assert expected in text and text.replace("\n", "").isprintable()


def test_fix_quotes_a_name_that_is_a_command(tree, tmp_path):
    name = "etc/modprobe.d/a'; touch ran; sudo '$(touch ran).conf"
    tree.change({name: "blacklist thunderbolt_ibverbs\n"})
    fix = doctor("--root", tree.path)["module.blacklist"].fix
    words = subprocess.check_output(f"sudo() {{ printf '%s\\n' \"$@\"; }}; {fix}", shell=True,
                                    cwd=tmp_path, text=True)
    assert words.splitlines()[-1] == f"/{name}"
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(("variables", "has_colour"), [
    ({}, True), ({"NO_COLOR": "1"}, False), ({"TERM": "dumb"}, False)])
def test_colour_on_a_terminal(tree, variables, has_colour):
    ours, theirs = pty.openpty()
    with subprocess.Popen([program(), "doctor", "--root", tree.path], stdout=theirs,
                          env=variables):
        output = b""
        while b"No problem found" not in output:
            output += os.read(ours, 4096)
    assert (b"\x1b[" in output) == has_colour


@pytest.mark.parametrize("arguments", [
    "doctor --now", "doctor now", "doctor --pid 0", "doctor --pid 1x", "doctor --root",
    "doctor --root / --bundle b", "doctor --fix --root /", "doctor --fix --json", "doctor --yes",
    "status now", "status --wait", "status --wait -1", "status --wait 1.5", "bundle now",
    "bundle -o", "ping a b", "ping --listen a", "ping --port 65536",
    "status --peers 2", "status --wait 0 --peers 0", "status --wait 0 --peers 32", "hosts a",
    "hosts --format csv", "hosts --format mpi --json", "ip a b",
    "bench --runs 0", "bench --runs 100", "bench --listen a", "bench --device",
])
def test_wrong_usage_exits_2(arguments):
    done = run(*arguments.split())
    assert (done.returncode, done.stdout) == (2, "")
    assert re.search(r"usb4-rdma( \w+)? --help", done.stderr)


@pytest.mark.parametrize(("arguments", "complaint"), [
    ("doctor --root /nowhere", "/nowhere: No such file"),
    ("doctor --bundle /nowhere", "cannot open"),
    ("doctor --bundle /etc/passwd", "not a bundle"), ("doctor --pid 2147483647", "no process"),
])
def test_missing_subject_exits_1(arguments, complaint):
    done = run(*arguments.split())
    assert (done.returncode, done.stdout) == (1, "")
    assert complaint in done.stderr
