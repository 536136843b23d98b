"""Updates of the Nature network beside PyTorch, and the size of a replay memory of Atari frames.

The times are those of updates alone, in a process that has warmed up.
"""

import functools
import re
import tempfile
from pathlib import Path

import numpy as np
from gymnasium.spaces import Box, Discrete
from numpy.typing import NDArray

import rlserve
from processes import run_workload, serving_rlserve
from rlserve.cli.simulators import find_simulator
from side_by_side import Goal, Row, Sample, Side, Trial

UPDATES, TRANSITIONS, SIDE, STACK = 50, 1_000_000, 84, 4
THREADS = {"one thread": 1, "two threads": 2}

# The products of each layer for one image. An update makes two passes forward and two back, one
# for the weights and one for the inputs, which the first layer does without.
PRODUCTS = 20 * 20 * 32 * 4 * 8 * 8, 9 * 9 * 64 * 32 * 4 * 4, 7 * 7 * 64 * 64 * 3 * 3, 3142 * 512
UPDATE_GFLOP = 2e-9 * 32 * (4 * sum(PRODUCTS) - PRODUCTS[0])


@functools.cache
def film(game: str, length: int) -> NDArray[np.uint8]:
    """The frames of random play, or for "noise", random bytes."""
    random = np.random.default_rng(0)
    if game == "noise":
        return random.integers(256, size=(length, SIDE, SIDE), dtype=np.uint8)
    envs = find_simulator(f"ALE/{game}-v5", {}, threads=1).for_training(1)
    envs.reset(seed=0)
    envs.action_space.seed(0)
    return np.array([envs.step(envs.action_space.sample())[0][0, -1].copy() for _ in range(length)])


def update(side: str, game: str, threads: int, trial: Trial) -> Sample:
    updates = trial.size(UPDATES)
    with tempfile.NamedTemporaryFile(suffix=".npy") as file:
        np.save(file.name, film(game, 1000 + updates))
        _, result = run_workload("nature_dqn", side, file.name, updates, threads, trial.seed)
    rate = updates / result["seconds"]
    return Sample(1000 / rate, f"{rate:.0f} a second", gflops=UPDATE_GFLOP * rate / threads)


def memory(trial: Trial) -> Sample:
    """A recording is shown over and over, and each frame gets its number so that none repeats."""
    recording, count, rows = film("MsPacman", 5000), trial.size(TRANSITIONS), 64
    space = Box(0, 255, (STACK, SIDE, SIDE), np.uint8)
    with serving_rlserve() as (pid, address), rlserve.connect(address) as client:
        agent = client.create_agent("bench", "rainbow", space, Discrete(9), warmup_steps=count)
        for first in range(0, count, rows):
            numbers = np.arange(first, min(first + rows, count) + STACK, dtype=np.uint32)
            frames = recording[numbers % len(recording)]
            frames[:, 0, :4] = numbers.view(np.uint8).reshape(-1, 4)
            stacks = frames[np.arange(len(frames) - STACK + 1)[:, None] + np.arange(STACK)]
            zeros = np.zeros(len(stacks) - 1, np.int32)
            never = zeros.astype(bool)
            agent.update(stacks[:-1], zeros, zeros, stacks[1:], never, never, lanes=zeros)
        agent.save()
        held = agent.info().statistics["replay_size"]
        status = Path(f"/proc/{pid}/status").read_text()
    peak, now = (int(re.findall(rf"{key}:\s*(\d+)", status)[0]) * 1024e-9 for key in ("HWM", "RSS"))
    return Sample(peak, f"{now:.3g} GB at the end, with {held:,.0f} held")


def beside_torch(name: str, game: str, frames: str) -> Row:
    def sides(side: str, prefix: str) -> dict[str, Side]:
        return {
            prefix + key: functools.partial(update, side, game, THREADS[key]) for key in THREADS
        }

    return Row(
        name,
        f"A Nature DQN update at batch 32, on {frames}",
        ours=sides("rlserve", ""),
        peers=sides("torch", "PyTorch, "),
        goals=[Goal(1.2, key, [f"PyTorch, {key}"]) for key in THREADS],
        unit="ms",
    )


ROWS = [
    beside_torch("nature-pong", "Pong", "Pong"),
    beside_torch("nature-noise", "noise", "random bytes"),
    Row(
        "replay-memory",
        f"Peak memory, {TRANSITIONS:,} Ms. Pac-Man transitions",
        memory,
        goals=[Goal(under=4)],
        unit="GB",
        by_default=False,
    ),
]
