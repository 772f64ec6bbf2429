# SPDX-License-Identifier: GPL-2.0-only
"""What a bundle holds, what it never holds, and which ones the doctor refuses."""

import gzip
import hashlib
import io
import json
import re
import subprocess
import tarfile
from pathlib import Path

import pytest

from tests.support.findings import Report
from tests.support.product import VERSION
from tests.tools.bundles import TOP, collect, unpack
from tests.tools.command import doctor, program, run
from tests.tools.tree import ADDRESS, BUILD_LOG, LOG, PEER, SERVICE


def pack(path, files, *entries):
    """With a manifest that lists the facts as they are now."""
    manifest = json.loads(files["manifest.json"])
    manifest["files"].append({"sha256": hashlib.sha256(files["facts.json"].encode()).hexdigest()})
    with tarfile.open(path, "w:gz") as archive:
        for entry in entries:
            archive.addfile(entry)
        for name, text in {**files, "manifest.json": json.dumps(manifest)}.items():
            entry = tarfile.TarInfo(f"{TOP}/{name}")
            entry.size = len(text.encode())
            archive.addfile(entry, io.BytesIO(text.encode()))


def load_error(bundle):
    done = run("doctor", "--bundle", bundle, cwd=bundle.parent)
    assert (done.returncode, done.stdout) == (1, "")
    return done.stderr


def test_contents(tree):
    tree.change({LOG: "Dec 25 10:00:00 old kernel: [1.0] thunderbolt 0-2: up\n[2.0] wlan0: up\n"
                      "[3.0] Call Trace:\n[3.0]  <TASK>\n[3.0]  ring_work+0x10/0x20\n",
                 BUILD_LOG: "E: libibverbs.so.1.14.56.1 on 127.0.0.1 at 0000:c7:00.5, 12:30:45\n",
                 "proc/cmdline": "root=/dev/mapper/x iommu=pt"})
    bundle = collect(tree)
    assert bundle.stat().st_mode & 0o777 == 0o600
    files = unpack(bundle)
    manifest = json.loads(files.pop("manifest.json"))
    assert (manifest["schema"], manifest["version"]) == (1, VERSION)
    assert {file["name"]: file["sha256"] for file in manifest["files"]} == {
        name: hashlib.sha256(text.encode()).hexdigest() for name, text in files.items()}
    assert {"name": "installer.log", "reason": "there is none"} in manifest["missing"]

    assert files["kernel.log"] == ("[1.0] thunderbolt 0-2: up\n[3.0] Call Trace:\n[3.0]  <TASK>\n"
                                   "[3.0]  ring_work+0x10/0x20\n")
    assert files["dkms-failed.log"].endswith((tree.path / BUILD_LOG).read_text())
    assert files["cmdline.txt"] == "iommu=pt\n"
    assert "0-2.1/usb4_rdma_rail0/missed_frames: 900\n" in files["thunderbolt.txt"]
    assert re.search(r"mok.pub: serial <id\d>, DKMS's name, 2048 bits", files["certificates.txt"])
    assert "MokListRT: has DKMS's key" in files["certificates.txt"]
    assert run("doctor", "-v", "--bundle", bundle).stdout == files["doctor.txt"]
    assert doctor("--bundle", bundle) == Report(files["doctor.json"], 0)


def test_one_value_has_one_pseudonym_in_every_file_and_spelling(tree):
    tree.change({LOG: f"thunderbolt: {PEER} ::ffff:{ADDRESS} {ADDRESS} 001122FFFE334455\n"})
    files = unpack(collect(tree))
    peer, mapped, ours, guid = files["kernel.log"].split()[1:]
    assert mapped == ours != peer
    assert f"gids/1: {ours}\n" in files["rdma.txt"]
    assert f"peer_ipv4: {peer}\n" in files["thunderbolt.txt"]
    [cable] = json.loads(files["facts.json"])["bus"]["cables"]
    assert (cable["peer_ipv4"], cable["peer_guid"]) == (peer, guid)


def test_long_log_keeps_its_end(tree):
    tree.change({LOG: "".join(f"thunderbolt: line {i}\n" for i in range(40000))})
    files = unpack(collect(tree))
    assert 500_000 < len(files["kernel.log"]) <= 512 * 1024
    assert re.fullmatch(r"(thunderbolt: line \d+\n)*thunderbolt: line 39999\n", files["kernel.log"])
    assert [file["name"] for file in json.loads(files["manifest.json"])["files"]
            if file["cut"]] == ["kernel.log"]


def test_no_file_is_overwritten(tree, tmp_path):
    (tmp_path / "file").write_text("mine")
    (tmp_path / "link").symlink_to("target")
    for name in ("file", "link", "no/directory"):
        done = run("bundle", "--root", tree.path, "-o", tmp_path / name)
        assert done.returncode == 1 and name in done.stderr
    assert (tmp_path / "file").read_text() == "mine" and not (tmp_path / "target").exists()
    assert run("bundle", "--root", tree.path, cwd=tmp_path).returncode == 0
    assert len(list(tmp_path.glob(f"{TOP}-*.tar.gz"))) == 1


@pytest.mark.parametrize(("name", "kind"), [
    (f"{TOP}/../../escaped", tarfile.REGTYPE), ("{}/escaped", tarfile.REGTYPE),
    (f"{TOP}/facts.json", tarfile.SYMTYPE), (f"{TOP}/a", tarfile.LNKTYPE),
    (f"{TOP}/a", tarfile.FIFOTYPE),
])
def test_bundle_that_reaches_outside_is_refused(tree, tmp_path, name, kind):
    entry = tarfile.TarInfo(name.format(tmp_path))
    entry.type, entry.linkname = kind, "" if kind == tarfile.REGTYPE else f"{tmp_path}/escaped"
    (tmp_path / "in").mkdir()
    pack(tmp_path / "in/bad", unpack(collect(tree)), entry)
    before = set(tmp_path.rglob("*"))
    assert "leads out of it" in load_error(tmp_path / "in/bad")
    assert set(tmp_path.rglob("*")) == before


def test_bundle_past_the_limit_is_refused_at_its_header(tree, tmp_path):
    entry = tarfile.TarInfo(f"{TOP}/large")
    entry.size = 32 << 20
    # No data follows, so a reader that went on would call it cut off.
    (tmp_path / "bad").write_bytes(gzip.compress(entry.tobuf()))
    assert "more than 32 MiB" in load_error(tmp_path / "bad")
    pack(tmp_path / "bad", unpack(collect(tree)), *[tarfile.TarInfo("a")] * 1000)
    assert "too many files" in load_error(tmp_path / "bad")


@pytest.mark.parametrize(("name", "old", "new", "complaint"), [
    ("manifest.json", '"schema":1', '"schema":2', "later release"),
    ("facts.json", '"state": "connected"', '"state": "novel"', "damaged"),
    ("facts.json", '"rails": [', '"rails": [' + "{}," * 8, "damaged"),
    ("facts.json", '"is_loaded": true', '"is_loaded": "yes"', "damaged"),
    ("facts.json", "{", "[" * 100, "damaged"),
], ids=lambda value: value[:20])
def test_bundle_with_impossible_values_is_refused(tree, tmp_path, name, old, new, complaint):
    files = unpack(collect(tree))
    assert old in files[name]
    pack(tmp_path / "bad", {**files, name: files[name].replace(old, new, 1)})
    assert complaint in load_error(tmp_path / "bad")


def test_section_that_crashed_hung_or_is_absent_stops_no_other(tree, tmp_path):
    tree.change({SERVICE: None})
    files = unpack(collect(tree))
    facts = json.loads(files["facts.json"])
    facts["ends"]["memlock"] = "hung"
    del facts["ends"]["provider"], facts["provider"]
    facts["bus"]["cables"][0] |= {"peer_name": "a\x1b[2J", "from_a_later_release": 1}
    pack(tmp_path / "odd", {**files, "facts.json": json.dumps(facts)})
    report = doctor("--bundle", tmp_path / "odd")
    assert report.troubles() == {"link.peer": "fail", "limits.memlock": "fail"}
    assert report["provider.abi"].status == "skip"
    assert "to a?[2J: " in report["link.peer"].summary


@pytest.mark.parametrize("end", ["hung", "crashed"])
def test_no_section_that_hung_or_crashed_passes_for_healthy(tree, tmp_path, end):
    files = unpack(collect(tree))
    for section in json.loads(files["facts.json"])["ends"]:
        facts = json.loads(files["facts.json"])
        facts["ends"][section] = end
        pack(tmp_path / "odd", {**files, "facts.json": json.dumps(facts)})
        done = run("doctor", "--bundle", tmp_path / "odd")
        assert done.returncode == 1, section
        assert done.stdout.splitlines()[-1].startswith("Not checked: "), section


@pytest.mark.parametrize(("way", "prefix"), [("sudo", "sudo "), ("doas", "doas "), ("none", "")])
def test_each_step_of_a_fix_becomes_root_as_that_host_does(tree, tmp_path, way, prefix):
    tree.change({f"{SERVICE}/usb4_rdma/state": "duplicate-id"})
    files = unpack(collect(tree))
    facts = json.loads(files["facts.json"])
    facts["host"]["way_to_root"] = way
    pack(tmp_path / "other", {**files, "facts.json": json.dumps(facts)})
    fix = doctor("--bundle", tmp_path / "other")["link.handshake"].fix
    assert fix.startswith(f"systemd-id128 new | {prefix}tee /etc/machine-id && {prefix}rm ")
    assert fix.endswith(f" && {prefix}usb4-rdma setup")


def test_dash_is_standard_output(tree, tmp_path):
    done = subprocess.run([program(), "bundle", "--root", tree.path, "-o-"], cwd=tmp_path,
                          capture_output=True, check=True)
    assert b"without installer.log" in done.stderr and not (tmp_path / "-").exists()
    (tmp_path / "piped").write_bytes(done.stdout)
    assert doctor("--bundle", tmp_path / "piped").troubles() == {}


@pytest.mark.parametrize("bundle", sorted(Path(__file__).with_name("samples").glob("*.tar.gz")),
                         ids=lambda path: path.name)
def test_bundle_of_each_format_gives_the_findings_that_it_holds(bundle):
    stored = Report(unpack(bundle)["doctor.json"], 1).statuses()
    assert doctor("--bundle", bundle).statuses().items() >= stored.items()
