"""Default dqn on the classic control tasks, over ten seeds."""

import pytest


@pytest.mark.parametrize(
    ("env", "steps", "episodes", "score"),
    [
        ("CartPole-v1", 100_000, 100, 475),
        ("Acrobot-v1", 300_000, 1000, -90),
        ("MountainCar-v0", 300_000, 1000, -115),
    ],
)
def test_nine_of_ten_seeds_reach_the_score(cli, env, steps, episodes, score):
    flags = ["--steps", steps, "--eval-episodes", episodes]
    returns = [
        cli.json("train", "dqn", env, *flags, "--seed", seed)["eval_return"] for seed in range(10)
    ]
    print(env, [round(value, 1) for value in returns])
    assert sum(value >= score for value in returns) >= 9, returns


def test_cartpole_stops_early_once_it_is_solved(cli):
    runs = [cli.json("train", "dqn", "CartPole-v1", "--seed", seed) for seed in range(10)]
    print([(run["steps"], run["eval_return"]) for run in runs])
    assert sum(run["eval_return"] >= 475 and run["steps"] <= 100_000 for run in runs) >= 9, runs
