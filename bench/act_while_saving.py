"""Times `Act` on an idle agent, and while the agent trains and saves a replay of 1 GiB."""

import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import gymnasium
import numpy as np

import rlserve

WIDTH = 1024
ROWS = 2**30 // (2 * WIDTH * 4)
IDLE_SECONDS = 3


def time_calls(label: str, call: Callable[[], object], done: Callable[[], bool]) -> float:
    """Returns the 99th percentile."""
    seconds = []
    while not done():
        start = time.perf_counter()
        call()
        seconds.append(time.perf_counter() - start)
    median, tail, worst = 1e3 * np.percentile(seconds, [50, 99, 100])
    print(f"{label}: {len(seconds):,} calls, p50 {median:.2f}, p99 {tail:.2f}, max {worst:.1f} ms")
    return float(tail)


def main() -> None:
    observations = np.random.default_rng(0).random((ROWS + 1, WIDTH), np.float32)
    spaces = gymnasium.spaces.Box(0, 1, (WIDTH,)), gymnasium.spaces.Discrete(4)
    with tempfile.TemporaryDirectory() as state, rlserve.local(state, threads=1) as client:
        agent = client.create_agent("wide", "dqn", *spaces, replay_capacity=ROWS, seed=0)
        agent.upload(observations[:-1], np.arange(ROWS) % 4, np.zeros(ROWS), observations[1:])
        assert not list(Path(state).rglob("replay-*")), "the replay has been saved already"

        def act() -> object:
            return agent.act(observations[0])

        end = time.monotonic() + IDLE_SECONDS
        idle = time_calls("idle", act, lambda: time.monotonic() > end)
        agent.train(seconds=600, logged=True, wait=False)
        with ThreadPoolExecutor() as pool:
            busy = time_calls("training and saving", act, pool.submit(agent.save).done)
        saved = sum(path.stat().st_size for path in Path(state).rglob("replay-*"))
        updates = agent.stop().agent.updates
        print(f"{saved / 2**30:.2f} GiB saved, {updates:,} updates; p99 is {busy / idle:.1f}x idle")


if __name__ == "__main__":
    main()
