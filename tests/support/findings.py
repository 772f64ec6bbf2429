# SPDX-License-Identifier: GPL-2.0-only
"""What the doctor says."""

import json
from dataclasses import dataclass

from tests.lab.usb4lab import Host


@dataclass(frozen=True)
class Finding:
    id: str
    status: str
    summary: str
    fix: str
    tip: str = ""


class Report(dict[str, Finding]):
    """What `doctor --json` has printed, by id."""

    def __init__(self, text: str, exit_status: int) -> None:
        document = json.loads(text)
        assert document["schema"] == 1
        super().__init__((check["id"], Finding(**check)) for check in document["checks"])
        assert exit_status == ("fail" in self.troubles().values())
        assert all(bool(self[name].fix) == (name in self.troubles()) for name in self)
        assert all(finding.status == "ok" for finding in self.values() if finding.tip)

    def statuses(self) -> dict[str, str]:
        return {name: finding.status for name, finding in self.items()}

    def troubles(self) -> dict[str, str]:
        return {name: status for name, status in self.statuses().items()
                if status in ("warn", "fail")}


def doctor(host: Host, options: str = "", *, user: str = "root", prefix: str = "") -> Report:
    done = host.run(f"{prefix} usb4-rdma doctor --json {options}", user=user, check=False)
    assert done.stderr == ""
    return Report(done.stdout, done.returncode)
