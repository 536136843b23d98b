"""One hosted environment, as a `gymnasium.Env`."""

import struct
from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np
from gymnasium.envs.registration import ENV_ID_RE, EnvSpec

from rlserve.arguments import EnvSource, optional_seed
from rlserve.connection import Connection
from rlserve.env_handle import EnvHandle
from rlserve.v1 import env_service_pb2 as pb

_FLOAT64 = struct.Struct("<d")


class Env(gymnasium.Env[Any, Any]):
    """Made by `Client.make`. The time limit and the random generator are in the server."""

    def __init__(self, connection: Connection, env: EnvSource, options: Mapping[str, Any]) -> None:
        self._handle = EnvHandle(connection, env, options, 1, pb.AUTORESET_MODE_DISABLED)
        self.render_mode, self.metadata = self._handle.render_mode, self._handle.metadata
        self._infos = struct.Struct(f"<{len(self._handle.info_keys)}d")
        self.observation_space = self._handle.observation_space
        self.action_space = self._handle.action_space
        self.spec = gymnasium_spec(connection, env, options, self._handle.spec)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        seed = optional_seed(seed)
        shown = self._handle.reset(pb.ResetRequest(seed=seed), options or {})
        super().reset(seed=seed)
        return self._read(shown)

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        request = pb.StreamEnvRequest()
        self._handle.actions.write_one(action, "action", request.step.actions)
        step = self._handle.exchange(request).step
        observation, info = self._read(step.observations)
        (reward,) = _FLOAT64.unpack(step.rewards.data)
        return (
            observation,
            reward,
            step.terminated.data == b"\1",
            step.truncated.data == b"\1",
            info,
        )

    def render(self) -> Any:
        """With `render_mode="rgb_array"`, a uint8 array of shape (height, width, 3)."""
        return self._handle.render()[0] if self.render_mode else None

    def snapshot(self) -> bytes:
        """The whole state, generator included, for `restore` on any server."""
        return self._handle.snapshot()

    def restore(self, snapshot: bytes) -> tuple[Any, dict[str, Any]]:
        """Returns the observation and info of the moment at which the snapshot was taken."""
        return self._read(self._handle.restore(snapshot))

    def close(self) -> None:
        self._handle.close()

    def _read(self, shown: pb.Observations) -> tuple[Any, dict[str, Any]]:
        handle = self._handle
        info: dict[str, Any] = {}
        if handle.info_keys:
            info.update(zip(handle.info_keys, self._infos.unpack(shown.infos.data), strict=True))
        if handle.masked:
            info["action_mask"] = np.frombuffer(bytearray(shown.masks.data), np.int8)
        return handle.observations.read_one(shown.leaves), info


def gymnasium_spec(
    connection: Connection, env: EnvSource, options: Mapping[str, Any], spec: pb.EnvSpec
) -> EnvSpec:
    """A spec whose `make` gives another such environment on the same server."""
    return EnvSpec(
        id=spec.id if ENV_ID_RE.fullmatch(spec.id) else "Mdp",
        entry_point=lambda **kwargs: Env(connection, env, kwargs),
        reward_threshold=spec.pass_mark if spec.HasField("pass_mark") else None,
        max_episode_steps=spec.max_episode_steps or None,
        kwargs=dict(options),
    )
