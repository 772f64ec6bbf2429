# SPDX-License-Identifier: GPL-2.0-only
"""The rpm and Arch packages that several tests need. Each set is built once for a `scratch`."""

from pathlib import Path

from tests.packages.manual import documented_steps
from tests.packages.stand_in_systems import StandInSystem
from tests.support.sources import copy_sources

# Before the checkout's version, and too late to be taken for thunderbolt-ibverbs 0.3.
OLDER_VERSION = "0.4.90"
LATER_VERSION = "0.4.91"
# The ABI suffix of sid's libibverbs, in /srv/newer-libibverbs, unless that has moved on to an
# unknown one.
NEWER_SUFFIX = 65
USERS_COPY = "/home/user/usb4-rdma"


def build_as_documented(system: StandInSystem, sources: Path, output: Path) -> Path:
    """Builds as an ordinary user in a copy, which is then deleted."""
    steps = documented_steps("packages.md", {"rpm": "rpm", "arch": "Arch"}[system.format], {})
    system.run(f"""set -e
        cp -R {sources} {USERS_COPY}
        chown -R user: {USERS_COPY}
        (cd {USERS_COPY} && runuser -u user -- sh -c '{steps}')
        cp -R {USERS_COPY}/build/dist {output}
        rm -r {USERS_COPY}""")
    return output


def unchanged_sources(scratch: Path) -> Path:
    sources = scratch / "rpm-arch-sources"
    return sources if sources.exists() else copy_sources(sources)


def real_packages(system: StandInSystem, scratch: Path) -> Path:
    output = scratch / f"{system.format}-real"
    if not output.exists():
        build_as_documented(system, unchanged_sources(scratch), output)
    return output


def older_packages(system: StandInSystem, scratch: Path) -> Path:
    """Built by root, with the stand-in module and with no provider for NEWER_SUFFIX."""
    output = scratch / f"{system.format}-older"
    if not output.exists():
        system.build_packages(copy_sources(
            scratch / f"{system.format}-older-sources", version=OLDER_VERSION,
            stand_in_module=True, without_suffix=NEWER_SUFFIX), output)
    return output


def later_packages(system: StandInSystem, scratch: Path) -> Path:
    """An upgrade for `older_packages`, also with the stand-in module."""
    output = scratch / f"{system.format}-later"
    if not output.exists():
        system.build_packages(copy_sources(scratch / f"{system.format}-later-sources",
                                           version=LATER_VERSION, stand_in_module=True), output)
    return output
