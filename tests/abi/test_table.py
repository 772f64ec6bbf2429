# SPDX-License-Identifier: GPL-2.0-only
"""The table of distributions agrees with itself, with the docs and with the packages' recipes."""

import re

import pytest

from tests.abi.releases import FAMILIES, RELEASES, RUN
from tests.lab.usb4lab import CHECKOUT, cache

RECIPES = {"apt": "pkg-deb/debian/control", "dnf": "pkg-rpm/usb4-rdma.spec.in",
           "pacman": "pkg-arch/PKGBUILD.in"}


def test_each_inference_rests_on_a_run_with_its_suffix():
    runs = {(f"like:{release.rdma_core}", release.suffix) for release in RUN}
    assert [str(release) for release in RELEASES
            if not release.source and (release.evidence, release.suffix) not in runs] == []


def test_docs_have_the_table():
    table = cache.tool(CHECKOUT / "abi-matrix/table")
    assert len(table.splitlines()) == 2 + len(RELEASES)
    assert f"\n\n{table}\n" in (CHECKOUT / "docs/distributions.md").read_text() + "\n"


def test_each_family_has_releases():
    assert {release.system for release in RELEASES} == {*FAMILIES, "conda"}


@pytest.mark.parametrize("family", FAMILIES)
def test_recipe_builds_with_the_verbs_headers_of_the_table(family):
    """The recipes spell the name out, since `apt-get build-dep` and users read them unbuilt."""
    recipe = (CHECKOUT / RECIPES[FAMILIES[family][0]]).read_text()
    listed = re.findall(r"^(?:BuildRequires:)? +([\w.+-]+),?$", recipe, re.MULTILINE)
    assert {release.verbs_headers for release in RELEASES if release.system == family} <= {*listed}
