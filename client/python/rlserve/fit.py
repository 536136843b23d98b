"""The loops that train an agent on a simulator in this process."""

import dataclasses
import math
import statistics
from collections.abc import Iterator, Mapping
from typing import Any

import gymnasium
import numpy as np

from rlserve.arguments import real
from rlserve.errors import invalid_argument
from rlserve.interaction import Interaction, Rows
from rlserve.reports import MASK, Reports, VectorEnv, take
from rlserve.tensors import read_tensor


@dataclasses.dataclass(frozen=True)
class FitResult:
    """What one call of `Agent.fit` did. The returns are those of the exploring policy."""

    steps: int
    seconds: float
    returns: list[float] = dataclasses.field(repr=False)  # Of each episode that ended, in order.
    mean_return: float = dataclasses.field(init=False)  # Of the last 100; NaN if there are none.

    def __post_init__(self) -> None:
        mean = statistics.fmean(self.returns[-100:]) if self.returns else math.nan
        object.__setattr__(self, "mean_return", mean)


class _Budget:
    """The steps that are still owed. A restart of the server may lose those that were in flight."""

    def __init__(self, stream: Interaction, steps: int) -> None:
        self.left = steps
        self._stream = stream
        self._reconnections = stream.reconnections
        self._transitions = stream.agent_transitions()

    def spend(self, sent: int) -> int:
        """Follows a round trip with `sent` steps, and returns how many the agent gained."""
        gained = sent
        if self._stream.reconnections != self._reconnections:
            self._reconnections = self._stream.reconnections
            transitions = self._stream.agent_transitions()
            # What exceeds that is other clients'. It is below 0 after a power cut.
            gained = min(sent, transitions - self._transitions)
            self._transitions = transitions - gained
        self._transitions += gained
        self.left -= gained
        return gained


def fit_env(
    env: gymnasium.Env[Any, Any], stream: Interaction, steps: int, seed: int | None
) -> list[float]:
    """Takes one round trip a step: an episode's end travels with the next one's start."""
    returns, total = [], 0.0
    first: Any = env.reset(seed=seed)
    if not (isinstance(first, tuple | list) and len(first) == 2 and isinstance(first[1], Mapping)):
        raise invalid_argument(
            "the simulator's reset must return (observation, info), with a dict for info"
        )
    observation, info = first
    budget = _Budget(stream, steps)
    action = stream.start(observation, info.get(MASK))
    budget.spend(0)
    while budget.left:
        outcome = env.step(action)
        try:
            observation, paid, terminated, truncated, info = outcome
        except (TypeError, ValueError):  # Gym's had one `done`.
            raise invalid_argument(
                "the simulator's step must return "
                "(observation, reward, terminated, truncated, info)"
            ) from None
        reward = real(paid, "reward")
        total += reward
        ended = terminated or truncated
        if ended:
            returns.append(total)
            total = 0.0
        if not ended or budget.left == 1:
            action = stream.step(observation, reward, terminated, truncated, info.get(MASK))
            budget.spend(1)
            if ended and budget.left:
                observation, info = env.reset()
                action = stream.start(observation, info.get(MASK))
                budget.spend(0)
            continue
        ending = stream.report(observation, reward, terminated, truncated, info.get(MASK))
        observation, info = env.reset()
        action = stream.start_after(ending, observation, info.get(MASK))
        budget.spend(1)
    return returns


def fit_vector_env(
    envs: VectorEnv, stream: Interaction, steps: int, seed: int | None
) -> list[float]:
    return [total for _, ended in feed(envs, stream, steps, seed) for total in ended]


def feed(
    envs: VectorEnv, stream: Interaction, steps: int, seed: int | None, clip_rewards: bool = False
) -> Iterator[tuple[int, list[float]]]:
    """Gives each environment a lane. Of the last batch, only the steps still owed are sent.

    Each round trip yields its count of steps, and the unclipped returns of the episodes it ended.
    """
    reports = Reports(envs, stream.observations, stream.actions, stream.masks)
    totals = np.zeros(envs.num_envs)
    rows = reports.reset(seed)
    budget = _Budget(stream, steps)
    while True:
        starts = rows.columns["starts"]
        sent, taken = rows, len(starts) - int(np.count_nonzero(starts))
        if taken >= budget.left:
            sent, taken = take(rows, ~starts & (np.cumsum(~starts) <= budget.left)), budget.left
        columns = sent.columns
        chosen = stream.send_rows(_clipped(sent) if clip_rewards else sent).actions
        taken = budget.spend(taken)
        if sent is not rows and budget.left:
            # It was not the last, so every lane must act after all.
            rows = Rows(rows.leaves, rows.columns | {"starts": np.ones_like(starts)})
            yield taken, []
            continue

        lanes, ended = columns["lanes"], columns["terminated"] | columns["truncated"]
        totals += np.bincount(lanes, columns["rewards"], len(totals))
        finished = lanes[ended]
        yield taken, totals[finished].tolist()
        totals[finished] = 0
        if budget.left == 0:
            return
        rows = reports.step(lanes[~ended], map(read_tensor, chosen[:]))


def _clipped(rows: Rows) -> Rows:
    return Rows(rows.leaves, rows.columns | {"rewards": rows.columns["rewards"].clip(-1, 1)})
