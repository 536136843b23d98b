"""Agents with memory, through every way of playing them."""

import gymnasium
import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete

import rlserve
from exported import TOLERANCE, Model, sample, sample_masks
from harness import fails_with
from rlserve.cli.scoring import score

SMALL = {"memory": 16, "hidden": [16], "learning_rate": 0.003, "rollout_steps": 256, "seed": 0}


class Recall(gymnasium.Env):
    """Pays 1 for repeating the first observation after some that say nothing."""

    observation_space = Discrete(4)
    action_space = Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cue, self.left = self.np_random.integers(2), self.np_random.integers(2, 5)
        return self.cue, {}

    def step(self, action):
        self.left -= 1
        over = bool(self.left < 0)
        return 2 + (self.left == 0), float(over and action == self.cue), over, False, {}


def play(agent, env, seed):
    observation, _ = env.reset(seed=seed)
    memory, total, over = rlserve.Memory(), 0, False
    while not over:
        observation, reward, terminated, truncated, _ = env.step(
            agent.act(observation, memory=memory)
        )
        total, over = total + reward, terminated or truncated
    return total


@pytest.mark.parametrize("algorithm", ["ppo", "impala"])
def test_a_hosted_run_learns_a_maze_that_is_a_coin_toss_without_memory(client, algorithm):
    means = {}
    for memory in (16, 0):
        settings = SMALL | {"memory": memory, "env_options": {"length": 4}}
        agent = client.create_agent(None, algorithm, "TMaze-v0", **settings)
        agent.train(steps=40_000)
        maze = client.make("TMaze-v0", length=4)
        played = np.mean([play(agent, maze, seed) for seed in range(20)])
        means[memory] = agent.evaluate(400, seed=0).mean_return, played
    assert means[16] == (4, 4)
    assert means[0] == (pytest.approx(1.95, abs=0.4), pytest.approx(1.95, abs=1.5))


def test_fit_and_its_scoring_keep_each_lanes_memory(client):
    agent = client.create_agent("a", "ppo", Discrete(4), Discrete(2), **SMALL)
    envs = gymnasium.vector.SyncVectorEnv([Recall] * 16)
    assert agent.fit(envs, steps=8000, seed=0).mean_return > 0.9
    assert score(agent, envs, 200, seed=1, stop=lambda: False).mean_return == 1

    memory = rlserve.Memory()
    agent.act([0, 1], memory=memory)
    agent.act([2, 2], memory=memory)
    before = memory.state.copy()
    assert agent.probabilities([3, 3], memory=memory).diagonal().min() > 0.9
    assert agent.state_values([3, 3], memory=memory) == pytest.approx([1, 1], abs=0.15)
    assert (memory.state == before).all()


def test_a_client_learns_by_decide_and_update(client):
    agent = client.create_agent("a", "impala", Discrete(4), Discrete(2), **SMALL)
    envs = gymnasium.vector.SyncVectorEnv([Recall] * 64, autoreset_mode="SameStep")
    observations, _ = envs.reset(seed=0)
    memory = rlserve.Memory()
    for _ in range(500):
        decision = agent.decide(observations, memory=memory)
        following, rewards, terminated, _, _ = envs.step(decision.action)
        rows = observations, decision.action, rewards, following, terminated
        agent.update(*rows, decision_ids=decision.id, lanes=np.arange(64))
        memory.reset(terminated)
        observations = following
    assert [play(agent, Recall(), seed) for seed in range(20)] == [1] * 20

    with fails_with("INVALID_ARGUMENT", "needs lanes"):
        agent.update(*rows, behavior_probabilities=decision.probability)
    with fails_with("INVALID_ARGUMENT", "behavior_probabilities"):
        agent.update(*rows, lanes=np.arange(64))


def test_memory_is_asked_for_and_checked(client):
    agent = client.create_agent("a", "ppo", Discrete(4), Discrete(2), memory=3)
    assert client.agent("a").memory_size == agent.info().traits.memory_size == 3
    with fails_with("INVALID_ARGUMENT", "rlserve.Memory"):
        agent.act(0)
    with fails_with("INVALID_ARGUMENT", "must be a Memory"):
        agent.act(0, memory=np.zeros((1, 3)))
    for state, complaint in [
        (np.zeros((2, 4)), r"must have shape"),
        (np.zeros((1, 3)), r"must have shape"),
        ([[0, 0, 0], [0, np.nan, 0]], "must be finite"),
    ]:
        with fails_with("INVALID_ARGUMENT", complaint):
            agent.act([0, 1], memory=rlserve.Memory(state))

    absent, blank = rlserve.Memory(), rlserve.Memory(np.zeros((2, 3)))
    huge = rlserve.Memory(np.full((2, 3), 3e38))
    for memory in (absent, blank, huge):
        agent.act([0, 1], memory=memory)
    assert (absent.state == blank.state).all()
    assert absent.state.all()
    assert np.abs(huge.state).max() <= 1
    with fails_with("INVALID_ARGUMENT", "a flag for each row"):
        absent.reset([0, 1])

    plain = client.create_agent("plain", "ppo", Discrete(4), Discrete(2))
    assert plain.act(0, memory=rlserve.Memory()) in (0, 1)
    with fails_with("INVALID_ARGUMENT", "has none"):
        plain.act([0, 1], memory=blank)
    with fails_with("INVALID_ARGUMENT", "with memory"):
        client.create_agent("b", "td", Discrete(4), Discrete(2), policy="a")


def test_a_policy_with_memory_is_not_graded_as_a_table(client):
    agent = client.create_agent("a", "ppo", "FrozenLake-v1", memory=4)
    assert not agent.train(steps=100).grade
    assert not agent.evaluate(10).grade


@pytest.mark.parametrize(
    "spaces",
    [
        (Box(np.float32([-1, 100]), np.float32([2, 400])), Box(-1, 3, (2,))),
        (Box(0, 9, (5, 6, 2), np.uint8), Discrete(3, start=-1)),
    ],
    ids=["real", "image"],
)
def test_the_exported_model_equals_act_over_whole_episodes(client, spaces):
    agent = client.create_agent("a", "ppo", *spaces, **SMALL | {"memory": 11})
    random, memory = np.random.default_rng(0), rlserve.Memory()
    for step in range(20):
        seen = sample(spaces[0], 32, random)
        decision = agent.decide(seen, memory=memory)
        rewards = np.reshape(decision.action, (32, -1))[:, 0] * np.sign(
            seen.reshape(32, -1)[:, 0] - 0.5
        )
        ends = np.full(32, step % 5 == 4)
        agent.update(seen, decision.action, rewards, seen, ends, lanes=np.arange(32))
        memory.reset(ends)
    assert agent.info().updates > 0

    model = Model(agent)
    ours, actions = np.zeros((8, 11), np.float32), []
    memory.reset()
    for _ in range(200):
        seen, masks = sample(spaces[0], 8, random, outliers=1), sample_masks(spaces[1], 8, random)
        outputs = model.run(seen, masks, ours)
        actions.append(agent.act(seen, masks, memory=memory))
        np.testing.assert_allclose(outputs["action"], actions[-1], atol=TOLERANCE)
        np.testing.assert_allclose(outputs["next_memory"], memory.state, atol=TOLERANCE)
        ends = random.random(8) < 0.02
        ours = outputs["next_memory"] * ~ends[:, None]
        memory.reset(ends)
    assert len(np.unique(actions)) > 2


def test_a_run_reserves_the_memory_of_its_lanes(start_server):
    with start_server("--limit", "memory=640MiB").connect() as client:
        agent = client.create_agent("a", "ppo", "TMaze-v0", memory=1024)
        with fails_with("RESOURCE_EXHAUSTED", "policy's memory"):
            agent.train(1, num_envs=60_000, eval_episodes=0, wait=False)
