"""A batch of hosted environments: what `Env` and `VectorEnv` share."""

from collections.abc import Mapping
from typing import Any

from google.protobuf.message import Message
from grpc import StatusCode

from rlserve.arguments import EnvSource, env_config, real, text
from rlserve.codec import Codec
from rlserve.connection import MAX_REPLY_BYTES, Connection
from rlserve.errors import Error, error_from_proto, failed_precondition, invalid_argument
from rlserve.spaces import space_from_proto
from rlserve.stream import Response
from rlserve.tensors import Array
from rlserve.v1 import env_service_pb2 as pb
from rlserve.v1 import tensor_pb2

_PICTURES_PER_CALL = 256


class EnvHandle:
    """Lives on a stream of its own, so the server frees it when this object or process goes.

    If the stream breaks, as at a Ctrl-C in mid-step, a full reset or a restore starts a new one.
    """

    def __init__(
        self,
        connection: Connection,
        env: EnvSource,
        options: Mapping[str, Any],
        num_envs: int,
        autoreset: pb.AutoresetMode,
    ) -> None:
        options = dict(options)
        self.render_mode: str | None = options.pop("render_mode", None)
        if self.render_mode not in (None, "rgb_array"):
            raise invalid_argument(
                f"render_mode is {self.render_mode!r}, but must be 'rgb_array' or None; "
                "Gymnasium's HumanRendering wrapper shows the frames in a window"
            )
        self._connection = connection
        self._closed = False
        self._create = pb.CreateEnvRequest(
            env=env_config(env, options),
            num_envs=num_envs,
            autoreset=autoreset,
            form=tensor_pb2.TENSOR_FORM_DATA,
            max_reply_bytes=MAX_REPLY_BYTES,
        )
        self.spec = self._open()
        self.metadata = {"render_modes": ["rgb_array"], "render_fps": self.spec.frames_per_second}
        self.info_keys = list(self.spec.info_keys)
        self.masked = self.spec.masked
        self.observation_space = space_from_proto(self.spec.observation_space)
        self.action_space = space_from_proto(self.spec.action_space)
        self.observations = Codec.of(self.observation_space)
        self.actions = Codec.of(self.action_space)

    def reset(self, request: pb.ResetRequest, options: Mapping[str, Any]) -> pb.Observations:
        for key, value in options.items():
            request.options[text(key, "an option's key")] = real(value, f"options[{key!r}]")
        if not request.HasField("only"):
            self._reopen_if_broken()
        return self.exchange(pb.StreamEnvRequest(reset=request)).reset.observations

    def exchange(self, request: pb.StreamEnvRequest) -> pb.StreamEnvResponse:
        if not self._stream.usable:
            raise failed_precondition(
                "the environment is closed"
                if self._closed
                else "the environment was lost when a call was cut short: reset or restore it"
            )
        try:
            response = self._stream.exchange(request)
        except Error as error:
            raise _explain_loss(error) from None
        if response.HasField("error"):
            raise error_from_proto(response.error)
        return response

    def snapshot(self) -> bytes:
        return self._call(pb.SnapshotRequest(handle=self._handle), pb.SnapshotResponse).snapshot

    def restore(self, snapshot: bytes) -> pb.Observations:
        if not isinstance(snapshot, bytes | bytearray | memoryview):
            raise invalid_argument(f"snapshot is a {type(snapshot).__name__}, but must be bytes")
        self._reopen_if_broken()
        request = pb.RestoreRequest(handle=self._handle, snapshot=bytes(snapshot))
        try:
            return self._connection.call(request, pb.RestoreResponse).observations
        except Error as error:
            if self._closed or error.code not in (StatusCode.UNAVAILABLE, StatusCode.NOT_FOUND):
                raise
        self._stream.close()  # The server has restarted since the stream was last used.
        self._open()
        request.handle = self._handle
        return self._connection.call(request, pb.RestoreResponse).observations

    def render(self) -> list[Array]:
        """A frame of each environment."""
        from rlserve.picture import (
            rasterize,
        )  # Few programs need the time that Pillow takes to load.

        frames: list[Array] = []
        while missing := range(len(frames), self._create.num_envs)[:_PICTURES_PER_CALL]:
            request = pb.RenderRequest(handle=self._handle, envs=missing)
            frames += map(rasterize, self._call(request, pb.RenderResponse).pictures)
        return frames

    def close(self) -> None:
        self._closed = True
        self._stream.close()

    def _call(self, request: Message, response_type: type[Response]) -> Response:
        try:
            return self._connection.call(request, response_type)
        except Error as error:
            raise _explain_loss(error) from None

    def _open(self) -> pb.EnvSpec:
        stream, response = self._connection.open(
            pb.StreamEnvRequest(create=self._create), pb.StreamEnvResponse
        )
        if response.HasField("error"):
            stream.close()
            raise error_from_proto(response.error)
        self._stream, self._handle = stream, response.create.handle
        return response.create.spec

    def _reopen_if_broken(self) -> None:
        if not self._stream.usable and not self._closed:
            self._stream.close()
            self._open()


def _explain_loss(error: Error) -> Error:
    if error.code != StatusCode.UNAVAILABLE:
        return error
    return Error(error.code, f"{error.message}; the environment went with it: reset or restore it")
