from rlserve.v1 import env_pb2 as _env_pb2
from rlserve.v1 import error_pb2 as _error_pb2
from rlserve.v1 import picture_pb2 as _picture_pb2
from rlserve.v1 import settings_pb2 as _settings_pb2
from rlserve.v1 import space_pb2 as _space_pb2
from rlserve.v1 import tensor_pb2 as _tensor_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class AutoresetMode(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    AUTORESET_MODE_UNSPECIFIED: _ClassVar[AutoresetMode]
    AUTORESET_MODE_NEXT_STEP: _ClassVar[AutoresetMode]
    AUTORESET_MODE_SAME_STEP: _ClassVar[AutoresetMode]
    AUTORESET_MODE_DISABLED: _ClassVar[AutoresetMode]
AUTORESET_MODE_UNSPECIFIED: AutoresetMode
AUTORESET_MODE_NEXT_STEP: AutoresetMode
AUTORESET_MODE_SAME_STEP: AutoresetMode
AUTORESET_MODE_DISABLED: AutoresetMode

class EnvSpec(_message.Message):
    __slots__ = ("id", "observation_space", "action_space", "masked", "max_episode_steps", "pass_mark", "info_keys", "frames_per_second")
    ID_FIELD_NUMBER: _ClassVar[int]
    OBSERVATION_SPACE_FIELD_NUMBER: _ClassVar[int]
    ACTION_SPACE_FIELD_NUMBER: _ClassVar[int]
    MASKED_FIELD_NUMBER: _ClassVar[int]
    MAX_EPISODE_STEPS_FIELD_NUMBER: _ClassVar[int]
    PASS_MARK_FIELD_NUMBER: _ClassVar[int]
    INFO_KEYS_FIELD_NUMBER: _ClassVar[int]
    FRAMES_PER_SECOND_FIELD_NUMBER: _ClassVar[int]
    id: str
    observation_space: _space_pb2.Space
    action_space: _space_pb2.Space
    masked: bool
    max_episode_steps: int
    pass_mark: float
    info_keys: _containers.RepeatedScalarFieldContainer[str]
    frames_per_second: int
    def __init__(self, id: _Optional[str] = ..., observation_space: _Optional[_Union[_space_pb2.Space, _Mapping]] = ..., action_space: _Optional[_Union[_space_pb2.Space, _Mapping]] = ..., masked: bool = ..., max_episode_steps: _Optional[int] = ..., pass_mark: _Optional[float] = ..., info_keys: _Optional[_Iterable[str]] = ..., frames_per_second: _Optional[int] = ...) -> None: ...

class Observations(_message.Message):
    __slots__ = ("leaves", "masks", "infos")
    LEAVES_FIELD_NUMBER: _ClassVar[int]
    MASKS_FIELD_NUMBER: _ClassVar[int]
    INFOS_FIELD_NUMBER: _ClassVar[int]
    leaves: _containers.RepeatedCompositeFieldContainer[_tensor_pb2.Tensor]
    masks: _tensor_pb2.Tensor
    infos: _tensor_pb2.Tensor
    def __init__(self, leaves: _Optional[_Iterable[_Union[_tensor_pb2.Tensor, _Mapping]]] = ..., masks: _Optional[_Union[_tensor_pb2.Tensor, _Mapping]] = ..., infos: _Optional[_Union[_tensor_pb2.Tensor, _Mapping]] = ...) -> None: ...

class ListEnvsRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class ListEnvsResponse(_message.Message):
    __slots__ = ("envs",)
    class Entry(_message.Message):
        __slots__ = ("spec", "summary", "options")
        SPEC_FIELD_NUMBER: _ClassVar[int]
        SUMMARY_FIELD_NUMBER: _ClassVar[int]
        OPTIONS_FIELD_NUMBER: _ClassVar[int]
        spec: EnvSpec
        summary: str
        options: _containers.RepeatedCompositeFieldContainer[_settings_pb2.SettingInfo]
        def __init__(self, spec: _Optional[_Union[EnvSpec, _Mapping]] = ..., summary: _Optional[str] = ..., options: _Optional[_Iterable[_Union[_settings_pb2.SettingInfo, _Mapping]]] = ...) -> None: ...
    ENVS_FIELD_NUMBER: _ClassVar[int]
    envs: _containers.RepeatedCompositeFieldContainer[ListEnvsResponse.Entry]
    def __init__(self, envs: _Optional[_Iterable[_Union[ListEnvsResponse.Entry, _Mapping]]] = ...) -> None: ...

class CreateEnvRequest(_message.Message):
    __slots__ = ("env", "num_envs", "autoreset", "form", "max_reply_bytes", "idle_seconds")
    ENV_FIELD_NUMBER: _ClassVar[int]
    NUM_ENVS_FIELD_NUMBER: _ClassVar[int]
    AUTORESET_FIELD_NUMBER: _ClassVar[int]
    FORM_FIELD_NUMBER: _ClassVar[int]
    MAX_REPLY_BYTES_FIELD_NUMBER: _ClassVar[int]
    IDLE_SECONDS_FIELD_NUMBER: _ClassVar[int]
    env: _env_pb2.EnvConfig
    num_envs: int
    autoreset: AutoresetMode
    form: _tensor_pb2.TensorForm
    max_reply_bytes: int
    idle_seconds: float
    def __init__(self, env: _Optional[_Union[_env_pb2.EnvConfig, _Mapping]] = ..., num_envs: _Optional[int] = ..., autoreset: _Optional[_Union[AutoresetMode, str]] = ..., form: _Optional[_Union[_tensor_pb2.TensorForm, str]] = ..., max_reply_bytes: _Optional[int] = ..., idle_seconds: _Optional[float] = ...) -> None: ...

class CreateEnvResponse(_message.Message):
    __slots__ = ("handle", "spec", "num_envs")
    HANDLE_FIELD_NUMBER: _ClassVar[int]
    SPEC_FIELD_NUMBER: _ClassVar[int]
    NUM_ENVS_FIELD_NUMBER: _ClassVar[int]
    handle: str
    spec: EnvSpec
    num_envs: int
    def __init__(self, handle: _Optional[str] = ..., spec: _Optional[_Union[EnvSpec, _Mapping]] = ..., num_envs: _Optional[int] = ...) -> None: ...

class ResetRequest(_message.Message):
    __slots__ = ("handle", "seed", "seeds", "only", "options")
    class OptionsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    HANDLE_FIELD_NUMBER: _ClassVar[int]
    SEED_FIELD_NUMBER: _ClassVar[int]
    SEEDS_FIELD_NUMBER: _ClassVar[int]
    ONLY_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    handle: str
    seed: int
    seeds: _containers.RepeatedCompositeFieldContainer[Seed]
    only: _tensor_pb2.Tensor
    options: _containers.ScalarMap[str, float]
    def __init__(self, handle: _Optional[str] = ..., seed: _Optional[int] = ..., seeds: _Optional[_Iterable[_Union[Seed, _Mapping]]] = ..., only: _Optional[_Union[_tensor_pb2.Tensor, _Mapping]] = ..., options: _Optional[_Mapping[str, float]] = ...) -> None: ...

class Seed(_message.Message):
    __slots__ = ("value",)
    VALUE_FIELD_NUMBER: _ClassVar[int]
    value: int
    def __init__(self, value: _Optional[int] = ...) -> None: ...

class ResetResponse(_message.Message):
    __slots__ = ("observations",)
    OBSERVATIONS_FIELD_NUMBER: _ClassVar[int]
    observations: Observations
    def __init__(self, observations: _Optional[_Union[Observations, _Mapping]] = ...) -> None: ...

class StepRequest(_message.Message):
    __slots__ = ("handle", "actions")
    HANDLE_FIELD_NUMBER: _ClassVar[int]
    ACTIONS_FIELD_NUMBER: _ClassVar[int]
    handle: str
    actions: _containers.RepeatedCompositeFieldContainer[_tensor_pb2.Tensor]
    def __init__(self, handle: _Optional[str] = ..., actions: _Optional[_Iterable[_Union[_tensor_pb2.Tensor, _Mapping]]] = ...) -> None: ...

class StepResponse(_message.Message):
    __slots__ = ("observations", "rewards", "terminated", "truncated", "final_observations")
    OBSERVATIONS_FIELD_NUMBER: _ClassVar[int]
    REWARDS_FIELD_NUMBER: _ClassVar[int]
    TERMINATED_FIELD_NUMBER: _ClassVar[int]
    TRUNCATED_FIELD_NUMBER: _ClassVar[int]
    FINAL_OBSERVATIONS_FIELD_NUMBER: _ClassVar[int]
    observations: Observations
    rewards: _tensor_pb2.Tensor
    terminated: _tensor_pb2.Tensor
    truncated: _tensor_pb2.Tensor
    final_observations: Observations
    def __init__(self, observations: _Optional[_Union[Observations, _Mapping]] = ..., rewards: _Optional[_Union[_tensor_pb2.Tensor, _Mapping]] = ..., terminated: _Optional[_Union[_tensor_pb2.Tensor, _Mapping]] = ..., truncated: _Optional[_Union[_tensor_pb2.Tensor, _Mapping]] = ..., final_observations: _Optional[_Union[Observations, _Mapping]] = ...) -> None: ...

class StreamEnvRequest(_message.Message):
    __slots__ = ("create", "reset", "step")
    CREATE_FIELD_NUMBER: _ClassVar[int]
    RESET_FIELD_NUMBER: _ClassVar[int]
    STEP_FIELD_NUMBER: _ClassVar[int]
    create: CreateEnvRequest
    reset: ResetRequest
    step: StepRequest
    def __init__(self, create: _Optional[_Union[CreateEnvRequest, _Mapping]] = ..., reset: _Optional[_Union[ResetRequest, _Mapping]] = ..., step: _Optional[_Union[StepRequest, _Mapping]] = ...) -> None: ...

class StreamEnvResponse(_message.Message):
    __slots__ = ("create", "reset", "step", "error")
    CREATE_FIELD_NUMBER: _ClassVar[int]
    RESET_FIELD_NUMBER: _ClassVar[int]
    STEP_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    create: CreateEnvResponse
    reset: ResetResponse
    step: StepResponse
    error: _error_pb2.Error
    def __init__(self, create: _Optional[_Union[CreateEnvResponse, _Mapping]] = ..., reset: _Optional[_Union[ResetResponse, _Mapping]] = ..., step: _Optional[_Union[StepResponse, _Mapping]] = ..., error: _Optional[_Union[_error_pb2.Error, _Mapping]] = ...) -> None: ...

class SnapshotRequest(_message.Message):
    __slots__ = ("handle",)
    HANDLE_FIELD_NUMBER: _ClassVar[int]
    handle: str
    def __init__(self, handle: _Optional[str] = ...) -> None: ...

class SnapshotResponse(_message.Message):
    __slots__ = ("snapshot",)
    SNAPSHOT_FIELD_NUMBER: _ClassVar[int]
    snapshot: bytes
    def __init__(self, snapshot: _Optional[bytes] = ...) -> None: ...

class RestoreRequest(_message.Message):
    __slots__ = ("handle", "snapshot")
    HANDLE_FIELD_NUMBER: _ClassVar[int]
    SNAPSHOT_FIELD_NUMBER: _ClassVar[int]
    handle: str
    snapshot: bytes
    def __init__(self, handle: _Optional[str] = ..., snapshot: _Optional[bytes] = ...) -> None: ...

class RestoreResponse(_message.Message):
    __slots__ = ("observations",)
    OBSERVATIONS_FIELD_NUMBER: _ClassVar[int]
    observations: Observations
    def __init__(self, observations: _Optional[_Union[Observations, _Mapping]] = ...) -> None: ...

class RenderRequest(_message.Message):
    __slots__ = ("handle", "envs")
    HANDLE_FIELD_NUMBER: _ClassVar[int]
    ENVS_FIELD_NUMBER: _ClassVar[int]
    handle: str
    envs: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, handle: _Optional[str] = ..., envs: _Optional[_Iterable[int]] = ...) -> None: ...

class RenderResponse(_message.Message):
    __slots__ = ("pictures",)
    PICTURES_FIELD_NUMBER: _ClassVar[int]
    pictures: _containers.RepeatedCompositeFieldContainer[_picture_pb2.Picture]
    def __init__(self, pictures: _Optional[_Iterable[_Union[_picture_pb2.Picture, _Mapping]]] = ...) -> None: ...

class CloseEnvRequest(_message.Message):
    __slots__ = ("handle",)
    HANDLE_FIELD_NUMBER: _ClassVar[int]
    handle: str
    def __init__(self, handle: _Optional[str] = ...) -> None: ...

class CloseEnvResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...
