# SPDX-License-Identifier: GPL-2.0-only
"""The life of the provider package on a system without the tools, in any format."""

from collections.abc import Callable

LIBDIR = "/usr/lib/x86_64-linux-gnu"
NAME = "libusb4_rdma-rdmav34.so"
HOOK = "/usr/lib/usb4-rdma/provider-hook"


def check_provider_alone(run: Callable[[str], str], install: Callable[[str], str],
                         remove: Callable[[str], str]) -> None:
    """Each argument returns the output of a step that has to succeed."""
    beside, theirs = f"{LIBDIR}/{NAME}", f"{LIBDIR}/libusb4_rdma-rdmav59.so"

    assert "will not find" not in install("usb4-rdma-provider")
    run("test ! -e /usr/bin/usb4-rdma && grep usb4_rdma /etc/libibverbs.d/usb4_rdma.driver")
    assert "not found" not in run(f"ldd {LIBDIR}/libibverbs/{NAME}")

    # From here on, the library's suffix is one that the package does not know.
    advice = run(f"rm {LIBDIR}/libibverbs/{NAME} && ! {HOOK} refresh")
    assert NAME in advice and "install usb4-rdma-tools" in advice
    assert f"wrote {beside}" in install("usb4-rdma-tools")

    assert "will not find" not in remove("usb4-rdma-tools")
    run(f"test -f {beside} && {HOOK} refresh && echo theirs >{theirs}")
    remove("usb4-rdma-provider")
    run(f"test ! -e {beside} && rm {theirs}")
