# SPDX-License-Identifier: GPL-2.0-only
"""Each fault that files can show is the doctor's only finding, in the tree and in its bundle."""

import gzip
import hashlib
import lzma
import re
import subprocess
from pathlib import Path

import pytest

from tests.lab.usb4lab import CHECKOUT, cache
from tests.support.product import MODULE, VERSION
from tests.tools.clusters import address, cluster, host_id, line, ring
from tests.tools.command import doctor, run
from tests.tools.efi_fixture import signature_lists
from tests.tools.tree import (ADDRESS, BUILD_LOG, BUS, CABLE, CERTIFICATE, CORES, DRIVER_FILE,
                              HISTORY, KERNEL, KEY, LIBDIR, LIBRARY, LIMITS, LOADED, LOG,
                              MODULE_FILE, MODULES, PORT, PROVIDER, ROUTES, SERVICE, libibverbs,
                              packed)

NOT_BUILT = {MODULE_FILE: None, LOADED: None}
UNLOADED = {LOADED: None}
NEXT = "lib/modules/6.17.0-5-generic"
CONF = "etc/modprobe.d/my rules.conf"
UNPLUGGED = {CABLE: None, SERVICE: None}
OURS = f"{SERVICE}/usb4_rdma"
STATE = f"{OURS}/state"
SHORTAGE = f"{OURS}/rail_shortage"
THUNDERBOLT0 = {SHORTAGE: "rings", f"{CABLE}.7/key": "network",
                f"{CABLE}.7/net/thunderbolt0/flags": "0x1003"}
REJECTED = {LOG: "Loading of module with unavailable key is rejected\n"}
REPLACED = {f"{MODULES}/modules.dep": f"updates/ib_core.ko:\n{CORES}updates/dkms/{MODULE}.ko.xz:\n",
            f"{MODULES}/updates/ib_core.ko": ""}
SETUP_STATE = "var/lib/usb4-rdma/setup.json"
CONDA = "opt/conda/envs/a/lib"
TOOLBOX = {"run/.containerenv": 'name="my-box"\n', "run/host/etc/hostname": "", "lib": None,
           "usr/share": None}
BY_PATH = {DRIVER_FILE: "driver /opt/usb4-rdma/libusb4_rdma\n"}
NO_MOK = signature_lists(b"vendor")
BUILD = f"sudo dkms install --force thunderbolt-ibverbs/{VERSION} -k"


def system(name, like=""):
    return {"etc/os-release": f'ID={name}\r\nID_LIKE="{like}"\r\n'}


def build_log(kernel, error):
    return {BUILD_LOG: f"DKMS (dkms-3.2.2) make.log for thunderbolt-ibverbs/{VERSION} for kernel "
                       f"{kernel} (x86_64)\n  CC [M] qp.o\n{error}\nmake: *** [qp.o] Error 1\n"}


def module(make, **files):
    return lambda tree: tree.change({MODULE_FILE: make(tree.keys), **UNLOADED, **files})


def firmware(make=lambda keys: {}, files=None, request=False, **variables):
    def prepare(tree):
        tree.set_firmware(**{"MokListRT": NO_MOK, **make(tree.keys), **variables})
        tree.change({**UNLOADED, **(files or {})})
        if request:
            tree.note_request(hashlib.sha256(tree.keys.ours).hexdigest())
    return prepare


def ours_in(name):
    return lambda keys: {name: signature_lists(keys.ours)}


def stale(provider):
    return provider.replace(f"release {VERSION}".encode(), b"release 0.4.0")


def in_conda(spoil):
    return lambda tree: tree.change({
        f"{CONDA}/libibverbs.so.1": libibverbs(57),
        f"{CONDA}/libusb4_rdma-rdmav57.so": spoil(tree.keys.provider)})


def private_node_in_toolbox(tree):
    tree.change(TOOLBOX)
    (tree.path / "dev/infiniband/uverbs0").chmod(0o660)


def enrolled_other_key(tree):
    tree.set_firmware(MokListRT=signature_lists(tree.keys.other))
    tree.change({MODULE_FILE: packed(tree.keys.signed_by_other)})


def accepted_but_not_enrolled(tree):
    tree.set_firmware(MokListRT=NO_MOK)
    tree.change({f"{LOADED}/taint": "O"})


# The id, its status, what brings it about, and parts of its summary and of its fix.
CASES = [
    ("kernel.version", "fail", {"proc/sys/kernel/osrelease": "5.15.0-91-generic",
                                **system("linuxmint", "ubuntu debian")},
     "5.15.0-91-generic is older", "sudo apt install linux-generic-hwe-22.04"),
    ("kernel.version", "fail", {"proc/sys/kernel/osrelease": "6.0.19"}, "6.0.19", "Debian 12"),
    ("kernel.installed", "fail", {MODULES: None, **UNLOADED}, "is gone", "Reboot"),
    ("kernel.installed", "warn", {MODULES: None}, "is gone", "Reboot"),
    ("kernel.modules", "fail", {f"{MODULES}/modules.dep": "", **system("ubuntu"), **UNLOADED,
                                f"{MODULES}/modules.builtin": "kernel/drivers/thunderbolt.ko\n"},
     "lacks ib_core, ib_uverbs", f"sudo apt install linux-modules-extra-{KERNEL}"),
    ("kernel.replaced", "warn", REPLACED, f"replaced by /{MODULES}/updates/ib_core.ko", "Remove"),
    ("kernel.replaced", "fail", {**REPLACED, **UNLOADED,
                                 LOG: f"[ 2.0] {MODULE}: disagrees about version of symbol ib_x"},
     "disagrees about version of symbol ib_x", "dkms status"),
    ("kernel.headers", "warn", {f"{MODULES}/build": None}, "no headers",
     f"sudo apt install linux-headers-{KERNEL}"),
    ("kernel.headers", "fail", {f"{MODULES}/build": Path("/usr/src/gone"), **NOT_BUILT,
                                **system("rocky", "rhel centos fedora")},
     "no headers", f"sudo dnf install kernel-devel-{KERNEL} && {BUILD} {KERNEL}"),
    ("kernel.headers", "fail", {f"{MODULES}/build": None, f"{MODULES}/pkgbase": "linux-lts\n",
                                **NOT_BUILT, **system("endeavouros", "arch")},
     "no headers", "sudo pacman -Syu linux-lts-headers"),
    ("kernel.headers", "fail", {f"{MODULES}/build": None, **NOT_BUILT, **system("fedora")},
     "no headers", "Run usb4-rdma-install"),
    ("kernel.headers", "fail", {"proc/cmdline": "snapd_recovery_mode=run", **NOT_BUILT},
     "is a snap", "passphrase"),
    ("dkms.running", "warn", {"usr/src/thunderbolt-ibverbs-9.0/dkms.conf": ""},
     f"still version {VERSION}, since 9.0 did not build", "thunderbolt-ibverbs/9.0"),
    ("dkms.source", "fail", {"usr/src": None, **NOT_BUILT}, "no source",
     "sudo apt install thunderbolt-ibverbs-dkms"),
    ("dkms.source", "fail", {"usr/src": None, **NOT_BUILT, **system("gentoo")}, "no source",
     "Install this system's package like thunderbolt-ibverbs-dkms"),
    ("dkms.build", "fail", {**NOT_BUILT, **build_log(KERNEL, "qp.c:12:3: error: too few")},
     "is: qp.c:12:3: error: too few", f"{BUILD} {KERNEL}"),
    ("dkms.build", "fail", {**NOT_BUILT, **build_log(KERNEL, "/bin/sh: 1: clang: not found")},
     "clang: not found", f"sudo apt install clang && {BUILD}"),
    ("dkms.build", "fail", {**NOT_BUILT, **build_log(KERNEL, "x86_64-linux-gnu-gcc-12: not found")},
     "gcc-12: not found", "sudo apt install gcc-12 && "),
    ("dkms.running", "fail", {**NOT_BUILT, **build_log("6.8.0", "error: of another kernel")},
     f"not built for the running kernel, {KERNEL}", f"{BUILD} {KERNEL} && sudo usb4-rdma setup"),
    ("dkms.running", "fail", module(lambda keys: packed(keys.signed)[:300]), "damaged", BUILD),
    ("dkms.next", "warn", {f"{NEXT}/kernel/x": "", f"{NEXT}/build/include/x": ""},
     "6.17.0-5-generic", f"{BUILD} 6.17.0-5-generic"),
    ("dkms.next", "warn", {f"{NEXT}/kernel/x": ""}, "and its headers",
     "sudo apt install linux-headers-6.17.0-5-generic"),
    ("dkms.current", "warn", {f"{LOADED}/srcversion": "012345"},
     f"(012345) is loaded, but {VERSION} (0123456789ABCDEF0123456)", "sudo usb4-rdma setup"),

    ("secureboot.compression", "fail", module(lambda keys: packed(keys.signed, lzma.CHECK_CRC64)),
     "the kernel's xz", "--check=crc32"),
    ("secureboot.compression", "fail", module(lambda keys: keys.sign(packed(keys.unsigned))),
     "after it was compressed", BUILD),
    ("secureboot.key", "fail", module(lambda keys: keys.unsigned, **{KEY: None, CERTIFICATE: None}),
     f"/{CERTIFICATE} does not exist", "sudo usb4-rdma setup"),
    ("secureboot.key", "fail", firmware(files=system("ubuntu")),
     "/var/lib/shim-signed/mok/MOK.der does not exist", "sudo usb4-rdma setup"),
    ("secureboot.key", "warn", {KEY: None}, f"would overwrite /{CERTIFICATE}", "Restore"),
    ("secureboot.key", "fail", firmware(files={CERTIFICATE: "-----BEGIN CERTIFICATE-----"}),
     "not a certificate in DER", "openssl x509"),
    ("secureboot.key", "warn", {"etc/dkms/framework.conf": "mok_certificate=$(hostname).der"},
     "/etc/dkms/framework.conf computes", "plain paths"),
    ("secureboot.signature", "fail", module(lambda keys: packed(keys.unsigned)), "is unsigned",
     "sudo usb4-rdma setup"),
    ("secureboot.signature", "fail", module(lambda keys: keys.signed.replace(b"GCC", b"gcc")),
     f"changed after it was signed with /{CERTIFICATE}", "sudo usb4-rdma setup"),
    ("secureboot.signature", "fail", module(lambda keys: keys.signed_by_other),
     f"not enrolled, but DKMS signs with /{CERTIFICATE}", "sudo usb4-rdma setup"),
    ("secureboot.signature", "fail", lambda tree: module(
        lambda keys: keys.signed_by_other, **{"root/mok.der": tree.keys.other})(tree),
     "signed with /root/mok.der", "sudo usb4-rdma setup"),
    ("secureboot.signature", "warn", enrolled_other_key, "which is enrolled, but DKMS", "setup"),
    ("secureboot.revoked", "fail", firmware(ours_in("MokListXRT")), CERTIFICATE, "Move"),
    ("secureboot.revoked", "fail", firmware(lambda keys: {
        "dbx": signature_lists(hashlib.sha256(keys.ours).digest())}), "revoked", "Move"),
    ("secureboot.shim", "fail", firmware(files={"sys/firmware": None}), "not boot through UEFI",
     "Boot through UEFI"),
    ("secureboot.shim", "fail", firmware(SecureBoot=b"\0"), "Secure Boot is off", "lockdown="),
    ("secureboot.shim", "fail", firmware(SetupMode=b"\1"), "setup mode", "factory's keys"),
    ("secureboot.shim", "fail", firmware(MokSBStateRT=b"\1"), "validation is disabled",
     "mokutil --enable-validation"),
    ("secureboot.shim", "fail", firmware(MokListRT=None), "without shim", "signed shim"),
    ("secureboot.shim", "fail", firmware(ours_in("db"), {"var/lib/sbctl/x": ""}, MokListRT=None),
     "without shim", "sbctl's keys do not count"),
    ("secureboot.request", "fail", firmware(ours_in("MokNew")), f"/{CERTIFICATE} is waiting",
     "Reboot"),
    ("secureboot.request", "fail", firmware(ours_in("MokNew"), request=True),
     "still waiting after a reboot", "own entry"),
    ("secureboot.request", "fail", firmware(request=True), "the screen was missed",
     "sudo usb4-rdma setup --enroll"),
    ("secureboot.enrolled", "fail", firmware(lambda keys: {
        "MokListRT": signature_lists(keys.other)}), f"signed with /{CERTIFICATE}",
     "sudo usb4-rdma setup"),
    ("secureboot.enrolled", "warn", accepted_but_not_enrolled, "not enrolled", "setup"),
    ("secureboot.trusted", "fail", {**UNLOADED, **REJECTED}, "is enrolled, yet", "--trust-mok"),
    ("secureboot.trusted", "fail", firmware(ours_in("db"), REJECTED), "only in the firmware's db",
     "a key of its own"),

    ("module.old", "fail", {f"{LOADED}/version": "0.3.4"}, "0.3.4 is still loaded", "setup"),
    ("module.old", "fail", {f"{LOADED}/version": "0.4.0", f"{LOADED}/parameters": None},
     "another project's thunderbolt-ibverbs 0.4.0", "setup"),
    ("module.setup", "fail", {SETUP_STATE: '{"schema": 1, "boot_'}, "is damaged", "sudo mv"),
    ("module.setup", "fail", {SETUP_STATE: ""}, "is damaged", "sudo mv"),
    ("module.setup", "fail", {SETUP_STATE: '{"schema": 2}'}, "later release", "sudo mv"),
    ("module.blacklist", "warn", {CONF: f"blacklist {MODULE}\n"}, f"/{CONF}", f"'/{CONF}'"),
    ("module.blacklist", "fail", {CONF: "install thunderbolt /bin/false", **UNLOADED, **REJECTED},
     "runs '/bin/false' instead of loading thunderbolt", "sudo sed"),
    ("module.blacklist", "fail", {"proc/cmdline": "module_blacklist=a,ib_core ro", **UNLOADED,
                                  **system("fedora")},
     "command line blacklists ib_core", "--remove-args='module_blacklist=a,ib_core'"),
    ("module.blacklist", "warn", {"proc/cmdline": "modprobe.blacklist=thunderbolt-ibverbs"},
     "command line", "Take modprobe.blacklist=thunderbolt-ibverbs off"),
    ("module.options", "warn", {CONF: f"options {MODULE} profile=linux_perf start_rings=1\n"},
     "profile=linux_perf, start_rings=1", "sudo usb4-rdma setup --config-only"),
    ("module.options", "warn", {"proc/cmdline": "thunderbolt-ibverbs.profile=x"}, "profile=x",
     f"Take {MODULE}.profile=x off"),
    *[("module.options", "fail", {CONF: f"options {MODULE} {option}\n", **UNLOADED}, option,
       "sudo sed") for option in ("forwarding=maybe", "max_pollers=many")],
    ("module.options", "fail", {CONF: f"options {MODULE} exclusive=maybe\n", **UNLOADED},
     "exclusive=maybe", "sudo sed"),
    ("module.loaded", "fail", UNLOADED, "is not loaded", "sudo usb4-rdma setup"),

    ("link.controller", "fail", {BUS: None}, "no USB4", "firmware"),
    ("link.controller", "fail", {BUS: None, "sys/bus/pci/devices/0000:c7:00.5/class": "0x0c0340"},
     "0000:c7:00.5 has no driver", "sudo modprobe thunderbolt"),
    ("link.xdomain", "fail", {"sys/module/thunderbolt/parameters/xdomain": "N", **UNPLUGGED},
     "xdomain=0", "Reboot"),
    ("link.xdomain", "warn", {CONF: "options thunderbolt xdomain=off\n"}, CONF, "sudo sed"),
    ("link.xdomain", "fail", {LOG: "ACPI: USB4 _OSC: OS controls USB3+ PCIe+ XDomain-\n",
                              **UNPLUGGED}, "firmware forbids", "security level"),
    ("link.cable", "fail", UNPLUGGED, "no cable", "Plug"),
    ("link.peer", "fail", {SERVICE: None}, "0-2 to far: that host has not loaded", "that host"),
    ("link.peer", "warn", {f"{BUS}/1-2/uevent": "DEVTYPE=thunderbolt_xdomain"}, "1-2", "that host"),
    ("link.version", "fail", {f"{SERVICE}/key": "tbverbs"}, "0.3", "Install usb4-rdma"),
    ("link.version", "fail", {STATE: "incompatible"}, "newer protocol", "Upgrade"),
    ("link.version", "fail", {STATE: "incompatible", f"{OURS}/peer_outdated": "1"},
     "upgrade the other host", "Upgrade usb4-rdma on that host"),
    ("link.rings", "warn", {**THUNDERBOLT0, f"{OURS}/network_use": "profile"},
     "keeps a ring on thunderbolt0, for a network profile", "take thunderbolt0 down"),
    ("link.rings", "warn", {**THUNDERBOLT0, f"{OURS}/peer_network_use": "connection"},
     "for an open connection on far", "take thunderbolt0 down"),
    ("link.rings", "warn", THUNDERBOLT0, "until both hosts have found it unused", "thunderbolt0"),
    ("link.rings", "warn", {SHORTAGE: "rings"}, "held by other cables", "stop what holds"),
    ("link.rings", "warn", {SHORTAGE: "setup-failed"}, "refused a further path", "Unplug"),
    ("link.rings", "warn", {SHORTAGE: "peer"}, "far offers no more", "On far"),
    ("link.rings", "warn", {SHORTAGE: "peer", f"{OURS}/peer_network_use": "address"},
     "a ring of the other host, for an address on far", "On far"),
    ("link.rings", "fail", {STATE: "no-rings", "sys/bus/thunderbolt/drivers/thunderbolt-net/x": "",
                            f"{BUS}/0-3.0/driver": Path("../../drivers/thunderbolt-net")},
     "held by thunderbolt-net", "sudo rmmod thunderbolt-net"),
    ("link.rings", "fail", {STATE: "no-rings"}, "no other driver", "On far"),
    ("link.handshake", "fail", {STATE: "looped"}, "both ends", "Plug"),
    ("link.handshake", "fail", {STATE: "duplicate-id"}, "machine-id", "/var/lib/dbus/machine-id"),
    ("link.handshake", "fail", {STATE: "connecting"}, "not finished", "Wait"),
    ("link.handshake", "fail", {f"{SERVICE}/usb4_rdma": None}, "has not taken it", "Unplug"),
    ("link.handshake", "warn", {f"{SERVICE}/usb4_rdma_rail1/state": "silent"}, "1 of its 2",
     "Unplug"),
    ("link.handshake", "fail", {f"{SERVICE}/usb4_rdma_rail1/state": "closed",
                                f"{SERVICE}/usb4_rdma_rail0/state": "silent"}, "0 of its 1",
     "Unplug"),
    ("link.handshake", "warn", {f"{SERVICE}/usb4_rdma_rail1/fault": "no-interrupts"},
     "rail 1 gets no interrupts", "Unplug"),
    ("link.handshake", "fail", {STATE: "stalled", f"{SERVICE}/usb4_rdma_rail0/fault": "stalled",
                                f"{SERVICE}/usb4_rdma_rail1/fault": "stuck"},
     "rail 1 has stalled: its transmit ring is stuck", "reboot"),
    ("link.speed", "warn", {f"{CABLE}/rx_speed": "10.0 Gb/s"}, "10 Gb/s", "Unplug"),
    ("link.lanes", "warn", {f"{CABLE}/rx_lanes": "1", f"{CABLE}/tx_lanes": "1"}, "one lane",
     "Unplug"),
    ("link.errors", "warn", {f"{SERVICE}/usb4_rdma_rail1/missed_frames": "200"},
     "1100 of 1001100", "Unplug"),

    ("provider.library", "fail", {LIBRARY: None}, "no libibverbs",
     "apt install usb4-rdma-provider"),
    ("provider.library", "fail", {**TOOLBOX, LIBRARY: None}, "no libibverbs", "In the container"),
    ("provider.library", "fail", {LIBRARY: libibverbs(25)}, "older than rdma-core 33", "Install"),
    ("provider.abi", "fail", {LIBRARY: libibverbs(59)},
     "wants suffix 59, as libusb4_rdma-rdmav59.so, but has only 34",
     "sudo usb4-rdma provider install"),
    ("provider.abi", "fail", {PROVIDER: None, "usr/share": None, **system("fedora")},
     "(rdma-core 56.1) wants suffix 34", "sudo dnf install usb4-rdma-provider"),
    ("provider.abi", "fail", {**TOOLBOX, PROVIDER: None}, "has none",
     "On the host, as the container's owner, run: usb4-rdma provider install --container my-box"),
    ("provider.abi", "fail", BY_PATH, "wants suffix 34", "sudo usb4-rdma provider install"),
    ("provider.release", "fail", lambda tree: tree.change({
        **BY_PATH, "opt/usb4-rdma/libusb4_rdma-rdmav34.so": stale(tree.keys.provider)}),
     "/opt/usb4-rdma/libusb4_rdma-rdmav34.so is from an earlier", "usb4-rdma-provider"),
    ("provider.release", "fail", {PROVIDER: "of 0.3"}, "another release", "setup --config-only"),
    ("provider.release", "fail", lambda tree: tree.change({PROVIDER: tree.keys.provider[:-100]}),
     "cut off", "apt install --reinstall usb4-rdma-provider"),
    ("provider.release", "fail", lambda tree: tree.change({PROVIDER: stale(tree.keys.provider)}),
     "earlier release", "apt install usb4-rdma-provider"),
    ("provider.copies", "fail", in_conda(stale), "earlier release", f"install /{CONDA}/"),
    ("provider.copies", "fail", in_conda(lambda whole: whole[:-100]), "cut off", "install"),
    ("provider.copies", "fail", in_conda(lambda whole: b""), "not ours", "install"),
    ("provider.driver", "fail", {DRIVER_FILE: None}, "usb4_rdma.driver", "provider install"),
    ("provider.copies", "warn", {"opt/rocm/lib/libibverbs.so.1": libibverbs(57)},
     "wants suffix 57", "sudo usb4-rdma provider install /opt/rocm/lib/libibverbs.so.1"),
    ("provider.copies", "warn", {
        "opt/conda/envs/a/lib/python3.13/site-packages/b.libs/libibverbs-1f.so.1":
        libibverbs().replace(b"libibverbs.so.1\0", b"libibverbs-1.so\0")}, "renamed", "a link"),

    ("device.present", "fail", {"sys/class/infiniband": None}, "network namespace", "--network"),
    ("device.present", "fail", {"sys/class/infiniband_verbs": None}, "ib_uverbs",
     "sudo modprobe ib_uverbs"),
    ("device.container", "fail", {".dockerenv": "", "dev/infiniband": None, "lib": None},
     "lacks /dev/infiniband/uverbs0", "container-flags"),
    ("device.node", "fail", {"dev/infiniband": None}, "uverbs0 is missing", "sudo rmmod"),
    ("device.permissions", "warn", lambda tree: (tree.path / "dev/infiniband/uverbs0").chmod(0o660),
     "only root", "sudo chmod 666 /dev/infiniband/uverbs0"),
    ("device.permissions", "warn", private_node_in_toolbox, "only root",
     "On the host, run: sudo chmod 666 /dev/infiniband/uverbs0"),
    ("device.port", "fail", {f"{PORT}/state": "1: DOWN"}, "is down", "sudo usb4-rdma setup"),
    ("net.namespace", "fail", {"sys/class/net": None}, "another network namespace", "--network"),
    ("net.gid", "fail", {f"{PORT}/gids": None}, "no IPv4 GID", "sudo usb4-rdma setup"),
    ("net.gid", "warn", {f"{PORT}/gids": None,
                         f"{PORT}/gids/2": "0000:0000:0000:0000:0000:ffff:a9fe:0a14"},
     "index 2", "when that program ends"),
    ("net.gid", "warn", {f"{PORT}/gids/1": "0000:0000:0000:0000:0000:ffff:cb00:7109",
                         f"{PORT}/gids/2": "0000:0000:0000:0000:0000:ffff:a9fe:0a14"},
     "got 203.0.113.9 first", "remove 203.0.113.9"),
    ("net.conflict", "fail", {f"{SERVICE}/usb4_rdma/peer_ipv4": ADDRESS}, ADDRESS, "machine-id"),
    ("net.route", "fail", {"proc/net/route": ROUTES}, "routed through eth0",
     f"sudo ip route replace 169.254.30.40 dev usb4rdma0 src {ADDRESS}"),
    ("net.route", "fail", cluster(ring(4), ipv4={2: "169.254.7.7"}), "through eth0",
     "sudo ip route replace 169.254.7.7"),
    ("net.conflict", "fail", cluster(ring(4), state={2: "duplicate-address"}, ipv4={2: ADDRESS}),
     "gives it our address", "sudo tee /etc/machine-id"),
    ("cluster.identity", "fail", cluster(ring(4), state={2: "duplicate-id"}, ipv4={2: ADDRESS}),
     "n2 has this host's machine id", "sudo tee /etc/machine-id"),
    ("cluster.identity", "warn",
     cluster(ring(4), state={2: "duplicate-address"}, ipv4={2: address(3)}),
     "has the address of another host", "run on n2"),
    ("cluster.size", "warn", cluster(line(33), state={32: "too-many"}), "n32", "until 32"),
    ("cluster.reach", "warn", cluster(line(4), state={3: "no-route"}, forwarding={2: "0"}),
     "forwarding off", "on n2: echo 1 | sudo tee /sys/module/thunderbolt_ibverbs/parameters/"),
    ("cluster.reach", "fail", cluster(line(2), state={1: "of-a-later-driver"}), "connecting", "n1"),
    ("cluster.cables", "warn", cluster(line(3), cables={2: f"{host_id(1)} 10 2 2\n"}),
     "between n2 and n1: slow", "On n2"),
    ("history.hosts", "warn", {f"{HISTORY}/hosts": "down\t9\t1\t169.254.1.1\tc\n"},
     "c (169.254.1.1) has been gone for 9 s", "Start that host"),
    ("history.cables", "warn", {f"{HISTORY}/cables": "down\t9\t1\t169.254.1.1\tc\t1-2\n"},
     "cable 1-2 to c (169.254.1.1) has been down", "Plug it in"),
    ("limits.memlock", "warn", {LIMITS: None}, "nothing in /etc/security", "setup --config-only"),
    ("limits.memlock", "warn", {LIMITS: None, "var/lib/usb4-rdma/limits-written": ""},
     "nothing in /etc/security", "sudo rm /var/lib/usb4-rdma/limits-written && "),
    ("limits.memlock", "fail", {LIMITS: "* soft memlock unlimited"}, "only one of", "'* - memlock"),
    ("limits.memlock", "fail", {LIMITS: "* hard memlock unlimited"}, "only one of", "'* - memlock"),
    ("limits.memlock", "fail", {LIMITS: "@ai hard memlock -1"}, "only one of", "'@ai - memlock"),
    ("limits.memlock", "warn", {"etc/security/limits.d/99-a.conf": "* hard memlock 64"},
     "only 64 KiB", "sudo tee -a /etc/security/limits.d/99-a.conf"),
]

# These take a running driver, and are provoked in tests/system/test_doctor.py.
IN_GUESTS_ONLY = {"provider.claim", "device.open", "net.firewall"}
NEVER_WRONG = {"secureboot.mode", "link.firmware", "cluster.pair", "history.qps"}


@pytest.mark.parametrize(("name", "status", "fault", "evidence", "fix"), CASES,
                         ids=[f"{case[0]}-{case[1]}" for case in CASES])
def test_fault(tree, tmp_path, name, status, fault, evidence, fix):
    fault(tree) if callable(fault) else tree.change(fault)
    report = doctor("--root", tree.path)
    assert report.troubles() == {name: status}
    assert evidence in report[name].summary
    assert fix in report[name].fix
    if report[name].fix.startswith(("sudo", "echo")):
        subprocess.run(["sh", "-n", "-c", report[name].fix], check=True)

    assert run("bundle", "--root", tree.path, "-o", tmp_path / "bundle").returncode == 0
    assert doctor("--bundle", tmp_path / "bundle").statuses() == report.statuses()


def test_every_check_is_provoked_and_in_the_manual():
    names = [row.split()[0] for row in run("doctor", "--list").stdout.splitlines()]
    assert set(names) == {case[0] for case in CASES} | IN_GUESTS_ONLY | NEVER_WRONG
    manual = (CHECKOUT / "docs/troubleshooting.md").read_text()
    assert re.findall(r"^\| `(\w+\.\w+)` \|", manual.split("## By id")[1].split("\n## ")[0],
                      re.MULTILINE) == names


@pytest.mark.parametrize(("variables", "files", "mode"), [
    ({}, {}, "Secure Boot is on, and module signatures are enforced"),
    ({}, {"sys/firmware": None}, "did not boot through UEFI"),
    ({"SecureBoot": b"\0"}, {}, "Secure Boot is off"),
    ({"SetupMode": b"\1"}, {}, "setup mode"),
    ({"MokSBStateRT": b"\1"}, {}, "validation is disabled"),
    ({"MokListRT": None}, {"var/lib/sbctl/x": ""}, "without shim"),
])
def test_healthy_in_each_mode_of_the_firmware(tree, variables, files, mode):
    tree.set_firmware(**variables)
    if variables or files:
        tree.change({**files, "sys/kernel/security/lockdown": "[none] integrity", KEY: None,
                     MODULE_FILE: packed(tree.keys.unsigned)})
    report = doctor("--root", tree.path)
    assert report.troubles() == {}
    assert mode in report["secureboot.mode"].summary


def test_key_in_db_will_do_while_the_kernel_accepts_it(tree):
    tree.set_firmware(MokListRT=NO_MOK, db=signature_lists(tree.keys.ours))
    report = doctor("--root", tree.path)
    assert report.troubles() == {}
    assert "firmware's db" in report["secureboot.enrolled"].summary


@pytest.mark.parametrize("ending", ["", ".gz", ".zst"])
def test_signature_is_read_in_any_compression(tree, ending):
    signed = tree.keys.signed
    contents = {"": signed, ".gz": gzip.compress(signed),
                ".zst": subprocess.check_output(["zstd"], input=signed)}[ending]
    tree.change({MODULE_FILE: None, f"{MODULES}/modules.dep": None,
                 f"{MODULES}/extra/{MODULE}.ko{ending}": contents})
    report = doctor("--root", tree.path)
    assert report.troubles() == {}
    assert report["secureboot.enrolled"].summary == f"/{CERTIFICATE} is enrolled"


def test_failed_build_for_the_next_kernel(tree):
    tree.change({f"{NEXT}/kernel/x": "", f"{NEXT}/build/include/x": "",
                 **build_log("6.17.0-5-generic", "rail.c:1:1: error: gone")})
    report = doctor("--root", tree.path)
    assert report.troubles() == {"dkms.build": "warn", "dkms.next": "warn"}
    assert report["dkms.build"].summary.endswith("rail.c:1:1: error: gone")


def test_what_depends_on_a_failure_is_not_checked_and_the_rest_is(tree):
    tree.change({**NOT_BUILT, DRIVER_FILE: None})
    report = doctor("--root", tree.path)
    assert report.troubles() == {"dkms.running": "fail", "provider.driver": "fail"}
    for name in ("secureboot.enrolled", "module.loaded", "link.peer", "net.gid"):
        assert report[name].summary == "not checked: it depends on dkms.running"
    assert report["link.cable"].status == report["limits.memlock"].status == "ok"
    assert "\nCause: dkms.running: " in run("doctor", "--root", tree.path).stdout


def test_one_line_for_each_group_and_details_for_what_is_wrong_or_unknown(tree):
    def lines(*options):
        return run("doctor", *options, "--root", tree.path).stdout.splitlines()

    assert [line[:6] for line in lines()] == ["ok    "] * 10 + ["", "No pro"]
    assert len(lines("-v")) == 12 + len(doctor("--root", tree.path))
    tree.change({f"{CABLE}/rx_speed": "10.0 Gb/s", LIMITS: "@ai - memlock unlimited"})
    assert [line.split()[:2] for line in lines() if line.startswith(("warn", "skip", " "))] == [
        ["warn", "Cables"], ["warn", "link.speed"], ["fix:", "Unplug"],
        ["skip", "Locked"], ["skip", "limits.memlock"]]
    assert lines()[-1] == "Not checked: limits.memlock"


def test_program_without_libibverbs_is_not_healthy():
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as process:
        finding = doctor("--pid", str(process.pid))["provider.library"]
    assert finding.status == "fail" and "has not loaded libibverbs" in finding.summary


@pytest.mark.parametrize(("name", "release", "package"), [
    ("rocky", "6.12.0-55.el10.aarch64+64k", "kernel-64k-devel-6.12.0-55.el10.aarch64"),
    ("rocky", "6.12.0-55.el10.x86_64+rt_debug", "kernel-rt-debug-devel-6.12.0-55.el10.x86_64"),
    ("rocky", "6.12.0-100.el10uek.x86_64", "kernel-uek-devel-6.12.0-100.el10uek.x86_64"),
    ("manjaro", "6.12.48-1-MANJARO", "linux612-headers"),
    ("debian", "6.2.16-3-pve", "pve-headers-6.2.16-3-pve"),
    ("debian", "6.14.11-4-pve", "proxmox-headers-6.14.11-4-pve"),
])
def test_headers_follow_the_kernels_flavour(tree, name, release, package):
    tree.change({**system(name, "rhel" * (name == "rocky")), **UNLOADED, MODULES: None,
                 "proc/sys/kernel/osrelease": release, f"lib/modules/{release}/kernel/x": ""})
    assert package in doctor("--root", tree.path)["kernel.headers"].fix.split()


@pytest.mark.parametrize(("absent", "troubles"), [
    (("sys", "proc", "dev"), {}), (("sys", "proc", "dev", "lib", "var", "etc/security"), {}),
    (("sys", "proc", "dev", "lib", "var", "etc", "usr"), {"provider.library": "fail"}),
], ids=["image", "image of a container", "nothing"])
def test_what_is_absent_is_skipped(tree, absent, troubles):
    tree.change(dict.fromkeys(absent))
    assert doctor("--root", tree.path).troubles() == troubles


def test_nothing_in_a_tree_is_executed_or_changed(tree, tmp_path):
    trap = f"#!/bin/sh\ntouch {tmp_path}/ran\n"
    tree.change({"etc/os-release": f"ID=debian\nNAME=$(touch {tmp_path}/ran)\n",
                 **{f"usr/bin/{name}": trap for name in ("dkms", "nft", "ibv_devinfo", "xz")}})
    before = cache.tool("find", tree.path, "-printf", "%p %s %T@\\n")
    doctor("--root", tree.path)
    run("bundle", "--root", tree.path, "-o", tmp_path / "bundle")
    assert not (tmp_path / "ran").exists()
    assert cache.tool("find", tree.path, "-printf", "%p %s %T@\\n") == before


@pytest.mark.slow
def test_field_case_with_the_real_rdma_core_61(tree):
    library = (cache.directory() / "conda/rdma-core-61/lib/libibverbs.so.1").resolve()
    if not library.exists():
        pytest.skip("fetching rdma-core 61 from conda-forge needs micromamba")
    own_directory = library.parent.relative_to("/") / "libibverbs"
    tree.change({f"{LIBDIR}/{library.name}": library.read_bytes(), LIBRARY: Path(library.name),
                 str(own_directory): Path(f"/{LIBDIR}/libibverbs")})
    report = doctor("--root", tree.path)
    assert report.troubles() == {"provider.abi": "fail"}
    assert re.search(r"rdma-core 61.* suffix 59.* only 34$", report["provider.abi"].summary)
