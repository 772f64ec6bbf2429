# SPDX-License-Identifier: GPL-2.0-only
"""What status, doctor and a bundle say of the past, and of each host's traffic."""

import gzip
import json

import pytest

from tests.tools.bundles import collect
from tests.tools.clusters import cluster, directory, line
from tests.tools.command import doctor, run
from tests.tools.tree import BUS, HISTORY, LOG, PEER

GONE = {f"{HISTORY}/hosts": f"down\t300\t1\t{PEER}\tfar\n",
        f"{HISTORY}/cables": f"down\t301\t2\t{PEER}\tfar\t0-2\n"}
BACK = {name: text.replace("down", "up") for name, text in GONE.items()}
FAILED = {f"{HISTORY}/failed_qps":
          f"7\t1\t17\t{PEER}\t99\tllama-server\tthe link to its peer stayed down\n"
          "7260\t3\t18\t0.0.0.0\t0\t?\tlocal protection error\n"
          "200000\t1\t19\t169.254.1.1\t0\tnvme_rdma\tits peer has restarted\n"}


def status(tree, *options):
    return run("status", *options, "--root", tree.path).stdout


def test_what_has_gone_is_shown_also_without_any_cable(tree):
    tree.change({**GONE, f"{BUS}/0-2": None, f"{BUS}/0-2.1": None})
    sentences = {"history.hosts": f"far ({PEER}) has been gone for 5 min, after 1 drop",
                 "history.cables": f"cable 0-2 to far ({PEER}) has been down for 5 min, "
                                   "after 2 drops"}
    report = doctor("--root", tree.path)
    assert report.troubles() == {"link.cable": "fail", **dict.fromkeys(sentences, "warn")}
    for name, sentence in sentences.items():
        assert report[name].summary == sentence and f"{sentence}\n" in status(tree)
        assert report[name].fix.endswith(f"tee /{HISTORY}/clear")


def test_what_has_come_back_or_has_failed_is_shown_and_is_no_trouble(tree):
    tree.change(BACK | FAILED)
    text = run("doctor", "--root", tree.path).stdout
    assert text.endswith("No problem found.\n")
    for sentence in (
            "has been up for 5 min, after 2 drops",
            "QP 17 of llama-server (99) to far failed 7 s ago: the link to its peer stayed down",
            "3 QPs of another user failed 2 h 1 min ago: local protection error",
            "QP 19 of nvme_rdma to 169.254.1.1 failed 2 days ago"):
        assert sentence in text and sentence in status(tree)
    history = json.loads(status(tree, "--json"))["history"]
    assert [cable["drops"] for cable in history["cables"]] == [2]
    assert [failure["pid"] for failure in history["failed_qps"]] == [99, 0, 0]
    assert 'usb4_rdma_cable_drops_total{cable="0-2"} 2\n' in status(tree, "--prometheus")


def test_driver_without_a_history_is_not_called_clean(tree):
    tree.change({HISTORY: None})
    assert doctor("--root", tree.path)["history.hosts"].status == "skip"


@pytest.mark.parametrize("name", ["", "\x1b[2J", "x" * 500])
def test_any_name_stays_text(tree, name):
    tree.change({f"{HISTORY}/cables": f"down\t1\t1\t{PEER}\t{name}\t0-2\nnonsense\n\n"})
    [cable] = json.loads(status(tree, "--json"))["history"]["cables"]
    assert cable["cable"] == "0-2" and "\x1b" not in status(tree)


def test_bundle_keeps_the_events_and_hides_a_name_that_is_also_a_word(tree):
    tree.change({name: text.replace("far", "watchdog") for name, text in (GONE | FAILED).items()})
    tree.change({LOG: f"[1.0] net usb4rdma0: cable 0-2 is down to {PEER}, named watchdog\n"})
    bundle = collect(tree)
    everything = gzip.decompress(bundle.read_bytes()).decode()
    assert "watchdog" not in everything and "llama" not in everything
    assert "cable 0-2 is down to <ipv4-" in everything
    report = doctor("--bundle", bundle)
    assert report.troubles() == {"history.hosts": "warn", "history.cables": "warn"}
    assert "the link to its peer stayed down" in report["history.qps"].summary


def test_traffic_is_shown_apart_for_each_host(tree):
    counts = {"rdma_tx_bytes": 1_234_567, "rdma_rx_bytes": 999_999, "ip_tx_bytes": 12,
              "ip_rx_bytes": 45_000_000_000}
    tree.change(cluster(line(3)) | {f"{directory(2)}/{name}": str(count)
                                    for name, count in counts.items()})
    rows = [" ".join(row.split()) for row in status(tree).splitlines() if "RDMA sent" in row]
    assert len(rows) == 2 and any(row.endswith(
        "RDMA sent 1.23 MB received 1 MB IP sent 12 B received 45 GB n2") for row in rows)
    assert counts in [host["traffic"] for host in json.loads(status(tree, "--json"))["hosts"]]
    assert ('host_bytes_total{host="n2",protocol="ip",direction="tx"} 12\n'
            in status(tree, "--prometheus"))
