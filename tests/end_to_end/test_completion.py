"""What the shells are offered. tests/integration/test_packages.py runs the shells themselves."""

import re
import shlex
import subprocess

import pytest


@pytest.fixture
def offered(binary):
    def offered(line):
        words = shlex.split(line) + [""] * (line == "" or line.endswith(" "))
        output = subprocess.check_output([binary, "__complete", *words], text=True)
        return [row.split("\t")[0] for row in output.splitlines()]

    return offered


def test_every_command_and_flag_of_the_help_is_offered(binary, offered):
    def listed(pattern, *command):
        text = subprocess.check_output([binary, *command, "--help"], text=True)
        return re.findall(pattern, text.partition("Examples:")[0], re.MULTILINE)

    commands = offered("")
    assert commands == listed(r"^  ([a-z]+)  ")
    assert "train" in commands
    for command in commands:
        assert set(offered(f"{command} -")) >= set(listed(r"^  (--[a-z-]+)", command))
    assert offered("solve --st") == ["--state-dir"]


def test_algorithms_and_environments_are_those_of_a_server(offered, shared_client):
    assert offered("train ") == [algorithm.name for algorithm in shared_client.list_algorithms()]
    assert offered("train dqn ") == [env.id for env in shared_client.list_envs()]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("--json --threads 2 tr", ["train"]),
        ("help sol", ["solve"]),
        ("train --json dqn --steps 5 --seed=1 Acro", ["Acrobot-v1"]),
        ("create dq dq", ["dqn"]),
        ("create dq", []),
        ("create depot dqn --env=Acro", ["--env=Acrobot-v1"]),
        ("train dqn --set disc", ["discount="]),
        ("train nonsense --set ", []),
        ("solve FrozenLake-v1 --env-set is_", ["is_slippery="]),
        ("serve --limit run", ["runs="]),
        ("solve Taxi-v4 --method val", ["value-iteration"]),
        ("list a", ["algorithms", "agents"]),
        ("list envs Taxi", ["Taxi-v4"]),
        ("play c4 --seat ", ["first", "second", "third"]),
        ("train dqn --steps ", []),
        ("solve problems/", [":paths"]),
        ("export pole ", [":paths"]),
        ("serve --state-dir ", [":paths"]),
    ],
)
def test_a_word_is_completed_by_its_place(offered, line, words):
    assert offered(line) == words


def test_agents_come_from_the_state_directory_which_is_left_alone(cli, offered):
    flag = f"--state-dir {cli.state_dir}"
    assert offered(f"show {flag} ") == []
    assert not cli.state_dir.exists()
    cli("create", "taxi", "q-learning", "--env", "Taxi-v4")
    assert offered(f"show {flag} ") == offered(f"train {flag} --name t") == ["taxi"]
    assert offered(f"show {flag} --server 127.0.0.1:1 ") == []
