# SPDX-License-Identifier: GPL-2.0-only
"""Real llama.cpp generates text on host a, with the model's layers on the other hosts."""

import time

import pytest

from tests.lab.usb4lab import Lab
from tests.support.product_hosts import address, wait_connected
from tests.support.systems import Systems
from tests.system import llama
from tests.system.llama_runs import (BY_HAND, REPEATABLE, REQUEST, RUN_SECONDS, TOKENS,
                                     generate_locally, model_sent_by_rdma, server_on)

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("quiet_log")]

OUTAGE_SECONDS = 5


@pytest.fixture(scope="module")
def lab():
    with Systems() as systems:
        with Lab(layer=llama.llama_layer(systems).name, hosts=3, kernel="7,6.12,7") as lab:
            wait_connected(lab)
            for host in lab.hosts:
                llama.share_devices(host)
            yield lab


@pytest.fixture(scope="module")
def local_tokens(lab):
    return generate_locally(lab.hosts[0])


def start_client(host, heading, **servers):
    addresses = {placeholder: address(server) for placeholder, server in servers.items()}
    command = llama.documented_command(heading, REQUEST | addresses, BY_HAND)
    return llama.start(host, f"{command} {REPEATABLE}")


def test_one_server(lab, local_tokens):
    a, b, _ = lab.hosts
    with server_on(b), model_sent_by_rdma(a, b):
        client = start_client(a, "The client", PEER=b)
        assert client.wait(RUN_SECONDS).stdout.split() == local_tokens


def test_two_servers(lab, local_tokens):
    a, b, c = lab.hosts
    with server_on(b), server_on(c), model_sent_by_rdma(a, b, c):
        client = start_client(a, "Two servers", PEER1=b, PEER2=c)
        assert client.wait(RUN_SECONDS).stdout.split() == local_tokens


@pytest.fixture
def only_cable(lab):
    """Joins a and b. With no other, pulling it takes their ports and interfaces down too."""
    cable, *others = lab.cables
    for other in others:
        other.unplug()
    yield cable
    for other in lab.cables:
        if not other.plugged:
            other.plug()
    wait_connected(lab)


def test_only_cable_pulled_in_mid_run(lab, local_tokens, only_cable):
    a, b, _ = lab.hosts
    with server_on(b), model_sent_by_rdma(a, b):
        client = start_client(a, "The client", PEER=b)
        deadline = time.monotonic() + RUN_SECONDS
        while client.running and len(client.stdout.split()) < 10 and time.monotonic() < deadline:
            time.sleep(0.01)
        only_cable.unplug(wait=False)
        time.sleep(OUTAGE_SECONDS)
        before_replug = len(client.stdout.split())
        only_cable.plug()
        assert client.wait(RUN_SECONDS).stdout.split() == local_tokens
        assert 10 <= before_replug < TOKENS, "the outage was not in mid-run"
