# SPDX-License-Identifier: GPL-2.0-only
"""What two cables allow a driver whose code takes no time. docs/simulator.md has the numbers."""

CABLES = 2
RINGS = 4
# A full frame has 80 bytes of headers.
PAYLOAD_SHARE = (4096 - 80) / 4096


def latency_us(model: dict[str, float], size: int) -> float:
    """One doorbell, and the message in equal parts on every ring."""
    sending = max(size / RINGS * model["ring_byte"], size / CABLES * 8 / model["cable_rate"])
    fixed = model["register_write"] + model["fetch_latency"] + model["delivery_latency"]
    return (fixed + sending) / 1000


def bandwidth_gbps(model: dict[str, float]) -> float:
    """In each direction."""
    return min(RINGS * model["ring_rate"], CABLES * model["cable_rate"]) * PAYLOAD_SHARE
