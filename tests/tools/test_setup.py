# SPDX-License-Identifier: GPL-2.0-only
"""The first boot after --packages-only, and `usb4-rdma setup`, in a guest with no cable."""

import shlex
from collections.abc import Iterator

import pytest

from tests.lab.usb4lab import Host, Lab
from tests.support.installed import installed_layer
from tests.support.product import LIMITS, MODULE, VERSION
from tests.tools.setups import BACKUPS, setup_after, stand_in

BUS = "/sys/bus/thunderbolt"


@pytest.fixture(scope="module")
def host() -> Iterator[Host]:
    with Lab(hosts=1, layer=installed_layer().name, plugged=False) as lab:
        yield lab.hosts[0]


def failure(host: Host, command: str, step: str) -> str:
    done = host.run(command, check=False)
    assert done.returncode == 1, done.stdout + done.stderr
    assert done.stderr.startswith(f"usb4-rdma: step '{step}' failed: ")
    return done.stderr


def assert_ready(host: Host) -> None:
    address = host.run("cat /sys/class/net/usb4rdma0/usb4_rdma/ipv4").stdout.strip()
    report = host.wait_until("ibv_devinfo -v -d usb4_rdma0 | grep -F -B99 'GID[  1]'").stdout
    assert "PORT_ACTIVE" in report
    assert f"::ffff:{address}, RoCE v2" in report.splitlines()[-1]


def test_boot_needs_no_further_step(host: Host) -> None:
    assert_ready(host)
    assert host.run("ulimit -l", user="user").stdout == "unlimited\n"
    assert "PORT_ACTIVE" in host.run("ibv_devinfo", user="user").stdout
    assert "NM_UNMANAGED=1" in host.run("udevadm info /sys/class/net/usb4rdma0").stdout


def test_udev_rule_can_run_again(host: Host) -> None:
    before = host.run("ip -brief address show usb4rdma0").stdout
    host.run("ip link set usb4rdma0 down; udevadm trigger -w -c add /sys/class/net/usb4rdma0")
    assert_ready(host)
    assert host.run("ip -brief address show usb4rdma0").stdout == before


def test_help_and_version(host: Host) -> None:
    assert host.run("usb4-rdma --version", user="user").stdout == f"usb4-rdma {VERSION}\n"
    assert "setup" in host.run("usb4-rdma --help", user="user").stdout
    assert "--config-only" in host.run("usb4-rdma setup --help", user="user").stdout


@pytest.mark.parametrize(("arguments", "complaint"), [
    ("", "Usage"), ("install", "unknown command 'install'"), ("-x", "unknown option '-x'"),
    ("setup --now", "unrecognized option '--now'"), ("setup now", "unexpected argument 'now'"),
    ("setup --countdown 5", "from 10 to 32767"), ("setup --countdown", "requires an argument"),
    ("setup --enroll --config-only", "only one of"),
    ("--version 2", "unexpected argument '2'"),
])
def test_wrong_usage_exits_2(host: Host, arguments: str, complaint: str) -> None:
    done = host.run(f"usb4-rdma {arguments}", check=False)
    assert (done.returncode, done.stdout) == (2, "")
    assert complaint in done.stderr


def test_needs_root(host: Host) -> None:
    done = host.run("usb4-rdma setup", user="user", check=False)
    assert done.returncode == 1
    assert "needs root" in done.stderr


def test_from_nothing_and_without_a_cable(host: Host) -> None:
    host.run(f"rmmod {MODULE} && rm -r {LIMITS} /var/lib/usb4-rdma")
    output = host.run("usb4-rdma setup").stdout
    assert [line.split()[0] for line in output.splitlines()] == [
        "memlock", "signature", "module", "interface", "device", "loopback", "cables", "cables"]
    assert "fix: Plug a USB4 or Thunderbolt cable" in output
    assert_ready(host)
    assert host.run("ulimit -l", user="user").stdout == "unlimited\n"


def test_loads_what_programs_need(host: Host) -> None:
    host.run("rmmod rdma_ucm ib_uverbs && usb4-rdma setup && ls /sys/module/rdma_ucm")
    assert_ready(host)


def test_older_provider_that_works_gets_a_note(host: Host) -> None:
    provider = "/usr/lib/x86_64-linux-gnu/libibverbs/libusb4_rdma-rdmav34.so"
    output = host.run(setup_after(f"""LC_ALL=C sed 's/{VERSION}/0.0.1/g' {provider} >/tmp/old.so
        mount --bind /tmp/old.so {provider}""")).stdout
    assert "is from an earlier release" in output and "bytes intact" in output


def test_brings_a_renamed_device_and_interface_up(host: Host) -> None:
    host.run("ip link set usb4rdma0 down && ip link set usb4rdma0 name other0 && "
             "rdma dev set usb4_rdma0 name rocep200s0f5")
    try:
        output = host.run("usb4-rdma setup").stdout
    finally:
        host.run(f"rmmod {MODULE} && modprobe {MODULE}")
    assert "other0 is up" in output
    assert "can open and query rocep200s0f5" in output


def test_without_ipv6(host: Host) -> None:
    host.run(f"rmmod {MODULE} && sysctl net.ipv6.conf.default.disable_ipv6=1")
    try:
        host.run("usb4-rdma setup")
        assert_ready(host)
    finally:
        host.run("sysctl net.ipv6.conf.default.disable_ipv6=0")


def test_lists_each_cable_and_gives_doctors_advice(host: Host) -> None:
    script = f"""mount -t tmpfs none {BUS}; mkdir -p {BUS}/devices/domain0
        echo DEVTYPE=thunderbolt_domain >{BUS}/devices/domain0/uevent"""
    for number, state in enumerate(["connected", "looped"]):
        script += f"""
            mkdir -p {BUS}/devices/{number}-2; cd {BUS}/devices/{number}-2
            echo DEVTYPE=thunderbolt_xdomain >uevent; printf "far\\033" >device_name
            mkdir -p ../{number}-2.1; cd ../{number}-2.1; echo usb4rdma >key
            mkdir usb4_rdma usb4_rdma_rail0 usb4_rdma_rail1
            echo working | tee usb4_rdma_rail0/state >usb4_rdma_rail1/state
            echo {state} >usb4_rdma/state; echo 169.254.1.2 >usb4_rdma/peer_ipv4"""
    output = host.run(setup_after(script)).stdout
    assert [line.split(maxsplit=1)[1] for line in output.splitlines() if line.startswith("cables")
            ] == ["0-2 to far?: connected, peer 169.254.1.2, rails: 2", "1-2 to far?: looped",
                  "cable 1-2 to far?: both ends are in this host",
                  "fix: Plug one end into the other host."]


@pytest.mark.parametrize(("preparation", "step", "cause"), [
    pytest.param("mount -t tmpfs -o ro none /etc/security/limits.d; mount -t tmpfs none /var/lib",
                 "memlock", "Read-only file system", id="read-only configuration"),
    pytest.param("mount -t tmpfs none /lib/modules/$(uname -r)/updates",
                 "module", "not built for the running kernel", id="not built"),
    pytest.param("mount -t tmpfs none /var/lib; mkdir /var/lib/usb4-rdma; "
                 'echo {\\"schema\\":2} >/var/lib/usb4-rdma/setup.json',
                 "state", "from a later release", id="later state"),
    pytest.param("mount -t tmpfs none /etc/libibverbs.d",
                 "device", "usb4-rdma provider install", id="no provider"),
])
def test_failure_names_step_and_cause(host: Host, preparation: str, step: str, cause: str) -> None:
    assert cause in failure(host, setup_after(preparation), step)


def test_exclusive_is_kept_and_applied_unless_the_device_is_in_use(host: Host) -> None:
    parameter = f"cat /sys/module/{MODULE}/parameters/exclusive"
    output = host.run(f"usb4-rdma setup --exclusive && {parameter}").stdout
    assert "reloading it" in output and output.endswith("Y\n")
    assert "reloading it" not in host.run("usb4-rdma setup").stdout

    user = host.start("exec sleep 600 </dev/infiniband/uverbs0")
    pid = host.wait_until("pidof sleep").stdout.strip()
    message = failure(host, "usb4-rdma setup --no-exclusive", "module")
    assert f"in use by sleep ({pid})" in message
    assert host.run(parameter).stdout == "Y\n"
    user.kill()
    user.wait(check=False)
    assert host.run(f"usb4-rdma setup >/dev/null && {parameter}").stdout == "N\n"


def test_option_in_another_file_is_named(host: Host) -> None:
    done = host.run(setup_after(f"""mount -t tmpfs none /etc/modprobe.d
        echo options {MODULE} exclusive >/etc/modprobe.d/mine.conf""", "--no-exclusive"),
                    check=False)
    assert done.returncode == 1 and "another file" in done.stderr


@pytest.mark.parametrize(("old", "left"), [
    (f"options {MODULE} profile=linux_perf bind_services=1\n", ""),
    ("  options\tthunderbolt-ibverbs  profile=linux_perf\r\n", ""),
    (f"options {MODULE} start_rings=1 \\\n  exclusive=0 enable_tunnels=1",
     f"options {MODULE} exclusive=0\n"),
    (f'options {MODULE} dyndbg="file qp.c +p" profile=x\n',
     f'options {MODULE} dyndbg="file qp.c +p"\n'),
])
def test_options_of_0_3_are_retired_with_a_backup(host: Host, old: str, left: str) -> None:
    kept = f"# options {MODULE} profile=x\noptions {MODULE}_x a=1\noptions {MODULE} exclusive=0\n"
    path = "/etc/modprobe.d/old.conf"
    host.run(f"rm -rf {BACKUPS}; printf %s {shlex.quote(kept + old)} >{path}")
    assert path in host.run("usb4-rdma setup --config-only").stdout
    assert path not in host.run("usb4-rdma setup --config-only").stdout
    assert host.run(f"cat {BACKUPS}{path}").stdout == kept + old
    assert host.run(f"grep -v '^# usb4-rdma setup' {path}; rm {path}").stdout == kept + left


def test_hand_copied_providers_are_retired_with_a_backup(host: Host) -> None:
    paths = [f"{directory}/libusb4_rdma-rdmav58.so" for directory in (
        "/usr/lib/x86_64-linux-gnu", "/usr/lib/x86_64-linux-gnu/libibverbs", "/usr/local/lib")]
    host.run(f"echo old | tee {' '.join(paths)}; usb4-rdma setup --config-only")
    for path in paths:
        assert host.run(f"test ! -e {path} && cat {BACKUPS}{path}").stdout == "old\n"
    host.run("usb4-rdma provider")


def pretend_loaded(attribute: str, value: str) -> str:
    return f"echo {value} >/run/value; mount --bind /run/value /sys/module/{MODULE}/{attribute}"


def test_other_build_is_replaced_and_so_is_the_initramfs_that_has_it(host: Host) -> None:
    image = f"/boot/initrd.img-{host.release}"
    output = host.run(setup_after(
        stand_in("lsinitramfs", f"echo usr/lib/modules/x/updates/dkms/{MODULE}.ko.xz")
        + stand_in("update-initramfs", f"echo $* >{image}")
        + f"echo stale >{image}; touch -d 2020-01-01 {image}\n"
        + pretend_loaded("srcversion", "0123"))).stdout
    assert "another build of the module is loaded; reloading it" in output
    assert host.run(f"cat {BACKUPS}{image} {image}; rm {image}").stdout == (
        f"stale\n-u -k {host.release}\n")


def test_0_3_is_left_for_a_reboot_after_which_the_unit_reports(host: Host) -> None:
    done = host.run(setup_after(pretend_loaded("version", "0.3.4")), check=False)
    assert done.returncode == 3 and "0.3.4 is still loaded" in done.stdout
    host.run("systemctl start usb4-rdma-finish && test ! -e /var/lib/usb4-rdma/setup.json")
    note = host.run("cat /run/motd.d/usb4-rdma", user="user").stdout
    assert "RDMA works" in note
    assert host.run("usb4-rdma setup").stdout.startswith(note)


def test_firewall_gets_a_note(host: Host) -> None:
    output = host.run(setup_after(stand_in("iptables", "echo '-P INPUT DROP'"))).stdout
    assert "iptables blocks TCP" in output and "ACCEPT" not in output
