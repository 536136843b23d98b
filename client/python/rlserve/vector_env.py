"""A batch of hosted environments, as a `gymnasium.vector.VectorEnv`."""

from collections.abc import Mapping, Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space

from rlserve.arguments import EnvSource, integer, optional_seed
from rlserve.connection import Connection
from rlserve.env import gymnasium_spec
from rlserve.env_handle import EnvHandle
from rlserve.errors import invalid_argument
from rlserve.tensors import Array, read_tensor, to_rows, write_tensor
from rlserve.v1 import env_service_pb2 as pb

_MODES = {
    AutoresetMode.NEXT_STEP: pb.AUTORESET_MODE_NEXT_STEP,
    AutoresetMode.SAME_STEP: pb.AUTORESET_MODE_SAME_STEP,
    AutoresetMode.DISABLED: pb.AUTORESET_MODE_DISABLED,
}


def to_autoreset_mode(mode: AutoresetMode | str) -> AutoresetMode:
    """Takes a mode, its value ("SameStep") or its name in lower case ("same_step")."""
    for known in AutoresetMode:
        if mode in (known, known.value, known.name.lower()):
            return known
    names = ", ".join(known.name.lower() for known in AutoresetMode)
    raise invalid_argument(f"autoreset_mode is {mode!r}, but must be one of {names}")


class VectorEnv(gymnasium.vector.VectorEnv[Any, Any, Array]):
    """Made by `Client.make_vec`. Seeds, infos and autoreset behave as in `SyncVectorEnv`."""

    def __init__(
        self,
        connection: Connection,
        env: EnvSource,
        options: Mapping[str, Any],
        num_envs: int,
        autoreset_mode: AutoresetMode | str,
    ) -> None:
        self.num_envs = integer(num_envs, "num_envs", low=1)
        self.autoreset_mode = to_autoreset_mode(autoreset_mode)
        self._handle = EnvHandle(
            connection, env, options, self.num_envs, _MODES[self.autoreset_mode]
        )
        self.render_mode = self._handle.render_mode
        self.metadata = self._handle.metadata | {"autoreset_mode": self.autoreset_mode}
        self.spec = gymnasium_spec(connection, env, options, self._handle.spec)
        self.single_observation_space = self._handle.observation_space
        self.single_action_space = self._handle.action_space
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[Any, dict[str, Any]]:
        """Environment i gets `seed + i` or `seed[i]`. `options["reset_mask"]` resets only some."""
        request = pb.ResetRequest()
        if isinstance(seed, Sequence | np.ndarray):
            if len(seed) != self.num_envs:
                raise invalid_argument(f"seed has length {len(seed)}, not {self.num_envs}")
            for index, one in enumerate(seed):
                request.seeds.add(value=optional_seed(one, f"seed[{index}]"))
        else:
            seed = optional_seed(seed)
            request = pb.ResetRequest(seed=seed)
            super().reset(seed=seed)
        options = dict(options or {})
        if "reset_mask" not in options:
            return self._read(self._handle.reset(request, options))

        only = to_rows(options.pop("reset_mask"), "reset_mask", batched=True)
        if only.shape != (self.num_envs,) or only.dtype != np.bool_:
            raise invalid_argument(f"reset_mask must be an array of {self.num_envs} bools")
        write_tensor(only, request.only)
        shown = self._handle.reset(request, options)
        columns = {key: column[only] for key, column in self._info_columns(shown).items()}
        return self._handle.observations.read(shown.leaves), _partial_infos(columns, only)

    def step(self, actions: Any) -> tuple[Any, Array, Array, Array, dict[str, Any]]:
        request = pb.StreamEnvRequest()
        self._handle.actions.write(actions, "actions", True, request.step.actions)
        step = self._handle.exchange(request).step
        observations, infos = self._read(step.observations)
        terminated, truncated = read_tensor(step.terminated), read_tensor(step.truncated)
        if self.autoreset_mode is AutoresetMode.SAME_STEP:
            ended = terminated | truncated
            if ended.any():
                infos |= self._final_infos(step.final_observations, ended)
        return observations, read_tensor(step.rewards), terminated, truncated, infos

    def render(self) -> tuple[Any, ...] | None:
        """With `render_mode="rgb_array"`, a frame of each environment."""
        return tuple(self._handle.render()) if self.render_mode else None

    def snapshot(self) -> bytes:
        """The whole state, generators included, for `restore` on any server."""
        return self._handle.snapshot()

    def restore(self, snapshot: bytes) -> tuple[Any, dict[str, Any]]:
        """Returns the observations and infos of the moment at which the snapshot was taken."""
        return self._read(self._handle.restore(snapshot))

    def close_extras(self, **kwargs: Any) -> None:
        # Gymnasium 1.1 also closes an object whose constructor failed.
        if hasattr(self, "_handle"):
            self._handle.close()

    def _read(self, shown: pb.Observations) -> tuple[Any, dict[str, Any]]:
        infos: dict[str, Any] = {}
        for key, column in self._info_columns(shown).items():
            infos[key], infos[f"_{key}"] = column, np.ones(self.num_envs, np.bool_)
        return self._handle.observations.read(shown.leaves), infos

    def _info_columns(self, shown: pb.Observations) -> dict[str, Array]:
        columns: dict[str, Array] = {}
        if self._handle.info_keys:
            columns.update(zip(self._handle.info_keys, read_tensor(shown.infos).T, strict=True))
        if self._handle.masked:
            columns["action_mask"] = read_tensor(shown.masks).view(np.int8)
        return columns

    def _final_infos(self, final: pb.Observations, ended: Array) -> dict[str, Any]:
        codec = self._handle.observations
        observations = np.full(self.num_envs, None, object)
        observations[ended] = np.fromiter(codec.elements(codec.read(final.leaves)), object)
        return {
            "final_obs": observations,
            "_final_obs": ended,
            "final_info": _partial_infos(self._info_columns(final), ended),
            "_final_info": ended.copy(),
        }


def _partial_infos(columns: dict[str, Array], present: Array) -> dict[str, Any]:
    """Spreads columns that have a row for each environment marked `present`."""
    infos = {}
    for key, column in columns.items():
        infos[key] = np.zeros((len(present), *column.shape[1:]), column.dtype)
        infos[key][present] = column
        infos[f"_{key}"] = present.copy()
    return infos
