"""Learners that are driven to diverge, and spaces that they cannot take."""

import contextlib
import re

import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete, MultiBinary

import rlserve
from harness import fails_with, only_predicts

OBSERVATIONS = Box(-np.inf, np.inf, (2,))
ACTIONS = Discrete(2), Box(-1, 1, (1,))
# The first of these that an algorithm takes is the most reckless that it can be.
RECKLESS = (
    {"learning_rate": 1e6},
    {"learning_rate": 1, "approximator": {"kind": "linear"}},
    {"learning_rate": 1},
)
PROBES = np.random.default_rng(1).normal(size=(50, 2))


def provoke(agent, steps, lanes=25):
    """Each episode doubles its observation and is cut short, so a linear value feeds on itself."""
    random = np.random.default_rng(0)
    with agent.interact(lanes) as stream:
        for _ in range(steps // lanes):
            observations = random.normal(size=(lanes, 2))
            stream.send(observations, starts=np.ones(lanes))
            stream.send(2 * observations, random.normal(size=lanes), truncated=np.ones(lanes))


def largest_value(agent):
    for read in (agent.values, agent.state_values):
        with contextlib.suppress(rlserve.Error):
            return np.abs(read(PROBES)).max()
    return 0


def reckless_agents(client):
    for algorithm in client.list_algorithms():
        for actions in ACTIONS:
            for settings in RECKLESS:
                with contextlib.suppress(rlserve.Error):
                    yield client.create_agent(
                        None, algorithm.name, OBSERVATIONS, actions, seed=0, **settings
                    )
                    break


def test_every_learner_either_stays_sane_or_stops_and_says_so(client, server):
    stopped = set()
    for agent in reckless_agents(client):
        refusal = None
        try:
            provoke(agent, 3000)
        except rlserve.Error as error:
            refusal = error
        info = agent.info()
        assert str(info.failure) == str(refusal)
        assert server.metric("rlserve_agent_failed", agent=agent.name) == (refusal is not None)
        for greedy in (False, True):
            actions = agent.act(PROBES, greedy=greedy)
            assert all(action in agent.action_space for action in actions), agent
        if refusal:
            assert "diverged" in refusal.message
            stopped.add(info.algorithm)
        # No return passes 500. A predictor has no policy of its own to go back to.
        limit = np.inf if not info.traits.keep_best else 1e5 if refusal else 1e9
        assert largest_value(agent) < limit, agent
    assert stopped >= {"dqn", "rainbow", "sac", "ppo", "a2c"}
    assert stopped >= {"q-learning", "double-q", "sarsa", "expected-sarsa", "td", "actor-critic"}


def test_the_last_good_policy_is_served_across_a_restart(start_server):
    server = start_server()
    with server.connect() as client:
        linear = {"approximator": {"kind": "linear"}, "learning_rate": 0.02}
        agent = client.create_agent("a", "q-learning", Box(0, 2, (1,)), Discrete(2), **linear)
        ones = np.ones((1000, 1))
        for _ in range(2):
            agent.update(ones, [0, 1] * 500, [1, 2] * 500, ones, terminated=ones[:, 0])
        assert agent.values([1]) == pytest.approx([1, 2], rel=0.01)
        # The worse action now leads to where its own value is multiplied, so it feeds on itself.
        with fails_with("FAILED_PRECONDITION", "diverged"):
            for _ in range(100):
                agent.update(ones, [0] * 1000, [0] * 1000, 20 * ones)
    assert server.stop() == 0
    with start_server().connect() as client:
        agent = client.agent("a")
        assert 1500 < agent.info().best_policy_transitions <= 2000
        assert agent.values([1]) == pytest.approx([1, 2], rel=0.01)
        assert agent.act([1]) == 1


def test_a_distribution_that_is_lost_stops_although_its_values_are_bounded(cli):
    flags = "--steps", 2000, "--seed", 0, "--set", "learning_rate=100"
    assert "diverged" in cli("train", "rainbow", "CartPole-v1", *flags, check=False).stderr


def test_a_run_that_diverges_fails_and_keeps_its_agent(cli):
    run = cli(
        "train", "dqn", "CartPole-v1", "--name", "a", "--set", "learning_rate=1e6", check=False
    )
    assert run.returncode == 1
    assert "diverged" in run.stderr
    assert "diverged" in cli("show", "a").stdout
    assert cli.json("evaluate", "a")["eval_return"] > 0


@pytest.mark.parametrize("actions", [Box(-1, 1, (2,)), Discrete(3), MultiBinary(30)])
def test_a_refusal_of_spaces_names_exactly_those_that_take_them(client, actions):
    able, refusals = set(), []
    for algorithm in client.list_algorithms():
        try:
            if not only_predicts(client.create_agent(None, algorithm.name, OBSERVATIONS, actions)):
                able.add(algorithm.name)
        except rlserve.Error as error:
            refusals.append(error.message)
    assert refusals
    for message in refusals:
        names = re.search("these take such spaces: (.*)|no algorithm takes", message)[1]
        assert set(names.split(", ") if names else ()) == able, message


def test_a_bad_setting_is_not_blamed_on_the_spaces(client):
    with fails_with("INVALID_ARGUMENT", "set only one of them$"):
        client.create_agent(None, "sarsa", OBSERVATIONS, Discrete(2), n_step=2, lambda_=0.5)
