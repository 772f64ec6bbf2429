# SPDX-License-Identifier: GPL-2.0-only
"""The driver's directories for a made-up cluster. Its hosts are numbers, from 0."""

from collections.abc import Sequence

from tests.tools.tree import ADDRESS, PEER, ROUTES

HOSTS = "sys/devices/usb4_rdma"
Cables = Sequence[tuple[int, int]]


def host_id(host: int) -> str:
    return f"host-{(host + 1) * 0x9e3779b97f4a7c15 % 2**64:016x}"


def directory(host: int) -> str:
    return f"{HOSTS}/{host_id(host)}"


def address(host: int) -> str:
    return (ADDRESS, PEER)[host] if host < 2 else f"169.254.50.{host}"


def line(count: int) -> Cables:
    return [(host, host + 1) for host in range(count - 1)]


def ring(count: int) -> Cables:
    return [*line(count), (count - 1, 0)]


def cluster(cables: Cables, /, local: int = 0,
            **changes: dict[int, str | None]) -> dict[str, str | None]:
    """The files for a Tree, as `local` sees them. A change is by file and then by host."""
    ends = [*cables, *((b, a) for a, b in cables)]
    hops, queue = {local: 0}, [local]
    for host in queue:
        for other in (b for a, b in ends if a == host and b not in hops):
            hops[other] = hops[host] + 1
            queue.append(other)
    files: dict[str, str | None] = {"proc/net/route": ROUTES + "".join(
        f"usb4rdma0\t{bytes(map(int, address(host).split('.')))[::-1].hex()}\t0\t5\t0\t0\t0\t"
        "FFFFFFFF\n" for host in hops)}
    for host, distance in hops.items():
        usual = {"name": f"n{host}", "ipv4": address(host), "hops": str(distance),
                 "guid": f"0011:22ff:fe33:{0x4454 + host:04x}", "forwarding": "1",
                 "state": "connected" if distance else "local",
                 "cables": "".join(f"{host_id(b)} 20 2 2\n" for a, b in ends if a == host)}
        for name, text in usual.items():
            files[f"{directory(host)}/{name}"] = changes.get(name, {}).get(host, text)
    return files
