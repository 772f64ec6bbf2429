# SPDX-License-Identifier: GPL-2.0-only
"""Checks that includes point one way, in the driver and in the command."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# A file may include its own folder and those before it. A file at the top may include any.
LAYERS = {
    "src-kernel": ["compat", "compat/probes", "uapi", "core", "verbs", "transport", "net", "tb"],
    "src-tools": ["util", "system", "rdma", "facts", "checks", "cmd", "cmd/bundle", "cmd/provider",
                  "cmd/bench", "cmd/ping", "cmd/hosts", "cmd/ip", "cmd/env", "cmd/status",
                  "cmd/run", "cmd/doctor", "cmd/setup"],
}
# What a folder must not include, though it comes before: tb/ knows frames, and no QP.
HIDDEN = {"tb": {"verbs"}}
THUNDERBOLT_USERS = {"compat", "compat/probes", "tb"}


def folder_of(path: Path, top: Path) -> str:
    """Empty for a file at the top."""
    return "/".join(path.resolve().relative_to(top.resolve()).parts[:-1])


def problems(top: Path) -> Iterator[str]:
    layers = [*LAYERS[top.name], ""]
    for path in sorted(top.rglob("*.[ch]")):
        own = folder_of(path, top)
        if own not in layers:
            yield f"{path}: {own}/ has no place among {', '.join(layers[:-1])}"
            continue
        allowed = set(layers[:layers.index(own) + 1]) - HIDDEN.get(own, set())
        for quote, name in re.findall(r'^\s*#\s*include\s*(["<])([^">]+)', path.read_text(), re.M):
            if Path(name).name == "thunderbolt.h" and own not in THUNDERBOLT_USERS:
                yield f"{path}: only tb/ may include {name}"
            found = [file for file in (path.parent / name, top / name) if file.is_file()]
            if quote == '"' and found and folder_of(found[0], top) not in allowed:
                yield f"{path}: {own}/ must not include {name}"


if __name__ == "__main__":
    lines = [line for name in LAYERS for line in problems(Path(name))]
    sys.exit("\n".join(lines) or None)
