"""What a vector environment does, as the rows of an `Interact` stream."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode

from rlserve.codec import Codec
from rlserve.errors import invalid_argument
from rlserve.interaction import Rows
from rlserve.masks import MaskCodec
from rlserve.tensors import Array, to_rows
from rlserve.vector_env import to_autoreset_mode

VectorEnv: TypeAlias = gymnasium.vector.VectorEnv[Any, Any, Any]

MASK = "action_mask"


class Reports:
    """Moves a vector environment and says what happened as rows, whatever its autoreset mode."""

    def __init__(
        self, envs: VectorEnv, observations: Codec, actions: Codec, masks: MaskCodec
    ) -> None:
        self._observations, self._actions, self._mask_codec = observations, actions, masks
        self._envs = envs
        self._mode = to_autoreset_mode(envs.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP))
        self._lanes = np.arange(envs.num_envs)
        self._ended = np.zeros(envs.num_envs, np.bool_)
        # An environment that is about to be reset still needs an action, so each keeps its last.
        self._last_actions: list[Array] = []

    def reset(self, seed: int | None) -> Rows:
        return self._starts(*self._envs.reset(seed=seed))

    def step(self, lanes: Array, leaves: Iterable[Array]) -> Rows:
        """Takes the leaves of an action for each of `lanes`; after a reset, that is all of them."""
        if not self._last_actions:
            self._last_actions = list(leaves)
        elif len(lanes):
            for last, leaf in zip(self._last_actions, leaves, strict=True):
                last[lanes] = leaf
        actions = self._actions.join(map(np.ndarray.copy, self._last_actions))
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
            parts = [take(rows, self._lanes >= 0)]  # A copy, as the reset may reuse its buffers.
            observations, infos = self._envs.reset(options={"reset_mask": ended.copy()})
        else:
            parts = [take(rows, ~ended), self._finals(infos, take(rows, ended), ended)]
        return self._concatenate([*parts, take(self._starts(observations, infos), ended)])

    def _starts(self, observations: Any, infos: Mapping[str, Any]) -> Rows:
        no = np.zeros(len(self._lanes), np.bool_)
        outcome = {"starts": ~no, "rewards": np.zeros(len(no)), "terminated": no, "truncated": no}
        return self._rows(observations, infos, outcome)

    def _rows(self, observations: Any, infos: Mapping[str, Any], outcome: dict[str, Array]) -> Rows:
        leaves = self._observations.split(observations, "observations", batched=True)
        columns = outcome | {"lanes": self._lanes}
        if MASK in infos:
            columns["masks"] = self._masks(infos)
        return Rows(leaves, columns)

    def _finals(self, infos: Mapping[str, Any], rows: Rows, ended: Array) -> Rows:
        """`rows` with the observations and masks that ended their episodes."""
        if "final_obs" not in infos:
            raise invalid_argument('an environment with same-step autoreset must give "final_obs"')
        finals = [infos["final_obs"][lane] for lane in rows.columns["lanes"]]
        rows.columns.pop("masks", None)
        if MASK in infos.get("final_info", ()):
            rows.columns["masks"] = self._masks(infos["final_info"])[ended]
        return Rows(self._observations.split(finals, "final_obs", True), rows.columns)

    def _masks(self, infos: Mapping[str, Any]) -> Array:
        masks = self._mask_codec.flatten(infos[MASK], MASK, len(self._lanes))
        present = infos.get(f"_{MASK}")
        return masks if present is None else np.where(np.asarray(present)[:, None], masks, True)

    def _column(self, values: Any, field: str, dtype: type[np.generic]) -> Array:
        shape = self._lanes.shape
        if type(values) is np.ndarray and values.dtype == dtype and values.shape == shape:
            return values
        column = to_rows(values, field, batched=True)
        if column.shape != shape:
            raise invalid_argument(f"{field} has shape {column.shape}, not {shape}")
        return column.astype(dtype, copy=False)

    def _concatenate(self, parts: list[Rows]) -> Rows:
        masks = [(part.columns.pop("masks", None), len(part.columns["lanes"])) for part in parts]
        columns = {
            name: np.concatenate([part.columns[name] for part in parts])
            for name in parts[0].columns
        }
        if any(mask is not None for mask, _ in masks):
            columns["masks"] = stack_masks(self._mask_codec, masks)
        leaves = zip(*(part.leaves for part in parts), strict=True)
        return Rows(list(map(np.concatenate, leaves)), columns)


def take(rows: Rows, which: Array) -> Rows:
    columns = {name: column[which] for name, column in rows.columns.items()}
    return Rows([leaf[which] for leaf in rows.leaves], columns)


def stack_masks(codec: MaskCodec, masks: list[tuple[Array | None, int]]) -> Array:
    return np.concatenate([codec.flatten(mask, MASK, rows) for mask, rows in masks])
