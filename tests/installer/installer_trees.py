# SPDX-License-Identifier: GPL-2.0-only
"""Trees that stand for other systems, and what the installer plans for them."""

import os
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path

from tests.lab.usb4lab import CHECKOUT, cache

URL = "https://example.org/usb4-rdma"
FINGERPRINT = "0123456789ABCDEF0123456789ABCDEF01234567"
SHELLS = ("dash", "bash", "bash --posix", "busybox sh")

# The lines of each os-release that identify it.
OS_RELEASE = {
    "debian-11": 'ID=debian\nVERSION_ID="11"\nVERSION_CODENAME=bullseye',
    "debian-12": 'ID=debian\nVERSION_ID="12"\nVERSION_CODENAME=bookworm',
    "debian-13": 'ID=debian\nVERSION_ID="13"\nVERSION_CODENAME=trixie',
    "debian-sid": "ID=debian\nVERSION_CODENAME=forky",
    "ubuntu-22.04": 'ID=ubuntu\nID_LIKE=debian\nVERSION_ID="22.04"\nUBUNTU_CODENAME=jammy',
    "ubuntu-24.04": 'ID=ubuntu\nID_LIKE=debian\nVERSION_ID="24.04"\nUBUNTU_CODENAME=noble',
    "ubuntu-26.04": 'ID=ubuntu\nID_LIKE=debian\nVERSION_ID="26.04"',
    "mint-22": 'ID=linuxmint\nID_LIKE="ubuntu debian"\nVERSION_ID="22.1"\nUBUNTU_CODENAME=noble',
    "pop-22.04": 'ID=pop\nID_LIKE="ubuntu debian"\nVERSION_ID="22.04"\nUBUNTU_CODENAME=jammy',
    "fedora-43": 'ID=fedora\nVERSION_ID=43\nVARIANT_ID=workstation',
    "fedora-99": "ID=fedora\nVERSION_ID=99",
    "rhel-10": 'ID="rhel"\nID_LIKE="centos fedora"\nVERSION_ID="10.1"',
    "alma-10": 'ID="almalinux"\nID_LIKE="rhel centos fedora"\nVERSION_ID="10.4"',
    "centos-10": 'ID="centos"\nID_LIKE="rhel fedora"\nVERSION_ID="10"',
    "oracle-10": 'ID="ol"\nID_LIKE="fedora"\nVERSION_ID="10.0"\nPLATFORM_ID="platform:el10"',
    "rocky-9": 'ID="rocky"\nID_LIKE="rhel centos fedora"\nVERSION_ID="9.9"',
    "arch": "ID=arch\nBUILD_ID=rolling",
    "cachyos": "ID=cachyos\nID_LIKE=arch\nBUILD_ID=rolling",
    "manjaro": "ID=manjaro\nID_LIKE=arch\nBUILD_ID=rolling",
    "endeavouros": 'ID="endeavouros"\nID_LIKE="arch"\nBUILD_ID="2025.03.19"',
}


def write_standalone(path: Path, url: str = URL, fingerprint: str = FINGERPRINT) -> Path:
    path.write_text(cache.tool(CHECKOUT / "installer/standalone", url, fingerprint))
    return path


def make_tree(root: Path, os_release: str, running: str = "",
              files: dict[str, str] | None = None) -> Path:
    """`os_release` is a key of OS_RELEASE, or the text itself."""
    files = {"etc/os-release": OS_RELEASE.get(os_release, os_release) + "\n", **(files or {})}
    if running:
        files["proc/sys/kernel/osrelease"] = f"{running}\n"
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return root


def dpkg_status(*installed: str) -> dict[str, str]:
    return {"var/lib/dpkg/status": "".join(
        f"Package: {name}\nStatus: install ok installed\nVersion: 1\n\n" for name in installed)}


def run_script(script: Path, *arguments: str | Path, shell: str = "sh",
               piped: bytes | None = None) -> subprocess.CompletedProcess[bytes]:
    """Runs it without root and without a terminal, so that not even a broken one can do harm."""
    source = [str(script)] if piped is None else ["-s", "--"]
    user = "nobody" if os.geteuid() == 0 else None
    return subprocess.run([*shell.split(), *source, *arguments], input=piped or b"",
                          capture_output=True, user=user, start_new_session=True, cwd="/")


@dataclass
class Plan:
    text: str

    @property
    def summary(self) -> str:
        return " ".join(self.text.split("\n\n")[0].split())

    def commands(self, step: str) -> list[list[str]]:
        lines = self.text.partition(f"# ==> {step}\n")[2].partition("# ==> ")[0].splitlines()
        return [shlex.split(line) for line in lines if not line.startswith("#")]

    def installs(self, step: str) -> tuple[str, set[str]]:
        """The package manager of a step's one command, and the packages that it is given."""
        [[manager, _, *words]] = self.commands(step)
        return manager, {word for word in words if not word.startswith(("-", "APT::", "DPkg::"))}
