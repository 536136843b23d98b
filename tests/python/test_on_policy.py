"""ppo and a2c, fed by clients."""

import math
from concurrent.futures import ThreadPoolExecutor

import gymnasium
import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete


def test_an_echoed_clipped_action_is_learned_as_its_sample(client):
    # With no hidden layer and an observation of 0, the policy is N(0, 1) to within 0.01.
    agent = client.create_agent(
        "normal",
        "a2c",
        Box(-1, 1, (1,)),
        Box(-1, 1, (1,)),
        seed=0,
        hidden=[],
        initial_spread=1,
        entropy_bonus=0,
        normalize_advantages=False,
        normalize_values=False,
        rollout_steps=2,
    )
    zeros = np.zeros((500, 1), np.float32)
    decision = agent.decide(zeros)
    rows = np.argsort(decision.probability)[:2]
    assert np.abs(decision.action[rows]).tolist() == [[1], [1]]
    ends = np.ones(2, bool)
    agent.update(
        zeros[rows],
        decision.action[rows],
        [1, 1],
        zeros[rows],
        ends,
        decision_ids=decision.id[rows],
    )
    # Each advantage is 1, so the loss is minus the log-density. At a bound that would be 1.42.
    loss = agent.info().statistics["policy_loss"]
    assert loss == pytest.approx(-np.log(decision.probability[rows]).mean(), rel=1e-5)
    assert loss > 2**2 / 2 + math.log(2 * math.pi) / 2


def test_clients_feed_one_learner_while_another_is_silent(server, client):
    env = gymnasium.make("CartPole-v1")
    agent = client.create_agent("pole", "ppo", env.observation_space, Discrete(2), seed=0)

    def feed(seed):
        with server.connect() as own:
            envs = gymnasium.make_vec("CartPole-v1", 8)
            own.agent("pole").fit(envs, steps=30_000, seed=seed)

    with agent.interact() as silent, ThreadPoolExecutor() as pool:
        silent.start(env.reset(seed=0)[0])
        silent.step(env.reset(seed=1)[0], 1.0, False, False)
        list(pool.map(feed, range(3)))
    assert agent.info().transitions == 90_001

    observation, steps, over = env.reset(seed=0)[0], 0, False
    while not over:
        observation, _, terminated, truncated, _ = env.step(agent.act(observation))
        steps, over = steps + 1, terminated or truncated
    assert steps > 100
