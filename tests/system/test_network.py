# SPDX-License-Identifier: GPL-2.0-only
"""The interface among VPNs and network managers, and its GIDs when its addresses change."""

import time

import pytest

from tests.lab.usb4lab import Lab
from tests.support.findings import doctor
from tests.support.installed import installed_layer
from tests.support.product_hosts import (CM_LISTENS, DEVICE, INTERFACE, MODULE, address,
                                         finish_transfer, listens, run_ends, run_pair,
                                         start_long_transfer, wait_connected)
from tests.support.systems import APT_INSTALL, Systems

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("quiet_log")]

UP = f"/usr/lib/udev/usb4-rdma-net up {INTERFACE}"
FLUSH = f"ip address flush dev {INTERFACE}"
GIDS = f"/sys/class/infiniband/{DEVICE}/ports/1/gids"
PING_PORT = 18520
# Several of the driver's checks of the GID table.
A_WHILE = 2

# What each does to route everything through its tunnel.
VPNS = {
    "tailscale": "ip route add default dev vpn0 table 52; ip rule add pref 5270 lookup 52",
    "wg-quick": """ip route add default dev vpn0 table 51820
        ip rule add not fwmark 51820 table 51820; ip rule add table main suppress_prefixlength 0""",
    "first-rule": "ip route add default dev vpn0 table 52; ip rule add pref 0 lookup 52",
}


@pytest.fixture(scope="module")
def lab():
    with Systems() as systems:
        layer = systems.copy(installed_layer())
        layer.run(f"{APT_INSTALL} dhcpcd-base")
        with Lab(layer=layer.name, kernel="6.12,7") as lab:
            wait_connected(lab)
            yield lab


@pytest.fixture
def tunnel(lab):
    """Gives each host a dummy vpn0, and strict reverse path filtering."""
    for host in lab.hosts:
        host.run(f"""set -e; ip rule save >/run/rules; ip link add vpn0 up type dummy
            ip address add 100.64.0.1/32 dev vpn0
            sysctl net.ipv4.conf.all.rp_filter=0 net.ipv4.conf.{INTERFACE}.rp_filter=1""")
    yield
    for host in lab.hosts:
        host.run(f"""ip link del vpn0; ip rule flush; while ip rule del pref 0; do :; done
            ip rule restore </run/rules
            ip -4 route flush table local dev {INTERFACE} type unicast; {UP}""")


@pytest.fixture
def addresses(lab):
    """Puts host a's addresses and GIDs back."""
    yield
    a = lab.hosts[0]
    a.run(f"{FLUSH}; sleep 1; {UP}")
    wait_for_gid(a, 1)


def interface_to(host, destination):
    return host.run(f"ip route get {destination}").stdout.split(" dev ")[1].split()[0]


def rping(lab):
    a, b = lab.hosts
    options = f"-a {address(a)} -V -v -C 2"
    output = run_ends(a, f"rping -s {options}", CM_LISTENS, b, f"rping -c {options}", timeout=30)
    assert output.count("ping data: rdma-ping-") == 4


def wait_for_gid(host, index):
    gid = "ffff:{:02x}{:02x}:{:02x}{:02x}".format(*map(int, address(host).split(".")))
    host.wait_until(f"grep {gid} {GIDS}/{index}", timeout=15)


@pytest.mark.parametrize("vpn", VPNS)
def test_vpn_gets_all_but_the_peer(lab, tunnel, vpn):
    a, b = lab.hosts
    for host in lab.hosts:
        host.run(f"set -e; {VPNS[vpn]}; ip neighbour flush dev {INTERFACE}")
    rping(lab)
    run_ends(a, "ibv_rc_pingpong -g 1 -n 2", listens(18515), b,
             f"ibv_rc_pingpong -g 1 -n 2 {address(a)}")
    assert doctor(a)["net.route"].status == "ok"
    assert interface_to(a, "203.0.113.1") == "vpn0"
    routes = a.run(f"ip -4 route show table all dev {INTERFACE} type unicast").stdout
    assert {line.split()[0] for line in routes.splitlines()} == {address(b)}


def test_load_under_a_vpn_and_unload_without_a_trace(lab, tunnel):
    a, b = lab.hosts
    state = "ip rule; ip -4 route show table all"
    b.run(f"set -e; rmmod {MODULE}; {VPNS['tailscale']}")
    before = b.run(state).stdout
    b.run(f"modprobe {MODULE}")
    wait_connected(lab)
    rping(lab)
    b.run(f"rmmod {MODULE}; udevadm settle")
    after = b.run(state).stdout
    b.run(f"modprobe {MODULE}")
    wait_connected(lab)
    assert after == before and address(a) not in after


@pytest.mark.parametrize("fault", [
    "ip route flush {peer} table local",
    """ip rule add pref 32765 lookup local; ip rule del pref 0
       ip rule add pref 9 to {own} lookup local""",
], ids=["route-removed", "local-table-last"])
def test_commands_see_the_real_route(lab, tunnel, fault):
    a, b = lab.hosts
    a.run(f"{VPNS['tailscale']}; {fault.format(peer=address(b), own=address(a))}")
    a.run(f"sysctl net.ipv4.conf.{INTERFACE}.rp_filter=0")
    finding = doctor(a)["net.route"]
    assert finding.status == "fail" and "through vpn0" in finding.summary
    a.run("! usb4-rdma status --wait 0")
    assert "routed through vpn0" in a.run("! usb4-rdma ping").stderr

    listener = a.start("exec usb4-rdma ping --listen")
    try:
        a.wait_until(listens(PING_PORT))
        b.run(f"! usb4-rdma ping --port {PING_PORT}")
        a.run(finding.fix)
        assert doctor(a).troubles() == {}
        rping(lab)
        assert "routed through vpn0" in listener.stderr
    finally:
        listener.kill()
        listener.wait(check=False)


def test_route_to_a_peer_replaces_no_address_of_this_host(lab):
    a, b = lab.hosts
    a.run(f"ip address add {address(b)}/32 dev side; {UP}")
    interface = interface_to(a, address(b))
    a.run(f"ip address del {address(b)}/32 dev side")
    assert (interface, interface_to(a, address(b))) == ("lo", INTERFACE)


def test_dhcpcd_leaves_the_interface_alone(lab):
    host = lab.hosts[1]
    state = (f"ip address show dev {INTERFACE}; ip route show table all dev {INTERFACE}; "
             f"cd /proc/sys/net/ipv6/conf/{INTERFACE}; cat addr_gen_mode autoconf")
    before = host.run(state).stdout
    # dhcpcd would load it, and it warns of missing firmware.
    host.run("echo install cfg80211 /bin/false >/etc/modprobe.d/no-wifi.conf")
    host.run("ip link add other0 address 02:00:00:00:00:01 arp on up type dummy")
    dhcpcd = host.start("exec dhcpcd --nobackground --denyinterfaces side --script /bin/true 2>&1")
    try:
        # By then it would have done the same for our interface.
        host.wait_until("ip route show default dev other0 | grep .", timeout=90)
        assert INTERFACE not in dhcpcd.stdout
        assert host.run(state).stdout == before
    finally:
        host.run("dhcpcd --exit; ip link del other0")
        dhcpcd.wait(check=False)


@pytest.mark.parametrize("victim", [0, 1], ids=["6.12", "7"])
def test_gid_returns_when_the_job_ends(lab, programs, victim):
    host = lab.hosts[victim]
    job = start_long_transfer(lab, programs, 120, "--type rc --max-size 64K")
    try:
        host.run(FLUSH)
        setup = host.run("usb4-rdma setup", check=False)
        finding = doctor(host)["net.gid"]
    finally:
        assert finish_transfer(lab, job) > 0
    wait_for_gid(host, 1)
    assert setup.returncode == 0, setup.stderr
    assert "a running program still holds" in setup.stdout
    assert finding.status == "warn" and "a running program still holds" in finding.summary
    assert doctor(host).troubles() == {}
    for index in (0, 1):
        run_pair(*lab.hosts, f"ibv_rc_pingpong -g {index} -n 2", port=18515)


def test_gid_returns_under_a_later_job(lab, programs, addresses):
    """A listener holds the old entry with no QP, so the driver cannot see it."""
    a, b = lab.hosts
    listener = a.start(f"exec rping -s -a {address(a)}")
    try:
        a.wait_until(CM_LISTENS)
        a.run(f"{FLUSH}; {UP}")
        time.sleep(A_WHILE)
        wait_for_gid(a, 2)
        transfer = f"{programs}/transfer --type rc --max-size 64K --seconds 120"
        job = [a.start(f"{transfer} --gid-index 2"), b.start(f"{transfer} {a.name}")]
        a.wait_until("rdma resource show qp | grep 'type RC state RTS'")
        time.sleep(A_WHILE)
        wait_for_gid(a, 2)
    finally:
        listener.kill()
    try:
        wait_for_gid(a, 1)
    finally:
        assert finish_transfer(lab, job) > 0


def test_gid_stays_through_down_and_up_under_a_job(lab, programs):
    a = lab.hosts[0]
    job = start_long_transfer(lab, programs, 120, "--type rc --max-size 64K")
    try:
        a.run(f"ip link set {INTERFACE} down; sleep 1; ip link set {INTERFACE} up")
        wait_connected(lab)
        wait_for_gid(a, 1)
        rping(lab)
    finally:
        assert finish_transfer(lab, job) > 0


@pytest.mark.parametrize("other", ["203.0.113.9/32", "2001:db8::1/128"], ids=["ipv4", "ipv6"])
def test_gid_takes_index_1_from_an_earlier_address(lab, addresses, other):
    a = lab.hosts[0]
    a.run(f"{FLUSH}; ip address add {other} dev {INTERFACE}; sleep 1; {UP}")
    wait_for_gid(a, 1)
    assert other in a.run(f"ip address show dev {INTERFACE}").stdout
    a.wait_until(f"grep -E 'cb00:7109|2001:0db8' {GIDS}/2 && grep fe80 {GIDS}/0")
    rping(lab)


def test_gids_stay_put_while_a_vlan_holds_index_1(lab, addresses):
    a = lab.hosts[0]
    a.run(f"{FLUSH}; ip link add link {INTERFACE} name vlan7 up type vlan id 7")
    try:
        a.run("ip address add 203.0.113.9/32 dev vlan7")
        a.wait_until(f"grep vlan7 {GIDS}/../gid_attrs/ndevs/1")
        a.run(f"{UP}; sleep {A_WHILE}")
        events = a.run(f"timeout {A_WHILE} stdbuf -oL ibv_asyncwatch", check=False).stdout
        assert "async event FD" in events and "GID_CHANGE" not in events
    finally:
        a.run("ip link delete vlan7")
    wait_for_gid(a, 1)
