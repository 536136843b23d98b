"""The loops that train an agent on a simulator in this process."""

import dataclasses
import math
import statistics
from collections.abc import Iterator, Mapping
from typing import Any

import gymnasium
import numpy as np

from rlserve.arguments import real
from rlserve.interaction import Interaction, Rows
from rlserve.reports import MASK, Reports, VectorEnv, stack_masks, take
from rlserve.tensors import Array, read_tensor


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


def fit_env(
    env: gymnasium.Env[Any, Any], stream: Interaction, steps: int, seed: int | None
) -> list[float]:
    """Takes one round trip a step: an episode's end travels with the next one's start."""
    returns, total = [], 0.0
    observation, info = env.reset(seed=seed)
    action = stream.start(observation, info.get(MASK))
    for remaining in range(steps - 1, -1, -1):
        observation, paid, terminated, truncated, info = env.step(action)
        reward = real(paid, "reward")
        total += reward
        ended = terminated or truncated
        if ended:
            returns.append(total)
            total = 0.0
        if not ended or not remaining:
            action = stream.step(observation, reward, terminated, truncated, info.get(MASK))
            continue
        leaves, masks = _copy_one(stream, observation, info)
        next_leaves, next_masks = _copy_one(stream, *env.reset())
        columns = {
            "lanes": np.array([0, 0]),
            "starts": np.array([False, True]),
            "rewards": np.array([reward, 0]),
            "terminated": np.array([bool(terminated), False]),
            "truncated": np.array([bool(truncated), False]),
        }
        if masks is not None or next_masks is not None:
            columns["masks"] = stack_masks(stream.masks, [(masks, 1), (next_masks, 1)])
        both = list(map(np.concatenate, zip(leaves, next_leaves, strict=True)))
        action = stream.actions.read_one(stream.send_rows(Rows(both, columns)).actions)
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
    while True:
        is_step = ~rows.columns["starts"]
        taken = int(np.count_nonzero(is_step))
        if taken >= steps:
            rows, taken = take(rows, is_step & (np.cumsum(is_step) <= steps)), steps
        columns = rows.columns
        lanes, ended = columns["lanes"], columns["terminated"] | columns["truncated"]
        totals += np.bincount(lanes, columns["rewards"], len(totals))
        if clip_rewards:
            columns["rewards"] = columns["rewards"].clip(-1, 1)
        chosen = stream.send_rows(rows).actions

        yield taken, totals[lanes[ended]].tolist()
        totals[lanes[ended]] = 0
        steps -= taken
        if steps == 0:
            return
        rows = reports.step(lanes[~ended], map(read_tensor, chosen))


def _copy_one(
    stream: Interaction, observation: Any, info: Mapping[str, Any]
) -> tuple[list[Array], Array | None]:
    """The leaves and the flat mask, safe from a simulator that reuses its buffers."""
    leaves = stream.observations.split(observation, "observation", batched=False)
    mask = info.get(MASK)
    return (
        [leaf.copy() for leaf in leaves],
        None if mask is None else stream.masks.flatten(mask, MASK).copy(),
    )
