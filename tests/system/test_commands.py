# SPDX-License-Identifier: GPL-2.0-only
"""status, run, hosts, ip, ping, bench, bundle and doctor on healthy hosts."""

import gzip
import json
import re
from collections import Counter

import pytest

from tests.support.findings import doctor
from tests.support.product_hosts import (INTERFACE, MODULE, STOCK_PORT, address, counted_by_run,
                                         finish_transfer, listens, moved_by_rdma, reload,
                                         start_long_transfer, statistics, wait_connected,
                                         wait_for_traffic)

pytestmark = pytest.mark.usefixtures("quiet_log")

BENCH_IDS = """
    write_bandwidth read_bandwidth send_bandwidth write_rate write_latency send_latency
    send_latency_16k latency_beside_bulk bulk_beside_latency ds4_token llama_send
    latency_after_350us latency_after_350us_p99 latency_after_5ms latency_after_5ms_p99
    exchange_after_350us two_way_bandwidth latency_beside_two_way two_way_beside_latency
    slower_way_beside_latency""".split()


def status(host):
    return json.loads(host.run("usb4-rdma status --json").stdout)


def rails(document):
    return [rail for peer in document["peers"] for cable in peer["cables"]
            for rail in cable["rails"]]


@pytest.fixture
def listener(lab):
    host = lab.hosts[0]
    process = host.start("exec usb4-rdma ping --listen", user="user")
    host.wait_until("ss -ltn | grep -q :18520")
    yield process
    process.kill()
    process.wait(check=False)


@pytest.fixture
def lossy_cables(lab):
    """Ends with new rails, since the doctor would warn of their losses in every later test."""
    lab.set_faults(loss=0.01)
    yield
    lab.set_faults()
    for host in lab.hosts:
        reload(host)
    wait_connected(lab)


def test_healthy_host_has_no_warning(lab):
    for host, user in zip(lab.hosts, ("root", "user")):
        report = doctor(host, user=user)
        assert report.troubles() == {}
        assert [name for name, status in report.statuses().items()
                if status == "skip" and not name.startswith("secureboot")] == []


def test_status(lab):
    a, b = lab.hosts
    user = a.start("exec sleep 600 </dev/infiniband/uverbs0")
    pid = int(a.wait_until("pidof sleep").stdout)
    document, text = status(a), a.run("usb4-rdma status").stdout
    user.kill()

    assert (document["device"]["ipv4"], document["device"]["gid_index"]) == (address(a), 1)
    [peer] = document["peers"]
    assert (peer["name"], peer["ipv4"], peer["is_connected"]) == ("b", address(b), True)
    assert [(cable["lane_gbps"], cable["rx_lanes"]) for cable in peer["cables"]] == [(20, 2)] * 2
    assert [rail["is_working"] for rail in rails(document)] == [True] * 4
    assert document["processes"] == [{"pid": pid, "name": "sleep"}]
    assert len(text.splitlines()) <= 24 and max(map(len, text.splitlines())) <= 90
    for part in (f"sleep ({pid})", f"--rpc {address(b)}:50052", f"NCCL_SOCKET_IFNAME={INTERFACE}",
                 *document["settings"].values()):
        assert part in text


def test_hosts_and_ip(lab):
    a, b = lab.hosts
    listing = a.run("usb4-rdma hosts", user="user").stdout
    assert listing == b.run("usb4-rdma hosts").stdout
    assert set(listing.splitlines()) == {f"{address(a)} a", f"{address(b)} b"}
    assert a.run("usb4-rdma ip; usb4-rdma ip b").stdout.split() == [address(a), address(b)]
    assert {host["name"]: (host["state"], host["hops"], len(host["cables"]))
            for host in status(a)["hosts"]} == {"a": ("local", 0, 2), "b": ("connected", 1, 2)}


def test_ping_moves_what_status_counts(lab):
    a, b = lab.hosts
    before = rails(status(b))
    output = b.run("usb4-rdma ping", user="user").stdout
    after = rails(status(b))
    assert output.startswith(f"a ({address(a)}):") and "intact on both sides" in output
    assert re.search(r"latency +\d+\.\d us", output)
    for verb, counter in (("WRITE", "tx_bytes"), ("READ", "rx_bytes")):
        payload = int(re.search(rf"{verb} +[\d.]+ Gb/s \((\d+) MiB", output)[1]) << 20
        counts = [new[counter] - old[counter] for old, new in zip(before, after)]
        assert min(counts) > 0 and payload < sum(counts) < 1.2 * payload


def test_listener_is_on_our_interface_alone_and_outlives_a_stranger(lab, listener):
    a, b = lab.hosts
    assert "refused" in b.run(f"bash -c ': </dev/tcp/{a.address}/18520'", check=False).stderr
    b.run(f"bash -c 'exec 3<>/dev/tcp/{address(a)}/18520; printf %48s >&3; cat <&3'")
    for arguments in ("", "a", "--port 18520 a"):
        assert "intact" in b.run(f"usb4-rdma ping {arguments}").stdout
    assert listener.stdout.count(f"{address(b)}: its data has arrived intact") == 1
    assert "is not usb4-rdma ping" in listener.stderr


@pytest.mark.parametrize(("arguments", "complaint"), [
    ("--port 18520", "Run this there: usb4-rdma ping --listen"), ("c", "no host is called 'c'")])
def test_ping_without_a_partner(lab, arguments, complaint):
    done = lab.hosts[1].run(f"usb4-rdma ping {arguments}", check=False)
    assert done.returncode == 1 and complaint in done.stderr


def test_bench_reports_its_figures_and_their_setting(lab):
    a, b = lab.hosts
    listener = a.start("exec usb4-rdma bench --listen", user="user")
    try:
        a.wait_until("ss -ltn | grep -q :18520")
        assert "is not usb4-rdma ping" in b.run("! usb4-rdma ping --port 18520").stderr
        assert "No such device" in b.run("! usb4-rdma bench --device none").stderr
        with moved_by_rdma(a, b, at_least=3 << 20):
            output = b.run("usb4-rdma bench --runs 2 --json", user="user", timeout=180).stdout
        table = b.run("usb4-rdma bench --runs 1 a", user="user", timeout=180).stdout
    finally:
        listener.kill()
    document = json.loads(output)
    assert [(host["kernel"], host["iommu"]) for host in document["hosts"]] == [
        (b.release, "off"), (a.release, "off")]
    assert document["cables"] == [{"lane_gbps": 20, "tx_lanes": 2, "rx_lanes": 2, "rails": 2}] * 2
    rows = {row["id"]: row for row in document["results"]}
    assert list(rows) == BENCH_IDS
    assert len(re.findall(r"(?m)( +\d+\.\d+){4}$", table)) == len(BENCH_IDS)
    for row in rows.values():
        assert 0 <= row["least"] <= row["median"] <= row["most"] and row["client_cores"] > 0
    median = {name: row["median"] for name, row in rows.items()}
    for name in ("latency_after_350us", "latency_after_5ms"):
        assert 0 < median[name] <= median[f"{name}_p99"]
    assert median["exchange_after_350us"] > 0 and median["two_way_bandwidth"] > 0
    # The figures have five digits.
    assert 1.999 * median["slower_way_beside_latency"] <= median["two_way_beside_latency"]
    assert address(a) not in output


@pytest.mark.parametrize(("version", "complaint"), [
    (1, "bench is older: upgrade usb4-rdma there"), (99, "bench is newer: upgrade usb4-rdma here")])
def test_bench_says_which_side_to_upgrade(lab, version, complaint):
    a, b = lab.hosts
    listener = a.start(f"""exec perl -MIO::Socket::INET -e '
        $client = IO::Socket::INET->new(LocalAddr => "{address(a)}:18521", Listen => 1,
                                        ReuseAddr => 1)->accept;
        print $client pack("a8 N x32 N", "usb4bnch", {version}, 1 << 20);
        1 while <$client>'""")
    a.wait_until("ss -ltn | grep -q :18521")
    done = b.run("usb4-rdma bench --port 18521", check=False)
    assert done.returncode == 1 and complaint in done.stderr
    listener.wait()


def test_watch_shows_rates_and_retransmits(lab, programs, lossy_cables):
    a = lab.hosts[0]
    ends = start_long_transfer(lab, programs, 12)
    lines = a.run("usb4-rdma status --watch --json | head -n 3").stdout.splitlines()
    assert "b/s" in a.run("usb4-rdma status --watch | head -n 8").stdout
    for end in ends:
        end.wait(120)
    assert sum(rail["rx_bits_per_second"] + rail["tx_bits_per_second"]
               for line in lines for rail in rails(json.loads(line))) > 100_000
    assert sum(rail["resent_frames"] for rail in rails(status(a))) > 0


def test_run_and_watch_count_for_one_program(lab, programs):
    a, b = lab.hosts
    before = statistics(b)
    ends = start_long_transfer(lab, f"usb4-rdma run --require-rdma {programs}", 120)
    pid = int(b.run("pidof transfer").stdout)
    looks = b.run("usb4-rdma status --watch --json | head -n 3", user="user").stdout.splitlines()
    listing = b.run("rdma -dd resource show qp").stdout
    finish_transfer(lab, ends)

    processes = [process for look in looks for process in json.loads(look)["activity"]["processes"]]
    assert {(each["pid"], each["name"]) for each in processes} == {(pid, "transfer")}
    assert sum(each["tx_bits_per_second"] + each["rx_bits_per_second"] for each in processes) > 0
    assert re.search(rf"drv_process {pid} drv_tx_bytes [1-9]\d* drv_rx_bytes \d+", listing)
    moved = [statistics(b)[name] - before[name] for name in ("rdma_tx_bytes", "rdma_rx_bytes")]
    assert counted_by_run(ends[1].stderr) == pytest.approx(moved, rel=0.01)
    [traffic] = [host["traffic"] for host in status(b)["hosts"] if host["name"] == "a"]
    assert traffic["rdma_tx_bytes"] >= moved[0] and 0 < traffic["ip_tx_bytes"]


@pytest.mark.parametrize(("command", "cause"), [
    ("sleep 1", "not seen to load libibverbs"), ("ibv_devinfo", "no other end connected"),
    ("usb4-rdma run ibv_devinfo", "no other end connected"),
    ("sh -c 'ulimit -l 64; ! usb4-rdma ping'", "limit on locked memory"),
    ("sh -c 'ulimit -l 0; ! usb4-rdma ping'", "limit on locked memory")])
def test_run_says_why_nothing_moved(lab, command, cause):
    done = lab.hosts[0].run(f"usb4-rdma run --require-rdma {command}", user="user", check=False)
    line = done.stderr.splitlines()[-1]
    assert done.returncode == 125 and "nothing went by RDMA" in line and cause in line


def test_history_outlasts_a_cable_and_a_host(lab):
    a, b = lab.hosts
    peer = address(b)
    a.run("echo 1 >/sys/devices/usb4_rdma/history/clear; dmesg --clear")
    lab.cables[0].unplug()
    a.wait_until("usb4-rdma status | grep -E 'cable .* to b .* down for .* 1 drop$'")
    assert doctor(a).troubles() == {"history.cables": "warn"}
    lab.cables[0].plug()
    wait_connected(lab)
    command = "exec ibv_rc_pingpong --events --gid-idx 1 --iters 100000000"
    server = b.start(command)
    b.wait_until(listens(STOCK_PORT))
    client = a.start(f"{command} b", user="user")
    wait_for_traffic(a)
    pid = int(a.run("pidof ibv_rc_pingpong").stdout)
    b.run(f"rmmod {MODULE}")
    a.wait_until("usb4-rdma status | grep -E 'b .* has been gone for'")
    b.run(f"modprobe {MODULE}")
    assert client.wait(120, check=False).returncode
    server.kill()
    wait_connected(lab)

    history = status(a)["history"]
    assert [(host["name"], host["is_up"], host["drops"]) for host in history["hosts"]] == [
        ("b", True, 1)]
    assert sorted((cable["is_up"], cable["drops"]) for cable in history["cables"]) == [
        (True, 1), (True, 2)]
    assert {(each["pid"], each["program"], each["peer_ipv4"], each["cause"])
            for each in history["failed_qps"]} == {
                (pid, "ibv_rc_pingpong", peer, "its peer has restarted")}
    report = doctor(a, user="user")
    assert report.troubles() == {}
    assert f"of ibv_rc_pingpong ({pid}) to b" in report["history.qps"].summary
    assert "of another user to b" in a.run("runuser -u nobody usb4-rdma status").stdout
    events = re.findall(rf"(lost|connected to|is down|is up).* {peer}, named b", a.dmesg())
    assert Counter(events) == {"is down": 3, "is up": 3, "lost": 1, "connected to": 1}


def test_wait(lab):
    a, b = lab.hosts
    peer = address(b)
    b.run(f"rmmod {MODULE}")
    assert "Device   none" in b.run("! usb4-rdma status").stdout
    assert "no peer can be reached" in a.wait_until("! usb4-rdma status --wait 0").stderr
    waiting = a.start(f"usb4-rdma status --wait 120 && ip route get {peer}")
    b.run(f"modprobe {MODULE}")
    assert f"dev {INTERFACE} src" in waiting.wait(150).stdout
    wait_connected(lab)


def test_bundle_gives_the_findings_of_its_host_and_no_name(lab):
    a, b = lab.hosts
    b.run("hostname wintermute; echo thunderbolt: wintermute >/dev/kmsg; "
          f"ip route flush {address(a)} table all; ip address add 203.0.113.9/32 dev {INTERFACE}")
    live = doctor(b)
    assert live.troubles().items() >= {"net.route": "fail"}.items()
    output = b.run("SUDO_UID=1000 usb4-rdma bundle -o /share/b.tar.gz").stdout
    assert re.findall(r"^without (\S+):", output, re.MULTILINE) == ["dkms-failed.log"]
    assert b.run("stat -c '%a %U' /share/b.tar.gz").stdout == "600 user\n"
    assert doctor(a, "--bundle /share/b.tar.gz").statuses() == live.statuses()

    everything = gzip.decompress((lab.share / "b.tar.gz").read_bytes()).decode()
    names = b.run(f"cat /etc/machine-id /sys/class/net/{INTERFACE}/address "
                  "/sys/class/infiniband/*/node_guid /sys/bus/thunderbolt/devices/*/unique_id")
    planted = ["wintermute", "203.0.113.9", "169.254", "fe80:", *names.stdout.split()]
    assert [name for name in planted if name in everything] == []
    assert "PORT_ACTIVE" in everything and ": installed" in everything
