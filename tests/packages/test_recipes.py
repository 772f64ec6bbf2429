# SPDX-License-Identifier: GPL-2.0-only
"""What the three formats' recipes and scriptlets show without being built."""

import os
import re
import subprocess

import pytest

from tests.lab.usb4lab import CHECKOUT


def run_with_maintainer(value, script, *arguments):
    return subprocess.run([CHECKOUT / script, *arguments], capture_output=True, text=True,
                          env={**os.environ, "USB4_RDMA_MAINTAINER": value})


@pytest.mark.parametrize(("value", "printed"), [
    ("", "Local build <nobody@local-build.invalid>"),
    ("Zoë O'Test (CI/CD) <z+x@example.org>", "Zoë O'Test (CI/CD) <z+x@example.org>")])
def test_maintainer_is_the_setting_or_nobody(value, printed):
    assert run_with_maintainer(value, "pkg-common/maintainer").stdout == f"{printed}\n"


@pytest.mark.parametrize("kind", ["deb", "rpm", "arch"])
def test_malformed_maintainer_stops_the_build(tmp_path, kind):
    for value in ("Name", "a@example.org", "<a@example.org>", "A <a>", "A <a@example.org> b",
                  "A\nB: <a@example.org>", "A <a@example.org> <b@example.org>",
                  *(f"A{sign}B <a@example.org>" for sign in "&|\\%$,")):
        done = run_with_maintainer(value, f"pkg-{kind}/build-packages", tmp_path, tmp_path)
        assert done.returncode == 2 and "'Name <user@host>'" in done.stderr, value
    assert list(tmp_path.iterdir()) == []


def test_no_script_that_knows_the_tree_of_dkms_calls_rm():
    """Only DKMS knows what its tree has to hold, so scripts go through `dkms remove`."""
    paths = [*CHECKOUT.glob("pkg-deb/debian/*.p*"), *CHECKOUT.glob("pkg-arch/*.install"),
             *CHECKOUT.glob("pkg-arch/*.hook"), *CHECKOUT.glob("pkg-common/dkms/*"),
             *CHECKOUT.glob("pkg-common/scriptlets/*")]
    spec = (CHECKOUT / "pkg-rpm/usb4-rdma.spec.in").read_text()
    scripts = [*(path.read_text() for path in paths), *re.split(r"\n%(?=[a-z])", spec)]
    knowing = [text for text in scripts if re.search(r"(/var/lib|statedir})/dkms", text)]
    assert knowing and [text for text in knowing if re.search(r"\b(rm|rmdir|unlink) ", text)] == []


@pytest.mark.parametrize(("version", "is_old"), [
    ("0.3.4", True), ("0.3.12-1", True), ("0.1.0+git1", True), ("0.3", True),
    ("", False), ("0.4.0", False), ("0.10.0", False), ("0.30.1", False), ("10.3.4", False)])
def test_versions_of_thunderbolt_ibverbs(version, is_old):
    done = subprocess.run(["sh", "-c", '. "$0" && is_0_3 "$1"',
                           CHECKOUT / "pkg-common/scriptlets/from-0.3.sh", version])
    assert done.returncode == (0 if is_old else 1)
