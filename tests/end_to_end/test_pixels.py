"""Learning from images, through a real server."""

import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete


@pytest.mark.parametrize("algorithm", ["dqn", "rainbow", "a2c"])
def test_catch_is_solved_with_the_defaults(cli, algorithm):
    result = cli.json("train", algorithm, "Catch-v0", "--seed", 0)
    assert result["solved"]
    assert result["steps"] <= 30_000


def test_a_run_on_pictures_resumes_bit_for_bit_on_any_threads(cli, start_server):
    flags = ["rainbow", "Catch-v0", "--env-set", "cell_pixels=8", "--eval-episodes", 1]
    settings = ["--seed", 1, "--set", "warmup_steps=50", "--set", "keep_best=false"]
    cli("train", *flags, *settings, "--name", "whole", "--steps", 160, "--threads", 1)
    cli("train", *flags, *settings, "--name", "broken", "--steps", 100, "--threads", 3)
    cli("train", *flags, "--name", "broken", "--steps", 60, "--threads", 2)
    with start_server().connect() as client:
        picture, _ = client.make("Catch-v0", cell_pixels=8).reset(seed=0)
        whole, broken = (client.agent(name).values(picture) for name in ("whole", "broken"))
    assert len(set(whole)) == 3
    assert whole.tolist() == broken.tolist()


def test_an_answer_that_needs_both_an_image_and_a_vector_is_learned(client):
    space = Dict(camera=Box(0, 1, (6, 6, 2), bool), order=Box(0, 1000, (1,)))
    random, rows = np.random.default_rng(0), 4000
    channels, orders, actions = random.integers(2, size=(3, rows))
    cameras = np.zeros((rows, 6, 6, 2), bool)
    ys, xs = random.integers(6, size=(2, rows))
    cameras[np.arange(rows), ys, xs, channels] = True
    seen = {"camera": cameras, "order": 1000 * orders[:, None].astype(np.float32)}
    right, ended = channels ^ orders, np.ones(rows, bool)

    agent = client.create_agent("xor", "dqn", space, Discrete(2), seed=0)
    agent.update(seen, actions, (actions == right).astype(float), seen, ended, ~ended)
    assert np.mean(agent.values(seen).argmax(axis=1) == right) > 0.99


def test_sac_learns_a_real_action_from_an_image(client):
    random, rows = np.random.default_rng(0), 6000
    columns, actions = random.integers(5, size=rows), random.uniform(-1, 1, (rows, 1))
    pictures = np.zeros((rows, 5, 5), np.uint8)
    pictures[np.arange(rows), 2, columns] = 255
    best, ended = (columns[:, None] - 2) / 3, np.ones(rows, bool)

    agent = client.create_agent("aim", "sac", Box(0, 255, (5, 5), np.uint8), Box(-1, 1), seed=0)
    agent.update(pictures, actions, -np.abs(actions - best)[:, 0], pictures, ended, ~ended)
    np.testing.assert_allclose(agent.act(pictures, greedy=True), best, atol=0.15)
