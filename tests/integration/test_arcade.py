"""`python -m rlserve train` on the optional simulators."""

import contextlib
import itertools
import json
import subprocess
import sys

import numpy as np
import pytest

from rlserve.cli.simulators import find_simulator
from rlserve.codec import Codec
from rlserve.masks import MaskCodec
from rlserve.reports import Reports


def play(envs, steps):
    """Yields the rows that a learner would be sent, for random play of one game."""
    actions = envs.single_action_space
    reports = Reports(
        envs, Codec.of(envs.single_observation_space), Codec.of(actions), MaskCodec(actions)
    )
    random = np.random.default_rng(0)
    with contextlib.closing(envs):
        yield reports.reset(0)
        for _ in range(steps):
            yield reports.step(np.arange(1), [random.integers(actions.n, size=1)])


def test_an_atari_episode_starts_with_no_frame_of_the_one_before():
    simulator = find_simulator("PongNoFrameskip-v4", {"max_num_frames_per_episode": 400}, 1)
    stacks = [
        (rows.leaves[0][0].copy(), rows.columns["starts"][0])
        for rows in play(simulator.for_training(1), 250)
    ]
    assert stacks[0][0].shape == (4, 84, 84)
    assert sum(is_start for _, is_start in stacks[1:]) >= 2
    for (before, _), (stack, is_start) in itertools.pairwise(stacks):
        if is_start:
            # Pong's background is lit, so any frame of a game has a pixel that is not 0.
            assert all(not frame.any() or (frame == stack[-1]).all() for frame in stack)
            assert not any((frame == old).all() for frame in stack for old in before)
        else:
            assert (stack[:-1] == before[1:]).all()


def test_atari_is_scored_on_whole_games_in_its_own_points():
    simulator = find_simulator("ALE/SpaceInvaders-v5", {"episodic_life": True}, 1)
    assert simulator.clip_rewards

    def first_episode(envs):
        rewards = []
        for rows in play(envs, 5000):
            rewards.append(rows.columns["rewards"][0])
            if rows.columns["terminated"][0]:
                return rewards
        raise AssertionError("the episode did not end")

    life, game = first_episode(simulator.for_training(1)), first_episode(simulator.for_scoring(1))
    assert len(game) > len(life)
    assert max(game) >= 5


@pytest.mark.parametrize(
    "words",
    [
        "ALE/Breakout-v5 --env-set max_num_frames_per_episode=200 --set replay_capacity=1000",
        "MinAtar/Breakout-v1",
        "LunarLander-v3 --env-set max_episode_steps=50",
    ],
)
def test_it_trains_and_evaluates(binary, tmp_path, words):
    command = [sys.executable, "-m", "rlserve", "train", "dqn", *words.split(), "--json"]
    command += [
        "--steps",
        "100",
        "--eval-episodes",
        "2",
        "--num-envs",
        "2",
        "--state-dir",
        tmp_path,
    ]
    result = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    assert (result["steps"], result["evaluation"]["episodes"]) == (100, 2)
