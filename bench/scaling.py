"""Shows that a job ten times the usual size takes about ten times the time and memory.

Each job gets a new server with one thread. Time is the server's processor time, and memory is the
rise of its peak. It exits with 1 if either grows over 15 times.
"""

import argparse
import contextlib
import json
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from gymnasium.spaces import Box, Discrete

import rlserve
from processes import RLSERVE

Job = Callable[[rlserve.Client, int], None]


def step_envs(client: rlserve.Client, count: int) -> None:
    envs = client.make_vec("CartPole-v1", count)
    envs.reset(seed=0)
    for _ in range(100):
        envs.step(np.zeros(count, np.int64))


def open_handles(client: rlserve.Client, count: int) -> None:
    envs = [client.make("Taxi-v4") for _ in range(count)]
    for env in envs:
        env.reset()


def open_streams(client: rlserve.Client, count: int) -> None:
    agent = client.create_agent("a", "q-learning", "Taxi-v4")
    with contextlib.ExitStack() as stack:
        for _ in range(count):
            stack.enter_context(agent.interact()).start(0)


def fill_lanes(client: rlserve.Client, count: int) -> None:
    stream = client.create_agent("a", "sarsa", "Taxi-v4").interact(lanes=count)
    states = np.arange(count) % 500
    stream.send(states, starts=np.ones(count, bool))
    for _ in range(20):
        stream.send(states, rewards=np.ones(count))


def create_agents(client: rlserve.Client, count: int) -> None:
    for number in range(count):
        client.create_agent(f"a{number}", "q-learning", Discrete(500), Discrete(6))


def fill_replay(client: rlserve.Client, rows: int) -> None:
    agent = client.create_agent("a", "dqn", "CartPole-v1", replay_capacity=rows, warmup_steps=rows)
    seen, zeros = np.random.default_rng(0).random((10_000, 4)), np.zeros(10_000)
    for _ in range(rows // 10_000):
        agent.update(seen, zeros, zeros, seen, zeros)
    agent.save()


def train_network(client: rlserve.Client, parameters: int) -> None:
    spaces = Box(0, 1, (1000,)), Discrete(2)
    agent = client.create_agent(
        "a",
        "dqn",
        *spaces,
        hidden=[parameters // 1000],
        warmup_steps=0,
        updates_per_round=1,
        update_interval=1,
    )
    seen, zeros = np.random.default_rng(0).random((20, 1000)), np.zeros(20)
    agent.update(seen, zeros, zeros, seen, zeros)
    agent.save()


def solve(client: rlserve.Client, states: int) -> None:
    client.solve("TwoExits-v0", points=states)


def search(client: rlserve.Client, simulations: int) -> None:
    client.search("ConnectFour-v0", simulations=simulations)


def evaluate(client: rlserve.Client, episodes: int) -> None:
    client.create_agent("a", "sarsa", "FrozenLake-v1", seed=0).evaluate(episodes)


JOBS: dict[str, tuple[Job, int]] = {
    "envs": (step_envs, 10_000),
    "handles": (open_handles, 100),
    "streams": (open_streams, 100),
    "lanes": (fill_lanes, 6000),
    "agents": (create_agents, 100),
    "replay": (fill_replay, 200_000),
    "parameters": (train_network, 400_000),
    "states": (solve, 20_000),
    "simulations": (search, 20_000),
    "episodes": (evaluate, 20_000),
}


def usage(pid: int) -> tuple[float, float]:
    """Processor seconds, and the peak in MB."""
    peak = re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[0]
    # The id of another process's clock, as clock_getcpuclockid(3) gives it on Linux.
    return time.clock_gettime(~pid << 3 | 2), int(peak) * 1024 / 1e6


def measure(job: Job, size: int) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as state:
        command = [str(RLSERVE), "serve", "--json", "--exit-with-stdin", "--state-dir", state]
        command += ["--threads", "1", "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0"]
        pipe = subprocess.PIPE
        with subprocess.Popen(
            command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL
        ) as server:
            assert server.stdout
            with rlserve.connect(json.loads(server.stdout.readline())["grpc"]) as client:
                before = usage(server.pid)
                job(client, size)
                after = usage(server.pid)
            server.kill()
    # Less than a megabyte is the allocator's noise.
    return after[0] - before[0], max(after[1] - before[1], 1)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", help=f"any of {', '.join(JOBS)}")
    print("| Job | Size | Seconds | At 10x | MB | At 10x |\n|---|---|---|---|---|---|")
    worst = 0.0
    for name in parser.parse_args().jobs or JOBS:
        job, size = JOBS[name]
        usual, large = measure(job, size), measure(job, 10 * size)
        times, memory = large[0] / usual[0], large[1] / usual[1]
        cells = f"{usual[0]:.3f} | {times:.1f}x | {usual[1]:.0f} | {memory:.1f}x"
        print(f"| {name} | {size:,} | {cells} |")
        worst = max(worst, times, memory)
    return int(worst > 15)


if __name__ == "__main__":
    sys.exit(main())
