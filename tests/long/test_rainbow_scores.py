"""Default rainbow against the RL Zoo's tuned DQN, in the same number of steps."""

import json
import statistics
import subprocess
import sys

import pytest


@pytest.mark.parametrize(
    ("env", "steps", "episodes", "score"),
    [
        ("CartPole-v1", 50_000, 100, 500),
        ("Acrobot-v1", 100_000, 1000, -76),
        ("MountainCar-v0", 120_000, 1000, -101),
    ],
)
def test_the_median_of_ten_seeds_reaches_the_score(cli, env, steps, episodes, score):
    flags = ["--steps", steps, "--eval-episodes", episodes]
    returns = [
        cli.json("train", "rainbow", env, *flags, "--seed", seed)["eval_return"]
        for seed in range(10)
    ]
    print(env, [round(value, 1) for value in returns])
    assert statistics.median(returns) >= score, returns


def test_the_median_of_three_seeds_lands_on_the_moon(binary, tmp_path):
    command = [sys.executable, "-m", "rlserve", "train", "rainbow", "LunarLander-v3", "--json"]
    command += ["--steps", "100000", "--eval-episodes", "100", "--state-dir", tmp_path]
    returns = [
        json.loads(subprocess.check_output([*command, "--seed", str(seed)]))["eval_return"]
        for seed in range(3)
    ]
    print("LunarLander-v3", [round(value, 1) for value in returns])
    assert statistics.median(returns) >= 200, returns
