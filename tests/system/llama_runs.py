# SPDX-License-Identifier: GPL-2.0-only
"""Running llama.cpp, and telling that its model went by RDMA."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from tests.lab.usb4lab import Host, Process
from tests.support.product_hosts import INTERFACE, address, listens, moved_by_rdma
from tests.system import llama

BY_HAND = "applications.md"
TOKENS = 200
REQUEST = {"MODEL": llama.MODEL, "PROMPT": "hello"}
# So that each run prints that many tokens, the same ones, and nothing else.
REPEATABLE = f"-n {TOKENS} --ignore-eos --seed 42 --no-display-prompt"
RUN_SECONDS = 300


def generate_locally(host: Host) -> list[str]:
    command = f"llama-completion -m {llama.MODEL} -p {REQUEST['PROMPT']} {REPEATABLE}"
    tokens = llama.start(host, command).wait(RUN_SECONDS).stdout.split()
    # A model that repeated itself would give the same text from damaged tensors.
    assert len(tokens) == TOKENS and len(set(tokens)) > TOKENS / 4, tokens
    return tokens


def ip_bytes(host: Host) -> int:
    counters = f"/sys/class/net/{{{INTERFACE},side}}/statistics/[rt]x_bytes"
    return sum(map(int, host.run(f"bash -c 'cat {counters}'").stdout.split()))


@contextmanager
def server_on(host: Host, command: str | None = None, *,
              uses_rdma: bool = True) -> Iterator[Process]:
    command = command or llama.documented_command("The server", {"HERE": address(host)}, BY_HAND)
    server = llama.start(host, command)
    try:
        host.wait_until(listens(50052))
        yield server
        assert uses_rdma == bool(re.search("(?m)^RDMA activated", server.stdout + server.stderr))
    except BaseException as error:
        error.add_note(f"{host.name}: {server.stdout}{server.stderr}")
        raise
    finally:
        host.run("pkill -x ggml-rpc-server", check=False)
        server.wait(check=False)


@contextmanager
def model_sent_by_rdma(client: Host, *servers: Host) -> Iterator[None]:
    """Each server gets at least half of an even share, and IP carries next to nothing."""
    size = int(client.run(f"stat --format=%s {llama.ROOT}{llama.MODEL}").stdout)
    before = ip_bytes(client)
    with (moved_by_rdma(client, at_least=size),
          moved_by_rdma(*servers, at_least=size // len(servers) // 2)):
        yield
    # The client opens many TCP connections to each server, to set up as many QPs.
    by_ip = ip_bytes(client) - before
    assert by_ip < len(servers) * size / 100, (by_ip, size)
