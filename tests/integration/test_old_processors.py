"""The program on processors without AVX2, which QEMU emulates."""

import json
import subprocess

import pytest

TINY = "--set", "hidden=[16,16]"
FEW = "--set", "batch_size=4"
JOBS = {
    "ppo": ("train", "ppo", "CartPole-v1", "--steps", 1024, "--set", "epochs=1", *TINY),
    "sac": ("train", "sac", "Pendulum-v1", "--steps", 40, "--set", "warmup_steps=20", *TINY),
    "convolutions": ("train", "dqn", "Catch-v0", "--steps", 64, "--set", "warmup_steps=56", *FEW),
    "tabular": ("train", "q-learning", "Taxi-v4", "--steps", 1000),
}


def emulate(cli, processor, *arguments):
    command = ["qemu-x86_64", "-cpu", processor, *cli.command(*arguments, "--json")]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


# Nehalem has SSE4.2, and Conroe not even that.
@pytest.mark.parametrize("processor", ["Nehalem", "Conroe"])
@pytest.mark.parametrize("job", JOBS)
def test_learners_update(cli, processor, job):
    assert emulate(cli, processor, *JOBS[job], "--eval-episodes", 1)["updates"] > 0


def test_planning_gives_the_same_values(cli):
    values = emulate(cli, "Conroe", "solve", "FrozenLake-v1")["values"]
    assert values == pytest.approx(cli.json("solve", "FrozenLake-v1")["values"], abs=1e-5)
