"""The three ways to call a server, each timed by processor time."""

import contextlib
import itertools
import math
import os
import subprocess
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector.utils import batch_space

import rlserve
from cells import CELL_SECONDS, cpu_clock, seconds_each
from processes import RLSERVE, serving
from rlserve.spaces import Space

# Calls take turns with this many batches, whose rows make whole episodes of this length.
BATCHES = 20
# At most this many rows differ, since drawing an image takes longer than acting on it.
DRAWN_ROWS = 997
# Of each action, for the learners that ask.
PROBABILITY = 1 / 17


class Python:
    """Its methods give the time of one call, in the client and the server together.

    That of a bare round trip changes with the machine's load, so take it next to each cell.
    """

    name = "Python"

    def __init__(self, client: rlserve.Client, server: int) -> None:
        self._client = client
        self._clock = cpu_clock(os.getpid(), server)

    def step(self, env_id: str, rows: int) -> float:
        with contextlib.closing(self._client.make_vec(env_id, rows)) as env:
            mask = env.reset(seed=0)[1].get("action_mask")
            if mask is None:
                actions = _batches(_draw(env.single_action_space, BATCHES * rows), rows)
                return self._time(env.step, actions)

            assert isinstance(env.single_action_space, gymnasium.spaces.Discrete)
            first = env.single_action_space.start

            def step(likings: Any) -> None:
                nonlocal mask
                mask = env.step(first + (mask * likings).argmax(axis=1))[-1]["action_mask"]

            shape = BATCHES, *mask.shape
            return self._time(step, list(np.random.default_rng(0).integers(1, 128, shape, np.int8)))

    def act(self, agent: rlserve.Agent, rows: int) -> float:
        observations = _batches(_draw(agent.observation_space, BATCHES * rows), rows)
        return self._time(lambda batch: agent.act(batch, greedy=False), observations)

    def update(self, agent: rlserve.Agent, rows: int) -> float:
        count = BATCHES * rows
        observations = _draw(agent.observation_space, count + 1)
        steps = {
            "observations": observations,
            "actions": _draw(agent.action_space, count),
            "rewards": np.random.default_rng(0).random(count),
            "next_observations": _cut(observations, slice(1, None)),
            "terminated": np.arange(1, count + 1) % BATCHES == 0,
            "behavior_probabilities": np.full(count, PROBABILITY),
            "lanes": np.zeros(count, np.int64),
        }
        return self._time(lambda batch: agent.update(**batch), _batches(steps, rows))

    def _time(self, call: Callable[[Any], object], batches: Sequence[Any]) -> float:
        turns = itertools.cycle(batches)

        def repeat(count: int) -> None:
            for batch in itertools.islice(turns, count):
                call(batch)

        return seconds_each(repeat, self._clock)


class Cpp:
    """The same as `Python`, by way of client.cc."""

    name = "C++"

    def __init__(self, process: "subprocess.Popen[str]", server: int) -> None:
        self._process = process
        self._clock = cpu_clock(process.pid, server)

    def step(self, env_id: str, rows: int) -> float:
        return self._time(f"step {env_id} {rows}")

    def act(self, agent: rlserve.Agent, rows: int) -> float:
        return self._time(f"act {agent.name} {rows}")

    def update(self, agent: rlserve.Agent, rows: int) -> float:
        return self._time(f"update {agent.name} {rows}")

    def _time(self, call: str) -> float:
        self._order(call)
        return seconds_each(lambda count: self._order(f"repeat - {count}"), self._clock)

    def _order(self, line: str) -> None:
        assert self._process.stdin and self._process.stdout
        print(line, file=self._process.stdin, flush=True)
        if not self._process.stdout.readline():
            raise RuntimeError(f"width_client failed to {line}")


@dataclass(frozen=True)
class Training:
    """What a hosted run did, and the server's time for it."""

    seconds: float
    steps: int
    updates: int

    @property
    def pace(self) -> float:
        return self.seconds / self.steps


class Cli:
    def __init__(self, address: str, server: int) -> None:
        self._address = address
        self._clock = cpu_clock(server)

    def train(self, agent: rlserve.Agent, warm_up: int, multiple: int) -> Training:
        """Times a `multiple` of steps, less what it takes to start a run and to save the agent."""
        agent.train(warm_up, eval_episodes=0)
        start = self._clock()
        info = agent.train(0, eval_episodes=0).agent
        idle = self._clock() - start
        enough = max(2 * CELL_SECONDS, min(2 * idle, 0.1))
        command = [str(RLSERVE), "train", info.algorithm, str(info.env_id), "--name", agent.name]
        command += ["--server", self._address, "--eval-episodes", "0"]
        steps, is_first = multiple, True
        while True:
            start = self._clock()
            subprocess.run([*command, "--steps", str(steps)], capture_output=True, check=True)
            seconds, before, info = self._clock() - start - idle, info, agent.info()
            taken = info.transitions - before.transitions
            # The first try may have paid for something that is done once.
            if not is_first and taken and seconds >= enough:
                return Training(seconds, taken, info.updates - before.updates)
            # A run of games first spends what is left of the last round.
            steps *= math.ceil(1.5 * enough / max(seconds, enough / 16)) if taken else 2
            is_first = False


@dataclass(frozen=True)
class Clients:
    client: rlserve.Client
    idle: rlserve.Agent  # It has next to nothing to do, so its calls take a bare round trip.
    libraries: tuple[Python, Cpp]
    cli: Cli

    @contextlib.contextmanager
    def agent(self, algorithm: str, *spaces: Any, **settings: Any) -> Iterator[rlserve.Agent]:
        agent = self.client.create_agent(None, algorithm, *spaces, seed=0, **settings)
        try:
            yield agent
        finally:
            agent.delete()


@contextlib.contextmanager
def connected(state: Path) -> Iterator[Clients]:
    """Clients of a new server with one thread."""
    flags = "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0", "--threads", 1, "--state-dir", state
    with (
        serving(RLSERVE, "serve", "--json", *flags) as (server, address),
        rlserve.connect(address) as client,
        subprocess.Popen(
            [RLSERVE.with_name("width_client"), address],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        ) as cpp,
    ):
        bit: Space = gymnasium.spaces.Discrete(2)
        idle = client.create_agent("idle", "q-learning", bit, bit)
        yield Clients(
            client, idle, (Python(client, server), Cpp(cpp, server)), Cli(address, server)
        )


def _draw(space: Space, rows: int) -> Any:
    batched = batch_space(space, min(rows, DRAWN_ROWS))
    batched.seed(0)
    return _cut(batched.sample(), np.arange(rows) % DRAWN_ROWS)


def _batches(data: Any, rows: int) -> list[Any]:
    return [_cut(data, slice(batch * rows, (batch + 1) * rows)) for batch in range(BATCHES)]


def _cut(data: Any, rows: Any) -> Any:
    if isinstance(data, dict):
        return {key: _cut(part, rows) for key, part in data.items()}
    return data[rows]
