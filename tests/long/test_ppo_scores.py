"""Default ppo and a2c against the RL Zoo's scores, and on simulators in awkward units."""

import statistics

import gymnasium
import numpy as np
import pytest

from long.simulators import Admission, Inventory, Machine


@pytest.mark.parametrize(
    ("algorithm", "env", "steps", "episodes", "score"),
    [
        ("ppo", "CartPole-v1", 100_000, 100, 500),
        ("a2c", "CartPole-v1", 500_000, 100, 500),
        ("ppo", "Acrobot-v1", 1_000_000, 1000, -73),
        ("ppo", "Pendulum-v1", 100_000, 1000, -165),
        ("ppo", "Catch-v0", 20_000, 1000, 0.95),
    ],
)
def test_the_median_of_ten_seeds_reaches_the_score(cli, algorithm, env, steps, episodes, score):
    flags = ["--steps", steps, "--eval-episodes", episodes, "--threads", 1]
    returns = [
        cli.json("train", algorithm, env, *flags, "--seed", seed)["eval_return"]
        for seed in range(10)
    ]
    print(algorithm, env, [round(value, 2) for value in returns])
    assert statistics.median(returns) >= score, returns


def mean_greedy_return(agent, envs):
    """Of the first episode of each environment."""
    observations, _ = envs.reset(seed=1_000_000)
    returns, playing = np.zeros(envs.num_envs), np.ones(envs.num_envs, bool)
    while playing.any():
        observations, rewards, terminated, truncated, _ = envs.step(agent.act(observations))
        returns += playing * rewards
        playing &= ~(terminated | truncated)
    return returns.mean()


def test_the_median_of_three_seeds_lands_gymnasiums_lander(start_server):
    client = start_server("--threads", 1).connect()
    returns = []
    for seed in range(3):
        envs = gymnasium.make_vec("LunarLander-v3", 16)
        spaces = envs.single_observation_space, envs.single_action_space
        agent = client.create_agent(f"seed-{seed}", "ppo", *spaces, seed=seed)
        agent.fit(envs, steps=1_000_000, seed=100 * seed)
        returns.append(mean_greedy_return(agent, gymnasium.make_vec("LunarLander-v3", 100)))
    print("LunarLander-v3", np.round(returns, 1))
    assert statistics.median(returns) >= 250, returns


@pytest.mark.parametrize("make", [Inventory, Machine, Admission])
def test_the_last_policy_has_95_percent_of_the_optimal_value(client, make):
    simulator = make()
    spaces = simulator.observation_space, simulator.action_space
    agent = client.create_agent("a", "ppo", *spaces, discount=simulator.discount, seed=0)
    agent.fit(gymnasium.vector.SyncVectorEnv([make] * 8), steps=60_000, seed=0)
    share = simulator.share_of_optimum(agent)
    print(make.__name__, round(share, 4))
    assert share >= 0.95
