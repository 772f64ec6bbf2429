# SPDX-License-Identifier: GPL-2.0-only
"""usb4-rdma env on made-up machines."""

import json
import re
import subprocess

import pytest

from tests.lab.usb4lab import CHECKOUT
from tests.tools.command import run
from tests.tools.tree import ADDRESS, PORT

USUAL = {
    "GGML_RDMA_DEV": "usb4_rdma0", "GGML_RDMA_GID": "1", "NCCL_IB_HCA": "usb4_rdma0",
    "NCCL_IB_GID_INDEX": "1", "NCCL_SOCKET_IFNAME": "usb4rdma0", "NCCL_NET_GDR_LEVEL": "0",
    "VLLM_HOST_IP": ADDRESS, "GLOO_SOCKET_IFNAME": "usb4rdma0", "UCX_NET_DEVICES": "usb4_rdma0:1",
    "OMPI_MCA_pml": "ucx", "OMPI_MCA_pml_ucx_tls": "any", "OMPI_MCA_pml_ucx_devices": "any",
    "FI_PROVIDER": "verbs", "FI_VERBS_IFACE": "usb4rdma0"}
GENERATOR = "/usr/lib/systemd/user-environment-generators/30-systemd-environment-d-generator"
UNRULY = "a'\"$(>ran)`>ran`; #*\\"


@pytest.fixture(autouse=True)
def clean_environment(monkeypatch):
    for name in USUAL:
        monkeypatch.delenv(name, raising=False)


def env(tree, *arguments):
    return run("env", *arguments, "--root", tree.path)


def pairs(text):
    return dict(row.split("=", 1) for row in text.splitlines())


def printed(tree):
    return pairs(env(tree, "--format", "container").stdout)


def evaluated(shell, text, directory):
    """What a program gets from a shell that has evaluated the text."""
    output = subprocess.check_output([shell, "-c", 'eval "$1"; env', shell, text], text=True,
                                     cwd=directory, env={"PATH": "/usr/bin:/bin"})
    return {name: value for name, value in pairs(output).items() if name in USUAL}


def rename_interface(tree, name):
    tree.change({"sys/class/net": None, f"sys/class/net/{name}/usb4_rdma/ipv4": ADDRESS})
    return {key: name if value == "usb4rdma0" else value for key, value in USUAL.items()}


def test_variables_are_those_of_the_manual(tree):
    assert printed(tree) == USUAL and env(tree).stderr == ""
    manual = (CHECKOUT / "docs/commands.md").read_text().split("## `usb4-rdma env`")[1]
    assert dict(re.findall(r"`(\w+)=([\w:]+)`", manual.split("\n## ")[0])) == {
        **USUAL, "VLLM_HOST_IP": "ADDRESS"}


def test_status_and_env_follow_the_device(tree):
    tree.change({f"{PORT}/gids/3": (tree.path / PORT / "gids/1").read_text(),
                 f"{PORT}/gids/1": None})
    (tree.path / "sys/class/infiniband/usb4_rdma0").rename(tree.path / "sys/class/infiniband/mine")
    rename_interface(tree, "fast0")
    settings = json.loads(run("status", "--json", "--root", tree.path).stdout)["settings"]
    assert settings["llama"] == "GGML_RDMA_DEV=mine GGML_RDMA_GID=3"
    assert settings["nccl"] == "NCCL_IB_HCA=mine NCCL_IB_GID_INDEX=3 NCCL_SOCKET_IFNAME=fast0"
    assert {*settings["llama"].split(), *settings["nccl"].split(), "UCX_NET_DEVICES=mine:1"} <= set(
        env(tree, "--format", "container").stdout.split())


@pytest.mark.parametrize("shell", ["sh", "bash"])
def test_any_name_survives_a_shell_and_a_container(tree, tmp_path, shell):
    wanted = rename_interface(tree, UNRULY)
    assert evaluated(shell, env(tree).stdout, tmp_path) == printed(tree) == wanted
    assert not (tmp_path / "ran").exists()


@pytest.mark.needs_lab
def test_any_name_survives_systemd(tree, tmp_path):
    """Its generator has the parser of EnvironmentFile=, and prints words for a shell."""
    wanted = rename_interface(tree, UNRULY)
    (tmp_path / "environment.d").mkdir()
    (tmp_path / "environment.d/rdma.conf").write_text(env(tree, "--format", "systemd").stdout)
    parsed = subprocess.check_output([GENERATOR], env={"XDG_CONFIG_HOME": tmp_path}, text=True)
    assert evaluated("sh", f"set -a\n{parsed}", tmp_path) == wanted


@pytest.mark.parametrize(("name", "value", "others"), [
    ("FI_PROVIDER", "tcp", []), ("NCCL_IB_GID_INDEX", "", []),
    ("GGML_RDMA_DEV", "mlx5_0", ["GGML_RDMA_GID"]),
    ("NCCL_IB_HCA", "mlx5_0", ["NCCL_IB_GID_INDEX", "NCCL_NET_GDR_LEVEL"])])
def test_users_setting_wins(tree, monkeypatch, name, value, others):
    monkeypatch.setenv(name, value)
    assert set(USUAL) - set(printed(tree)) == {name, *others}
    assert re.findall(r"(\w+) is left out, since you have set (\w+)", env(tree).stderr) == [
        (name, "it"), *((other, name) for other in others)]


def test_shell_that_has_the_variables_still_writes_a_whole_file(tree, monkeypatch):
    for name, value in USUAL.items():
        monkeypatch.setenv(name, value)
    assert printed(tree) == USUAL


@pytest.mark.parametrize(("files", "arguments", "status", "complaint"), [
    ({"sys/class": None}, [], 1, "no device"), ({f"{PORT}/gids": None}, [], 1, "no address"),
    ({"sys/class/net": None}, [], 1, "no address"), ({}, ["--format", "csh"], 2, "not 'csh'")])
def test_failure_prints_nothing_to_evaluate(tree, files, arguments, status, complaint):
    tree.change(files)
    done = env(tree, *arguments)
    assert (done.returncode, done.stdout) == (status, "") and complaint in done.stderr
