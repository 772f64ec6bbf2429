# SPDX-License-Identifier: GPL-2.0-only
"""Debian sid's llama.cpp in a guest, built and started by the commands in the docs.

It needs sid's libc, so a guest keeps that whole system in a directory, as it would a toolbox.
"""

import shlex
from pathlib import Path

from tests.lab.usb4lab import Host, Layer, Process, cache
from tests.packages.manual import documented_steps
from tests.support.installed import installed_layer
from tests.support.systems import Systems

PAGE = "first-job.md"
ROOT = "/opt/sid"
MODEL = "/srv/tiny.gguf"
# Debian's own build, which has no RDMA.
DEBIAN_PLUG_IN = "/srv/debian/libggml-rpc.so"
WRITE_MODEL = Path(__file__).parent / "guest/tiny_llama.py"
# What the page expects of its reader: an entry for sources, and a yes to apt's question.
PREPARE_APT = """set -e
    sed -n 's/^deb /deb-src /p' /etc/apt/sources.list >/etc/apt/sources.list.d/sources.list
    echo 'APT::Get::Assume-Yes "true"; APT::Install-Recommends "false";' >/etc/apt/apt.conf.d/50lab
    echo 'debconf debconf/frontend select Noninteractive' | debconf-set-selections
    apt-get update"""
NOT_NEEDED_TO_RUN = ("usr/include", "usr/lib/gcc", "usr/libexec/gcc", "usr/share", "var")


def llama_layer(systems: Systems) -> Layer:
    """The installed product, and in ROOT llama.cpp with a model."""
    sid = systems.new(suite="sid")
    sid.run(f"{PREPARE_APT}; apt-get install python3-gguf sudo; python3 {WRITE_MODEL} {MODEL}")
    sid.run(f"cd /tmp\n{documented_steps(PAGE, 'Building the plug-in on Debian', {})}")
    sid.run(f"""set -e; cd /tmp; apt-get download libggml0-backend-rpc; dpkg -x libggml0-*.deb deb
        install -D $(find deb -name libggml-rpc.so) {DEBIAN_PLUG_IN}""")

    layer = systems.copy(installed_layer())
    root = Path(f"{layer.files}{ROOT}")
    root.mkdir(parents=True)
    excluded = " ".join(f"--exclude=./{directory}" for directory in NOT_NEEDED_TO_RUN)
    cache.tool("bash", "-o", "pipefail", "-c",
               f'"$0" layer run {sid.name} tar -c -C / --one-file-system {excluded} . |'
               'tar -x -C "$1"', cache.LAB_COMMAND, root)
    return layer


def share_devices(host: Host) -> None:
    """Once after each boot, before `start`."""
    host.run(f"""set -e; for name in dev proc sys; do mount --rbind /$name {ROOT}/$name; done
        mount --mkdir --bind / {ROOT}/run/host; cp /etc/hosts {ROOT}/etc
        chroot {ROOT} /run/host/usr/lib/usb4-rdma/from-host provider follow-host""")


def documented_command(heading: str, replacements: dict[str, str], page: str = PAGE) -> str:
    return documented_steps(page, heading, replacements).rstrip()


def start(host: Host, command: str) -> Process:
    """Runs a command in ROOT as an ordinary user, with the documented environment."""
    script = f"{documented_command('The environment on Debian', {})}\n{command}"
    return host.start(f"exec unshare --map-current-user --root={ROOT} --wd=/tmp "
                      f"sh -c {shlex.quote(script)}", user="user")
