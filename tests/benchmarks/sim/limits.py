# SPDX-License-Identifier: GPL-2.0-only
"""What the cables allow a driver whose code takes no time. docs/simulator.md has the numbers."""

RINGS_PER_CABLE = 2
# A full frame has 80 bytes of headers.
PAYLOAD_SHARE = (4096 - 80) / 4096


def latency_us(model: dict[str, float], size: int, cables: int = 2) -> float:
    """One doorbell, and the message in equal parts on every ring."""
    sending = size / cables * max(model["ring_byte"] / RINGS_PER_CABLE, 8 / model["cable_rate"])
    fixed = model["register_write"] + model["fetch_latency"] + model["delivery_latency"]
    return (fixed + sending) / 1000


def bandwidth_gbps(model: dict[str, float], cables: int = 2) -> float:
    """In each direction."""
    return cables * min(RINGS_PER_CABLE * model["ring_rate"], model["cable_rate"]) * PAYLOAD_SHARE


def all_reduce_us(model: dict[str, float], size: int, hosts: int) -> float:
    """Each step of a ring all-reduce sends one part over one cable."""
    part = size // hosts
    streaming = latency_us(model, 0) + part * 8 / bandwidth_gbps(model, cables=1) / 1000
    return 2 * (hosts - 1) * streaming
