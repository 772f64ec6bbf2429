# SPDX-License-Identifier: GPL-2.0-only
"""Runs each fuzzer, and prints how much of its parser's lines its corpus reaches."""

import gzip
import json
import os
import shutil
import struct
import subprocess
import tarfile
import uuid

import pytest

from tests.lab.usb4lab import CHECKOUT, cache

BUILD = CHECKOUT / "build/fuzz"
FLAGS = ("-O1 -g -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all "
         "-fprofile-instr-generate -fcoverage-mapping")
SECONDS_PER_ROUND = 6
X509 = uuid.UUID("a5c059a1-94e4-4aa7-87b5-ab155c2bf072").bytes_le
SHA256 = uuid.UUID("c1c41626-504c-4092-aca9-41f936934328").bytes_le

# The files that each is for, and the share of their lines that a long run has to reach.
FUZZERS = {
    "frames": ("src-kernel/transport", "stream.c records.h responder.c packet.c datagram.c "
               "advert.c cluster.c echo.c forward.c routes.c tunnel.c", 80),
    "handshake": ("src-kernel/tb", "cable.c cable_rails.c watchdog.c", 80),
    "requests": ("src-kernel", "transport/request.c transport/requester.c transport/completer.c "
                 "verbs/mw.c verbs/receive.c verbs/span.c verbs/srq.c", 80),
    "efi": ("src-tools", "system/efi.c", 60),
    "signature": ("src-tools", "system/module_file.c", 80),
    "bundle": ("src-tools", "cmd/bundle/load.c", 80),
}


@pytest.fixture(scope="module")
def build():
    cache.tool("cmake", "-S", CHECKOUT, "-B", BUILD, "-DCMAKE_C_COMPILER=clang",
               "-DCMAKE_BUILD_TYPE=None", f"-DCMAKE_C_FLAGS={FLAGS}")
    cache.tool("make", f"-j{os.cpu_count()}", "-C", BUILD / "tests/fuzz",
               *(f"fuzz-{name}" for name in FUZZERS))
    return BUILD / "tests/fuzz"


def make_key(root):
    subprocess.run("openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes "
                   "-set_serial 1 -subj '/CN=DKMS module signing key' -keyout mok.key "
                   "-outform DER -out mok.der",
                   shell=True, cwd=root, check=True, capture_output=True)
    return (root / "mok.der").read_bytes()


def efi_seeds(root):
    def signatures(kind, data):
        return kind + struct.pack("<3I", 44 + len(data), 0, 16 + len(data)) + bytes(16) + data

    file = "\\EFI\\shim.efi\0".encode("utf-16-le")
    path = (struct.pack("<BBH", 4, 1, 42) + bytes(36) + b"\2\2"
            + struct.pack("<BBH", 4, 4, 4 + len(file)) + file + b"\x7f\xff\4\0")
    return [bytes(4) + signatures(X509, make_key(root)) + signatures(SHA256, bytes(32)),
            bytes(4) + struct.pack("<IH", 1, len(path)) + b"x\0\0\0" + path]


def signature_seeds(root):
    make_key(root)
    subprocess.run(r"""printf '.section .modinfo\n.asciz "version=1"\n.asciz "srcversion=A"\n' |
        as -o plain.ko && cp plain.ko signed.ko &&
        /usr/lib/linux-kbuild-7*/scripts/sign-file sha256 mok.key mok.der signed.ko &&
        xz -k --check=crc32 signed.ko && xz -k plain.ko && zstd -q signed.ko""",
                   shell=True, cwd=root, check=True)
    return [path.read_bytes() for path in root.glob("*.ko*")]


def bundle_seeds(root):
    path = CHECKOUT / "tests/tools/samples/format-1.tar.gz"
    with tarfile.open(path) as bundle:
        facts = bundle.extractfile("usb4-rdma-bundle/facts.json").read()
    return [path.read_bytes(), gzip.decompress(path.read_bytes()), facts]


SEEDS = {"efi": efi_seeds, "signature": signature_seeds, "bundle": bundle_seeds}


def covered_percent(program, root, files):
    cache.tool("llvm-profdata", "merge", "-o", root / "profile", root / "default.profraw")
    report = cache.tool("llvm-cov", "export", "-summary-only", "-instr-profile", root / "profile",
                        program, *files)
    [data] = json.loads(report)["data"]
    assert len(data["files"]) == len(files)
    return data["totals"]["lines"]["percent"]


@pytest.mark.parametrize("length", ["short", pytest.param("long", marks=pytest.mark.slow)])
@pytest.mark.parametrize("name", FUZZERS)
def test_fuzzer(build, name, length, pytestconfig):
    """An input that fails is left in build/fuzz, for the fuzzer to be given as its argument."""
    seconds = SECONDS_PER_ROUND * pytestconfig.getoption("repeats") if length == "long" else 5
    directory, files, wanted = FUZZERS[name]
    program, root = build / f"fuzz-{name}", BUILD / f"root-{name}"
    shutil.rmtree(root, ignore_errors=True)
    (root / "corpus").mkdir(parents=True)
    for number, seed in enumerate(SEEDS[name](root) if name in SEEDS else []):
        (root / f"corpus/seed-{number}").write_bytes(seed)
    options = [f"-max_total_time={seconds}", "-seed=1", "-timeout=60", "-len_control=10",
               "-close_fd_mask=3", f"-artifact_prefix={BUILD}/{name}-"]
    done = subprocess.run([program, "corpus", *options], cwd=root, capture_output=True, text=True,
                          errors="replace")
    assert done.returncode == 0, done.stderr[-6000:]
    paths = [CHECKOUT / directory / file for file in files.split()]
    percent = covered_percent(program, root, paths)
    print(f"{name}: {done.stderr.splitlines()[-1]}; {percent:.0f}% of the lines of {files}")
    assert percent > (wanted if seconds > 60 else 0)
