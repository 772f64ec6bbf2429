# SPDX-License-Identifier: GPL-2.0-only
"""A made-up machine for `--root`: healthy, under Secure Boot, and cabled to one peer."""

import json
import lzma
import re
import shutil
import struct
from pathlib import Path

from tests.lab.usb4lab import cache
from tests.support.product import MODULE, VERSION
from tests.tools.efi_fixture import signature_lists, write_variables

KERNEL = "6.14.0-37-generic"
MODULES = f"lib/modules/{KERNEL}"
MODULE_FILE = f"{MODULES}/updates/dkms/{MODULE}.ko.xz"
LOADED = f"sys/module/{MODULE}"
BUILD_LOG = f"var/lib/dkms/thunderbolt-ibverbs/{VERSION}/build/make.log"
KEY, CERTIFICATE = "var/lib/dkms/mok.key", "var/lib/dkms/mok.pub"
LIBDIR = "usr/lib/x86_64-linux-gnu"
LIBRARY = f"{LIBDIR}/libibverbs.so.1"
PROVIDER = f"{LIBDIR}/libibverbs/libusb4_rdma-rdmav34.so"
DRIVER_FILE = "etc/libibverbs.d/usb4_rdma.driver"
BUS = "sys/bus/thunderbolt/devices"
CABLE, SERVICE = f"{BUS}/0-2", f"{BUS}/0-2.1"
PORT = "sys/class/infiniband/usb4_rdma0/ports/1"
LIMITS = "etc/security/limits.d/90-usb4-rdma.conf"
LOG = "var/log/kern.log"
HISTORY = "sys/devices/usb4_rdma/history"
ADDRESS, PEER = "169.254.10.20", "169.254.30.40"
ROUTES = "Iface\tDestination\tGateway\tFlags\tRefCnt\tUse\tMetric\tMask\n" \
         "eth0\t00000000\t0101A8C0\t0003\t0\t0\t100\t00000000\n"
CORES = "".join(f"kernel/drivers/{name}.ko:\n" for name in ("thunderbolt", "ib_core", "ib_uverbs"))

FILES = {
    "etc/os-release": 'PRETTY_NAME="Debian 13"\nID=debian\n',
    "proc/sys/kernel/osrelease": KERNEL,
    "proc/sys/kernel/random/boot_id": "this-boot",
    "proc/cmdline": "ro quiet",
    "proc/net/route": f"{ROUTES}usb4rdma0\t281EFEA9\t00000000\t0005\t0\t0\t0\tFFFFFFFF\n",
    f"{MODULES}/build/include/version.h": "",
    f"{MODULES}/modules.dep": f"{CORES}updates/dkms/{MODULE}.ko.xz: kernel/drivers/ib_core.ko\n",
    **{f"{MODULES}/{line[:-1]}": "" for line in CORES.split()},
    f"usr/src/thunderbolt-ibverbs-{VERSION}/dkms.conf": "",
    "usr/share/usb4-rdma/provider/device.c": "",
    "sys/module/module/parameters/sig_enforce": "N",
    "sys/kernel/security/lockdown": "none [integrity] confidentiality",
    f"{LOADED}/version": VERSION, f"{LOADED}/srcversion": "0123456789ABCDEF0123456",
    f"{LOADED}/taint": "OE",
    f"{LOADED}/parameters/exclusive": "N",
    "sys/module/thunderbolt/parameters/xdomain": "Y",
    f"{BUS}/domain0/uevent": "DEVTYPE=thunderbolt_domain",
    f"{CABLE}/uevent": "DEVTYPE=thunderbolt_xdomain", f"{CABLE}/device_name": "far",
    f"{CABLE}/rx_speed": "20.0 Gb/s", f"{CABLE}/rx_lanes": "2", f"{CABLE}/tx_lanes": "2",
    f"{SERVICE}/key": "usb4rdma", f"{SERVICE}/usb4_rdma/state": "connected",
    f"{SERVICE}/usb4_rdma/peer_ipv4": PEER, f"{SERVICE}/usb4_rdma/peer_guid": "0011:22ff:fe33:4455",
    f"{SERVICE}/usb4_rdma_rail0/state": "working", f"{SERVICE}/usb4_rdma_rail1/state": "working",
    f"{SERVICE}/usb4_rdma_rail0/rx_frames": "1000000",
    f"{SERVICE}/usb4_rdma_rail0/missed_frames": "900",
    "sys/class/infiniband/usb4_rdma0/hca_type": "usb4_rdma",
    f"{PORT}/state": "4: ACTIVE", f"{PORT}/gids/1": "0000:0000:0000:0000:0000:ffff:a9fe:0a14",
    "sys/class/infiniband_verbs/uverbs0/ibdev": "usb4_rdma0",
    "sys/class/net/usb4rdma0/usb4_rdma/ipv4": ADDRESS,
    "dev/infiniband/uverbs0": "",
    DRIVER_FILE: "driver usb4_rdma\n",
    LIMITS: "*\t-\tmemlock\tunlimited\n",
    LOG: "",
    f"{HISTORY}/failed_qps": "",
}


class Keys:
    """Two keys as DKMS makes them, a small module as each has signed it, and a provider."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        source = ('__attribute__((section(".modinfo"))) const char info[] = '
                  f'"version={VERSION}\\0srcversion=0123456789ABCDEF0123456";')
        cache.tool("gcc", "-xc", "-c", "-o", "unsigned.ko", "-", cwd=directory, stdin=source)
        self.unsigned = (directory / "unsigned.ko").read_bytes()
        # Nothing is executed, so the marks of our providers will do.
        source = ('const char usb4_rdma_self_test = 0, release[] = '
                  f'"usb4_rdma provider, release {VERSION}";')
        cache.tool("gcc", "-xc", "-shared", "-o", "provider.so", "-", cwd=directory, stdin=source)
        self.provider = (directory / "provider.so").read_bytes()
        for name in ("ours", "other"):
            cache.tool("openssl", "req", "-new", "-x509", "-nodes", "-newkey", "rsa:2048", "-subj",
                       "/CN=DKMS module signing key", "-outform", "DER", "-keyout", f"{name}.key",
                       "-out", f"{name}.der", cwd=directory)
        self.ours, self.other = ((directory / f"{name}.der").read_bytes()
                                 for name in ("ours", "other"))
        self.signed, self.signed_by_other = (self.sign(self.unsigned, name)
                                             for name in ("ours", "other"))

    def sign(self, module: bytes, name: str = "ours") -> bytes:
        """As the kernel's sign-file does: PKCS #7, struct module_signature, and a marker."""
        (self.directory / "module").write_bytes(module)
        cache.tool("openssl", "cms", "-sign", "-binary", "-noattr", "-nocerts", "-md", "sha256",
                   "-signer", f"{name}.der", "-inkey", f"{name}.key", "-in", "module",
                   "-outform", "DER", "-out", "signature", cwd=self.directory)
        signature = (self.directory / "signature").read_bytes()
        return (module + signature + struct.pack(">2xB5xI", 2, len(signature))
                + b"~Module signature appended~\n")


def packed(module: bytes, check: int = lzma.CHECK_CRC32) -> bytes:
    return lzma.compress(module, check=check, preset=0)


def libibverbs(suffix: int = 34) -> bytes:
    return re.sub(rb"(rdmav|IBVERBS_PRIVATE_|verbs_register_driver_)34", rb"\g<1>%d" % suffix,
                  Path("/", LIBRARY).read_bytes())


class Tree:
    def __init__(self, path: Path, keys: Keys) -> None:
        self.path, self.keys = path, keys
        self.change({**FILES, KEY: (keys.directory / "ours.key").read_bytes(),
                     CERTIFICATE: keys.ours, MODULE_FILE: packed(keys.signed),
                     PROVIDER: keys.provider,
                     f"{LIBRARY}.14.56.1": libibverbs(), LIBRARY: Path("libibverbs.so.1.14.56.1")})
        (path / "dev/infiniband/uverbs0").chmod(0o666)
        self.set_firmware()

    def change(self, files: dict[str, str | bytes | Path | None]) -> None:
        """Writes files, makes links to paths, and removes what is None."""
        for name, contents in files.items():
            file = self.path / name
            file.parent.mkdir(parents=True, exist_ok=True)
            if file.is_dir() and not file.is_symlink():
                shutil.rmtree(file)
            file.unlink(missing_ok=True)
            if isinstance(contents, Path):
                file.symlink_to(contents)
            elif contents is not None:
                file.write_bytes(contents.encode() if isinstance(contents, str) else contents)

    def set_firmware(self, **variables: bytes | None) -> None:
        """Our key is enrolled, unless MokListRT says otherwise."""
        self.change({"sys/firmware": None})
        write_variables(self.path / "sys/firmware/efi/efivars",
                        **{"MokListRT": signature_lists(b"vendor", self.keys.ours), **variables})

    def note_request(self, digest: str, password: str = "") -> None:
        """As setup has left it in an earlier boot."""
        self.change({"var/lib/usb4-rdma/setup.json": json.dumps(
            {"schema": 1, "boot_id": "earlier", "certificate": digest, "password": password})})
