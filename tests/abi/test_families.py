# SPDX-License-Identifier: GPL-2.0-only
"""The installer and the doctor take a system for the same family."""

import pytest

from tests.abi.releases import FAMILIES
from tests.installer.installer_trees import Plan, make_tree
from tests.lab.usb4lab import CHECKOUT, cache
from tests.support.product import INSTALLER
from tests.tools.command import doctor

KERNEL = "6.17.9-arch1-1"
HEADERS = {"apt": f"linux-headers-{KERNEL}", "dnf": f"kernel-devel-{KERNEL}",
           "pacman": "linux-headers"}


@pytest.mark.parametrize(("word", "manager"), [
    (word, manager) for manager, words in FAMILIES.values() for word in words])
def test_both_name_the_same_headers(tmp_path, word, manager):
    os_release = f"ID=other\nPLATFORM_ID={word}10" if ":" in word else f"ID={word}"
    make_tree(tmp_path, f"{os_release}\nVERSION_ID=99", KERNEL,
              {f"lib/modules/{KERNEL}/kernel/x": "", "sys/module/x": ""})
    plan = Plan(cache.tool(CHECKOUT / INSTALLER, "--dry-run", "--root", tmp_path))
    command, packages = plan.installs("install the dependencies")
    assert command.startswith(manager) and HEADERS[manager] in packages
    fix = doctor("--root", tmp_path)["kernel.headers"].fix
    assert HEADERS[manager] in fix.replace(";", " ").split()
