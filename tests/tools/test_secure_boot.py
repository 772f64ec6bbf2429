# SPDX-License-Identifier: GPL-2.0-only
"""One machine with OVMF, Microsoft's keys and Debian's signed boot chain. The order matters."""

import re

import pytest

from tests.lab.usb4lab import CHECKOUT, Lab, Machine
from tests.lab.usb4lab.serial import ENTER
from tests.support.findings import doctor
from tests.support.installed import installed_layer
from tests.support.product import INSTALLER, MODULE
from tests.support.product_hosts import wait_connected
from tests.support.systems import APT_INSTALL, Systems
from tests.tools.mok_manager import COUNTDOWN, enroll, reach_password_prompt
from tests.tools.setups import REBOOT_NEEDED, STATE, printed_password

pytestmark = pytest.mark.slow

MOUNT_ESP = "mountpoint -q /boot/efi || mount --mkdir -o ro /dev/vd?1 /boot/efi"
NOTE = "cat /run/motd.d/usb4-rdma"


@pytest.fixture(scope="module")
def layer():
    with Systems() as systems:
        layer = systems.copy(installed_layer())
        layer.run(f"{APT_INSTALL} mokutil")
        yield layer.name


@pytest.fixture(scope="module")
def machine(tmp_path_factory):
    return Machine(tmp_path_factory.mktemp("machine"))


def boot(layer, machine, kernel="6.12"):
    return Lab(hosts=1, layer=layer, machines=(machine,), kernel=kernel, plugged=False,
               memory_mib=1024)


def setup(host, status, command="usb4-rdma setup"):
    done = host.run(f"{MOUNT_ESP}; {command}; status=$?; sync; exit $status", check=False,
                    timeout=900)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


def cause(host, name, user="root"):
    report = doctor(host, user=user)
    assert list(report.troubles().items())[:1] == [(name, "fail")]
    return report[name]


def assert_works_under_lockdown(host):
    assert "[integrity]" in host.run("cat /sys/kernel/security/lockdown").stdout
    assert "PORT_ACTIVE" in host.run("ibv_devinfo", user="user").stdout


def test_nothing_is_queued_without_mok_manager_and_a_failed_visit_is_reported(layer, machine):
    manager = machine.esp / "EFI/BOOT/mmx64.efi"
    kept = manager.rename(machine.esp.parent / manager.name)
    with boot(layer, machine) as lab:
        [host] = lab.hosts
        assert "MokManager (mmx64.efi) is missing" in setup(host, 1)
        assert host.run("mokutil --list-new").stdout == ""
        host.reboot()
        host.wait_booted()

        # The guest sees the file at once, and the firmware from the next boot on.
        host.run(f"mount --mkdir -t tmpfs none /boot/efi; mkdir -p /boot/efi/EFI/BOOT; "
                 f"echo x | tee /boot/efi/EFI/BOOT/bootx64.efi >/boot/efi/EFI/BOOT/{manager.name}")
        first = printed_password(setup(host, REBOOT_NEEDED, "usb4-rdma setup --countdown 10"))
        host.power_off()
        kept.rename(manager)
        host.power_on()
        host.serial.expect(COUNTDOWN)
        host.wait_booted()
        assert "the screen was missed" in host.run(NOTE, user="user").stdout
        assert "the screen was missed" in setup(host, 1)
        assert "was missed" in cause(host, "secureboot.request").summary
        assert host.run("mokutil --list-new").stdout == ""

        second = printed_password(setup(host, REBOOT_NEEDED, "usb4-rdma setup --enroll"))
        assert second != first
        host.reboot()
        reach_password_prompt(host)
        for _ in range(3):
            host.serial.press(first + ENTER)
            host.serial.expect("Password doesn't match")
            host.serial.press(ENTER)
        while "Continue boot" not in host.serial.expect("OK", "Continue boot"):
            host.serial.press(ENTER)
        host.serial.press(ENTER)
        host.wait_booted()
        assert "the password was wrong" in host.run(NOTE, user="user").stdout
        assert "setup --enroll" in setup(host, 1)
        host.run(f"rm {STATE}; sync")


def test_uninstall_withdraws_the_request(layer, tmp_path):
    with boot(layer, Machine(tmp_path)) as lab:
        [host] = lab.hosts
        setup(host, REBOOT_NEEDED)
        waiting = "ls /sys/firmware/efi/efivars | grep -E '^Mok(New|Auth|Timeout)-'"
        assert len(host.run(waiting).stdout.split()) == 3
        # Without its record the installer leaves the compiler, which takes long to remove here.
        host.run(f"rm -r /var/lib/usb4-rdma-install; {INSTALLER} --yes --uninstall", timeout=1800)
        assert host.run(waiting, check=False).stdout == ""


def test_installer_and_one_reboot(layer, machine):
    with boot(layer, machine) as lab:
        [host] = lab.hosts
        assert "Key was rejected" in host.run(f"modprobe {MODULE}", check=False).stderr
        assert "/var/lib/dkms/mok.pub" in cause(host, "secureboot.enrolled", "user").summary
        output = setup(host, REBOOT_NEEDED, f"{INSTALLER} --yes")
        assert "is waiting" in cause(host, "secureboot.request").summary
        assert "needs root" in doctor(host, user="user")["secureboot.request"].summary
        password = printed_password(output)
        host.reboot()
        screens = enroll(host, password)

        assert_works_under_lockdown(host)
        assert "RDMA works" in host.run(NOTE, user="user").stdout
        assert host.run(f"journalctl; grep -ra {password} /var/log /var/lib/usb4-rdma* /run/motd.d",
                        check=False).stdout.count(password) == 0
        assert "which is enrolled" in setup(host, 0)

    manual = (CHECKOUT / "docs/secure-boot.md").read_text()
    seen = " ".join(" ".join(screens).split())
    shown = re.search(r"^## The screens$.*?```text\n(.*?)```", manual, re.DOTALL | re.MULTILINE)
    assert shown
    assert [line for line in re.findall(r"^  \W*(\S.*?)(?:  +<-.*)?$", shown[1], re.MULTILINE)
            if line not in seen] == []


def test_doctor_has_no_warning_with_secure_boot_on_and_off(layer, machine, tmp_path):
    with Lab(layer=layer, machines=(machine, Machine(tmp_path, "off")), memory_mib=1024) as lab:
        wait_connected(lab)
        for host, mode in zip(lab.hosts, ("on", "off")):
            for user in ("root", "user"):
                report = doctor(host, user=user)
                assert report.troubles() == {}
                assert f"Secure Boot is {mode}," in report["secureboot.mode"].summary


def test_second_kernel_needs_no_enrollment_but_a_new_key_does(layer, machine):
    with boot(layer, machine, kernel="7") as lab:
        [host] = lab.hosts
        assert_works_under_lockdown(host)

        # As DKMS does after losing its key, but without compiling.
        host.run(f"""set -e; cd /var/lib/dkms
            openssl req -new -x509 -nodes -subj '/CN=DKMS module signing key' -newkey rsa:2048 \\
                -keyout mok.key -outform DER -out mok.pub
            for file in /lib/modules/*/updates/dkms/{MODULE}.ko.xz; do
                xz -d $file; strip -g ${{file%.xz}}
                /lib/modules/$(uname -r)/build/scripts/sign-file sha256 mok.key mok.pub \\
                    ${{file%.xz}}
                xz --check=crc32 --lzma2=dict=1MiB ${{file%.xz}}
            done""", timeout=300)
        output = setup(host, REBOOT_NEEDED)
        assert "another key of the same name is enrolled" in output
        assert printed_password(output) == printed_password(setup(host, REBOOT_NEEDED))


@pytest.mark.parametrize(("mode", "status", "message"), [
    ("no-shim", 1, "Boot through the distribution's signed shim"),
    ("off", 0, "no key is needed (Secure Boot is off)"),
    ("setup", 0, "no key is needed (the firmware is in setup mode)"),
])
def test_other_modes_of_the_firmware(layer, machine, mode, status, message):
    machine.reset_firmware(mode)
    with boot(layer, machine) as lab:
        assert message in setup(lab.hosts[0], status)
        cause(lab.hosts[0], "secureboot.shim" if status else "link.cable")
        assert lab.hosts[0].run("mokutil --list-new", check=False).stdout == ""
