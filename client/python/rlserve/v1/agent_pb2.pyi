from google.protobuf import struct_pb2 as _struct_pb2
from rlserve.v1 import error_pb2 as _error_pb2
from rlserve.v1 import space_pb2 as _space_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class AgentInfo(_message.Message):
    __slots__ = ("name", "algorithm", "env_id", "observation_space", "action_space", "settings", "transitions", "episodes", "updates", "parameters", "policy_version", "episode_return", "statistics", "best_policy_transitions", "failure", "env_options", "state_names", "action_names", "lanes", "mdp_checksum", "logged_transitions", "logged_steps", "best_return", "traits", "experience_checksum", "journal_bytes")
    class StatisticsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    NAME_FIELD_NUMBER: _ClassVar[int]
    ALGORITHM_FIELD_NUMBER: _ClassVar[int]
    ENV_ID_FIELD_NUMBER: _ClassVar[int]
    OBSERVATION_SPACE_FIELD_NUMBER: _ClassVar[int]
    ACTION_SPACE_FIELD_NUMBER: _ClassVar[int]
    SETTINGS_FIELD_NUMBER: _ClassVar[int]
    TRANSITIONS_FIELD_NUMBER: _ClassVar[int]
    EPISODES_FIELD_NUMBER: _ClassVar[int]
    UPDATES_FIELD_NUMBER: _ClassVar[int]
    PARAMETERS_FIELD_NUMBER: _ClassVar[int]
    POLICY_VERSION_FIELD_NUMBER: _ClassVar[int]
    EPISODE_RETURN_FIELD_NUMBER: _ClassVar[int]
    STATISTICS_FIELD_NUMBER: _ClassVar[int]
    BEST_POLICY_TRANSITIONS_FIELD_NUMBER: _ClassVar[int]
    FAILURE_FIELD_NUMBER: _ClassVar[int]
    ENV_OPTIONS_FIELD_NUMBER: _ClassVar[int]
    STATE_NAMES_FIELD_NUMBER: _ClassVar[int]
    ACTION_NAMES_FIELD_NUMBER: _ClassVar[int]
    LANES_FIELD_NUMBER: _ClassVar[int]
    MDP_CHECKSUM_FIELD_NUMBER: _ClassVar[int]
    LOGGED_TRANSITIONS_FIELD_NUMBER: _ClassVar[int]
    LOGGED_STEPS_FIELD_NUMBER: _ClassVar[int]
    BEST_RETURN_FIELD_NUMBER: _ClassVar[int]
    TRAITS_FIELD_NUMBER: _ClassVar[int]
    EXPERIENCE_CHECKSUM_FIELD_NUMBER: _ClassVar[int]
    JOURNAL_BYTES_FIELD_NUMBER: _ClassVar[int]
    name: str
    algorithm: str
    env_id: str
    observation_space: _space_pb2.Space
    action_space: _space_pb2.Space
    settings: _struct_pb2.Struct
    transitions: int
    episodes: int
    updates: int
    parameters: int
    policy_version: int
    episode_return: float
    statistics: _containers.ScalarMap[str, float]
    best_policy_transitions: int
    failure: _error_pb2.Error
    env_options: _struct_pb2.Struct
    state_names: _containers.RepeatedScalarFieldContainer[str]
    action_names: _containers.RepeatedScalarFieldContainer[str]
    lanes: int
    mdp_checksum: int
    logged_transitions: int
    logged_steps: int
    best_return: float
    traits: AgentTraits
    experience_checksum: int
    journal_bytes: int
    def __init__(self, name: _Optional[str] = ..., algorithm: _Optional[str] = ..., env_id: _Optional[str] = ..., observation_space: _Optional[_Union[_space_pb2.Space, _Mapping]] = ..., action_space: _Optional[_Union[_space_pb2.Space, _Mapping]] = ..., settings: _Optional[_Union[_struct_pb2.Struct, _Mapping]] = ..., transitions: _Optional[int] = ..., episodes: _Optional[int] = ..., updates: _Optional[int] = ..., parameters: _Optional[int] = ..., policy_version: _Optional[int] = ..., episode_return: _Optional[float] = ..., statistics: _Optional[_Mapping[str, float]] = ..., best_policy_transitions: _Optional[int] = ..., failure: _Optional[_Union[_error_pb2.Error, _Mapping]] = ..., env_options: _Optional[_Union[_struct_pb2.Struct, _Mapping]] = ..., state_names: _Optional[_Iterable[str]] = ..., action_names: _Optional[_Iterable[str]] = ..., lanes: _Optional[int] = ..., mdp_checksum: _Optional[int] = ..., logged_transitions: _Optional[int] = ..., logged_steps: _Optional[int] = ..., best_return: _Optional[float] = ..., traits: _Optional[_Union[AgentTraits, _Mapping]] = ..., experience_checksum: _Optional[int] = ..., journal_bytes: _Optional[int] = ...) -> None: ...

class AgentTraits(_message.Message):
    __slots__ = ("num_envs", "default_steps", "keep_best", "off_policy", "memory_size")
    NUM_ENVS_FIELD_NUMBER: _ClassVar[int]
    DEFAULT_STEPS_FIELD_NUMBER: _ClassVar[int]
    KEEP_BEST_FIELD_NUMBER: _ClassVar[int]
    OFF_POLICY_FIELD_NUMBER: _ClassVar[int]
    MEMORY_SIZE_FIELD_NUMBER: _ClassVar[int]
    num_envs: int
    default_steps: int
    keep_best: bool
    off_policy: bool
    memory_size: int
    def __init__(self, num_envs: _Optional[int] = ..., default_steps: _Optional[int] = ..., keep_best: bool = ..., off_policy: bool = ..., memory_size: _Optional[int] = ...) -> None: ...
