# SPDX-License-Identifier: GPL-2.0-only
"""setup on a kernel that really rejects the module, with made-up firmware, mokutil and DKMS."""

import hashlib
import itertools
import json
import shlex

import pytest

from tests.lab.usb4lab import Lab, cache
from tests.support.installed import installed_layer
from tests.support.product import MODULE
from tests.tools.efi_fixture import ATTRIBUTES, SHIM, signature_lists, write_variables
from tests.tools.setups import (REBOOT_NEEDED, SAMPLE_STATE, STATE, printed_password, setup_after,
                                stand_in)

pytestmark = pytest.mark.slow

EFIVARS = "/sys/firmware/efi/efivars"
UBUNTU = "/var/lib/shim-signed/mok/MOK"
# It notes its arguments, keeps what it reads, and adds the key that the test has prepared.
MOKUTIL = f"""echo "$*" >>calls; cd {EFIVARS}
    case $1 in
    --import)
        tee $OLDPWD/input | md5sum >MokAuth-{SHIM}
        [ -e MokNew-{SHIM} ] || printf '\\7\\0\\0\\0' >MokNew-{SHIM}
        cat $OLDPWD/request >>MokNew-{SHIM}
        exit $IMPORT_STATUS ;;
    --revoke-import) rm MokNew-{SHIM} ;;
    esac"""
SIGN = "/lib/modules/$(uname -r)/build/scripts/sign-file sha256"
numbers = itertools.count()


@pytest.fixture(scope="module")
def lab():
    with Lab(hosts=1, layer=installed_layer().name, plugged=False) as lab:
        cache.tool("openssl", "req", "-new", "-x509", "-nodes", "-newkey", "rsa:2048", "-outform",
                   "DER", "-subj", "/CN=DKMS module signing key", "-keyout", "other.key",
                   "-out", "other.der", cwd=lab.share)
        lab.hosts[0].run(f"""set -e; rmmod {MODULE}; cp /var/lib/dkms/mok.pub /share
            echo 1 >/sys/module/module/parameters/sig_enforce
            ls -d /lib/modules/*/updates | grep -v $(uname -r) | xargs rm -r
            xz -dc $(modinfo -n {MODULE}) >/run/signed.ko
            strip -g -o /run/unsigned.ko /run/signed.ko""")
        yield lab


@pytest.fixture
def ours(lab):
    return (lab.share / "mok.pub").read_bytes()


@pytest.fixture
def other(lab):
    return (lab.share / "other.der").read_bytes()


class Scene:
    """One machine, whose firmware and stored state last from one setup to the next."""

    def __init__(self, lab, signer="mok.pub", **variables):
        self.host = lab.hosts[0]
        name = f"scene{next(numbers)}"
        self.files, self._in_guest = lab.share / name, f"/share/{name}"
        write_variables(self.files / "firmware/efi/efivars", **variables)
        self.mok_new = self.files / f"firmware/efi/efivars/MokNew-{SHIM}"
        (self.files / "request").write_bytes(signature_lists((lab.share / signer).read_bytes()))
        (self.files / "calls").touch()
        self.host.run(f"rm -rf {STATE} /usr/share/secureboot")

    def setup(self, status, preparation="", options=""):
        done = self.host.run(setup_after(f"""cd {self._in_guest}
            mount --bind firmware /sys/firmware; mount -t tmpfs none /boot
            mkdir -p /boot/efi/EFI/linux /etc/dkms/framework.conf.d /var/lib/shim-signed
            echo x | tee /boot/efi/EFI/linux/shimx64.efi >/boot/efi/EFI/linux/mmx64.efi
            for directory in /etc/dkms /var/lib/dkms /var/lib/shim-signed; do
                mount -t tmpfs none $directory
            done
            cp /share/mok.pub /var/lib/dkms; touch /var/lib/dkms/mok.key
            cp /run/signed.ko /run/module.ko; mount --bind /run/module.ko $(modinfo -n {MODULE})
            export IMPORT_STATUS=0
            {stand_in('mokutil', MOKUTIL)}{stand_in('dkms', 'echo dkms "$*" >>calls')}
            {preparation}""", options), check=False)
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout + done.stderr

    def calls(self):
        return (self.files / "calls").read_text().splitlines()


def signing_dkms(key, certificate):
    return stand_in("dkms", f"""echo dkms $1 $2 >>calls
        {SIGN} {key} {certificate} /run/unsigned.ko /run/module.ko""")


def os_release(text):
    return f"printf {shlex.quote(text)} >os-release; mount --bind os-release /etc/os-release\n"


def framework(text, name="framework.conf"):
    return (f"mkdir -p /etc/dkms/framework.conf.d; printf %s {shlex.quote(text)} "
            f">/etc/dkms/{name}\n")


@pytest.mark.parametrize("import_status", [0, 1])
def test_queues_once_whatever_mokutil_returns_and_shows_the_password_again(lab, import_status):
    scene = Scene(lab)
    password = printed_password(scene.setup(REBOOT_NEEDED, f"IMPORT_STATUS={import_status}"))
    assert (scene.files / "input").read_text() == f"{password}\n" * 2
    assert printed_password(scene.setup(REBOOT_NEEDED)) == password
    assert password not in scene.setup(REBOOT_NEEDED, options="--finish")
    assert scene.calls() == ["--timeout 240", "--import /var/lib/dkms/mok.pub"]
    assert scene.host.run(f"stat -c %a {STATE}").stdout == "600\n"
    assert json.loads(scene.host.run(f"cat {STATE}").stdout)["schema"] == 1


def test_other_pending_key_stays(lab, ours, other):
    scene = Scene(lab, MokNew=signature_lists(other))
    assert "Other keys are waiting" in scene.setup(REBOOT_NEEDED)
    assert "only all can be withdrawn" in scene.setup(1, options="--enroll")
    assert scene.mok_new.read_bytes() == ATTRIBUTES + signature_lists(other, ours)


def test_only_our_own_request_is_withdrawn(lab, ours, other):
    scene = Scene(lab)
    scene.setup(REBOOT_NEEDED)
    scene.setup(0, options="--withdraw")
    assert scene.calls()[2:] == ["--revoke-import", "--timeout 10"]

    scene = Scene(lab, MokNew=signature_lists(ours))
    scene.setup(0, options="--withdraw")
    assert scene.mok_new.exists()

    scene = Scene(lab, MokNew=signature_lists(other))
    scene.setup(REBOOT_NEEDED)
    assert "only all can be withdrawn" in scene.setup(1, options="--withdraw")
    assert scene.mok_new.exists()


@pytest.mark.sample
def test_request_that_0_4_0_has_stored_is_taken_up(lab):
    scene = Scene(lab)
    scene.setup(REBOOT_NEEDED)
    now, stored = json.loads(scene.host.run(f"cat {STATE}").stdout), SAMPLE_STATE.read_text()
    # These three belong to the machine that wrote it.
    for key in ("boot_id", "certificate", "authorization"):
        stored = stored.replace(json.loads(stored)[key], now[key])
    scene.host.run(f"printf %s {shlex.quote(stored)} >{STATE}")
    assert printed_password(scene.setup(REBOOT_NEEDED)) == json.loads(stored)["password"]


def test_passphrase_is_asked_for(lab):
    cache.tool("openssl", "rsa", "-aes128", "-passout", "pass:open sesame", "-in", "other.key",
               "-out", "locked.key", cwd=lab.share)
    scene = Scene(lab, "other.der")
    preparation = (framework("mok_signing_key=/share/locked.key\nmok_certificate=/share/other.der")
                   + signing_dkms("/share/locked.key", "/share/other.der"))
    assert "has a passphrase, and there is no terminal" in scene.setup(1, preparation)
    output = scene.setup(REBOOT_NEEDED, preparation + """
        (until grep -qs Passphrase screen; do sleep 1; done; echo open sesame) |
            script -qefc 'usb4-rdma setup' screen; exit""")
    assert "The password is" in output and "sesame" not in output


def test_request_of_another_tool_is_left_until_asked(lab, ours):
    scene = Scene(lab, MokNew=signature_lists(ours))
    assert "Another tool set the password" in scene.setup(REBOOT_NEEDED)
    assert scene.calls() == []
    printed_password(scene.setup(REBOOT_NEEDED, options="--enroll --countdown 600"))
    assert scene.calls()[:2] == ["--revoke-import", "--timeout 600"]


def test_replaced_password_is_not_shown(lab):
    scene = Scene(lab)
    password = printed_password(scene.setup(REBOOT_NEEDED))
    assert password not in scene.setup(REBOOT_NEEDED, f"echo x >>{EFIVARS}/MokAuth-{SHIM}")


def test_request_that_came_to_nothing_is_queued_again_only_when_asked(lab):
    reboot = "echo later >boot_id; mount --bind boot_id /proc/sys/kernel/random/boot_id"
    scene = Scene(lab)
    password = printed_password(scene.setup(REBOOT_NEEDED))
    assert "shim did not" in scene.setup(1, reboot)
    scene.mok_new.unlink()
    assert "was withdrawn" in scene.setup(1)
    assert "usb4-rdma setup --enroll" in scene.setup(1, reboot)
    assert password not in scene.host.run(f"cat {STATE}").stdout
    assert len(scene.calls()) == 2

    answer = "; echo y | script -qec 'usb4-rdma setup' /dev/null; exit"
    assert "The password is" in scene.setup(REBOOT_NEEDED, reboot + answer)
    assert len(scene.calls()) == 4


@pytest.mark.parametrize(("variables", "preparation", "message"), [
    ({}, "rm -r firmware/efi", "did not boot through UEFI"),
    ({"SecureBoot": b"\0"}, "", "Secure Boot is off"),
    ({"SetupMode": b"\1"}, "", "setup mode"),
    ({"MokSBStateRT": b"\1"}, "", "mokutil --enable-validation"),
    ({"MokListRT": None}, "", "distribution's signed shim"),
    ({"MokListRT": None}, "mkdir -p /usr/share/secureboot", "sbctl's keys do not count"),
    ({}, "rm /boot/efi/EFI/linux/mmx64.efi", "is missing beside /EFI/linux/shimx64.efi"),
    ({}, "rm -r /boot/efi", "Mount the EFI system partition"),
    ({"Boot001A": b"\1\0\0\0\xff\xffL\0\0\0\4\4"}, "", "does not say what it booted"),
    ({}, "rm /run/bin/mokutil", "needs mokutil"),
    ({}, "rm /var/lib/dkms/mok.key", "would overwrite /var/lib/dkms/mok.pub"),
    ({}, "rm /var/lib/dkms/mok.pub", "would overwrite /var/lib/dkms/mok.key"),
    ({}, framework("mok_certificate=/typo.der"), "/typo.der is missing"),
    ({}, "truncate -s 300 /var/lib/dkms/mok.pub", "not a certificate in DER"),
    ({}, framework("mok_certificate=$(cat /etc/name)"), "/etc/dkms/framework.conf computes"),
    ({}, os_release("ID=ubuntu"), "apt install shim-signed"),
], ids=lambda value: value[:30] if isinstance(value, str) else "")
def test_dead_end_is_explained_and_nothing_is_queued_or_built(lab, variables, preparation, message):
    scene = Scene(lab, **variables)
    assert message in scene.setup(1, preparation)
    assert scene.calls() == []


def test_revoked_key(lab, ours):
    for variables in ({"MokListXRT": signature_lists(ours)},
                      {"dbx": signature_lists(hashlib.sha256(ours).digest())}):
        assert "revoked keys" in Scene(lab, **variables).setup(1)


def test_enrolled_key_that_the_kernel_does_not_trust(lab, ours):
    garbled = signature_lists(b"vendor") + b"\xff" * 40
    scene = Scene(lab, MokListRT=garbled, MokListRT1=signature_lists(ours))
    assert "is enrolled, yet the kernel has rejected" in scene.setup(1)
    assert scene.calls() == []


def test_key_in_db_that_the_kernel_does_not_trust(lab, ours):
    db = signature_lists(ours)
    assert "only in the firmware's db" in Scene(lab, db=db, MokListRT=None).setup(1)
    printed_password(Scene(lab, db=db).setup(REBOOT_NEEDED))


def test_firmware_that_drops_the_request(lab):
    scene = Scene(lab)
    output = scene.setup(1, stand_in("mokutil", "echo fine"))
    assert "did not keep the request" in output and "password is" not in output
    scene.host.run(f"test ! -e {STATE}")


def test_arch_with_sbctl_enforces_nothing(lab):
    scene = Scene(lab, MokListRT=None)
    # The module itself is still rejected here.
    output = scene.setup(1, "echo N >n; mount --bind n /sys/module/module/parameters/sig_enforce")
    assert "no key is needed (Secure Boot is on, without shim)" in output
    assert scene.calls() == []


@pytest.mark.parametrize("text", [
    "mok_signing_key=/share/other.key\nmok_certificate=/share/other.der\n",
    'mok_signing_key="/share/other.key"\r\n  export mok_certificate=\'/share/other.der\'\r\n',
    "# mok_certificate=/old\nmok_signing_key=/share/other.key;mok_certificate=/share/other.der # a",
    'mok_signing_key="pkcs11:id=%01;type=private"\nmok_certificate=/share/other.der',
    'mok_signing_key=/share/other.key\nmok_certificate="/share/${kernelver}/../other.der"',
])
def test_override_names_the_key_and_the_module_is_signed_with_it(lab, ours, text):
    scene = Scene(lab, "other.der", MokListRT=signature_lists(ours))
    output = scene.setup(REBOOT_NEEDED, "mkdir -p /share/$(uname -r)\n"
                         + framework("mok_certificate=/overridden")
                         + framework(text, "framework.conf.d/50.conf")
                         + signing_dkms("/share/other.key", "/share/other.der"))
    assert "another key of the same name is enrolled" in output
    assert scene.calls()[:2] == ["dkms build --force", "dkms install --force"]
    assert scene.calls()[-1].endswith("/other.der")


@pytest.mark.parametrize("text", ["ID=ubuntu\\nID_LIKE=debian", 'ID=pop\\nID_LIKE="ubuntu debian"'])
def test_ubuntu_key_is_made_by_its_policy_script_without_a_prompt(lab, text):
    scene = Scene(lab, "other.der")
    scene.setup(REBOOT_NEEDED, os_release(text) + signing_dkms(f"{UBUNTU}.priv", f"{UBUNTU}.der")
                + stand_in("update-secureboot-policy", f"""echo policy $SHIM_NOTRIGGER $* >>calls
                    install -D /share/other.key {UBUNTU}.priv; cp /share/other.der {UBUNTU}.der"""))
    assert scene.calls() == ["policy y --new-key", "dkms build --force", "dkms install --force",
                             "--timeout 240", f"--import {UBUNTU}.der"]


def test_module_that_dkms_3_4_left_unsigned_in_a_chroot(lab):
    unsigned = "cp /run/unsigned.ko /run/module.ko\n"
    scene = Scene(lab, "other.der")
    assert "try_sign_modules=true" in scene.setup(1, unsigned)
    assert not scene.mok_new.exists()

    output = scene.setup(REBOOT_NEEDED, f"""{unsigned} rm /var/lib/dkms/mok.*
        {stand_in('dkms', f'''cp /share/other.der /var/lib/dkms/mok.pub
            cp /share/other.key /var/lib/dkms/mok.key
            {SIGN} /share/other.key /share/other.der /run/unsigned.ko /run/module.ko''')}""")
    assert "is unsigned; building it again" in output
