"""Two tasks that need memory, with the defaults and with `memory` set."""

import pytest

pytestmark = pytest.mark.parametrize("algorithm", ["ppo", "impala"])


def returns_of(cli, algorithm, env, episodes, *flags):
    flags = [*flags, "--eval-episodes", episodes, "--threads", 1]
    results = [cli.json("train", algorithm, env, *flags, "--seed", seed) for seed in range(10)]
    print(algorithm, env, *flags, [(round(it["eval_return"], 2), it["steps"]) for it in results])
    return [it["eval_return"] for it in results]


def test_memory_solves_the_maze(cli, algorithm):
    assert min(returns_of(cli, algorithm, "TMaze-v0", 1000, "--set", "memory=64")) >= 3.9


def test_without_it_the_maze_is_a_coin_toss(cli, algorithm):
    returns = returns_of(cli, algorithm, "TMaze-v0", 1000, "--steps", 200_000)
    assert returns == pytest.approx([1.95] * 10, abs=0.25)


def test_memory_balances_the_pole(cli, algorithm):
    assert (
        min(returns_of(cli, algorithm, "CartPoleNoVelocity-v0", 100, "--set", "memory=64")) >= 450
    )


def test_without_it_the_pole_falls(cli, algorithm):
    assert max(returns_of(cli, algorithm, "CartPoleNoVelocity-v0", 100, "--steps", 200_000)) < 100
