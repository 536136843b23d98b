from google.protobuf import struct_pb2 as _struct_pb2
from rlserve.v1 import env_pb2 as _env_pb2
from rlserve.v1 import error_pb2 as _error_pb2
from rlserve.v1 import tensor_pb2 as _tensor_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class RolloutSetup(_message.Message):
    __slots__ = ("env", "algorithm", "settings", "lane_count")
    ENV_FIELD_NUMBER: _ClassVar[int]
    ALGORITHM_FIELD_NUMBER: _ClassVar[int]
    SETTINGS_FIELD_NUMBER: _ClassVar[int]
    LANE_COUNT_FIELD_NUMBER: _ClassVar[int]
    env: _env_pb2.EnvConfig
    algorithm: str
    settings: _struct_pb2.Struct
    lane_count: int
    def __init__(self, env: _Optional[_Union[_env_pb2.EnvConfig, _Mapping]] = ..., algorithm: _Optional[str] = ..., settings: _Optional[_Union[_struct_pb2.Struct, _Mapping]] = ..., lane_count: _Optional[int] = ...) -> None: ...

class RolloutWork(_message.Message):
    __slots__ = ("run", "setup", "transitions", "standby", "version", "fingerprint")
    RUN_FIELD_NUMBER: _ClassVar[int]
    SETUP_FIELD_NUMBER: _ClassVar[int]
    TRANSITIONS_FIELD_NUMBER: _ClassVar[int]
    STANDBY_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    FINGERPRINT_FIELD_NUMBER: _ClassVar[int]
    run: int
    setup: RolloutSetup
    transitions: int
    standby: bool
    version: int
    fingerprint: int
    def __init__(self, run: _Optional[int] = ..., setup: _Optional[_Union[RolloutSetup, _Mapping]] = ..., transitions: _Optional[int] = ..., standby: bool = ..., version: _Optional[int] = ..., fingerprint: _Optional[int] = ...) -> None: ...

class GetRolloutWorkRequest(_message.Message):
    __slots__ = ("agent", "worker", "run", "fingerprint", "sequence", "held")
    AGENT_FIELD_NUMBER: _ClassVar[int]
    WORKER_FIELD_NUMBER: _ClassVar[int]
    RUN_FIELD_NUMBER: _ClassVar[int]
    FINGERPRINT_FIELD_NUMBER: _ClassVar[int]
    SEQUENCE_FIELD_NUMBER: _ClassVar[int]
    HELD_FIELD_NUMBER: _ClassVar[int]
    agent: str
    worker: str
    run: int
    fingerprint: int
    sequence: int
    held: int
    def __init__(self, agent: _Optional[str] = ..., worker: _Optional[str] = ..., run: _Optional[int] = ..., fingerprint: _Optional[int] = ..., sequence: _Optional[int] = ..., held: _Optional[int] = ...) -> None: ...

class GetRolloutWorkResponse(_message.Message):
    __slots__ = ("work", "weights")
    WORK_FIELD_NUMBER: _ClassVar[int]
    WEIGHTS_FIELD_NUMBER: _ClassVar[int]
    work: RolloutWork
    weights: bytes
    def __init__(self, work: _Optional[_Union[RolloutWork, _Mapping]] = ..., weights: _Optional[bytes] = ...) -> None: ...

class Trajectories(_message.Message):
    __slots__ = ("lane_count", "steps", "observations", "masks", "actions", "behavior_probabilities", "rewards", "terminated", "truncated", "final_observations", "final_masks")
    LANE_COUNT_FIELD_NUMBER: _ClassVar[int]
    STEPS_FIELD_NUMBER: _ClassVar[int]
    OBSERVATIONS_FIELD_NUMBER: _ClassVar[int]
    MASKS_FIELD_NUMBER: _ClassVar[int]
    ACTIONS_FIELD_NUMBER: _ClassVar[int]
    BEHAVIOR_PROBABILITIES_FIELD_NUMBER: _ClassVar[int]
    REWARDS_FIELD_NUMBER: _ClassVar[int]
    TERMINATED_FIELD_NUMBER: _ClassVar[int]
    TRUNCATED_FIELD_NUMBER: _ClassVar[int]
    FINAL_OBSERVATIONS_FIELD_NUMBER: _ClassVar[int]
    FINAL_MASKS_FIELD_NUMBER: _ClassVar[int]
    lane_count: int
    steps: int
    observations: _containers.RepeatedCompositeFieldContainer[_tensor_pb2.Tensor]
    masks: _tensor_pb2.Tensor
    actions: _containers.RepeatedCompositeFieldContainer[_tensor_pb2.Tensor]
    behavior_probabilities: _containers.RepeatedScalarFieldContainer[float]
    rewards: _tensor_pb2.Tensor
    terminated: _tensor_pb2.Tensor
    truncated: _tensor_pb2.Tensor
    final_observations: _containers.RepeatedCompositeFieldContainer[_tensor_pb2.Tensor]
    final_masks: _tensor_pb2.Tensor
    def __init__(self, lane_count: _Optional[int] = ..., steps: _Optional[int] = ..., observations: _Optional[_Iterable[_Union[_tensor_pb2.Tensor, _Mapping]]] = ..., masks: _Optional[_Union[_tensor_pb2.Tensor, _Mapping]] = ..., actions: _Optional[_Iterable[_Union[_tensor_pb2.Tensor, _Mapping]]] = ..., behavior_probabilities: _Optional[_Iterable[float]] = ..., rewards: _Optional[_Union[_tensor_pb2.Tensor, _Mapping]] = ..., terminated: _Optional[_Union[_tensor_pb2.Tensor, _Mapping]] = ..., truncated: _Optional[_Union[_tensor_pb2.Tensor, _Mapping]] = ..., final_observations: _Optional[_Iterable[_Union[_tensor_pb2.Tensor, _Mapping]]] = ..., final_masks: _Optional[_Union[_tensor_pb2.Tensor, _Mapping]] = ...) -> None: ...

class SubmitRolloutsRequest(_message.Message):
    __slots__ = ("agent", "worker", "sequence", "run", "version", "continues", "batches")
    AGENT_FIELD_NUMBER: _ClassVar[int]
    WORKER_FIELD_NUMBER: _ClassVar[int]
    SEQUENCE_FIELD_NUMBER: _ClassVar[int]
    RUN_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    CONTINUES_FIELD_NUMBER: _ClassVar[int]
    BATCHES_FIELD_NUMBER: _ClassVar[int]
    agent: str
    worker: str
    sequence: int
    run: int
    version: int
    continues: bool
    batches: _containers.RepeatedCompositeFieldContainer[Trajectories]
    def __init__(self, agent: _Optional[str] = ..., worker: _Optional[str] = ..., sequence: _Optional[int] = ..., run: _Optional[int] = ..., version: _Optional[int] = ..., continues: bool = ..., batches: _Optional[_Iterable[_Union[Trajectories, _Mapping]]] = ...) -> None: ...

class SubmitRolloutsResponse(_message.Message):
    __slots__ = ("stored", "refused", "refusal")
    STORED_FIELD_NUMBER: _ClassVar[int]
    REFUSED_FIELD_NUMBER: _ClassVar[int]
    REFUSAL_FIELD_NUMBER: _ClassVar[int]
    stored: int
    refused: int
    refusal: _error_pb2.Error
    def __init__(self, stored: _Optional[int] = ..., refused: _Optional[int] = ..., refusal: _Optional[_Union[_error_pb2.Error, _Mapping]] = ...) -> None: ...
