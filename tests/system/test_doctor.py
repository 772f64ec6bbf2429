# SPDX-License-Identifier: GPL-2.0-only
"""Real faults in a guest: the doctor names each as the cause, and its fix works."""

import shlex

import pytest

from tests.lab.usb4lab import Lab, cache
from tests.support.findings import doctor
from tests.support.installed import installed_layer
from tests.support.product_hosts import (INTERFACE, MODULE, address, listens, run_pair,
                                         wait_connected, wait_for_cables)
from tests.support.systems import APT_INSTALL, Systems

pytestmark = pytest.mark.slow

FILE = f"$(modinfo -n {MODULE})"
UNLOAD = f"rmmod {MODULE}"
CONF = "/etc/modprobe.d/mine.conf"
PROVIDER = "/usr/lib/x86_64-linux-gnu/libibverbs/libusb4_rdma-rdmav34.so"
DRIVER_FILE = "/etc/libibverbs.d/usb4_rdma.driver"
LIMITS = "/etc/security/limits.d"
DBUS_ID = "/var/lib/dbus/machine-id"
NODE = "/dev/infiniband/uverbs0"
PEER = "$(cat /sys/bus/thunderbolt/devices/*/usb4_rdma/peer_ipv4)"
SIGN = "/lib/modules/$(uname -r)/build/scripts/sign-file sha256 /var/lib/dkms/mok.key " \
       "/var/lib/dkms/mok.pub"

# The id, its status, and what brings it about.
FAULTS = [
    ("dkms.running", "fail", f"{UNLOAD}; rm {FILE}"),
    ("dkms.running", "fail", f"{UNLOAD}; truncate -s 9000 {FILE}"),
    ("dkms.next", "warn", f"rm /lib/modules/7*/updates/dkms/{MODULE}.ko.xz"),
    ("dkms.current", "warn", f"""file={FILE}; hash=$(cat /sys/module/{MODULE}/srcversion)
        xz -dc $file >/run/other.ko; strip -g /run/other.ko
        LC_ALL=C sed -i "s/$hash/$(echo $hash | tr 0-9A-F 1-9A-F0)/" /run/other.ko
        {UNLOAD}; insmod /run/other.ko"""),
    ("secureboot.compression", "fail", f"{UNLOAD}; file={FILE}; xz -d $file; xz ${{file%.xz}}"),
    ("secureboot.compression", "fail", f"{UNLOAD}; {SIGN} {FILE}"),
    ("module.blacklist", "fail", f"{UNLOAD}; echo blacklist thunderbolt-ibverbs >{CONF}"),
    ("module.blacklist", "fail", f"{UNLOAD}; echo install {MODULE} /bin/false >{CONF}"),
    ("module.options", "warn", f"echo options {MODULE} profile=linux_perf >{CONF}"),
    ("module.options", "fail", f"{UNLOAD}; echo options {MODULE} exclusive=maybe >{CONF}"),
    ("module.loaded", "fail", UNLOAD),
    ("link.controller", "fail", "echo 0000:00:10.0 >/sys/bus/pci/drivers/thunderbolt/unbind"),
    ("provider.driver", "fail", f"rm {DRIVER_FILE}"),
    ("provider.driver", "fail", f"sed -i 's/$/\\r/' {DRIVER_FILE}"),
    ("provider.release", "fail", f"cp {PROVIDER.replace('usb4_rdma', 'rxe')} {PROVIDER}"),
    ("provider.abi", "fail", "rm /usr/lib/x86_64-linux-gnu/libusb4_rdma-rdmav34.so"),
    ("device.node", "fail", f"rm {NODE}"),
    ("device.permissions", "warn", f"chmod 600 {NODE}"),
    ("device.port", "fail", f"ip link set {INTERFACE} down"),
    ("net.gid", "fail", f"ip -4 address flush dev {INTERFACE}"),
    ("net.conflict", "fail", f"ip address add {PEER}/32 dev side"),
    ("net.route", "fail", f"ip route replace {PEER} dev side table local"),
    ("limits.memlock", "warn", f"rm {LIMITS}/90-usb4-rdma.conf"),
    ("limits.memlock", "warn", f"echo '* - memlock 64' >{LIMITS}/99-mine.conf"),
    ("limits.memlock", "fail", f"echo '* soft memlock unlimited' >{LIMITS}/99-mine.conf"),
    ("limits.memlock", "fail", f"echo '* hard memlock unlimited' >{LIMITS}/99-mine.conf"),
    ("module.setup", "fail", "echo '{' >/var/lib/usb4-rdma/setup.json"),
]


@pytest.fixture(scope="module")
def lab():
    with Systems() as systems:
        layer = systems.copy(installed_layer())
        layer.run(f"{APT_INSTALL} dbus firewalld libpam-systemd netcat-openbsd nftables ufw"
                  " && systemctl disable firewalld")
        with Lab(layer=layer.name, kernel="6.12,7") as lab:
            wait_connected(lab)
            yield lab


def assert_cause(host, name, status="fail", options="", **arguments):
    report = doctor(host, options, **arguments)
    assert list(report.troubles().items())[:1] == [(name, status)], report
    return report[name]


def assert_healthy(lab, user="root"):
    lab.hosts[0].run("usb4-rdma status --wait 120", timeout=150)
    wait_connected(lab)
    assert doctor(lab.hosts[0], user=user).troubles() == {}


@pytest.mark.parametrize(("name", "status", "fault"), FAULTS, ids=[fault[0] for fault in FAULTS])
def test_printed_fix_ends_the_cause(lab, name, status, fault):
    host = lab.hosts[0]
    host.run(f"set -e\n{fault}\nudevadm settle; usb4-rdma setup --refresh-memlock || :")
    if name == "dkms.current":
        wait_connected(lab)
    host.run(assert_cause(host, name, status).fix, timeout=900)
    assert_healthy(lab)


def test_desktop_session_may_lock_memory(lab):
    limits = lab.hosts[1].run("""systemctl start user@1000 &&
        prlimit --memlock --noheadings -o SOFT,HARD --pid $(systemctl show -P MainPID user@1000) &&
        systemctl stop user@1000""", timeout=300).stdout
    assert limits.split() == ["unlimited"] * 2


def test_ib_uverbs_unloaded(lab):
    # On Linux 6.12 our module holds it.
    host = lab.hosts[1]
    host.run("rmmod rdma_ucm; rmmod ib_uverbs")
    host.run(assert_cause(host, "device.present").fix)
    host.run("udevadm settle")
    assert doctor(host).troubles() == {}


def test_faults_that_only_an_ordinary_user_meets(lab):
    host = lab.hosts[0]
    host.run(f"chmod 600 {NODE}")
    host.run(assert_cause(host, "device.permissions", user="user").fix)
    host.run(f"rm {LIMITS}/*.conf")
    host.run(assert_cause(host, "limits.memlock", "warn", user="user",
                          prefix="prlimit --memlock=8388608").fix)
    assert_healthy(lab, "user")
    assert "Not checked: net.firewall" in host.run("usb4-rdma doctor", user="user").stdout


@pytest.mark.parametrize(("closing", "removal"), [
    ("nft 'add table inet mine; add chain inet mine in { type filter hook input priority 0; "
     "policy drop; }'", "nft flush ruleset"),
    ("iptables -P INPUT DROP", "iptables -F; iptables -P INPUT ACCEPT; nft flush ruleset"),
    ("iptables -A INPUT -p tcp -j REJECT", "iptables -F; nft flush ruleset"),
    ("ufw --force enable", "ufw --force reset; nft flush ruleset"),
    ("systemctl start firewalld", "systemctl stop firewalld; rm -f /etc/firewalld/zones/*"),
], ids=["nftables", "iptables", "reject", "ufw", "firewalld"])
@pytest.mark.parametrize("knows_program", [True, False], ids=["program", "peer"])
def test_firewall_opens_no_more_than_is_needed(lab, closing, removal, knows_program):
    a, b = lab.hosts
    listeners = [a.start("exec usb4-rdma ping --listen"), a.start("exec nc -lk 9999 </dev/null")]
    stranger = "169.254.77.77"

    def admits(port, source=address(b)):
        return not b.run(f"nc -z -w 3 -s {source} {address(a)} {port}", check=False).returncode

    try:
        b.run(f"ip address add {stranger}/32 dev {INTERFACE}")
        a.run(f"ip route add {stranger} dev {INTERFACE}")
        a.wait_until(listens(9999))
        assert admits(9999, stranger)
        a.run(closing, timeout=300)
        assert not admits(9999)
        option = "--pid $(pidof -s usb4-rdma)" * knows_program
        a.run(assert_cause(a, "net.firewall", "fail", option).fix, timeout=300)
        assert doctor(a, option).troubles() == {}
        assert admits(9999) != knows_program and not admits(9999, stranger)
        b.run("usb4-rdma ping --port 18520")
    finally:
        for listener in listeners:
            listener.kill()
        a.run(f"{removal}; ip route del {stranger}", timeout=300)
        b.run(f"ip address del {stranger}/32 dev {INTERFACE}")


def test_setup_does_not_cut_a_connection_over_the_cable(lab):
    a, b = lab.hosts
    server = a.start("exec nc -l 22 </dev/null")
    a.wait_until(listens(22))
    client = b.start(f"sleep 600 | nc {address(a)} 22")
    try:
        a.wait_until("ss -Htn state established | grep :22")
        done = a.run("usb4-rdma setup --exclusive", check=False)
        assert done.returncode == 3 and f"connection with {address(b)}" in done.stdout
        assert a.run(f"cat /sys/module/{MODULE}/parameters/exclusive").stdout == "N\n"
    finally:
        client.kill()
        server.kill()
        a.run("rm -f /etc/modprobe.d/usb4-rdma-setup.conf /var/lib/usb4-rdma/setup.json")


def test_faults_at_the_other_end_and_on_the_cable(lab, programs):
    a, b = lab.hosts
    b.run(UNLOAD)
    wait_for_cables(a, "state", [])
    b.run(assert_cause(a, "link.peer").fix.split("there: ")[1])
    assert_healthy(lab)

    lab.set_faults(loss=0.02)
    run_pair(a, b, f"{programs}/transfer --type rc --max-size 1M --seconds 5")
    lab.set_faults()
    assert "Unplug" in assert_cause(a, "link.errors", "warn").fix
    lab.cables[0].unplug()
    assert "Plug" in assert_cause(a, "link.cable").fix
    lab.cables[0].plug()
    assert_healthy(lab)


def test_cloned_disk(lab):
    a, b = lab.hosts
    own, clone = (host.run("cat /etc/machine-id").stdout.strip() for host in (b, a))
    reload = f"{UNLOAD}; modprobe {MODULE}"
    b.run(f"rm -f {DBUS_ID}; echo {clone} | tee /etc/machine-id {DBUS_ID}; {reload}")
    wait_for_cables(b, "state", ["duplicate-id"])
    try:
        b.run(assert_cause(b, "link.handshake").fix, timeout=300)
        assert_healthy(lab)
        b.run(f"systemd-machine-id-setup; ! grep -s {clone} /etc/machine-id {DBUS_ID}")
    finally:
        b.run(f"echo {own} >/etc/machine-id; {reload}")
    assert_healthy(lab)


def test_host_to_host_links_turned_off(lab):
    host = lab.hosts[0]
    reload = f"{UNLOAD} thunderbolt; modprobe {MODULE}; udevadm settle"
    host.run(f"echo options thunderbolt xdomain=0 >{CONF}; {reload}")
    host.run(f"{assert_cause(host, 'link.xdomain').fix}; {reload}")
    assert_healthy(lab)


@pytest.mark.parametrize(("body", "evidence"), [
    ("abort();", "crashes"), ("pause();", "did not end within 10 s"),
    ("errno = EIO;", "ibv_open_device: Input/output error")])
def test_open_that_goes_wrong_stops_no_other_check(lab, body, evidence):
    cache.tool("gcc", "-shared", "-fPIC", "-xc", "-o", lab.share / "open.so", "-", stdin=f"""
        #include <errno.h>\n#include <stdlib.h>\n#include <unistd.h>
        void *ibv_open_device(void *device) {{ {body} return 0; }}""")
    report = doctor(lab.hosts[0], prefix="LD_PRELOAD=/share/open.so")
    assert report.troubles() == {"device.open": "fail"}
    assert evidence in report["device.open"].summary
    assert report["net.route"].status == "ok"


def in_namespace(preparation, flags=""):
    return f"unshare --mount {flags} sh -ec {shlex.quote(preparation + '; exec \"$@\"')} sh"


def test_provider_that_does_not_load(lab):
    finding = assert_cause(lab.hosts[1], "provider.claim", prefix=in_namespace(
        f"LC_ALL=C sed s/libc.so.6/gone.so.6/ {PROVIDER} >/run/bad.so;"
        f" mount --bind /run/bad.so {PROVIDER}"))
    assert "couldn't load driver 'libusb4_rdma-rdmav34.so'" in finding.summary
    assert finding.fix == "sudo apt install --reinstall usb4-rdma-provider"


CONTAINER = "mount -t tmpfs none /run; touch /run/.containerenv"


@pytest.mark.parametrize(("name", "status", "prefix"), [
    ("device.container", "fail", in_namespace(f"{CONTAINER}; mount -t tmpfs none /dev/infiniband")),
    ("device.node", "fail", in_namespace("mount -t tmpfs none /dev/infiniband")),
    ("provider.driver", "fail",
     in_namespace(f"{CONTAINER}; mount -t tmpfs none /etc/libibverbs.d")),
    ("net.namespace", "fail", "unshare --net"),
    ("limits.memlock", "warn", "prlimit --memlock=65536 setpriv --reuid=1000"),
], ids=lambda value: value[:16])
def test_what_one_process_sees(lab, name, status, prefix):
    host = lab.hosts[1]
    library = "LD_PRELOAD=libibverbs.so.1"
    process = host.start(f"exec {prefix} env {library} sleep 600")
    try:
        option = f"--pid {host.wait_until('pidof sleep').stdout.strip()}"
        fix = assert_cause(host, name, status, option).fix
        if fix.startswith("sudo"):
            host.run(fix)
            assert doctor(host, option).troubles() == {}
    finally:
        process.kill()
        process.wait(check=False)


def test_container_with_our_flags_is_healthy(lab):
    host = lab.hosts[1]
    prefix = in_namespace(f"{CONTAINER}; mount -t tmpfs none /etc/libibverbs.d; "
                          "mount -t tmpfs none /lib/modules")
    driver = PROVIDER.removesuffix("-rdmav34.so")
    report = doctor(host, prefix=f"RDMAV_DRIVERS={driver} {prefix}")
    assert report.troubles() == {} and report["device.open"].status == "ok"


def test_fix_asks_and_applies_only_what_is_safe(lab):
    host = lab.hosts[0]
    host.run(f"ip route flush {address(lab.hosts[1])} table all; rm {DRIVER_FILE}; "
             f"chmod 600 {NODE}")
    assert "pass --yes" in host.run("! usb4-rdma doctor --fix").stderr
    host.run("! printf 'n\\ny\\n' | script -qec 'usb4-rdma doctor --fix' /dev/null")
    assert doctor(host).troubles() == {"provider.driver": "fail", "device.permissions": "warn"}
    host.run("usb4-rdma doctor --fix --yes")
    assert doctor(host).troubles() == {"device.permissions": "warn"}
    host.run(f"chmod 666 {NODE}")
