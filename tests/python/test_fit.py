"""`Agent.fit`, judged by the values that a table learns from a simulator whose answer is known."""

import math
import signal
from collections import OrderedDict

import gymnasium
import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete, MultiDiscrete, Tuple
from gymnasium.vector import AutoresetMode, SyncVectorEnv

from harness import fails_with
from rlserve.interaction import Interaction, Rows


class Counter(gymnasium.Env):
    """Counts from `first` to 3, paying 1 a step. Only the action `count % 2` is legal."""

    observation_space = MultiDiscrete([4])
    action_space = Discrete(2)

    def __init__(self, terminates=False, first=0, reuses_buffers=True):
        self.terminates, self.first, self.reuses_buffers = terminates, first, reuses_buffers
        self.count, self.mask = np.zeros(1, np.int64), np.zeros(2, np.int8)
        self.steps, self.seeds = 0, []

    def show(self, count):
        if not self.reuses_buffers:
            self.count, self.mask = self.count.copy(), self.mask.copy()
        self.count[0] = count
        self.mask[:] = np.arange(2) == count % 2
        return self.count, {"action_mask": self.mask}

    def reset(self, *, seed=None, options=None):
        self.seeds.append(seed)
        return self.show(self.first)

    def step(self, action):
        assert self.mask[action]
        self.steps += 1
        count, info = self.show(self.count[0] + 1)
        ended = count[0] == 3
        return count, 1, ended and self.terminates, ended and not self.terminates, info


def counters(mode, terminates=False):
    """Episodes of 3 and of 2 steps."""
    # SyncVectorEnv itself loses the final observation of a simulator that reuses its buffers.
    reuses = mode is not AutoresetMode.SAME_STEP
    makers = [lambda first=first: Counter(terminates, first, reuses) for first in (0, 1)]
    return SyncVectorEnv(makers, copy=False, autoreset_mode=mode)


@pytest.fixture
def agent(shared_client):
    spaces = Counter.observation_space, Counter.action_space
    agent = shared_client.create_agent(None, "q-learning", *spaces, discount=0.5, learning_rate=1)
    agent.set_values([[0], [1], [2], [3]], [[0, 0], [0, 0], [0, 0], [100, 10]])
    yield agent
    agent.delete()


@pytest.mark.parametrize("mode", [None, *AutoresetMode])
@pytest.mark.parametrize(
    ("terminates", "values"),
    [
        (False, [[3, 0], [0, 4], [6, 0], [100, 10]]),
        (True, [[1.75, 0], [0, 1.5], [1, 0], [100, 10]]),
    ],
)
def test_episodes_end_at_their_final_observation_and_mask(agent, mode, terminates, values):
    agent.fit(Counter(terminates) if mode is None else counters(mode, terminates), steps=30)
    assert agent.values([[0], [1], [2], [3]]).tolist() == values


@pytest.mark.parametrize("mode", [None, *AutoresetMode])
@pytest.mark.parametrize("steps", [0, 1, 3, 4, 17])
def test_the_agent_gets_exactly_the_steps_asked_for(agent, mode, steps):
    result = agent.fit(Counter() if mode is None else counters(mode), steps)
    assert result.steps == agent.info().transitions == steps
    assert agent.info().lanes == 0


def test_one_simulator_is_seeded_once_and_takes_no_extra_step(agent):
    simulator = Counter()
    result = agent.fit(simulator, 9, seed=0)
    assert (simulator.steps, simulator.seeds) == (9, [0, None, None])
    assert (result.returns, result.mean_return) == ([3, 3, 3], 3)
    assert math.isnan(agent.fit(simulator, 2).mean_return)


@pytest.mark.parametrize(
    ("mode", "steps"),
    [(AutoresetMode.NEXT_STEP, 17), (AutoresetMode.SAME_STEP, 24), (AutoresetMode.DISABLED, 24)],
)
def test_twelve_batched_steps_yield_no_transition_from_an_end_to_a_start(agent, mode, steps):
    envs = counters(mode)
    result = agent.fit(envs, steps)
    assert sum(env.steps for env in envs.envs) == steps
    short, long = (4, 3) if mode is AutoresetMode.NEXT_STEP else (6, 4)
    assert sorted(result.returns) == [2] * short + [3] * long


@pytest.mark.parametrize("failure", [KeyboardInterrupt, ZeroDivisionError])
def test_an_exception_in_the_simulator_leaves_the_agent_usable(agent, failure):
    class Failing(Counter):
        def step(self, action):
            if self.steps == 5:
                raise failure
            return super().step(action)

    with pytest.raises(failure):
        agent.fit(Failing(), 100)
    assert (agent.info().transitions, agent.info().lanes) == (5, 0)
    assert agent.fit(Counter(), 3).returns == [3]


def test_a_simulator_for_the_old_gym_is_told_what_to_return(agent):
    class NoInfo(Counter):
        def reset(self, *, seed=None):
            return super().reset()[0]

    class OneFlag(Counter):
        def step(self, action):
            return self.count, 1, False, {}

    with fails_with("INVALID_ARGUMENT", r"reset must return \(observation, info\)"):
        agent.fit(NoInfo(), 10)
    with fails_with("INVALID_ARGUMENT", "step must return .*terminated, truncated"):
        agent.fit(OneFlag(), 10)


@pytest.mark.parametrize("form", [np.float64, np.ndarray.tolist, tuple])
def test_an_observation_may_be_float64_or_a_list(client, form):
    env = gymnasium.make("CartPole-v1")
    other = gymnasium.wrappers.TransformObservation(env, form, env.observation_space)
    values = []
    for simulator in (env, other):
        agent = client.create_agent(None, "sarsa", env.observation_space, env.action_space, seed=0)
        agent.fit(simulator, 200, seed=0)
        values.append(agent.values(simulator.reset(seed=0)[0]).tolist())
    assert values[0] == values[1] != [0, 0]


def test_what_is_not_the_agents_simulator_is_refused(agent):
    with fails_with("INVALID_ARGUMENT", "observation_space is Box"):
        agent.fit(gymnasium.make("CartPole-v1"), 10)
    with fails_with("INVALID_ARGUMENT", "must be a gymnasium.Env"):
        agent.fit("CartPole-v1", 10)
    with fails_with("INVALID_ARGUMENT", "reward"):
        agent.fit(gymnasium.wrappers.TransformReward(Counter(), lambda _: math.nan), 10)
    assert agent.info().transitions == 0


class Nested(gymnasium.Env):
    """Nested spaces, and masks in Gymnasium's own form that only a first step has."""

    observation_space = Dict(a=Tuple([Discrete(2), Box(0, 1, (2,))]), z=Discrete(3, start=5))
    action_space = Dict(a=MultiDiscrete([2, 2], np.int32), z=Discrete(3, start=-1))

    def __init__(self, length=2):
        self.length = length

    def reset(self, *, seed=None, options=None):
        self.time = 0
        mask = {"a": (np.int8([0, 1]), np.int8([1, 1])), "z": np.int8([1, 0, 0])}
        return {"z": 5, "a": (0, [0.5, 0.5])}, {"action_mask": mask}

    def step(self, action):
        assert action in self.action_space
        assert self.time > 0 or (action["a"][0], action["z"]) == (1, -1)
        self.time += 1
        return {"z": 6, "a": (1, np.ones(2))}, np.float32(1), self.time == self.length, False, {}


@pytest.mark.parametrize("mode", [None, *AutoresetMode])
def test_nested_spaces_work_whatever_the_order_of_their_keys(shared_client, mode):
    spaces = Nested.observation_space, Nested.action_space
    reordered = [Dict(OrderedDict(z=space["z"], a=space["a"])) for space in spaces]
    agent = shared_client.create_agent(None, "dqn", *reordered, seed=0)
    makers = [Nested, lambda: Nested(3)]
    env = Nested() if mode is None else SyncVectorEnv(makers, autoreset_mode=mode)
    agent.fit(env, 60)
    assert agent.info().transitions == 60


def test_one_seed_gives_one_result_on_local_and_hosted_simulators(shared_client):
    values = []
    for env in (gymnasium.make("Taxi-v4"), shared_client.make("Taxi-v4")):
        agent = shared_client.create_agent(None, "q-learning", "Taxi-v4", seed=3)
        agent.fit(env, 500, seed=4)
        values.append(agent.values(np.arange(500)))
    assert np.ptp(values[0]) > 0
    np.testing.assert_array_equal(*values)


def test_a_network_learns_after_each_reply_and_loses_nothing_by_it(start_server):
    server, states = start_server(), np.random.default_rng(0).normal(size=(8, 4))
    settings = dict(seed=1, hidden=[16], warmup_steps=20, scout_steps=0, keep_best=False)
    values = []
    with server.connect() as client:
        for name in ("first", "second"):
            agent = client.create_agent(name, "dqn", "CartPole-v1", **settings)
            agent.fit(gymnasium.make_vec("CartPole-v1", 5, "sync"), 400, seed=2)
            assert agent.info().transitions == 400
            assert agent.info().updates > 0
            values.append(agent.values(states))

        agent = client.create_agent("third", "dqn", "CartPole-v1", **settings)
        spaces = agent.observation_space, agent.action_space
        stream = Interaction(client._connection, "third", spaces, 1, False, learn_after_reply=True)
        stream.start(states[0])
        step = Rows([states[:1]], {"rewards": np.ones(1)})
        assert [stream.send_rows(step).policy_version for _ in range(3)] == [0, 1, 2]
        server.stop(signal.SIGKILL)
    with start_server().connect() as client:
        assert client.agent("third").info().transitions == 3
        np.testing.assert_array_equal(client.agent("second").values(states), values[0])
    np.testing.assert_array_equal(*values)


def test_a_reset_may_show_other_types_than_a_step(agent):
    class Narrow(gymnasium.Wrapper):
        def reset(self, **arguments):
            observation, info = self.env.reset(**arguments)
            return np.array(observation, np.int8), info

    agent.fit(Narrow(Counter()), 30)
    assert (agent.info().transitions, agent.info().episodes) == (30, 10)
