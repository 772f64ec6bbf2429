# SPDX-License-Identifier: GPL-2.0-only
"""The manual pages and each shell's completion know what `--help` knows."""

import os
import pty
import re
import select
import subprocess

import pytest

from tests.lab.usb4lab import CHECKOUT
from tests.tools.command import run

COMPLETION = CHECKOUT / "src-tools/completion"
VERBS = ["setup", "status", "run", "hosts", "ip", "env", "doctor", "ping", "bench", "bundle",
         "provider"]


def options_in(text):
    return set(re.findall(r"(?<![\w-])--[a-z][a-z-]+", text))


def bash(line):
    line += "''" * line.endswith(" ")
    return subprocess.check_output(["bash", "-c", f"""source {COMPLETION}/usb4-rdma.bash
        COMP_WORDS=({line}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
        _usb4_rdma usb4-rdma "${{COMP_WORDS[-1]}}" "${{COMP_WORDS[-2]}}"
        echo "${{COMPREPLY[@]}}" """], text=True)


def fish(line):
    return subprocess.check_output(["fish", "--no-config", "-c", f"""
        source {COMPLETION}/usb4-rdma.fish; complete --do-complete '{line}'"""], text=True)


def zsh(line):
    """It completes only on a terminal."""
    def type_until(keys, mark):
        os.write(terminal, keys.encode())
        output = b""
        while mark not in output:
            assert select.select([terminal], [], [], 60)[0], output
            output += os.read(terminal, 4096)
        return output.decode()

    child, terminal = pty.fork()
    if not child:
        os.execvpe("zsh", ["zsh", "-f"], {"PATH": os.environ["PATH"], "TERM": "vt100"})
    try:
        type_until(f"fpath+={COMPLETION}; autoload compinit; compinit -Du; PS1=RE''ADY; "
                   "show() { zle list-choices; zle -R; echo END }; zle -N show; bindkey ! show\n",
                   b"READY")
        return re.sub(r"\x1b\[[\d;?]*\w", " ", type_until(f"{line}!", b"END"))
    finally:
        os.close(terminal)
        os.waitpid(child, 0)


@pytest.mark.parametrize("shell", [bash, fish, zsh])
@pytest.mark.needs_lab
def test_completion(shell):
    assert re.findall(r"^  (\w+) ", run("--help").stdout, re.MULTILINE) == VERBS
    assert {"setup", "status"} <= set(re.findall(r"\w+", shell("usb4-rdma s")))
    for verb in VERBS:
        assert options_in(shell(f"usb4-rdma {verb} --")) == options_in(run(verb, "--help").stdout)
    for verb, formats in (("hosts", {"mpi", "llama"}), ("env", {"shell", "systemd", "container"})):
        assert formats <= set(re.findall(r"\w+", shell(f"usb4-rdma {verb} --format ")))


@pytest.mark.parametrize("verb", VERBS)
def test_manual_page(verb):
    text = (CHECKOUT / f"src-tools/man/usb4-rdma-{verb}.8").read_text()
    assert options_in(text.replace("\\-", "-")) >= options_in(run(verb, "--help").stdout)


def test_manual_page_of_the_installer():
    text = (CHECKOUT / "src-tools/man/usb4-rdma-install.8").read_text()
    usage = subprocess.check_output([CHECKOUT / "installer/usb4-rdma-install", "-yh"], text=True)
    assert options_in(text.replace("\\-", "-")) >= options_in(usage) != set()


def test_help_verb_and_joined_options():
    assert run("help").stdout == run("--help").stdout
    for verb in VERBS:
        assert run("help", verb).stdout == run(verb, "--help").stdout != ""
    assert run("doctor", "-vh").stdout == run("help", "doctor").stdout
    assert "invalid option -- 'x'" in run("doctor", "--json", "-xv").stderr
    assert "unknown command 'x'" in run("help", "x").stderr


@pytest.mark.parametrize("arguments", [
    ["{}"], ["doctor", "--{}"], ["doctor", "{}"], ["doctor", "--pid", "{}"],
    ["doctor", "--root", "{}"], ["doctor", "--bundle", "{}"], ["provider", "{}"],
    ["bundle", "-o", "/absent/{}"],
], ids=" ".join)
def test_argument_in_an_error_cannot_drive_the_terminal(arguments):
    error = run(*(word.format("caf\u00e9\x1b[2J\u202e") for word in arguments)).stderr
    assert "caf\u00e9?[2J???" in error
