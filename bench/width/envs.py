"""Every environment, in batches of each size."""

import functools
from collections.abc import Callable, Iterator

import gymnasium
import numpy as np

import rlserve
from cells import Cell
from width.clients import Clients

ROWS = 1, 7, 1000
# A row's numbers, however few, come with a reward, two flags and an action.
ROW_BYTES = 64


def by_rows(
    family: str,
    name: str,
    time: Callable[[int], float],
    round_trip: float,
    size: float = 1,
    predicted: float | None = None,
) -> Iterator[Cell]:
    """Holds the largest batch to `predicted` or its family, and the others to its cost per row."""
    *small, large = ROWS
    seconds = time(large)
    yield Cell(family, f"{name}, {large} rows", seconds, "call", predicted, size, round_trip)
    for rows in small:
        predicted = round_trip + max(seconds - round_trip, 0) * rows / large
        yield Cell(family, f"{name}, {rows} rows", time(rows), predicted=predicted)


def stepping(clients: Clients) -> Iterator[Cell]:
    for library in clients.libraries:
        for env in clients.client.list_envs():
            family = f"Step of {_kind(env)}, {library.name}"
            time = functools.partial(library.step, env.id)
            round_trip = library.step("CartPole-v1", 1)
            yield from by_rows(family, env.id, time, round_trip, _size(env))


def hosted(clients: Clients) -> Iterator[Cell]:
    """Random play under the cheapest learner that takes any spaces."""
    for env in clients.client.list_envs():
        finite = isinstance(env.observation_space, gymnasium.spaces.Discrete)
        approximator = {"kind": "table" if finite else "linear"}
        # A run ends by grading itself on the whole grid, which would take seconds.
        options = {option.name: 17 for option in env.options if option.name == "points"}
        with clients.agent("td", env.id, env_options=options, approximator=approximator) as agent:
            run = clients.cli.train(agent, 1000, 100_000)
        family = f"train td on {_kind(env)}"
        yield Cell(family, env.id, run.pace, "step", size=_size(env))


def _kind(env: rlserve.EnvInfo) -> str:
    if any(option.name == "opponent" for option in env.options):
        return "games"
    is_real = isinstance(env.observation_space, gymnasium.spaces.Box)
    return "simulators" if is_real else "finite problems"


def _size(env: rlserve.EnvInfo) -> float:
    """The bytes of a row."""
    shown = env.observation_space.sample()
    parts = shown.values() if isinstance(shown, dict) else [shown]
    mask = gymnasium.spaces.flatdim(env.action_space) if env.masked else 0
    return ROW_BYTES + mask + sum(np.asarray(part).nbytes for part in parts)
