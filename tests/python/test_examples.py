"""The Python programs in client/examples."""

import subprocess
import sys

from harness import ROOT


def figures(example):
    output = subprocess.check_output(
        [sys.executable, ROOT / "client/examples" / example], text=True
    )
    return {name: float(value) for name, value in (row.split(": ") for row in output.splitlines())}


def test_the_depot_learns_to_beat_a_rule_of_thumb(binary):
    profits = figures("own_simulator.py")
    assert profits["Learned"] > 1.1 * profits["Always fill up"] > 0


def test_an_agent_of_the_users_own_solves_cartpole(binary):
    assert figures("own_agent.py")["Learned"] >= 475
