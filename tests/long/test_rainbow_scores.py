"""Default rainbow against the RL Zoo's tuned DQN, in the same number of steps."""

import statistics

import gymnasium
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


def greedy_return(agent, env, seed):
    observation, _ = env.reset(seed=seed)
    total, over = 0, False
    while not over:
        observation, reward, terminated, truncated, _ = env.step(agent.act(observation))
        total, over = total + reward, terminated or truncated
    return total


def test_the_median_of_three_seeds_lands_on_the_moon(client):
    env = gymnasium.make("LunarLander-v3")
    returns = []
    for seed in range(3):
        spaces = env.observation_space, env.action_space
        agent = client.create_agent(f"seed-{seed}", "rainbow", *spaces, seed=seed)
        agent.fit(env, steps=100_000, seed=seed)
        returns.append(statistics.mean(greedy_return(agent, env, 10**6 + i) for i in range(100)))
    print("LunarLander-v3", [round(value, 1) for value in returns])
    assert statistics.median(returns) >= 200, returns
