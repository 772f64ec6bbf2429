# SPDX-License-Identifier: GPL-2.0-only
"""What a command gets from usb4-rdma run, on a made-up machine whose device cannot count."""

import os
import pty
import resource
import select
import signal
import subprocess
import sys

import pytest

from tests.tools.command import program
from tests.tools.test_env import USUAL, pairs
from tests.tools.tree import BUS

PROVIDERS = "/usr/local/lib/usb4-rdma/providers"
OURS = f"{PROVIDERS}/libusb4_rdma"
PLAIN = {"PATH": "/usr/bin:/bin"}
# Names each signal that it gets, until the end of its input.
NAME_SIGNALS = """import os, signal, sys
for number in (signal.SIGINT, signal.SIGHUP, signal.SIGUSR1, signal.SIGTERM, signal.SIGWINCH):
    signal.signal(number, lambda number, _: os.write(1, f"<{number}>\\n".encode()))
print("ready", os.isatty(0), flush=True)
sys.stdin.read()"""


def command(tree, *words):
    return [program(), "run", "--root", tree.path, *words]


def run(tree, *words, variables=None, **options):
    return subprocess.run(command(tree, *words), capture_output=True, text=True, timeout=60,
                          env=PLAIN | (variables or {}), **options)


def test_environment_gains_the_variables_and_our_provider(tree):
    assert pairs(run(tree, "env").stdout) == PLAIN | USUAL
    tree.change({f"{OURS[1:]}-rdmav34.so": ""})
    assert pairs(run(tree, "env").stdout) == PLAIN | USUAL | {"RDMAV_DRIVERS": OURS}


@pytest.mark.parametrize(("theirs", "drivers"), [
    ({"RDMAV_DRIVERS": "rxe"}, f"{OURS}:rxe"), ({"IBV_DRIVERS": "rxe;siw"}, f"{OURS}:rxe;siw"),
    ({"RDMAV_DRIVERS": f"rxe:{OURS}"}, f"rxe:{OURS}")])
def test_users_own_variables_stay(tree, theirs, drivers):
    tree.change({f"{OURS[1:]}-rdmav34.so": ""})
    got = pairs(run(tree, "env", variables=theirs | {"NCCL_IB_HCA": "mlx5_0"}).stdout)
    assert (got["RDMAV_DRIVERS"], got["NCCL_IB_HCA"]) == (drivers, "mlx5_0")
    assert "NCCL_IB_GID_INDEX" not in got and got["GGML_RDMA_GID"] == "1"


def test_without_a_device_the_command_runs_as_it_is_unless_rdma_is_required(tree):
    tree.change({"sys/class": None, BUS: None})
    done = run(tree, "--wait", "1", "env")
    assert (done.returncode, pairs(done.stdout)) == (0, PLAIN)
    waited, verdict = done.stderr.splitlines()
    assert "after 1 s" in waited and "nothing went by RDMA: there is no device" in verdict
    done = run(tree, "--wait", "0", "--require-rdma", "echo", "started")
    assert (done.returncode, done.stdout) == (125, "") and "no device" in done.stderr


def test_memlock_is_raised(tree):
    hard = resource.getrlimit(resource.RLIMIT_MEMLOCK)[1]
    done = run(tree, "sh", "-c", "ulimit -Sl; ulimit -Hl",
               preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_MEMLOCK, (0, hard)))
    soft, hard = done.stdout.split()
    assert soft == hard != "0"


@pytest.mark.parametrize("divider", [[], ["--"]])
def test_arguments_and_input_pass_untouched(tree, divider):
    words = ["--wait", "--", "-h", "", "a b", "$(false)"]
    done = run(tree, *divider, "sh", "-c", 'cat; printf "%s|" "$@"', "sh", *words, input="in|")
    assert done.stdout == "|".join(["in", *words, ""]) and len(done.stderr.splitlines()) == 1


def test_command_inherits_no_descriptor_and_no_signal_mask_of_ours(tree):
    def ignore_children():
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)

    for words in (["ls", "/proc/self/fd"], ["grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status"]):
        direct = subprocess.run(words, capture_output=True, text=True, preexec_fn=ignore_children)
        assert run(tree, *words, preexec_fn=ignore_children).stdout == direct.stdout != ""


@pytest.mark.parametrize(("words", "status"), [
    (["true"], 0), (["sh", "-c", "exit 7"], 7), (["sh", "-c", "kill -TERM $$"], -signal.SIGTERM),
    (["sh", "-c", "kill -KILL $$"], -signal.SIGKILL), (["sh", "-c", "(exit 3) & sleep 0.2"], 0),
    (["no-such-program"], 127), (["/etc/passwd"], 126), ([], 2)])
def test_exit_status(tree, words, status):
    done = run(tree, *words)
    assert done.returncode == status and len(done.stderr.splitlines()) == 1


def test_signals_are_passed_on_and_a_kill_takes_the_command_along(tree):
    with subprocess.Popen(command(tree, sys.executable, "-c", NAME_SIGNALS), text=True,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == "ready False\n"
        for number in (signal.SIGINT, signal.SIGHUP, signal.SIGUSR1, signal.SIGTERM):
            process.send_signal(number)
            assert process.stdout.readline() == f"<{number}>\n"
        process.kill()
        assert select.select([process.stdout], [], [], 60)[0] and process.stdout.read() == ""


def test_terminal_is_the_commands_and_its_interrupt_comes_once(tree):
    def read_until(mark):
        output = b""
        while mark not in output:
            assert select.select([terminal], [], [], 60)[0], output
            output += os.read(terminal, 4096)
        return output

    words = command(tree, sys.executable, "-c", NAME_SIGNALS)
    child, terminal = pty.fork()
    if not child:
        os.execv(words[0], words)
    read_until(b"ready True")
    os.write(terminal, b"\x03")
    output = read_until(b"<2>")
    # It has dealt with the interrupt once it has passed on a later signal.
    os.kill(child, signal.SIGTERM)
    output += read_until(b"<15>")
    os.write(terminal, b"\x04")
    assert os.waitpid(child, 0)[1] == 0 and output.count(b"<2>") == 1
    os.close(terminal)
