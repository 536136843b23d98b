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


def greedy_return(agent, envs):
    """The mean over one episode of each environment."""
    observations = {env: env.reset(seed=10**6 + i)[0] for i, env in enumerate(envs)}
    total = 0
    while observations:
        actions = agent.act(list(observations.values()))
        for env, action in zip(list(observations), actions, strict=True):
            observations[env], reward, terminated, truncated, _ = env.step(action)
            total += float(reward)
            if terminated or truncated:
                del observations[env]
    return total / len(envs)


def test_the_median_of_three_seeds_lands_on_the_moon(client):
    envs = [gymnasium.make("LunarLander-v3") for _ in range(100)]
    returns = []
    for seed in range(3):
        spaces = envs[0].observation_space, envs[0].action_space
        agent = client.create_agent(f"seed-{seed}", "rainbow", *spaces, seed=seed)
        agent.fit(gymnasium.make_vec("LunarLander-v3", 16), steps=100_000, seed=seed)
        returns.append(greedy_return(agent, envs))
    print("LunarLander-v3", [round(value, 1) for value in returns])
    assert statistics.median(returns) >= 200, returns
