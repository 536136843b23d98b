"""`./run` when things go wrong, with stand-ins for the build's tools."""

import os
import signal
import subprocess

import pytest

from harness import ROOT, WITHOUT_ROOT


@pytest.fixture
def tools(tmp_path, monkeypatch):
    """`tools(name=script)` puts programs on the path. Every package seems to be installed."""
    folder = tmp_path / "tools"
    folder.mkdir()

    def add(**scripts):
        for name, script in scripts.items():
            (folder / name).write_text(f"#!/bin/sh\n{script}\n")
            (folder / name).chmod(0o755)

    program = tmp_path / "build/bin/rlserve"
    add(cmake=":", ninja=f"mkdir -p {program.parent} && cp {folder}/program {program}")
    add(program='echo "ran $*"', sudo="exit 1", **{"dpkg-query": "echo installed"})
    add(**{"apt-get": "exit 1"})
    monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)
    monkeypatch.setenv("RLSERVE_BUILD_DIR", str(tmp_path / "build"))
    monkeypatch.delenv("CONDA_PREFIX", raising=False)
    return add


def run(*arguments, prefix=(), **options):
    command = [*prefix, ROOT / "run", *arguments]
    result = subprocess.run(command, capture_output=True, text=True, **options)
    return result.returncode, result.stdout, result.stderr


def test_it_may_be_given_to_sh(tools):
    assert run("list", "envs", prefix=["sh"]) == (0, "ran list envs\n", "")


def test_help_and_a_misspelt_test_do_not_wait_for_a_build(tools):
    tools(ninja="exit 1")
    assert "./run test long" in run("--help")[2]
    assert "the kinds of test are" in run("tests")[2]


def test_ctrl_c_during_the_build_says_that_it_can_go_on(tools, tmp_path):
    tools(cmake="echo building; exec cat")
    pipes = dict.fromkeys(("stdin", "stderr"), subprocess.PIPE)
    with subprocess.Popen([ROOT / "run", "list"], **pipes, start_new_session=True) as process:
        assert process.stderr.readline() == b"building\n"
        os.killpg(process.pid, signal.SIGINT)
        assert process.stderr.read() == b"run: interrupted; the same command goes on from here\n"
        assert process.wait(60) == -signal.SIGINT
    tools(cmake=":")
    assert run("list") == (0, "ran list\n", "")


def test_without_sudo_it_names_the_packages(tools):
    tools(**{"dpkg-query": '[ "$3" = cmake ] || echo installed'})
    # Bash believes an inherited EUID.
    status, _, message = run("list", env=os.environ | {"EUID": "65534"})
    assert (status, message.count("\n")) == (1, 1)
    assert message.endswith("as root run: apt-get install cmake\n")


def test_a_checkout_that_cannot_be_written_is_built_elsewhere(tools, tmp_path):
    (tmp_path / "build").mkdir(0o500)
    status, _, message = run("list", prefix=WITHOUT_ROOT)
    assert (status, message.count("\n")) == (1, 1)
    assert "set RLSERVE_BUILD_DIR" in message
