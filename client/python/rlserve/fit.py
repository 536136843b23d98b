"""The loops that train an agent on a simulator in this process."""

import dataclasses
import math
import statistics
from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode

from rlserve.arguments import real
from rlserve.errors import invalid_argument
from rlserve.interaction import Interaction, Rows
from rlserve.tensors import Array, read_tensor, to_rows
from rlserve.vector_env import to_autoreset_mode

_MASK = "action_mask"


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
    action = stream.start(observation, info.get(_MASK))
    for remaining in range(steps - 1, -1, -1):
        observation, paid, terminated, truncated, info = env.step(action)
        reward = real(paid, "reward")
        total += reward
        ended = terminated or truncated
        if ended:
            returns.append(total)
            total = 0.0
        if not ended or not remaining:
            action = stream.step(observation, reward, terminated, truncated, info.get(_MASK))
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
            columns["masks"] = _stack_masks(stream, [(masks, 1), (next_masks, 1)])
        both = list(map(np.concatenate, zip(leaves, next_leaves, strict=True)))
        action = stream.actions.read_one(stream.send_rows(Rows(both, columns)).actions)
    return returns


def fit_vector_env(
    envs: gymnasium.vector.VectorEnv[Any, Any, Any],
    stream: Interaction,
    steps: int,
    seed: int | None,
) -> list[float]:
    """Gives each environment a lane. Of the last batch, only the steps still owed are sent."""
    returns: list[float] = []
    totals = np.zeros(envs.num_envs)
    # An environment that is about to be reset still needs an action, so each keeps its last.
    actions: list[Array] = []
    reports = _Reports(stream, envs)
    rows = reports.reset(seed)
    while True:
        is_step = ~rows.columns["starts"]
        taken = int(np.count_nonzero(is_step))
        if taken >= steps:
            rows = _take(rows, is_step & (np.cumsum(is_step) <= steps))
        chosen = stream.send_rows(rows).actions

        columns = rows.columns
        lanes, ended = columns["lanes"], columns["terminated"] | columns["truncated"]
        totals += np.bincount(lanes, columns["rewards"], len(totals))
        returns += totals[lanes[ended]].tolist()
        totals[lanes[ended]] = 0
        steps -= taken
        if steps <= 0:
            return returns

        if not actions:
            actions = list(map(read_tensor, chosen))
        elif not ended.all():
            for leaf, tensor in zip(actions, chosen, strict=True):
                leaf[lanes[~ended]] = read_tensor(tensor)
        rows = reports.step(stream.actions.join(leaf.copy() for leaf in actions))


class _Reports:
    """Moves a vector environment and says what happened as rows, whatever its autoreset mode."""

    def __init__(
        self, stream: Interaction, envs: gymnasium.vector.VectorEnv[Any, Any, Any]
    ) -> None:
        self._stream = stream
        self._envs = envs
        self._mode = to_autoreset_mode(envs.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP))
        self._lanes = np.arange(envs.num_envs)
        self._ended = np.zeros(envs.num_envs, np.bool_)

    def reset(self, seed: int | None) -> Rows:
        return self._starts(*self._envs.reset(seed=seed))

    def step(self, actions: Any) -> Rows:
        observations, rewards, terminated, truncated, infos = self._envs.step(actions)
        outcome = {
            "starts": self._ended,
            "rewards": self._column(rewards, "rewards", np.float64),
            "terminated": self._column(terminated, "terminated", np.bool_),
            "truncated": self._column(truncated, "truncated", np.bool_),
        }
        ended = outcome["terminated"] | outcome["truncated"]
        rows = self._rows(observations, infos, outcome)
        if self._mode is AutoresetMode.NEXT_STEP:
            self._ended = ended
            return rows
        if not ended.any():
            return rows
        if self._mode is AutoresetMode.DISABLED:
            parts = [_take(rows, self._lanes >= 0)]  # A copy, as the reset may reuse its buffers.
            observations, infos = self._envs.reset(options={"reset_mask": ended.copy()})
        else:
            parts = [_take(rows, ~ended), self._finals(infos, _take(rows, ended), ended)]
        return self._concatenate([*parts, _take(self._starts(observations, infos), ended)])

    def _starts(self, observations: Any, infos: Mapping[str, Any]) -> Rows:
        no = np.zeros(len(self._lanes), np.bool_)
        outcome = {"starts": ~no, "rewards": np.zeros(len(no)), "terminated": no, "truncated": no}
        return self._rows(observations, infos, outcome)

    def _rows(self, observations: Any, infos: Mapping[str, Any], outcome: dict[str, Array]) -> Rows:
        leaves = self._stream.observations.split(observations, "observations", batched=True)
        columns = outcome | {"lanes": self._lanes}
        if _MASK in infos:
            columns["masks"] = self._masks(infos)
        return Rows(leaves, columns)

    def _finals(self, infos: Mapping[str, Any], rows: Rows, ended: Array) -> Rows:
        """`rows` with the observations and masks that ended their episodes."""
        if "final_obs" not in infos:
            raise invalid_argument('an environment with same-step autoreset must give "final_obs"')
        finals = [infos["final_obs"][lane] for lane in rows.columns["lanes"]]
        rows.columns.pop("masks", None)
        if _MASK in infos.get("final_info", ()):
            rows.columns["masks"] = self._masks(infos["final_info"])[ended]
        return Rows(self._stream.observations.split(finals, "final_obs", True), rows.columns)

    def _masks(self, infos: Mapping[str, Any]) -> Array:
        masks = self._stream.masks.flatten(infos[_MASK], _MASK, len(self._lanes))
        present = infos.get(f"_{_MASK}")
        return masks if present is None else np.where(np.asarray(present)[:, None], masks, True)

    def _column(self, values: Any, field: str, dtype: type[np.generic]) -> Array:
        column = to_rows(values, field, batched=True)
        if column.shape != self._lanes.shape:
            raise invalid_argument(f"{field} has shape {column.shape}, not {self._lanes.shape}")
        return column.astype(dtype, copy=False)

    def _concatenate(self, parts: list[Rows]) -> Rows:
        masks = [(part.columns.pop("masks", None), len(part.columns["lanes"])) for part in parts]
        columns = {
            name: np.concatenate([part.columns[name] for part in parts])
            for name in parts[0].columns
        }
        if any(mask is not None for mask, _ in masks):
            columns["masks"] = _stack_masks(self._stream, masks)
        leaves = zip(*(part.leaves for part in parts), strict=True)
        return Rows(list(map(np.concatenate, leaves)), columns)


def _take(rows: Rows, which: Array) -> Rows:
    columns = {name: column[which] for name, column in rows.columns.items()}
    return Rows([leaf[which] for leaf in rows.leaves], columns)


def _stack_masks(stream: Interaction, masks: list[tuple[Array | None, int]]) -> Array:
    return np.concatenate([stream.masks.flatten(mask, _MASK, rows) for mask, rows in masks])


def _copy_one(
    stream: Interaction, observation: Any, info: Mapping[str, Any]
) -> tuple[list[Array], Array | None]:
    """The leaves and the flat mask, safe from a simulator that reuses its buffers."""
    leaves = stream.observations.split(observation, "observation", batched=False)
    mask = info.get(_MASK)
    return (
        [leaf.copy() for leaf in leaves],
        None if mask is None else stream.masks.flatten(mask, _MASK).copy(),
    )
