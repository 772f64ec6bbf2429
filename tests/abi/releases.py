# SPDX-License-Identifier: GPL-2.0-only
"""The rows of abi-matrix/distributions and abi-matrix/families."""

from dataclasses import dataclass

from tests.lab.usb4lab import CHECKOUT


@dataclass(frozen=True)
class Release:
    system: str
    release: str
    rdma_core: str
    suffix: str
    libdir: str
    etcdir: str
    verbs_headers: str
    driver: str
    evidence: str

    def __str__(self) -> str:
        return f"{self.system}-{self.release}"

    @property
    def source(self) -> str | None:
        """The Debian suite, or conda-forge, if this row is run."""
        kind, _, source = self.evidence.partition(":")
        return source if kind == "run" else None


RELEASES = [Release(*line.split())
            for line in (CHECKOUT / "abi-matrix/distributions").read_text().splitlines()
            if line and not line.startswith("#")]
RUN = [release for release in RELEASES if release.source]
SUFFIXES = sorted({release.suffix for release in RELEASES})
# The manager and the os-release words of each family.
FAMILIES = {family: (manager, words) for family, manager, *words in (
    line.split() for line in (CHECKOUT / "abi-matrix/families").read_text().splitlines()
    if line and not line.startswith("#"))}
