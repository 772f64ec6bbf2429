# SPDX-License-Identifier: GPL-2.0-only
"""A guest with container engines, an image of Debian sid, a conda environment and an upgrade."""

from pathlib import Path

from tests.lab.usb4lab import Host, Layer, Result, cache
from tests.packages.debs import NEXT_VERSION, build_debs, build_dependencies
from tests.support.installed import installed_layer, verbs_programs
from tests.support.sources import copy_sources
from tests.support.systems import APT_INSTALL, Systems

IMAGE = "localhost/sid"
ARCHIVE = "/srv/sid.tar"
NEXT_DEBS = "/srv/next-debs"
ENGINES = "crun dbus distrobox docker-cli docker.io podman podman-toolbox uidmap"
# A distrobox would fetch these when it first starts, and guests have no route out.
FOR_DISTROBOX = ("bc bzip2 curl gpg iputils-ping less lsof man-db mount openssh-client passwd pigz "
                 "pinentry-curses procps rsync sudo time tree unzip wget xauth zip bsdutils")
FOR_TOOLBOX = "libcap2-bin"
NOT_NEEDED_TO_RUN = ("usr/share/doc", "usr/share/locale", "usr/share/man", "var/cache/*",
                     "var/lib/apt/lists/*", "usr/lib/*/gconv")
# What a login would have set.
LOGIN = "cd; export SHELL=/bin/bash XDG_RUNTIME_DIR=/run/user/$(id -u)"


def conda_prefix() -> Path:
    """An environment has its path built in, so guests have it at the same one."""
    return cache.directory() / "conda/rdma-core-61"


def add_image(systems: Systems, layer: Layer) -> None:
    sid = systems.new("ibverbs-providers ibverbs-utils", FOR_DISTROBOX, FOR_TOOLBOX, suite="sid")
    sid.run(f"cp {verbs_programs()}/transfer /usr/local/bin")
    excluded = " ".join(f"'--exclude=./{pattern}'" for pattern in NOT_NEEDED_TO_RUN)
    archive = Path(f"{layer.files}{ARCHIVE}")
    archive.parent.mkdir(exist_ok=True)
    cache.tool("sh", "-c", f'"$0" layer run {sid.name} tar -c -C / --one-file-system {excluded} . '
               '>"$1"', cache.LAB_COMMAND, archive)


def add_next_debs(systems: Systems, layer: Layer, scratch: Path) -> None:
    sources = copy_sources(scratch / "next", version=NEXT_VERSION, stand_in_module=True)
    debs = build_debs(systems.new(*build_dependencies()), sources)
    cache.tool("cp", "-a", debs, f"{layer.files}{NEXT_DEBS}")


def add_conda(layer: Layer) -> None:
    prefix = conda_prefix()
    if prefix.exists():
        cache.tool("cp", "-a", "--parents", prefix, layer.files)
        layer.run(f"chown -R user: {prefix}")


def containers_layer(systems: Systems, scratch: Path) -> Layer:
    """`scratch` is a directory in the checkout, which layers have too."""
    layer = systems.copy(installed_layer())
    layer.run(f"{APT_INSTALL} {ENGINES} && systemctl disable containerd docker docker.socket")
    add_image(systems, layer)
    add_next_debs(systems, layer, scratch)
    add_conda(layer)
    return layer


def as_user(host: Host, command: str, *, check: bool = True) -> Result:
    return host.run(f"{LOGIN}; {command}", user="user", timeout=600, check=check)


def prepare_podman(host: Host) -> None:
    """The guest's root is an overlay, which cannot hold another. The user has no session."""
    host.run("""set -e; uid=$(id -u user); install -d -o user -g user -m 700 /run/user/$uid
        mount -t tmpfs -o uid=$uid,gid=$(id -g user),mode=755 none /home/user
        printf '[engine]\\ncgroup_manager = "cgroupfs"\\n' >/etc/containers/containers.conf
        systemctl start dbus""")
    # Its first use has Podman drop its user namespace, which would cut off running containers.
    as_user(host, "toolbox list")
    as_user(host, f"podman import --change 'LABEL com.github.containers.toolbox=true' "
                  f"{ARCHIVE} {IMAGE}")


def stop(host: Host, name: str) -> None:
    """`podman stop` needs a cgroup for a container that shares the host's processes."""
    pid = as_user(host, "podman inspect --format {{.State.Pid}} " + name).stdout.strip()
    as_user(host, f"podman unshare kill -KILL {pid} && podman wait {name}")


def prepare_docker(host: Host) -> None:
    host.run(f"""set -e; mount --mkdir -t tmpfs none /var/lib/docker; mkdir -p /etc/docker
        echo '{{"features": {{"cdi": true}}, "bridge": "none", "iptables": false}}' \\
            >/etc/docker/daemon.json
        systemctl start docker; usermod --append --groups docker user
        docker import {ARCHIVE} {IMAGE}""", timeout=600)
